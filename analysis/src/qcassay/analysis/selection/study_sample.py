"""How a study's tasks sample their kind: which of them go together, and what the finished ones stand for."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from qcassay.analysis.selection.error_models import Floats
from qcassay.analysis.selection.likelihood import Indices, Mask
from qcassay.core.results import StructureArrays

_SIZE_CLASSES = 3
# A fair sample that should hold so many of a class holds none only once in twenty times.
_MISSED_BY_CHANCE = 3


class Coverage(NamedTuple):
    """`stands_for` is 0 for a task that waits. `unseen` marks the tasks that no finished one can stand for."""

    stands_for: Floats
    unseen: Mask


def task_units(structures: StructureArrays, coefficients: csr_array) -> Indices:
    """Tasks go together if they share their largest structure, as a molecule's conformers or a barrier's two sides do.

    A structure that most tasks share is part of their kind, as in a scan of one molecule, and binds none of them.
    """
    count = coefficients.shape[0]
    tasks, atoms = _terms(structures, coefficients)
    largest = atoms == task_sizes(structures, coefficients)[tasks]
    nodes = count + coefficients.shape[1]
    links = (tasks[largest], count + coefficients.indices[largest])
    graph = csr_array((np.ones(len(links[0]), np.int8), links), shape=(nodes, nodes))
    units = connected_components(graph, directed=False)[1][:count].astype(np.intp)
    shared_by_most = np.bincount(units)[units] > count / 2
    return np.where(shared_by_most, units.max() + 1 + np.arange(count), units)


def task_sizes(structures: StructureArrays, coefficients: csr_array) -> Indices:
    """The atoms of each task's largest structure."""
    sizes = np.zeros(coefficients.shape[0], np.intp)
    np.maximum.at(sizes, *_terms(structures, coefficients))
    return sizes


def coverage(done: Mask, groups: Indices, sizes: Indices, weights: Floats) -> Coverage:
    """The finished tasks of each group and class of size are weighted up to all of its tasks.

    That keeps a ranking true to the whole study where small tasks, or those that an earlier study shared, came first.
    """
    edges = np.quantile(sizes, np.arange(1, _SIZE_CLASSES) / _SIZE_CLASSES)
    classes = groups * _SIZE_CLASSES + np.searchsorted(edges, sizes)
    whole, finished = (np.bincount(classes, each)[classes] for each in (weights, weights * done))
    stands_for = np.divide(whole, finished, out=np.zeros(len(done)), where=done)
    # Small classes are empty by chance, but not many of them at once.
    expected = np.bincount(classes)[classes] * done.mean()
    empty = finished == 0
    empty_by_chance = np.average(np.exp(-expected), weights=weights)
    unfair = empty.sum() * done.mean() >= _MISSED_BY_CHANCE and np.average(empty, weights=weights) > 2 * empty_by_chance
    return Coverage(stands_for, empty & unfair)


def _terms(structures: StructureArrays, coefficients: csr_array) -> tuple[Indices, Indices]:
    """For each term of each task: the task, and the atoms of its structure."""
    tasks = np.repeat(np.arange(coefficients.shape[0]), np.diff(coefficients.indptr))
    return tasks, np.diff(structures.offsets)[coefficients.indices]
