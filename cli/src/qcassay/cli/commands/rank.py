from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qcassay.cli.model_options import ModelCommand, options_from
from qcassay.cli.options import INPUT_FILE, INPUT_FILE_OR_FOLDER, data_option
from qcassay.cli.ranking import race_rules, ranking_output, show_ranking

if TYPE_CHECKING:
    from qcassay.analysis.selection.options import Budget, RaceRules, TableOptions


@click.command(cls=ModelCommand)
@click.argument("table", type=INPUT_FILE_OR_FOLDER)
@options_from("qcassay.analysis.selection.options:TableOptions")
@click.option("--costs", type=INPUT_FILE, help="A table of the CPU seconds that each method takes for a task.")
@click.option("--reactions", type=INPUT_FILE, help="A table of reactions among the outputs.")
@click.option("--compute", multiple=True, metavar="METHODS", help="Also run these on the outputs' structures.")
@data_option
@race_rules
@options_from("qcassay.analysis.selection.options:Budget", "budget")
@ranking_output
def rank(
    table: Path,
    options: "TableOptions",
    costs: Path | None,
    reactions: Path | None,
    compute: tuple[str, ...],
    data: Path,
    rules: "RaceRules",
    budget: "Budget",
    report: Path | None,
    **output: Any,
) -> None:
    """Rank the methods of a CSV or XLSX table by their chance of success.

    TABLE has a row for each task, and a column for the reference and for each method. It may also be a folder or a
    zip of programs' outputs; --reference then names one of their folders or methods.
    """
    from qcassay.api.tables import Extras, rank_path

    ranking, comparison = rank_path(table, options, Extras(costs, reactions, compute, data), rules, budget)
    show_ranking(ranking, **output)
    if report:
        from qcassay.analysis.figures.report import report_html

        report.write_text(report_html(table.name, ranking, comparison), encoding="utf-8")
