"""A rough ground state that guides diffusion Monte Carlo. It changes the noise of the answer, and not the answer."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from qcassay.analysis.pes.coordinates import bond_matrix
from qcassay.analysis.pes.molecule import Molecule
from qcassay.analysis.pes.vibrations import hessian, principal_curvatures
from qcassay.analysis.potential.distances import Floats, Integers

_SOFTEST_HARTREE = 2e-4
# Combinations of distances that vary less than this are tied to the others by geometry, and are left free.
_LEAST_VARIANCE = 1e-4
# A variance that is less than this many times the guide's may be the walkers' noise.
_WIDER = 1.5


@dataclass(frozen=True, eq=False)
class Guide:
    """ψ = exp(−d·A·d/2) in d = ln(r/r₀), for the distances across bonds and angles. Torsions are left free.

    A row of `incidence` (pairs, atoms) holds −1 and 1 at a pair's atoms. A gives d the widths of the harmonic state.
    """

    incidence: Floats
    rest_squared: Floats
    stiffness: Floats

    @classmethod
    def around(cls, molecule: Molecule) -> Self:
        xyz, bonded = molecule.xyz, bond_matrix(molecule.symbols, molecule.xyz)
        first, second = np.nonzero(np.triu(bonded | (bonded @ bonded), 1))
        incidence = np.eye(len(xyz))[second] - np.eye(len(xyz))[first]
        arms = incidence @ xyz
        squares = (arms**2).sum(axis=1)
        slopes = incidence[:, :, None] * (arms / squares[:, None])[:, None] / np.sqrt(molecule.inertia)
        curvatures, modes = principal_curvatures(hessian(molecule, xyz), xyz, molecule.inertia[:, 0])
        responses = slopes.reshape(len(arms), xyz.size) @ modes
        variances, axes = np.linalg.eigh(
            responses / np.maximum(np.abs(curvatures) ** 0.5, _SOFTEST_HARTREE) @ responses.T
        )
        return cls(incidence, squares, axes * variances / (variances**2 + _LEAST_VARIANCE**2) @ axes.T)

    def widened(self, geometries: Floats) -> Self:
        """To cover unguided walkers. Too narrow a guide would hide a wide motion, such as a proton's between wells."""
        values, axes = np.linalg.eigh(self.stiffness)
        root, stretches = axes * np.sqrt(np.maximum(values, 0)), self._measure(geometries)[2]
        widths, directions = np.linalg.eigh(root.T @ stretches @ stretches.T @ root / len(geometries))
        root = root @ directions / np.sqrt(np.where(widths > _WIDER, widths, 1))
        return replace(self, stiffness=root @ root.T)

    def __call__(self, xyz: Floats) -> tuple[Floats, Floats]:
        """ln ψ and its gradient, for geometries (n, atoms, 3)."""
        arms, squares, stretches = self._measure(xyz)
        tensions = -self.stiffness @ stretches
        gradient = np.tensordot(self.incidence, arms * (tensions / squares)[:, None], (0, 0))
        return (tensions * stretches).sum(axis=0) / 2, gradient.transpose(2, 0, 1)

    def _measure(self, xyz: Floats) -> tuple[Floats, Floats, Floats]:
        """The pairs' vectors (pairs, 3, n), and their squares and d (pairs, n)."""
        arms = np.tensordot(self.incidence, xyz.T, (1, 1))
        squares = np.einsum("pkn,pkn->pn", arms, arms)
        return arms, squares, np.log(squares / self.rest_squared[:, None]) / 2


@dataclass(frozen=True, eq=False)
class TwoWells:
    """The sum of a guide and its copy with atoms exchanged. One alone would starve the other well of walkers."""

    guide: Guide
    permutation: Integers

    def __call__(self, xyz: Floats) -> tuple[Floats, Floats]:
        copy = replace(self.guide, incidence=self.guide.incidence[:, self.permutation])
        (own, own_slope), (other, other_slope) = self.guide(xyz), copy(xyz)
        total = np.logaddexp(own, other)
        return total, other_slope + np.exp(own - total)[:, None, None] * (own_slope - other_slope)
