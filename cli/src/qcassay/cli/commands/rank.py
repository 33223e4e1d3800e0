from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qcassay.cli.model_options import ModelCommand, options_from
from qcassay.cli.options import INPUT_FILE
from qcassay.cli.ranking import ranking_output, show_ranking

if TYPE_CHECKING:
    from qcassay.analysis.selection.options import Budget, TableOptions


@click.command(cls=ModelCommand)
@click.argument("table", type=INPUT_FILE)
@options_from("qcassay.analysis.selection.options:TableOptions")
@click.option("--costs", type=INPUT_FILE, help="A table of the CPU seconds that each method takes for a task.")
@options_from("qcassay.analysis.selection.options:Budget", "budget")
@ranking_output
def rank(
    table: Path, options: "TableOptions", costs: Path | None, budget: "Budget", report: Path | None, **output: Any
) -> None:
    """Rank the methods of a CSV or XLSX table by their chance of success.

    TABLE has a row for each task, and a column for the reference and for each method.
    """
    from qcassay.analysis import selection
    from qcassay.analysis.selection.budget import with_plan

    comparison = selection.read_comparison(table, options, costs)
    ranking = with_plan(selection.rank(comparison, options), budget)
    show_ranking(ranking, **output)
    if report:
        from qcassay.analysis.figures.report import report_html

        report.write_text(report_html(table.name, ranking, comparison), encoding="utf-8")
