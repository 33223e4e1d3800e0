import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qcassay.cli.model_options import ModelCommand, options_from
from qcassay.cli.options import INPUT_FILE_OR_FOLDER, OUTPUT_FILE, read_study_file
from qcassay.cli.output import note, print_json, print_table
from qcassay.cli.ranking import output_options, show_ranking

if TYPE_CHECKING:
    from qcassay.analysis.selection.options import RankingOptions
    from qcassay.core.sets.catalogue import Catalogue, SetTask
    from qcassay.core.sets.search import SetSummary, Suggestion

_WIDEST_DESCRIPTION = 60
_MOST_ELEMENTS_SHOWN = 8


@click.command(cls=ModelCommand)
@click.argument("words", nargs=-1)
@click.option("--kind", help="The start of a kind, such as barrier, noncovalent or thermochemistry.")
@click.option("--elements", multiple=True, metavar="C,H,O", help="Only the tasks that have no other elements.")
@click.option("--max-atoms", type=click.IntRange(1), help="Only the tasks that have no larger structure.")
@click.option("--like", type=INPUT_FILE_OR_FOLDER, help="Suggest the tasks most like these structures or SMILES.")
@click.option("--count", type=click.IntRange(1), default=30, help="How many tasks to suggest.")
@click.option("-o", "--output", type=OUTPUT_FILE, help="Write a study file of these tasks.")
@click.option("--rank", is_flag=True, help="Rank the sixteen functionals on these tasks, by their published values.")
@options_from("qcassay.analysis.selection.options:RankingOptions")
@output_options
def sets(
    words: tuple[str, ...],
    kind: str | None,
    elements: tuple[str, ...],
    max_atoms: int | None,
    like: Path | None,
    count: int,
    output: Path | None,
    rank: bool,
    options: "RankingOptions",
    as_json: bool,
    **shown: Any,
) -> None:
    """List and search the public benchmark sets of GSCDB137.

    WORDS are sets' names, or words that their descriptions must all have. The data are downloaded at first use, unless
    QCASSAY_SETS names a copy.
    """
    from qcassay.core.errors import InputError
    from qcassay.core.sets import search
    from qcassay.core.sets.catalogue import load_catalogue
    from qcassay.core.sets.source import CREDIT
    from qcassay.core.submission import checked_structures

    if not rank and (options.model_fields_set or any(shown.values())):
        raise InputError("the ranking's options need --rank")
    own = checked_structures(read_study_file(like, need_values=False)) if like else None
    catalogue = load_catalogue(note)
    tasks = search.search(catalogue, words, kind, elements, max_atoms)
    suggestions = None if own is None else search.most_alike(catalogue, tasks, own.values(), count)
    if suggestions is not None:
        tasks = catalogue.chosen(each.task for each in suggestions)
    if not tasks and (rank or output):
        raise InputError("no task fits all of that")
    found = search.summaries(catalogue, tasks)
    if output:
        output.write_text(_study_file(tasks, found), encoding="utf-8")
    if rank:
        from qcassay.analysis.selection.from_sets import rank_published

        show_ranking(rank_published(catalogue, tasks, options), as_json, **shown)
    elif as_json:
        print_json(found if suggestions is None else suggestions)
    elif suggestions is None:
        _print_sets(found)
    else:
        _print_suggestions(suggestions, catalogue)
    note(CREDIT if tasks else "No task fits all of that.")


def _study_file(tasks: list["SetTask"], found: list["SetSummary"]) -> str:
    whole = [each.name for each in found if each.tasks == each.of_tasks]
    names = whole + [task.name for task in tasks if task.set not in whole]
    return f"sets = {json.dumps(names)}\n"


def _print_sets(found: list["SetSummary"]) -> None:
    from textwrap import shorten

    rows = (
        (
            each.name,
            each.kind,
            str(each.tasks) if each.tasks == each.of_tasks else f"{each.tasks} of {each.of_tasks}",
            "{} to {}".format(*each.atoms),
            " ".join(each.elements[:_MOST_ELEMENTS_SHOWN]) + (" …" if each.elements[_MOST_ELEMENTS_SHOWN:] else ""),
            each.description if len(found) == 1 else shorten(each.description, _WIDEST_DESCRIPTION, placeholder=" …"),
        )
        for each in found
    )
    print_table(["set", "kind", "tasks", "atoms", "elements", "description"], rows)


def _print_suggestions(suggestions: list["Suggestion"], catalogue: "Catalogue") -> None:
    rows = ((each.task, catalogue.sets[each.set].kind, each.formula, each.likeness) for each in suggestions)
    print_table(["task", "kind", "largest structure", "likeness"], rows, ".2f")
