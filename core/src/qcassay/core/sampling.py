"""An order of work in which any first part is a fair sample of the whole."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qcassay.core.results import TaskArrays


def fair_task_order(groups: ArrayLike, seed: int = 0) -> NDArray[np.intp]:
    """Random within each group, with the groups interleaved so that each keeps its share of the tasks so far."""
    random = np.random.default_rng(seed)
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    shuffled = random.permutation(len(group_of))
    by_group = shuffled[np.argsort(group_of[shuffled], kind="stable")]
    places = np.arange(len(by_group)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    offsets = random.random(len(sizes))[group_of[by_group]]
    return by_group[np.argsort((places + offsets) / sizes[group_of[by_group]], kind="stable")]


def fair_structure_order(tasks: TaskArrays) -> NDArray[np.intp]:
    """Each structure when the first task of the fair order needs it; those of no task last, as they were given."""
    needed = tasks.coefficients[fair_task_order(tasks.groups)].indices
    first_need = np.full(tasks.coefficients.shape[1], len(needed))
    np.minimum.at(first_need, needed, np.arange(len(needed)))
    return np.argsort(first_need, kind="stable")


def random_task_order(weights: ArrayLike, seed: int = 0) -> NDArray[np.intp]:
    """Each task is drawn from those that are left, with a chance in proportion to its weight.

    A race's tests need each draw to stand for all that is left, which a draw from one group in its turn does not.
    """
    weights = np.asarray(weights, float)
    return np.argsort(np.random.default_rng(seed).exponential(size=len(weights)) / weights, kind="stable")


def inclusion_chances(weights: NDArray[np.float64], of_all: NDArray[np.float64], drawn: int) -> NDArray[np.float64]:
    """The chance that tasks of these weights are among the first `drawn` of that order, by Rosén's approximation."""
    if drawn == len(of_all) or not np.ptp(of_all):
        return np.full(len(weights), drawn / len(of_all))
    time = 0.0
    # Newton's steps from below, to the time by which that many tasks are expected to be drawn.
    while (short := drawn + np.expm1(-of_all * time).sum()) > 1e-6 * drawn:
        time += short / (of_all @ np.exp(-of_all * time))
    return -np.expm1(-weights * time)
