"""A table to rank: a file, or a folder or zip of programs' outputs."""

from pathlib import Path

from qcassay.analysis import selection
from qcassay.analysis.selection.comparison import Comparison
from qcassay.analysis.selection.options import Budget, RaceRules, TableOptions
from qcassay.analysis.selection.race.replay import rank_or_replay
from qcassay.core.errors import InputError
from qcassay.core.ranking import Ranking
from qcassay.core.readers.spreadsheet import parse_sheet, read_sheet
from qcassay.methods.names import split_names


def rank_path(
    path: Path, options: TableOptions, costs: Path | None, reactions: Path | None, rules: RaceRules, budget: Budget
) -> tuple[Ranking, Comparison]:
    """Also the tasks that the ranking rests on."""
    if path.is_dir() or path.suffix.lower() == ".zip":
        comparison, options = _of_outputs(path, options, costs, reactions)
    elif reactions:
        raise InputError("reactions go with a folder of outputs; a table's rows are its tasks already")
    else:
        comparison = selection.read_comparison(path, options, costs)
    return rank_or_replay(comparison, options, rules, budget)


def _of_outputs(
    path: Path, options: TableOptions, costs: Path | None, reactions: Path | None
) -> tuple[Comparison, TableOptions]:
    from qcassay.core.readers.outputs.tables import GROUP_COLUMN, tabulate_outputs

    notes: list[str] = []
    tables = tabulate_outputs(path, notes.append, reactions, options.unit)
    reference = tables.column(options.reference)
    methods = [tables.column(name) for name in split_names(options.methods)] or [*tables.methods.keys() - {reference}]
    layout = {"group": GROUP_COLUMN, "relative": not reactions, "negate": ["none"]}
    options = options.model_copy(update={"reference": reference, "methods": sorted(methods), **layout})
    timings = read_sheet(costs) if costs else parse_sheet(tables.costs, "the outputs") if tables.costs else None
    return selection.compare_table(parse_sheet(tables.energies, "the outputs"), options, timings).noting(
        *notes
    ), options
