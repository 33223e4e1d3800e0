"""Which atoms of a structure are bonded, judged by their distances alone."""

import numpy as np
from ase.data import covalent_radii
from numpy.typing import NDArray

from qcassay.core.structure import Structure

# In sums of covalent radii.
BONDED = 1.3


def distances_angstrom(structure: Structure) -> NDArray[np.float64]:
    """(atoms, atoms)."""
    xyz = structure.xyz
    return np.linalg.norm(xyz[:, None] - xyz, axis=-1)


def bonded_pairs(structure: Structure) -> NDArray[np.bool_]:
    """(atoms, atoms), symmetric."""
    distances, radii = distances_angstrom(structure), covalent_radii[structure.numbers]
    return (distances < BONDED * (radii[:, None] + radii)) & (distances > 0)


def connected_groups(linked: NDArray[np.bool_]) -> list[list[int]]:
    """The atoms that these links join, in the order of each group's first."""
    groups, left = [], np.ones(len(linked), bool)
    while left.any():
        group = front = np.arange(len(linked)) == left.argmax()
        while front.any():
            front = linked[front].any(axis=0) & ~group
            group = group | front
        groups.append(np.flatnonzero(group).tolist())
        left &= ~group
    return groups
