"""A surface around its minimum, as a quartic in the dimensionless normal coordinates q.

    V = ½ Σ ωᵢ qᵢ² + ⅙ Σ φᵢⱼₖ qᵢ qⱼ qₖ + ¹⁄₂₄ Σ φᵢⱼₖₗ qᵢ qⱼ qₖ qₗ          in cm⁻¹

All constants are central differences of the gradient.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from qcassay.analysis.pes.molecule import Molecule
from qcassay.analysis.pes.vibrations import hessian, principal_curvatures
from qcassay.analysis.potential.distances import Floats
from qcassay.core.errors import CalculationError
from qcassay.core.units import CM1_PER_HARTREE

# The step in q of a mode at 1,000 cm⁻¹. It grows with the cube root of the gradient's noise.
_STEP, _STEP_PER_NOISE = 0.02, 8.0
_SOFTEST_CM1 = 1.0


@dataclass(frozen=True, eq=False)
class ForceField:
    """`modes` (modes, atoms, 3) are orthonormal in mass-weighted coordinates, and `frequencies` rise."""

    molecule: Molecule
    frequencies: Floats
    modes: Floats

    @classmethod
    def at(cls, minimum: Molecule) -> Self:
        squares, modes = principal_curvatures(hessian(minimum, minimum.xyz), minimum.xyz, minimum.inertia[:, 0])
        if squares.min() < (_SOFTEST_CM1 / CM1_PER_HARTREE) ** 2:
            raise CalculationError("the surface is flat along a mode of this minimum, so it has no spectrum of bands")
        return cls(minimum, np.sqrt(squares) * CM1_PER_HARTREE, modes.T.reshape(-1, *minimum.xyz.shape))

    @property
    def cubic(self) -> Floats:
        """φᵢⱼₖ."""
        return self._along_modes[0]

    @property
    def quartic(self) -> Floats:
        """φᵢⱼₖₖ, as [i, j, k]."""
        return self._along_modes[1]

    def geometries(self, q: Floats) -> Floats:
        """(n, atoms, 3), for coordinates (n, modes)."""
        return self.molecule.xyz + (q @ self._shifts).reshape(-1, *self.molecule.xyz.shape)

    def quartic_with(self, first: int, second: int) -> Floats:
        """φᵢⱼₖₗ as [i, j], for these k and l."""
        if first == second:
            return self.quartic[..., first]
        own, other = self._steps[[first, second]]
        along = self._hessian(own + other) + self._hessian(-own - other)
        across = self._hessian(own - other) + self._hessian(other - own)
        return (along - across) / (4 * own[first] * other[second])

    def dipole_derivatives(self) -> tuple[Floats, Floats]:
        """In debye: ∂μ/∂qᵢ (modes, 3), and ∂²μ/∂qᵢ∂qⱼ (modes, modes, 3)."""
        steps, sizes = self._steps, np.diag(self._steps)

        def slopes(q: Floats) -> Floats:
            ahead, behind = self.molecule.dipole(self._around(q)).reshape(2, -1, 3)
            return (ahead - behind) / (2 * sizes[:, None])

        curvatures = [(slopes(step) - slopes(-step)) / (2 * size) for step, size in zip(steps, sizes, strict=True)]
        return slopes(np.zeros(len(steps))), np.array(curvatures)

    def coriolis(self) -> tuple[Floats, Floats]:
        """The rotational constants (axes,) in cm⁻¹, and ζ (axes, modes, modes). A linear molecule has two axes."""
        inertia, xyz = self.molecule.inertia, self.molecule.xyz
        arms = xyz - np.average(xyz, axis=0, weights=inertia[:, 0])
        spread = arms.T @ (inertia * arms)
        moments, axes = np.linalg.eigh(np.trace(spread) * np.eye(3) - spread)
        turning = slice(len(self.modes) + 6 - xyz.size, None)
        zetas = [np.tensordot(np.cross(axis, self.modes), self.modes, ((1, 2), (1, 2))) for axis in axes.T[turning]]
        return CM1_PER_HARTREE / (2 * moments[turning]), np.array(zetas)

    @cached_property
    def _along_modes(self) -> tuple[Floats, Floats]:
        sizes, middle = np.diag(self._steps), self._hessian(np.zeros(len(self.modes)))[..., None]
        ahead, behind = (np.dstack([self._hessian(side * step) for step in self._steps]) for side in (1, -1))
        cubic, quartic = (ahead - behind) / (2 * sizes), (ahead + behind - 2 * middle) / sizes**2
        return (cubic + cubic.transpose(1, 2, 0) + cubic.transpose(2, 0, 1)) / 3, quartic

    @cached_property
    def _steps(self) -> Floats:
        """A row for each mode. All move the atoms equally far, so that a soft mode's does not stretch bonds."""
        size = max(_STEP, _STEP_PER_NOISE * self.molecule.gradient_noise ** (1 / 3))
        return np.diag(size * np.sqrt(self.frequencies / 1000))

    @cached_property
    def _shifts(self) -> Floats:
        """(modes, 3 atoms): the ångströms that each q moves each atom."""
        shifts = self.modes / np.sqrt(self.molecule.inertia * self.frequencies[:, None, None] / CM1_PER_HARTREE)
        return shifts.reshape(len(shifts), -1)

    def _around(self, q: Floats) -> Floats:
        """A step ahead along each mode, and then a step back along each."""
        return self.geometries(np.concatenate([q + self._steps, q - self._steps]))

    def _hessian(self, q: Floats) -> Floats:
        _, gradients = self.molecule.energy_and_gradient(self._around(q))
        ahead, behind = gradients.reshape(2, len(q), -1) @ self._shifts.T * CM1_PER_HARTREE
        curvature = (ahead - behind) / (2 * np.diag(self._steps)[:, None])
        return (curvature + curvature.T) / 2
