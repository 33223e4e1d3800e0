from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qcassay.cli.model_options import ModelCommand
from qcassay.cli.options import INPUT_FILE_OR_FOLDER, data_option, read_study_file, server_option, workers_option
from qcassay.cli.output import note, print_json
from qcassay.cli.ranking import race_rules, ranking_output, show_ranking, show_study_ranking, study_query

if TYPE_CHECKING:
    from qcassay.analysis.selection.options import RaceRules, StudyQuery
    from qcassay.client import Client
    from qcassay.core.submission import Submission

_ATTEMPTS = 3


@click.command(cls=ModelCommand)
@click.argument("study_file", type=INPUT_FILE_OR_FOLDER, required=False)
@click.option("--smiles", multiple=True, help="Molecules or reactions, apart by spaces, in place of a file.")
@click.option("--solvent", help="Run every method in this solvent, such as water.")
@click.option("--reference", metavar="METHOD", help="The method taken as the truth, in place of the study's.")
@data_option
@server_option
@workers_option
@click.option("--detach", is_flag=True, help="Queue the study, print its id, and do not wait for it.")
@race_rules
@study_query
@ranking_output
def run(
    study_file: Path | None,
    smiles: tuple[str, ...],
    solvent: str | None,
    reference: str | None,
    data: Path,
    server: str | None,
    workers: int | None,
    detach: bool,
    rules: "RaceRules",
    query: "StudyQuery",
    as_json: bool,
    **output: Any,
) -> None:
    """Run a study, and rank its methods.

    STUDY_FILE is a TOML file. It may also be SMILES, structures or programs' outputs, as a file or a folder; then
    --methods names the methods, or else they are chosen for you.

    Nothing is computed twice: after Ctrl-C, the same command goes on where it stopped.
    """
    from qcassay.analysis.selection.options import check_raceable
    from qcassay.api.service import connected
    from qcassay.cli.service import relax_study
    from qcassay.core.errors import InputError, UnavailableError
    from qcassay.methods.names import split_names

    if not (study_file or smiles):
        raise InputError("give a study file, or --smiles")
    if detach and ((query.model_fields_set and not rules.race) or any(output.values())):
        raise InputError("--detach ranks nothing; give the ranking's options and files to `qcassay ranking` later")
    if rules.race:
        check_raceable(query, query)
    submission = read_study_file(study_file, smiles=" ".join(smiles).split(), solvent=solvent, reference=reference)
    if query.methods and not submission.methods:
        submission = submission.model_copy(update={"methods": split_names(query.methods)})
        query = query.model_copy(update={"methods": []})
    for attempts_left in reversed(range(_ATTEMPTS)):
        with connected(data, server, 0 if detach and not submission.optimise else workers) as client:
            try:
                ready = relax_study(client, submission)
                if rules.race:
                    return _race(client, ready, query, rules, detach, as_json, **output)
                return _whole(client, ready, query, detach, as_json, **output)
            except UnavailableError:
                # The service may have been another command's, which has ended.
                if server or not attempts_left:
                    raise
    return None


def _whole(
    client: "Client", submission: "Submission", query: "StudyQuery", detach: bool, as_json: bool, **output: Any
) -> None:
    from qcassay.cli.service import follow_study, submit_study

    receipt = submit_study(client, submission)
    if detach:
        return print_json(receipt) if as_json else click.echo(receipt.id)
    status = follow_study(client, receipt.id)
    if not status.tasks:
        note(f"The study has no tasks to rank. For its energies: qcassay studies calculations {status.id}")
        return print_json(status) if as_json else None
    return show_study_ranking(client, status.id, query, as_json=as_json, **output)


def _race(
    client: "Client",
    submission: "Submission",
    query: "StudyQuery",
    rules: "RaceRules",
    detach: bool,
    as_json: bool,
    report: Path | None,
    **output: Any,
) -> None:
    from qcassay.api.studies import start_race
    from qcassay.cli.service import follow_race, note_choice

    race = start_race(client, submission, query, rules)
    note(f"Race {race.id}")
    if submission.leaves_a_choice:
        note_choice(race.result["race"]["tasks_run"], race.result["reference"])
    if detach:
        return print_json(race) if as_json else click.echo(race.id)
    follow_race(client, race.id)
    show_ranking(client.races.ranking(race.id), as_json, **output)
    if report:
        report.write_bytes(client.races.report(race.id))
    return None
