"""A ranking for a person to read, and the options and output that the ranking commands share."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qcassay.cli.model_options import options_from
from qcassay.cli.options import OUTPUT_FILE, json_option, stacked
from qcassay.cli.output import note, print_json, print_table

if TYPE_CHECKING:
    from qcassay.analysis.selection.options import StudyQuery
    from qcassay.client import Client
    from qcassay.core.ranking import Ranking


study_query = options_from("qcassay.analysis.selection.options:StudyQuery", "query")
output_options = stacked(
    click.option("--csv", "csv_file", type=OUTPUT_FILE, help="Also write the table to this CSV file."), json_option
)
report_option = click.option(
    "--report", type=OUTPUT_FILE, help="Also write the answer and its figures to this self-contained HTML file."
)


def show_study_ranking(
    client: "Client", study_id: str, query: "StudyQuery", as_json: bool, csv_file: Path | None, report: Path | None
) -> None:
    given = query.model_dump(exclude_unset=True)
    show_ranking(client.rankings.of_study(study_id, **given), as_json, csv_file)
    if report:
        report.write_bytes(client.rankings.report(study_id, **given))


def show_ranking(ranking: "Ranking", as_json: bool = False, csv_file: Path | None = None) -> None:
    from qcassay.analysis.selection.advice import evidence, remarks
    from qcassay.core.ranking import ranking_csv

    if csv_file:
        csv_file.write_bytes(ranking_csv(ranking))
    if as_json:
        for line in remarks(ranking):
            note(line)
        print_json(ranking)
        return
    weighted = f" (worth {ranking.effective_tasks:,.1f} by weight)" if ranking.effective_tasks < ranking.tasks else ""
    kind = {"error": "tasks", "order": "pairs", "screen": "hits"}[ranking.criterion]
    click.echo(f"{ranking.tasks:,} {kind}{weighted}; errors in {ranking.unit}\n")
    _print_methods(ranking)
    answers = [ranking.recommendation, *([ranking.plan.recommendation] if ranking.plan else [])]
    for block in (evidence(ranking), remarks(ranking), answers):
        if block:
            click.echo("\n" + "\n".join(map(_wrapped, block)))


def _print_methods(ranking: "Ranking") -> None:
    from qcassay.analysis.selection.advice import percent

    entries, best = sorted(ranking.methods + ranking.baselines, key=lambda e: e.score), ranking.methods[0]
    columns: list[tuple[str, str, list[Any]]] = [
        ("method", "", [f"({e.method})" if e in ranking.baselines else e.method for e in entries]),
        ("success", "", [percent(e.success_probability) for e in entries]),
        ("95% interval", "", [" to ".join(map(percent, e.success_interval)) for e in entries]),
        ("D", ".1f", [e.d_hat for e in entries]),
        ("penalty", ".1f", [e.penalty for e in entries]),
        ("MAE", ".3g", [e.mae for e in entries]),
        ("RMSD", ".3g", [e.rmsd for e in entries]),
        ("Spearman", ".3f", [e.median_spearman for e in entries]),
        ("CPU s/task", ".3g", [e.cpu_seconds and e.cpu_seconds / ranking.costed_tasks for e in entries]),
        ("failed", "", [e.failures for e in entries]),
        ("flagged", "", [e.flagged_tasks for e in entries]),
        ("error model", "", [min(s, key=s.__getitem__) if len(s := e.error_model_scores) > 1 else "" for e in entries]),
        ("note", "", ["tied with the best" if e.method in best.tied_with else "" for e in entries]),
    ]
    header, formats, cells = zip(*(column for column in columns if any(column[2])), strict=True)
    print_table(header, zip(*cells, strict=True), formats)


def _wrapped(line: str) -> str:
    return textwrap.fill(line, 120, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False)
