"""Whether two geometries are the same, however they are turned, mirrored or numbered."""

from collections.abc import Sequence

import numpy as np
from ase.data import atomic_numbers
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def same_shape(
    symbols: Sequence[str], xyz: Floats, other_symbols: Sequence[str], other_xyz: Floats, tolerance_angstrom: float
) -> bool:
    """By the sorted distances between each two elements, which a mirror image shares, as it does its energy."""
    if sorted(symbols) != sorted(other_symbols):
        return False
    return bool(np.all(np.abs(_distances(symbols, xyz) - _distances(other_symbols, other_xyz)) <= tolerance_angstrom))


def _distances(symbols: Sequence[str], xyz: Floats) -> Floats:
    first, second = np.triu_indices(len(symbols), 1)
    distances = np.linalg.norm(xyz[first] - xyz[second], axis=1)
    numbers = np.array([atomic_numbers[symbol] for symbol in symbols])
    lighter, heavier = np.sort([numbers[first], numbers[second]], axis=0)
    return distances[np.lexsort((distances, lighter, heavier))]
