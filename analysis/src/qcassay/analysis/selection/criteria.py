"""Success as a matter of order within a group (Section IV.1): pairs, rank correlation, and screens."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from qcassay.analysis.selection.comparison import Comparison
from qcassay.analysis.selection.error_models import Floats
from qcassay.analysis.selection.likelihood import Indices, Mask
from qcassay.analysis.selection.options import RankingOptions
from qcassay.core.errors import InputError

_MOST_PAIRS = 500_000


def ranks_within(values: Floats, groups: Indices) -> Floats:
    """Each value's rank in its group, less the group's mean rank. Equal values share the mean of their ranks."""
    order = _sorted_within(values, groups)
    sorted_groups = groups[order]
    starts = np.flatnonzero(np.r_[True, (np.diff(values[order]) != 0) | (np.diff(sorted_groups) != 0)])
    lengths = np.diff(starts, append=len(order))
    sizes = np.bincount(groups)
    ranks = np.empty(len(order))
    ranks[order] = np.repeat(starts + lengths / 2, lengths) - (np.cumsum(sizes) - sizes / 2)[sorted_groups]
    return ranks


class Orders:
    """The reference's order within each group, which methods are held against on the tasks that they have."""

    def __init__(self, comparison: Comparison) -> None:
        self._reference, self._groups, self._weights = comparison.reference, comparison.groups, comparison.weights
        self._ranks = ranks_within(self._reference, self._groups)
        self._first, self._second = _pairs(comparison, disjoint=False)

    def spearman(self, prediction: Floats) -> tuple[Floats, Floats]:
        """The rank correlation and the size of each group that has one; a group with no spread has none."""
        has = ~np.isnan(prediction)
        groups = self._groups[has]
        x = self._ranks if has.all() else ranks_within(self._reference[has], groups)
        y = ranks_within(prediction[has], groups)
        spread = np.sqrt(np.bincount(groups, x * x) * np.bincount(groups, y * y))
        defined = spread > 0
        return np.bincount(groups, x * y)[defined] / spread[defined], np.bincount(groups)[defined].astype(float)

    def ordered_pairs(self, prediction: Floats) -> float | None:
        """The share of pairs in the reference's order, where a tie counts half."""
        return mean_of_known(_in_order(prediction[self._second] - prediction[self._first]))

    def ordered_partners(self, prediction: Floats) -> Floats:
        """The same share among each task's own pairs, with a failure as a miss. NaN for a task that has no pair."""
        right = np.nan_to_num(_in_order(prediction[self._second] - prediction[self._first]))
        tasks = np.concatenate([self._first, self._second])
        partners = self._weights[np.concatenate([self._second, self._first])]
        hits, pairs = (np.bincount(tasks, each, len(prediction)) for each in (partners * np.tile(right, 2), partners))
        return hits / np.where(pairs > 0, pairs, np.nan)


def _in_order(margins: Floats) -> Floats:
    """1 for a pair in the right order, a half for a tie, and NaN where a value is missing."""
    return (np.sign(margins) + 1) / 2


def mean_of_known(values: Floats) -> float | None:
    values = values[~np.isnan(values)]
    return float(values.mean()) if len(values) else None


def screen_hits(comparison: Comparison, options: RankingOptions) -> Mask:
    """The tasks that a screen is meant to find."""
    return _screen_margins(comparison.reference, comparison.groups, options.screen_top, options.screen_highest) > 0


def screen_margins(comparison: Comparison, prediction: Floats, options: RankingOptions) -> Floats:
    """How far within the kept share of its group each prediction lies; negative where the screen rejects it."""
    return _screen_margins(prediction, comparison.groups, options.screen_keep, options.screen_highest)


