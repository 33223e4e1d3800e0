"""How far the scores would move on another sample of tasks, and which methods that leaves tied."""

import numpy as np

from qcassay.analysis.selection.error_models import Floats
from qcassay.analysis.selection.likelihood import Indices, Mask

TAILS = (0.025, 0.975)

_REPLICATES = 1000
_MOST_BLOCKS = 2000


def unshrunk(task_scores: Floats, weights: Floats, groups: Indices) -> Floats:
    """Scores spread as widely as those of fresh tasks would be. `groups` are those that share an error model.

    Fitting μ and σ to n tasks draws their scores together, by about (n − 2)/(n + 1) for Gaussian errors.
    """
    sizes = np.bincount(groups)[groups]
    means = np.bincount(groups, weights * task_scores)[groups] / np.bincount(groups, weights)[groups]
    return means + (task_scores - means) * (sizes + 1) / np.maximum(sizes - 2, 1)


def resample_means(task_scores: list[Floats], weights: Floats, units: Indices) -> Floats:
    """(replicates, methods): each method's mean score over the same resampled tasks. Tasks of a unit stay together.

    Parameters are not refitted: they sit at a minimum, so refitting changes a score only in second order. Many units
    are first dealt into random blocks, which leaves the variance of a sum as it is.
    """
    rng = np.random.default_rng(0)
    units = np.unique(units, return_inverse=True)[1]
    count = min(int(units.max()) + 1, _MOST_BLOCKS)
    blocks = rng.permutation(units.max() + 1)[units] % count
    draws = rng.integers(count, size=(_REPLICATES, count)) + count * np.arange(_REPLICATES)[:, None]
    times_drawn = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape).astype(float)
    sums = np.stack([np.bincount(blocks, weights * scores) for scores in task_scores], axis=1)
    return times_drawn @ sums / (times_drawn @ np.bincount(blocks, weights))[:, None]


def success_intervals(means: Floats) -> Floats:
    """(methods, 2): the ends of each success probability's interval."""
    return np.quantile(np.exp(-np.maximum(means, 0)), TAILS, axis=0).T


def ties(means: Floats) -> Mask:
    """(methods, methods): whether the interval of the difference between two methods holds zero."""
    low, high = np.quantile(means[:, :, None] - means[:, None, :], TAILS, axis=0)
    return (low <= 1e-9) & (high >= -1e-9)
