"""A table to rank: a file, or a folder or zip of programs' outputs."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from qcassay.analysis import selection
from qcassay.analysis.selection.comparison import Comparison
from qcassay.analysis.selection.options import Budget, RaceRules, TableOptions
from qcassay.analysis.selection.race.replay import rank_or_replay
from qcassay.core.errors import InputError
from qcassay.core.ranking import Ranking
from qcassay.core.readers.spreadsheet import parse_sheet, read_sheet
from qcassay.methods.names import split_names


class Extras(NamedTuple):
    """What may come with a table. Outputs may have `reactions`, and methods to `compute` in the `data` folder."""

    costs: Path | None = None
    reactions: Path | None = None
    compute: Sequence[str] = ()
    data: Path | None = None


def rank_path(
    path: Path, options: TableOptions, extras: Extras, rules: RaceRules, budget: Budget
) -> tuple[Ranking, Comparison]:
    """Also the tasks that the ranking rests on."""
    if path.is_dir() or path.suffix.lower() == ".zip":
        comparison, options = _of_outputs(path, options, extras)
    elif extras.reactions:
        raise InputError("reactions go with a folder of outputs; a table's rows are its tasks already")
    elif extras.compute:
        raise InputError("compute goes with a folder of outputs; a table has no structures")
    else:
        comparison = selection.read_comparison(path, options, extras.costs)
    return rank_or_replay(comparison, options, rules, budget)


def _of_outputs(path: Path, options: TableOptions, extras: Extras) -> tuple[Comparison, TableOptions]:
    from qcassay.core.readers.outputs.tables import GROUP_COLUMN, tabulate_outputs

    notes: list[str] = []
    fewest_methods = 1 if extras.compute else 2
    tables = tabulate_outputs(path, notes.append, extras.reactions, options.unit, fewest_methods)
    reference = tables.column(options.reference)
    read = [tables.column(name) for name in split_names(options.methods)] or tables.columns
    methods = [column.name for column in read if column is not reference]
    if extras.compute:
        from qcassay.api.beside_outputs import with_computed

        tables = with_computed(tables, reference, split_names(extras.compute), extras.data)
        notes.append(f"Computed on the geometries of {reference.name}: {', '.join(tables.computed)}.")
    layout = {"group": GROUP_COLUMN, "relative": not extras.reactions, "negate": ["none"]}
    names = {"reference": reference.name, "methods": sorted([*methods, *tables.computed])}
    options = options.model_copy(update=names | layout)
    timings = read_sheet(extras.costs) if extras.costs else tables.costs and parse_sheet(tables.costs, "the outputs")
    comparison = selection.compare_table(parse_sheet(tables.energies, "the outputs"), options, timings or None)
    return comparison.noting(*notes), options
