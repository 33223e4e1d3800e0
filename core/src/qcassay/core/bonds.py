"""Which atoms of a structure are bonded, judged by their distances alone."""

import numpy as np
from ase.data import covalent_radii
from numpy.typing import NDArray

from qcassay.core.structure import Structure

# In sums of covalent radii.
BONDED = 1.3


def bonded_pairs(structure: Structure, reach: float = BONDED) -> NDArray[np.bool_]:
    """(atoms, atoms), symmetric."""
    xyz, radii = structure.xyz, covalent_radii[structure.numbers]
    distances = np.linalg.norm(xyz[:, None] - xyz, axis=-1)
    return (distances < reach * (radii[:, None] + radii)) & (distances > 0)
