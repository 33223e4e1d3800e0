from pathlib import Path
from typing import Any

import click

from qcassay.cli.options import INPUT_FILE
from qcassay.cli.ranking import budget_options, given, output_options, ranking_options, report_option, show_ranking


@click.command()
@click.argument("table", type=INPUT_FILE)
@click.option("--reference", metavar="COL", required=True, help="The column of reference values.")
@click.option("--group", metavar="COL", help="The column that names each task's group.")
@click.option("--bound", metavar="COL", help="The column of bounds: none, nonnegative or nonpositive.")
@click.option("--weight", metavar="COL", help="The column of weights.")
@click.option("--sheet", help="The sheet of a workbook.  [default: the largest]")
@click.option("--relative", is_flag=True, help="Compare only differences within a group, as for conformers.")
@click.option("--negate", metavar="A,B", multiple=True, help="Columns of the opposite sign, or none.  [default: auto]")
@ranking_options
@click.option("--costs", type=INPUT_FILE, help="A table of the CPU seconds that each method takes for a task.")
@click.option("--cost-names", metavar="A=X,B=Y", multiple=True, help="The names that methods have among the costs.")
@budget_options
@report_option
@output_options
def rank(
    table: Path,
    budget_cpu_seconds: float | None,
    budget_tasks: int | None,
    costs: Path | None,
    report: Path | None,
    csv_file: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Rank the methods of a CSV or XLSX table by their chance of success.

    TABLE has a row for each task, and a column for the reference and for each method.
    """
    from qcassay.analysis import selection
    from qcassay.analysis.selection.budget import with_plan
    from qcassay.analysis.selection.options import Budget, TableOptions
    from qcassay.core.validation import validated

    budget = validated(Budget, {"budget_cpu_seconds": budget_cpu_seconds, "budget_tasks": budget_tasks})
    chosen = validated(TableOptions, given(options))
    comparison = selection.read_comparison(table, chosen, costs)
    ranking = with_plan(selection.rank(comparison, chosen), budget)
    show_ranking(ranking, as_json, csv_file)
    if report:
        from qcassay.analysis.figures.report import report_html

        report.write_text(report_html(table.name, ranking, comparison), encoding="utf-8")
