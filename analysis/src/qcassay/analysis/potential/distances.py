"""The distances between a molecule's atoms. Pairs are numbered as `np.triu_indices(atoms, 1)`."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


@cache
def pair_atoms(atoms: int) -> Integers:
    """(pairs, 2): the atoms of each pair."""
    ends = np.column_stack(np.triu_indices(atoms, 1))
    ends.flags.writeable = False
    return ends


def pair_vectors(xyz: Floats) -> Floats:
    """(..., pairs, 3): from each pair's first atom to its second."""
    first, second = pair_atoms(xyz.shape[-2]).T
    return xyz[..., second, :] - xyz[..., first, :]


def distances(xyz: Floats) -> Floats:
    """(..., pairs)."""
    return np.linalg.norm(pair_vectors(xyz), axis=-1)


def pair_matrix(values: NDArray, atoms: int) -> NDArray:
    """One value for each pair as a symmetric matrix with a zero diagonal."""
    matrix = np.zeros((atoms, atoms), values.dtype)
    matrix[*pair_atoms(atoms).T] = values
    return matrix + matrix.T
