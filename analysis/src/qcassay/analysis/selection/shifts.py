"""A constant shift as a method of its own: offered where it helps on held-out tasks, and applied where it is named."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from qcassay.analysis.selection.comparison import LARGEST_VALUE, Comparison
from qcassay.analysis.selection.error_models import Floats
from qcassay.analysis.selection.judging import Judgement, judge, mean_size
from qcassay.analysis.selection.likelihood import Indices, open_sides
from qcassay.analysis.selection.options import RankingOptions
from qcassay.analysis.selection.sample import FOLDS, deal_folds
from qcassay.analysis.selection.ties import find_ties
from qcassay.core.errors import InputError
from qcassay.core.ranking import ShiftedMethod
from qcassay.methods.names import SHIFT, MethodName, with_shift

# Many tasks can prove a gain that is not worth another method.
_LEAST_GAIN = 0.02
_SHIFT_STEPS_IN_EPSILON = 100
# A median of more tasks than these is no better for the purpose.
_MOST_TASKS_FOR_A_MEDIAN = 50_000


def offer_shifts(
    plain: Judgement, methods: list[str], costs: dict[str, float], options: RankingOptions
) -> list[ShiftedMethod]:
    """Best first. A shift is the median error, and each task is judged with the shift of the other folds."""
    tasks = plain.tasks
    if options.criterion != "error" or (unit := tasks.shift_unit) is None:
        return []
    folds, digits = deal_folds(tasks.units), -math.floor(math.log10(options.tolerance / unit / _SHIFT_STEPS_IN_EPSILON))
    bases, predictions, held_out = {}, {}, {}
    for base in sorted(methods):
        medians = _medians(tasks, base, folds, options.tolerance)
        if medians is None or named_shift(base) is not None:
            continue
        *fold_shifts, shift = (_as_named(round(median / unit, digits)) for median in medians.tolist())
        name = base + with_shift("", shift)
        if shift and name not in plain.methods:
            bases[name] = base
            predictions[name] = tasks.predictions[base] + shift * unit
            held_out[name] = tasks.fresh_predictions(base) + np.array(fold_shifts)[folds] * unit
    if not bases:
        return []
    tasks = replace(tasks.with_corrected(predictions, bases), held_out=tasks.held_out | held_out)
    shifted, before = judge(tasks, list(bases), options), plain.best_first()
    offers = []
    for name, chance in shifted.best_first().items():
        base = bases[name]
        if chance - before[base] >= _LEAST_GAIN and not find_ties(judge(tasks, [base, name], options).outcomes).all():
            row = shifted.row(name, mean_size(tasks.visible_errors(name), shifted.outcomes.sample), costs.get(base))
            offers.append(ShiftedMethod(**vars(row), base=base, shift=unit * (named_shift(name) or 0.0)))
    return offers


def named_shift(name: str) -> float | None:
    """The shift in a method's name, if it has one. A table's column may have any text as its name."""
    try:
        return float(MethodName.split(name).modifiers[SHIFT])
    except (KeyError, ValueError):
        return None


def shift_bases(names: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For each name, the method that it shifts. A known name, or one with no shift, is its own base."""
    known = set(known)
    return {
        name: name if name in known or named_shift(name) is None else str(MethodName.split(name).without(SHIFT))
        for name in names
    }


def with_named_shifts(comparison: Comparison, bases: dict[str, str]) -> Comparison:
    """With the shifted methods of `shift_bases`, and without the methods that were only read to be shifted."""
    shifted = {name: base for name, base in bases.items() if name != base}
    if not shifted:
        return comparison
    if (unit := comparison.shift_unit) is None:
        raise InputError(f"{next(iter(shifted))} cannot be ranked: a shift cancels in relative values")
    shifts = {name: unit * (named_shift(name) or 0.0) for name in shifted}
    if lacking := [base for base in shifted.values() if base not in comparison.predictions]:
        raise InputError(f"{lacking[0]} has no values to shift")
    if wrong := [name for name, shift in shifts.items() if not abs(shift) <= LARGEST_VALUE]:
        raise InputError(f"the shift of {wrong[0]} must be a number within ±{LARGEST_VALUE:g}")
    predictions = {name: comparison.predictions[base] + shifts[name] for name, base in shifted.items()}
    held_out = {n: comparison.held_out[base] + shifts[n] for n, base in shifted.items() if base in comparison.held_out}
    whole = comparison.with_corrected(predictions, shifted)
    unwanted = set(shifted.values()) - set(bases) - {each.base for each in comparison.fitted.values()}
    kept = {name: values for name, values in whole.predictions.items() if name not in unwanted}
    return replace(whole, predictions=kept, held_out=whole.held_out | held_out)


def _as_named(shift: float) -> float:
    """A name keeps only so many digits, and the shift is judged as it will run."""
    return named_shift(with_shift("", shift)) or 0.0


def _medians(tasks: Comparison, method: str, folds: Indices, tolerance: float) -> Floats | None:
    """The weighted median error without each fold, and then with all.

    None if too few tasks can show a bias, or if removing it does not help even the tasks that it was found on.
    """
    many = len(folds) > _MOST_TASKS_FOR_A_MEDIAN
    rows = np.random.default_rng(0).integers(len(folds), size=_MOST_TASKS_FOR_A_MEDIAN) if many else slice(None)
    errors = tasks.reference[rows] - tasks.fresh_predictions(method)[rows]
    # How far a prediction lies beyond its bound says nothing about the bias.
    telling = ~np.isnan(errors) & (open_sides(tasks.reference[rows], tasks.bounds[rows], tolerance) == 0)
    errors, folds, weights = errors[telling], folds[rows][telling], (tasks.weights * tasks.stands_for)[rows][telling]
    if len(errors) < FOLDS or not np.ptp(folds):
        return None
    order = np.argsort(errors)
    totals = np.cumsum(weights[order] * (folds[order] != np.arange(FOLDS + 1)[:, None]), axis=1)
    halves = totals[:, -1:] / 2
    below, above = (errors[order[np.argmax(past, axis=1)]] for past in (totals >= halves, totals > halves))
    medians = (below + above) / 2
    before, after = (np.average(np.abs(errors - shift) <= tolerance, weights=weights) for shift in (0, medians[-1]))
    return medians if after - before >= _LEAST_GAIN / 2 else None
