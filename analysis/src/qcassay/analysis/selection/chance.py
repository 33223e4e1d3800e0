"""The chance that each method succeeds on a fresh task, with its 95% interval, allowing for the luck of the draw."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtri, stdtrit

from qcassay.analysis.selection.error_models import Floats
from qcassay.analysis.selection.likelihood import Indices
from qcassay.analysis.selection.outcomes import VARIANCE_SAVED, Outcomes, resolution
from qcassay.analysis.selection.sample import TAIL, Sample

_REPLAYS = 2000
# Two values relative to one zero share half of their variance. That is the guess for any unit's tasks, and it counts
# for so many degrees of freedom beside those measured.
_GUESSED_CORRELATION = 0.5
_GUESS_DEGREES = 4


@dataclass(frozen=True)
class Chances:
    """One entry for each method. `independent_tasks` would give a plain count as narrow an interval."""

    chance: Floats
    low: Floats
    high: Floats
    independent_tasks: Floats


def estimate_chances(outcomes: Outcomes) -> Chances:
    """The chances keep the order of `outcomes.estimates`, though neighbours may become equal."""
    sample = outcomes.sample
    margin = resolution(sample)
    chance = np.clip(without_luck(outcomes.estimates, outcomes.moments[1], margin), margin, 1 - margin)
    tasks = _independent_tasks(outcomes)
    low, high = interval(chance, tasks)
    low[outcomes.observed == 0] = 0
    high[outcomes.observed == 1] = 1
    seen = 1 - sample.unseen
    return Chances(chance, seen * low, seen * high + sample.unseen, tasks)


def interval(chance: ArrayLike, tasks: ArrayLike) -> tuple[Floats, Floats]:
    """Clopper and Pearson's, which holds the truth at least 95 times in 100 whatever the errors' shape."""
    hits = np.multiply(chance, tasks)
    misses = tasks - hits
    low, high = betaincinv(hits, misses + 1, TAIL), betaincinv(hits + 1, misses, 1 - TAIL)
    return np.where(hits > 0, low, 0.0), np.where(misses > 0, high, 1.0)


def without_luck(estimates: Floats, covariance: Floats, margin: float = 0.0) -> Floats:
    """Each estimate less the luck that its place in the order implies, which is Efron's optimism.

    The contest is replayed with noise of this covariance. Whoever comes first in a replay has, on average, had good
    luck, and the real winner is taken to have had as much. A method with no close rival is left as it is.
    No estimate comes within `margin` of 0 or 1.
    """
    order = np.argsort(-estimates, kind="stable")
    ranked = estimates[order]
    variances, axes = np.linalg.eigh(covariance[np.ix_(order, order)])
    root = (axes * np.sqrt(np.maximum(variances, 0))) @ axes.T
    noise = np.random.default_rng(0).standard_normal((_REPLAYS, len(order))) @ root
    replays = np.clip(ranked + noise, margin, 1 - margin)
    luck = np.take_along_axis(replays - replays.mean(axis=0), np.argsort(-replays, axis=1, kind="stable"), axis=1)
    # Equal estimates share their places.
    levels = np.unique(-estimates, return_inverse=True)[1]
    fair = np.bincount(levels[order], ranked - luck.mean(axis=0)) / np.bincount(levels)
    return _never_rising(fair, np.bincount(levels))[levels]


def tolerance_met(errors: Floats, sample: Sample, share: float = 0.9) -> float | None:
    """The least of these errors that a fresh one stays within at least so often. NaN is a failure.

    A fresh error is as likely to take any of the n + 1 places among n, whatever their distribution. So there is none
    with too few tasks, or too many failures.
    """
    level = share * (1 + 1 / sample.effective_tasks) - 1e-9
    if level > 1:
        return None
    sizes = np.where(np.isnan(errors), np.inf, np.abs(errors))
    weights = sample.weights if np.ptp(sample.weights) else None
    found = float(np.quantile(sizes, level, weights=weights, method="inverted_cdf"))
    return found if np.isfinite(found) else None


def _independent_tasks(outcomes: Outcomes) -> Floats:
    """p(1 − p) over the variance of the estimate (Korn and Graubard).

    That variance is measured among the units. Few units, or few misses, measure it badly, and a guess then fills in.
    It is never above that of units that stand or fall whole, nor below that of independent tasks under the model.
    """
    sample, (means, covariance) = outcomes.sample, outcomes.moments
    whole_units, single_tasks = 1 / sample.effective_units, 1 / sample.effective_tasks
    guessed = _GUESSED_CORRELATION * whole_units + (1 - _GUESSED_CORRELATION) * single_tasks

    units = sample.effective_units - 1
    allowance = (stdtrit(units + _GUESS_DEGREES, TAIL) / ndtri(TAIL)) ** 2
    measured = allowance * np.diag(covariance) / np.maximum(means * (1 - means), 1e-12)
    degrees = np.minimum(units, sample.effective_tasks * np.minimum(outcomes.observed, 1 - outcomes.observed))
    variance = (degrees * measured + _GUESS_DEGREES * guessed) / (degrees + _GUESS_DEGREES)
    return 1 / np.clip(variance, (1 - VARIANCE_SAVED * outcomes.model_weight) * single_tasks, whole_units)


def _never_rising(values: Floats, counts: Indices) -> Floats:
    """The nearest such sequence (isotonic regression), by its min-max formula. SciPy's costs 0.3 s to import."""
    sums, sizes = np.cumsum(np.r_[0, values * counts]), np.cumsum(np.r_[0, counts])
    first, last = np.triu_indices(len(values))
    means = np.full((len(values), len(values)), -np.inf)
    means[first, last] = (sums[last + 1] - sums[first]) / (sizes[last + 1] - sizes[first])
    return np.array([means[: place + 1, place:].max(axis=1).min() for place in range(len(values))])
