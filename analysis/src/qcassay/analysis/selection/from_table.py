"""A user's table as a comparison."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from qcassay.analysis.selection.comparison import Comparison, bound_sign, is_baseline, listed
from qcassay.analysis.selection.criteria import Orders
from qcassay.analysis.selection.error_models import Floats
from qcassay.analysis.selection.options import TableOptions
from qcassay.analysis.selection.reference import reference_doubts
from qcassay.analysis.selection.shifts import shift_bases, with_named_shifts
from qcassay.core.errors import InputError
from qcassay.core.readers.costs import read_costs
from qcassay.core.readers.sheet import Sheet
from qcassay.core.readers.spreadsheet import read_sheet
from qcassay.core.readers.table import read_table
from qcassay.methods.names import split_names

# Chance alone puts a useless method this many standard errors below zero once in 30,000 times.
_ANTICORRELATED = -4.0


def read_comparison(path: Path, options: TableOptions, costs: Path | None = None) -> Comparison:
    return compare_table(read_sheet(path, options.sheet), options, read_sheet(costs) if costs else None)


def compare_table(sheet: Sheet, options: TableOptions, costs: Sheet | None = None) -> Comparison:
    asked = shift_bases(split_names(options.methods, sheet.header), sheet.header)
    columns = {name: sheet.header[sheet.column(base)] for name, base in asked.items()}
    # A name with no shift is spelt as its column is.
    bases = {column if name == asked[name] else name: column for name, column in columns.items()}
    methods = list(dict.fromkeys(asked.values()))
    table = read_table(sheet, options.reference, methods, options.group, options.bound, options.weight, options.unit)
    for bound in dict.fromkeys(table.bounds):
        try:
            bound_sign(bound)
        except InputError as error:
            raise sheet.error(table.bounds.index(bound), str(error)) from None
    if options.relative and options.bound:
        raise InputError("bounds apply to a table's own values, so they cannot be used with relative ones")
    comparison = Comparison.of(
        table.reference,
        {f"column {name}" if is_baseline(name) else name: y for name, y in table.methods.items()},
        names=table.names,
        groups=table.groups,
        bounds=table.bounds,
        weights=table.weights,
    )
    doubts = reference_doubts(sheet.header[sheet.column(options.reference)], table.methods, options, ours=False)
    comparison = replace(comparison, cautions=doubts).noting(*table.notes).usable()
    comparison = _with_one_sign(_relative(comparison, options) if options.relative else comparison, sheet, options)
    return with_named_shifts(comparison if costs is None else _with_costs(comparison, costs, options), bases)


def _relative(comparison: Comparison, options: TableOptions) -> Comparison:
    """Each value less that of its group's zero: the row with the lowest reference, of those that most methods have.

    A group's values share the error of its zero, so it is one draw. With no groups, all tasks are of one molecule.
    """
    comparison = comparison.drop(np.bincount(comparison.groups)[comparison.groups] < 2, "alone in its group")
    gaps = np.sum([np.isnan(values) for values in comparison.predictions.values()], axis=0)
    order = np.lexsort((comparison.reference, gaps, comparison.groups))
    zero = order[np.searchsorted(comparison.groups[order], comparison.groups)]
    return replace(
        comparison,
        reference=comparison.reference - comparison.reference[zero],
        predictions={name: values - values[zero] for name, values in comparison.predictions.items()},
        zeros=zero == np.arange(len(zero)),
        units=comparison.groups if options.group else comparison.units,
        shift_unit=None,
    ).usable()


def _with_one_sign(comparison: Comparison, sheet: Sheet, options: TableOptions) -> Comparison:
    orders, predictions = Orders(comparison), comparison.predictions
    backwards = [name for name, values in predictions.items() if _runs_backwards(orders, values)]
    mirrored = {name: _mirror_ratio(comparison, values) for name, values in predictions.items()}
    asked = split_names(options.negate, sheet.header)
    if asked == ["auto"]:
        # Where each column has a zero of its own, only the order tells the sign.
        negated = [name for name in backwards if options.relative or mirrored[name] < 1]
        negated += [name for name in predictions if mirrored[name] < 0.2 and name not in negated]
    else:
        negated = [] if asked == ["none"] else [sheet.header[sheet.column(name)] for name in asked]
    notes = []
    if negated:
        notes.append(f"Negated for having the opposite sign to the reference: {listed(negated, 100)}.")
    if suspects := [name for name in predictions if (name in backwards or mirrored[name] < 0.2) != (name in negated)]:
        notes.append(f"As ranked, these may have the opposite sign to the reference: {listed(suspects, 100)}.")
    flipped = {name: -values if name in negated else values for name, values in predictions.items()}
    return replace(comparison, predictions=flipped).noting(*notes)


def _runs_backwards(orders: Orders, prediction: Floats) -> bool:
    correlations, sizes = orders.spearman(prediction)
    return bool(np.sum(correlations * (sizes - 1)) < _ANTICORRELATED * np.sqrt(np.sum(sizes - 1)))


def _mirror_ratio(comparison: Comparison, prediction: Floats) -> float:
    """The typical error of the negated column, over that of the column as it is."""
    has = ~np.isnan(prediction) & ~comparison.zeros
    negated, plain = (np.median(np.abs(comparison.reference + sign * prediction)[has]) for sign in (1, -1))
    return float(negated / plain) if plain > 0 and has.sum() >= 3 else np.inf


def _with_costs(comparison: Comparison, costs: Sheet, options: TableOptions) -> Comparison:
    pairs = [word.partition("=") for word in split_names(options.cost_names)]
    if malformed := [method for method, _, name in pairs if not name]:
        raise InputError(f"cost_names takes METHOD=NAME, not {malformed[0]!r}")
    aliases = {method.strip(): name.strip() for method, _, name in pairs}
    seconds, notes = read_costs(costs, list(comparison.predictions), aliases)
    with suppress(InputError):
        (reference_seconds,) = read_costs(costs, [options.reference], aliases)[0].values()
        comparison = replace(comparison, reference_seconds=reference_seconds)
    comparison = replace(comparison, cost_of=lambda rows: {name: mean * len(rows) for name, mean in seconds.items()})
    return comparison.noting(*notes)
