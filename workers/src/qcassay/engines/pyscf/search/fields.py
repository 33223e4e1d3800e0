"""The Hartree-Fock or Kohn-Sham energy and Fock matrices of a batch of densities."""

from collections.abc import Callable
from functools import cached_property
from typing import Literal

import numpy as np
from pyscf import dft, gto

from qcassay.engines.arrays import Array
from qcassay.engines.pyscf import settings
from qcassay.engines.pyscf.functional import Functional
from qcassay.engines.pyscf.search.integrals import Integrals

Fineness = Literal["screening", "working", "final"]

_NO_SPIN = 1e-9
# Small blocks of grid points stay in the processor's cache.
_BLOCK_MB = 16


def build_grids(molecule: gto.Mole, fineness: Fineness) -> tuple[dft.Grids, dft.Grids]:
    """The local and the non-local grid, not yet built. The final ones are the paper's: (99,590) and SG-1."""
    local, nonlocal_ = dft.Grids(molecule), dft.Grids(molecule)
    if fineness == "final":
        local.atom_grid, nonlocal_.atom_grid = settings.GRID, settings.NONLOCAL_GRID
        # SG-1 is defined up to argon; beyond it the same shells are pruned in PySCF's usual way.
        if max(map(gto.charge, molecule.elements)) <= 18:
            nonlocal_.prune = dft.sg1_prune
    else:
        local.level, nonlocal_.level = int(fineness == "working"), 0
    return local, nonlocal_


class MeanField:
    """E = E_nuc + tr(D h) + ½ tr(D G[D]) + E_xc[D]. With no functional it is Hartree-Fock.

    Densities and Fock matrices are (batch, 2, m, m). A batch with equal α and β densities costs half as much.
    """

    def __init__(self, integrals: Integrals, functional: Functional | None, fineness: Fineness = "working") -> None:
        self.integrals = integrals
        self.functional = functional
        self._fineness = fineness
        self._numint = dft.numint.NumInt()
        self._last: tuple[Array, Array, Array] | None = None
        exact: tuple[float, ...] = self._numint.rsh_and_hybrid_coeff(functional.xc) if functional else (0, 1, 1)
        self._omega, self._long_range, self._short_range = exact

    def __call__(self, densities: Array) -> tuple[Array, Array]:
        """The last answer is kept, since each stage of a search starts where the one before it ended."""
        last = self._last
        if last is None or last[0].shape != densities.shape or np.abs(last[0] - densities).max() > 1e-13:
            core, repulsion = self.integrals.core, self._repulsion(densities)
            energies = self.integrals.nuclear_repulsion + np.einsum("bsij,bsij->b", densities, core + repulsion / 2)
            xc_energies, xc_potentials = self.exchange_correlation(densities)
            last = self._last = densities, energies + xc_energies, core + repulsion + xc_potentials
        return last[1].copy(), last[2]

    def exchange_correlation(self, densities: Array) -> tuple[Array, Array]:
        energies, potentials = self._semilocal(densities)
        if self.functional and self.functional.vv10 and self._fineness != "screening":
            nonlocal_energies, nonlocal_potentials = self._vv10(self.integrals.atomic(densities.sum(axis=1)))
            return energies + nonlocal_energies, potentials + self.integrals.operator(nonlocal_potentials)[:, None]
        return energies, potentials

    def response(self, densities: Array) -> Callable[[Array, Array, float], Array]:
        """δF at one pair of densities (2, m, m), from δD and the densities a finite step along it.

        Those are a determinant's, since a meta-GGA goes wild on any other. The slight response of VV10 is left out.
        """
        potentials = self._semilocal(densities[None])[1]

        def respond(change: Array, moved: Array, step: float) -> Array:
            return (self._repulsion(change[None]) + (self._semilocal(moved[None])[1] - potentials) / step)[0]

        return respond

    def _repulsion(self, densities: Array) -> Array:
        """Gσ = J[D] − ½ K[D] ∓ ½ K[M], for the total density D and the spin density M."""
        total, spin = densities.sum(axis=1), densities[:, 0] - densities[:, 1]
        common, split = self._coulomb_less_exchange(total, coulomb=True), self._coulomb_less_exchange(spin, False)
        return np.stack([common + split, common - split], axis=1)

    def _coulomb_less_exchange(self, densities: Array, coulomb: bool) -> Array:
        if np.abs(densities).max() < _NO_SPIN:
            return np.zeros_like(densities)
        j, k = self.integrals.coulomb_exchange(densities, coulomb, exchange=self._short_range != 0)
        k = self._short_range * k
        if self._omega:
            long_range = self.integrals.coulomb_exchange(densities, False, True, self._omega)[1]
            k += (self._long_range - self._short_range) * long_range
        return j - k / 2

    def _semilocal(self, densities: Array) -> tuple[Array, Array]:
        if self.functional is None:
            return np.zeros(len(densities)), np.zeros_like(densities)
        arguments = (self.integrals.molecule, self._grid, self.functional.xc)
        atomic = self.integrals.atomic(densities)
        if np.abs(densities[:, 0] - densities[:, 1]).max() < _NO_SPIN:
            _, energies, potentials = self._numint.nr_rks(*arguments, atomic.sum(axis=1), max_memory=_BLOCK_MB)
            potentials = np.array([potentials, potentials])
        else:
            by_spin = np.ascontiguousarray(atomic.swapaxes(0, 1))
            _, energies, potentials = self._numint.nr_uks(*arguments, by_spin, max_memory=_BLOCK_MB)
        potentials = potentials.reshape(2, len(densities), *atomic.shape[2:]).swapaxes(0, 1)
        return np.reshape(energies, -1), self.integrals.operator(potentials)

    @cached_property
    def _grid(self) -> dft.Grids:
        molecule = self.integrals.molecule
        # Sorting the points lets PySCF skip distant functions, which pays only in a large molecule.
        return build_grids(molecule, self._fineness)[0].build(with_non0tab=True, sort_grids=molecule.natm > 10)

    @cached_property
    def _vv10(self) -> Callable[[Array], tuple[Array, Array]]:
        from qcassay.engines.pyscf.search.vv10 import NonlocalCorrelation

        assert self.functional
        molecule = self.integrals.molecule
        return NonlocalCorrelation(
            molecule, build_grids(molecule, self._fineness)[1].build(sort_grids=False), self.functional.xc
        )
