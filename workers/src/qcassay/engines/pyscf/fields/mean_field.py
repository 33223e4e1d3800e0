"""The Hartree-Fock or Kohn-Sham energy and Fock matrices of a batch of densities."""

from collections.abc import Callable

import numpy as np
from pyscf import dft

from qcassay.engines.arrays import Array
from qcassay.engines.pyscf.fields.integrals import Integrals
from qcassay.engines.pyscf.fields.quadrature import Fineness, Quadrature
from qcassay.engines.pyscf.functional import Functional

_NO_SPIN = 1e-9
_EMPTY = 1e-12


class MeanField:
    """E = E_nuc + tr(D h) + ½ tr(D G[D]) + E_xc[D] + E_solvent[D]. With no functional it is Hartree-Fock.

    Densities and Fock matrices are (batch, 2, m, m). A batch with equal α and β densities costs half as much.
    A rough field is faster, but its energies have the noise of single precision.
    """

    def __init__(
        self,
        integrals: Integrals,
        functional: Functional | None,
        fineness: Fineness = "working",
        is_rough: bool = False,
    ) -> None:
        self.integrals = integrals
        self.functional = functional
        self.evaluations = 0
        self._fineness, self._is_rough = fineness, is_rough
        self._numint = dft.numint.NumInt()
        self._last: tuple[Array, Array, Array] | None = None
        exact: tuple[float, ...] = self._numint.rsh_and_hybrid_coeff(functional.xc) if functional else (0, 1, 1)
        self._omega, self._long_range, self._short_range = exact

    def __call__(self, densities: Array) -> tuple[Array, Array]:
        """The last answer is kept, since each stage of a search starts where the one before it ended."""
        last = self._last
        if last is None or last[0].shape != densities.shape or np.abs(last[0] - densities).max() > 1e-13:
            self.evaluations += 1
            energies, focks = self._without_grid(densities)
            xc_energies, xc_potentials = self.exchange_correlation(densities)
            last = self._last = densities, energies + xc_energies, focks + xc_potentials
        return last[1].copy(), last[2]

    def energy(self, densities: Array) -> float:
        """Of one pair of densities. On a fine grid it costs a third of the Fock matrices."""
        batch = densities[None]
        return float(self._without_grid(batch)[0][0] + self.exchange_correlation(batch, with_potentials=False)[0][0])

    def exchange_correlation(
        self, densities: Array, with_potentials: bool = True, with_vv10: bool = True
    ) -> tuple[Array, Array]:
        energies, potentials = np.zeros(len(densities)), np.zeros_like(densities)
        if self.functional is None:
            return energies, potentials
        for index, pair in enumerate(_distinct_spins(densities)):
            orbitals = [self._orbitals(density)[0] for density in pair]
            terms = [self._semilocal]
            if with_vv10 and self.functional.vv10 and self._fineness != "screening":
                terms.append(self._vv10)
            for energy, quadrature, slopes in (term(orbitals) for term in terms):
                energies[index] += energy
                if with_potentials:
                    potentials[index] += self.integrals.operator(np.array([quadrature.matrix(each) for each in slopes]))
        return energies, potentials

    def response(self, densities: Array) -> Callable[[Array, Array, float], Array]:
        """δF at one pair of densities (2, m, m), from δD and the densities a finite step along it.

        Those are a determinant's, since a meta-GGA goes wild on any other. The slight responses of VV10 and of the
        solvent are left out.
        """
        potentials = self.exchange_correlation(densities[None], with_vv10=False)[1]

        def respond(change: Array, moved: Array, step: float) -> Array:
            moved_potentials = self.exchange_correlation(moved[None], with_vv10=False)[1]
            return (self._repulsion(change[None]) + (moved_potentials - potentials) / step)[0]

        return respond

    def _without_grid(self, densities: Array) -> tuple[Array, Array]:
        integrals, repulsion = self.integrals, self._repulsion(densities)
        energies = integrals.nuclear_repulsion + np.einsum("bsij,bsij->b", densities, integrals.core + repulsion / 2)
        focks = integrals.core + repulsion
        if continuum := integrals.continuum:
            solvation, reaction_field = continuum(integrals.atomic(densities.sum(axis=1)))
            return energies + solvation, focks + integrals.operator(reaction_field)[:, None]
        return energies, focks

    def _repulsion(self, densities: Array) -> Array:
        """Gσ = J[D] − K[Dσ], for the total density D."""
        if self.integrals.fit is None:
            # Exact integrals give J and K in one pass, so they take D and the spin density M: K[Dσ] = ½ K[D] ± ½ K[M].
            total, spin = densities.sum(axis=1), densities[:, 0] - densities[:, 1]
            common, split = self._coulomb_less_exchange(total, coulomb=True), self._coulomb_less_exchange(spin, False)
            return np.stack([common + split, common - split], axis=1)
        coulomb = self.integrals.fit.coulomb(self.integrals.atomic(densities.sum(axis=1)))
        exchange = np.array([[self._fitted_exchange(each) for each in pair] for pair in _distinct_spins(densities)])
        return np.broadcast_to(self.integrals.operator(coulomb[:, None] - exchange), densities.shape)

    def _coulomb_less_exchange(self, densities: Array, coulomb: bool) -> Array:
        if np.abs(densities).max() < _NO_SPIN:
            return np.zeros_like(densities)
        j, k = self.integrals.coulomb_exchange(densities, coulomb, exchange=self._short_range != 0)
        k = self._short_range * k
        if self._omega:
            long_range = self.integrals.coulomb_exchange(densities, False, True, self._omega)[1]
            k += (self._long_range - self._short_range) * long_range
        return j - k / 2

    def _fitted_exchange(self, density: Array) -> Array:
        fit, exchange = self.integrals.fit, np.zeros_like(self.integrals.overlap)
        shares = [(0.0, self._short_range), (self._omega, (self._long_range - self._short_range) * bool(self._omega))]
        if fit and any(share for _, share in shares):
            positive, negative = self._orbitals(density)
            for omega, share in (pair for pair in shares if pair[1]):
                exchange += share * fit.exchange(positive, omega, self._is_rough)
                exchange -= share * fit.exchange(negative, omega, self._is_rough)
        return exchange

    def _orbitals(self, density: Array) -> tuple[Array, Array]:
        """P and N over atomic orbitals, with D = P Pᵀ − N Nᵀ. Only a change of a density has an N."""
        occupations, vectors = np.linalg.eigh(density)
        scaled = vectors * np.sqrt(np.abs(occupations))
        frame = self.integrals.frame
        return frame @ scaled[:, occupations > _EMPTY], frame @ scaled[:, occupations < -_EMPTY]

    def _semilocal(self, orbitals: list[Array]) -> tuple[float, Quadrature, Array]:
        """The energy, and its slopes with respect to each distinct spin's density."""
        assert self.functional
        quadrature, kind = self._quadrature(is_nonlocal=False), self.functional.kind
        rows = np.array([quadrature.density(each, with_tau=kind == "MGGA") for each in orbitals])
        given = rows if len(rows) == 2 else 2 * rows[0]
        used = slice(1 if kind == "LDA" else None)
        per_electron, slopes = self._numint.eval_xc_eff(
            self.functional.xc, given[..., 0, :] if kind == "LDA" else given, xctype=kind, spin=len(rows) - 1
        )[:2]
        weighted = np.zeros_like(rows)
        weighted[:, used] = slopes * quadrature.grid.weights
        total = rows[:, 0].sum(axis=0) * 2 / len(rows)
        return float(total * per_electron @ quadrature.grid.weights), quadrature, weighted

    def _vv10(self, orbitals: list[Array]) -> tuple[float, Quadrature, Array]:
        from qcassay.engines.pyscf.fields.vv10 import nonlocal_correlation

        assert self.functional
        quadrature = self._quadrature(is_nonlocal=True)
        total = quadrature.density(np.hstack(orbitals), with_tau=False) * 2 / len(orbitals)
        energy, slopes = nonlocal_correlation(total, quadrature.grid, self.functional.xc)
        return energy, quadrature, slopes[None]

    def _quadrature(self, is_nonlocal: bool) -> Quadrature:
        return Quadrature(self.integrals.molecule, self._fineness, is_nonlocal, self._is_rough, self.integrals.shared)


def _distinct_spins(densities: Array) -> Array:
    return densities[:, :1] if np.abs(densities[:, 0] - densities[:, 1]).max() < _NO_SPIN else densities