def screen_keeps(comparison: Comparison, prediction: Floats, options: RankingOptions) -> Floats:
    """1 for a task that the screen keeps, and NaN with no prediction. Equal values at the cut share the places left."""
    margins, groups = screen_margins(comparison, prediction, options), comparison.groups
    keeps = np.heaviside(margins, 0)
    if (tied := margins == 0).any():
        sizes = np.bincount(groups, ~np.isnan(margins))
        places_left = _kept_count(sizes, options.screen_keep) - np.bincount(groups, margins > 0)
        keeps[tied] = places_left[groups[tied]] / np.bincount(groups, tied)[groups[tied]]
    return keeps


def as_margins(comparison: Comparison, options: RankingOptions) -> Comparison:
    """The tasks of the order or screen criterion. Each prediction is a margin, and succeeds if margin + z > 0.

    They take the form of Eq. 11: a non-negative task with reference 0 succeeds if y + z ≤ ε, so y = ε − margin.
    """
    if options.criterion == "order":
        first, second = _pairs(comparison, disjoint=True)
        margins = {name: values[second] - values[first] for name, values in comparison.predictions.items()}
        names = np.char.add(np.char.add(comparison.names[first], " < "), comparison.names[second])
        tasks = replace(comparison.take(second), names=names)
    else:
        hits = screen_hits(comparison, options)
        margins = {name: screen_margins(comparison, y, options)[hits] for name, y in comparison.predictions.items()}
        tasks = comparison.take(hits)
    if not (count := len(tasks.rows)):
        raise InputError(f"the {options.criterion} criterion needs a group with different reference values")
    return replace(
        tasks,
        predictions={name: options.tolerance - margin for name, margin in margins.items()},
        reference=np.zeros(count),
        bounds=np.ones(count, np.int8),
        zeros=np.zeros(count, bool),
    )


def _screen_margins(values: Floats, groups: Indices, share: float, highest: bool) -> Floats:
    """The cut lies midway between the last value kept and the first rejected. NaN where a group has no two values."""
    values = -values if highest else values
    sizes = np.bincount(groups, ~np.isnan(values))
    counts = np.bincount(groups)
    last = np.cumsum(counts) - counts + _kept_count(sizes, share) - 1
    ordered = np.append(values[_sorted_within(values, groups)], [np.nan, np.nan])
    return np.where(sizes > 1, (ordered[last] + ordered[last + 1]) / 2, np.nan)[groups] - values


def _kept_count(sizes: NDArray, share: float) -> Indices:
    """A screen keeps at least one of a group, and rejects at least one."""
    return np.clip(np.ceil(share * sizes - 1e-9), 1, np.maximum(sizes - 1, 1)).astype(np.intp)


def _sorted_within(values: Floats, groups: Indices) -> Indices:
    order = np.argsort(values)
    # Small integers are sorted by radix, which makes this several times as fast as `lexsort`.
    return order[np.argsort(groups[order].astype(np.min_scalar_type(groups.max())), kind="stable")]


def _pairs(comparison: Comparison, disjoint: bool) -> tuple[Indices, Indices]:
    """Tasks of one group, the one with the lower reference first: all pairs, or a seeded sample if they are many.

    Disjoint pairs are independent of each other, as Eq. 4 asks.
    """
    reference, groups = comparison.reference, comparison.groups
    shuffled = np.argsort(reference, kind="stable")[np.random.default_rng(0).permutation(len(groups))]
    order = shuffled[np.argsort(groups[shuffled], kind="stable")]
    counts = np.bincount(groups)
    sizes, starts = counts[groups[order]], (np.cumsum(counts) - counts)[groups[order]]
    places = np.arange(len(order)) - starts
    if disjoint:
        left = np.flatnonzero((places % 2 == 0) & (places + 1 < sizes))
        right = left + 1
    else:
        shifts = np.arange(1, min(int(counts.max()), 2 + _MOST_PAIRS // len(order)))
        left, shift = np.nonzero((places[:, None] + shifts) < sizes[:, None])
        right = left + shifts[shift]
    first, second = order[left], order[right]
    swap, differ = reference[first] > reference[second], reference[first] != reference[second]
    return np.where(swap, second, first)[differ], np.where(swap, first, second)[differ]
