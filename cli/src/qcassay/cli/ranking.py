"""A ranking for a person to read, and the options and output that the ranking commands share."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from qcassay.cli.model_options import options_from
from qcassay.cli.options import OUTPUT_FILE, json_option, stacked
from qcassay.cli.output import note, print_json, print_table

if TYPE_CHECKING:
    from qcassay.analysis.selection.options import StudyQuery
    from qcassay.client import Client
    from qcassay.core.ranking import Ranking


study_query = options_from("qcassay.analysis.selection.options:StudyQuery", "query")
race_rules = options_from("qcassay.analysis.selection.options:RaceRules", "rules")
output_options = stacked(
    click.option("--csv", "csv_file", type=OUTPUT_FILE, help="Also write the table to this CSV file."), json_option
)
ranking_output = stacked(
    click.option("--verbose", is_flag=True, help="Also print the paper's score, and notes on its penalty."),
    click.option(
        "--report", type=OUTPUT_FILE, help="Also write the answer and its figures to this self-contained HTML file."
    ),
    output_options,
)


def show_study_ranking(
    client: "Client", study_id: str, query: "StudyQuery", report: Path | None, **output: Any
) -> None:
    given = query.model_dump(exclude_unset=True)
    show_ranking(client.rankings.of_study(study_id, **given), **output)
    if report:
        report.write_bytes(client.rankings.report(study_id, **given))


def show_ranking(
    ranking: "Ranking", as_json: bool = False, csv_file: Path | None = None, verbose: bool = False
) -> None:
    """The advice comes first, then the table, and then what they rest on."""
    from qcassay.analysis.selection.advice import details, evidence, remarks
    from qcassay.core.ranking import ranking_csv

    if csv_file:
        csv_file.write_bytes(ranking_csv(ranking))
    if as_json:
        for line in ranking.cautions + remarks(ranking):
            note(line)
        print_json(ranking)
        return
    plan = [ranking.plan.recommendation] if ranking.plan else []
    for paragraph in [ranking.recommendation, *plan, *ranking.cautions]:
        click.echo(wrapped(paragraph) + "\n")
    basis = f"{ranking.tasks:,} {'hits' if ranking.criterion == 'screen' else 'tasks'}"
    click.echo(f"{'Each method on the tasks that it ran' if ranking.race else basis}; errors in {ranking.unit}")
    _print_columns(_chance_columns(ranking))
    if verbose or ranking.rank_by == "score":
        click.echo("\nThe paper's measure; a lower score is better")
        _print_columns(_score_columns(ranking))
    for block in (evidence(ranking), remarks(ranking), details(ranking) if verbose else []):
        if block:
            click.echo("\n" + "\n".join(wrapped(line, indent="  ") for line in block))


def wrapped(line: str, indent: str = "") -> str:
    return textwrap.fill(line, 120, subsequent_indent=indent, break_on_hyphens=False, break_long_words=False)


class _Column(NamedTuple):
    title: str
    cells: list[Any]
    style: str = ""


def _chance_columns(ranking: "Ranking") -> list[_Column]:
    from qcassay.analysis.selection.advice import standing
    from qcassay.analysis.selection.wording import percent, percent_range

    rows = ranking.rows
    return [
        _Column("method", [entry.method for entry in rows]),
        _Column("tasks", list(map(ranking.tasks_run, rows))),
        _Column("chance", [percent(entry.chance) for entry in rows]),
        _Column("95% interval", [percent_range(entry.chance_interval) for entry in rows]),
        _Column("9 in 10 within", [entry.tolerance_90 for entry in rows], ".3g"),
        _Column("MAE", [entry.mae for entry in rows], ".3g"),
        _Column("CPU s/task", [ranking.cost_of_a_task(entry) for entry in rows], ".3g"),
        _Column("failed", [getattr(entry, "failures", None) for entry in rows]),
        _Column("flagged", [getattr(entry, "flagged_tasks", None) for entry in rows]),
        _Column("", [standing(ranking, entry) for entry in rows]),
    ]


def _score_columns(ranking: "Ranking") -> list[_Column]:
    from qcassay.analysis.selection.wording import percent

    entries = sorted(ranking.methods + ranking.baselines, key=lambda entry: entry.score)
    tried = [entry.error_model_scores for entry in entries]
    return [
        _Column("method", [entry.method for entry in entries]),
        _Column("D", [entry.d_hat for entry in entries], ".1f"),
        _Column("penalty", [entry.penalty for entry in entries], ".1f"),
        _Column("score", [entry.score for entry in entries], ".1f"),
        _Column("exp(−score/m)", [percent(entry.success_probability) for entry in entries]),
        _Column("RMSD", [entry.rmsd for entry in entries], ".3g"),
        _Column("Spearman", [entry.median_spearman for entry in entries], ".3f"),
        _Column("error model", [min(scores, key=scores.__getitem__) if len(scores) > 1 else "" for scores in tried]),
    ]


def _print_columns(columns: list[_Column]) -> None:
    """A column with nothing to say is left out."""
    titles, cells, styles = zip(*(column for column in columns if any(column.cells)), strict=True)
    print_table(titles, zip(*cells, strict=True), styles)
