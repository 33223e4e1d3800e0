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
