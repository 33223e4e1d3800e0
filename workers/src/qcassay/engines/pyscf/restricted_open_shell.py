"""The restricted open-shell determinant, as the constrained unrestricted one of Tsuchimochi and Scuseria (2010).

Its orbitals are then the semicanonical ones that MP2 and coupled cluster need.
"""

from dataclasses import replace

import numpy as np

from qcassay.engines.arrays import Array
from qcassay.engines.pyscf.search.determinant import Determinant
from qcassay.engines.pyscf.search.diis import iterate
from qcassay.engines.pyscf.search.minimise import Field


def restricted_open_shell(field: Field, start: Determinant, tolerance: float) -> Determinant:
    alpha, beta = start.electrons

    def constrained(densities: Array) -> tuple[Array, Array]:
        """Between the doubly occupied and the empty natural orbitals, both spins get the mean Fock matrix."""
        energies, focks = field(densities)
        natural = np.linalg.eigh(-densities[0].sum(axis=0))[1]
        core, empty = natural[:, :beta], natural[:, alpha:]
        block = core @ (core.T @ (focks[0, 0] - focks[0, 1]) @ empty / 2) @ empty.T
        return energies, focks - np.array([block + block.T, -block - block.T])

    natural = Determinant.filling(-start.densities.sum(axis=0), start.electrons)
    return replace(iterate(constrained, natural, max(tolerance, 1e-12)), is_spin_pure=True)
