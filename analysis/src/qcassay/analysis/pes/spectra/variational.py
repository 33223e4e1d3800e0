"""The exact levels of a bent triatomic, where a grid is small enough to improve on perturbation theory.

In Radau's coordinates, two arms r₁ and r₂ and the angle θ between them, the Hamiltonian with no rotation is

    H = Σₖ [−∂²/∂rₖ² + j²/rₖ²] / 2mₖ + V
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from scipy.sparse.linalg import LinearOperator, eigsh

from qcassay.analysis.pes.molecule import Molecule
from qcassay.analysis.pes.spectra.force_field import ForceField
from qcassay.analysis.pes.spectra.vpt2 import Levels
from qcassay.analysis.pes.vibrations import aligned
from qcassay.analysis.potential.distances import Floats
from qcassay.core.units import CM1_PER_HARTREE

# In standard deviations of the zero-point motion: how far the grid reaches inward and outward, and in momentum.
_INWARD, _OUTWARD, _MOMENTUM = 6.0, 8.5, 7.0
_MOST_POINTS, _MOST_STATES = 60_000, 40
# The potential is cut off at this multiple of the highest harmonic energy sought.
_WALL = 6
# A fundamental may have this much of its probability on the grid's edge, and outside the training range.
_MOST_ON_EDGE, _MOST_OUTSIDE = 1e-4, 0.02


def triatomic_levels(field: ForceField, perturbative: Levels) -> Levels | None:
    """In place of these. None for any other molecule, and where the states reach past the grid or the data."""
    minimum, omega = field.molecule, field.frequencies
    if len(omega) != 3 or minimum.gradient_noise:
        return None
    highest = perturbative.harmonic_cm1.max()
    quanta = np.indices((highest // omega + 1).astype(int).clip(max=_MOST_STATES)).reshape(3, -1)
    if (count := int((omega @ quanta <= 1.05 * highest).sum()) + 2) > _MOST_STATES or not (grid := _Grid.around(field)):
        return None
    heights = grid.heights(_WALL * (highest + omega.sum() / 2) / CM1_PER_HARTREE)
    if not heights.min() > -1 / CM1_PER_HARTREE:
        return None
    energies, states = grid.solve(heights, count)

    # In Eckart's frame, each harmonic state is the ground state times a polynomial in the normal coordinates.
    xyz = aligned(grid.xyz, minimum.xyz, minimum.masses_amu)
    q = np.tensordot(np.sqrt(minimum.inertia) * (xyz - minimum.xyz), field.modes, ((1, 2), (1, 2)))
    factors = np.column_stack([q, np.ones(len(q))])[:, [(-1, -1), *perturbative.quanta]].prod(axis=2)
    harmonic, _ = np.linalg.qr(factors * states[:, :1])
    weights = (harmonic[:, 1:].T @ states[:, 1:]) ** 2
    _, likest = linear_sum_assignment(weights, maximize=True)
    weights, chosen = weights[:, likest], states[:, 1 + likest]
    fundamentals = chosen[:, :3] ** 2
    if (grid.edge @ fundamentals).max() > _MOST_ON_EDGE or (
        (minimum.outside(xyz) > 0) @ fundamentals
    ).max() > _MOST_OUTSIDE:
        return None
    return replace(
        perturbative,
        energies_cm1=(energies[1 + likest] - energies[0]) * CM1_PER_HARTREE,
        purities=np.diag(weights),
        partners=(weights - np.eye(len(weights))).argmax(axis=1),
        moments_debye=chosen.T @ (states[:, :1] * minimum.dipole(xyz)) if minimum.has_dipole else None,
    )


@dataclass(frozen=True, eq=False)
class _Radau:
    """The arms run to the `ends` from a point between the third atom and their centre of mass."""

    minimum: Molecule
    centre: int

    @property
    def ends(self) -> list[int]:
        return [atom for atom in range(3) if atom != self.centre]

    def of(self, xyz: Floats) -> Floats:
        """(n, 3): r₁, r₂ and θ."""
        shares, ratio = self._masses()
        middle = shares @ xyz[:, self.ends]
        arms = xyz[:, self.ends] - (middle + ratio * (xyz[:, self.centre] - middle))[:, None]
        lengths = np.linalg.norm(arms, axis=2)
        return np.column_stack([lengths, np.arccos(arms.prod(axis=1).sum(axis=1) / lengths.prod(axis=1))])

    def geometries(self, first: Floats, second: Floats, angles: Floats) -> Floats:
        (shares, ratio), xyz = self._masses(), np.zeros((len(first), 3, 3))
        xyz[:, self.ends[0], 0] = first
        xyz[:, self.ends[1], :2] = np.column_stack([second * np.cos(angles), second * np.sin(angles)])
        xyz[:, self.centre] = (1 - 1 / ratio) * (shares @ xyz[:, self.ends])
        return xyz

    def _masses(self) -> tuple[Floats, float]:
        masses = self.minimum.masses_amu
        return masses[self.ends] / masses[self.ends].sum(), np.sqrt(masses[self.centre] / masses.sum())


@dataclass(frozen=True, eq=False)
class _Grid:
    """Evenly spaced arms and Gauss–Legendre angles. Arrays over the grid are flat, with the angle running fastest."""

    minimum: Molecule
    xyz: Floats
    edge: Floats
    stretching: tuple[Floats, Floats]
    bending: Floats
    # (first arms, second arms, 1): what j² is multiplied by.
    turning: Floats

    @classmethod
    def around(cls, field: ForceField) -> "_Grid | None":
        minimum = field.molecule
        centre = int(np.linalg.norm(minimum.xyz[:, None] - minimum.xyz, axis=2).sum(axis=1).argmin())
        radau, small = _Radau(minimum, centre), 1e-3
        rest, *moved = radau.of(field.geometries(np.vstack([np.zeros(3), small * np.eye(3)])))
        slopes = (np.array(moved) - rest) / small
        covariance = slopes.T @ slopes / 2
        spreads, momenta = np.sqrt(np.diag(covariance)), _MOMENTUM * np.sqrt(np.diag(np.linalg.inv(covariance))) / 2
        if (
            np.prod((_INWARD + _OUTWARD) * spreads * momenta / np.pi) > _MOST_POINTS
            or (rest < _INWARD * spreads)[:2].any()
        ):
            return None
        arms = [
            np.arange(rest[k] - _INWARD * spreads[k], rest[k] + _OUTWARD * spreads[k], np.pi / momenta[k])
            for k in (0, 1)
        ]
        angles, bending = _legendre(round(momenta[2]) + 10)
        near = np.abs(angles - rest[2]) < _OUTWARD * spreads[2]
        points = np.meshgrid(*arms, angles[near], indexing="ij")
        edge = np.ones(points[0].shape)
        # The angles end by themselves where the molecule is straight.
        edge[1:-1, 1:-1, int(not near[0]) : -1] = 0
        masses = minimum.inertia[radau.ends, 0]
        return cls(
            minimum=minimum,
            xyz=radau.geometries(*(each.ravel() for each in points)),
            edge=edge.ravel(),
            stretching=(_curvature(arms[0]) / (2 * masses[0]), _curvature(arms[1]) / (2 * masses[1])),
            bending=bending[np.ix_(near, near)],
            turning=np.add.outer(1 / (2 * masses[0] * arms[0] ** 2), 1 / (2 * masses[1] * arms[1] ** 2))[..., None],
        )

    def heights(self, wall_hartree: float) -> Floats:
        """Above the minimum. The grid's corners lie far beyond any data, so only the valley around it is left open."""
        heights = (self.minimum.energy(self.xyz) - self.minimum.energy(self.minimum.xyz)).reshape(
            *self.turning.shape[:2], -1
        )
        valleys, _ = ndimage.label(heights < wall_hartree)
        return np.where(valleys == valleys.flat[np.abs(heights).argmin()], heights, wall_hartree)

    def solve(self, heights: Floats, count: int) -> tuple[Floats, Floats]:
        """The lowest energies, rising, and their states as columns."""

        def hamiltonian(flat: Floats) -> Floats:
            psi = flat.reshape(heights.shape)
            stretched = np.tensordot(self.stretching[0], psi, 1) + self.stretching[1] @ psi
            return (heights * psi + stretched + self.turning * (psi @ self.bending)).ravel()

        operator = LinearOperator((heights.size, heights.size), hamiltonian, dtype=float)
        start = np.random.default_rng(0).random(heights.size) * (heights < heights.max() / 2).ravel()
        return eigsh(operator, count, which="SA", v0=start, tol=1e-6)


def _curvature(points: Floats) -> Floats:
    """−d²/dr² among sinc functions (Colbert and Miller, 1992)."""
    gaps = np.subtract.outer(np.arange(len(points)), np.arange(len(points)))
    return np.where(gaps, 2.0 * (-1.0) ** gaps / np.maximum(gaps**2, 1), np.pi**2 / 3) / (points[1] - points[0]) ** 2


def _legendre(count: int) -> tuple[Floats, Floats]:
    """The angles, falling from nearly straight, and j² among them."""
    cosines, weights = np.polynomial.legendre.leggauss(count)
    j = np.arange(count)
    functions = np.polynomial.legendre.legvander(cosines, count - 1) * np.sqrt(np.outer(weights, j + 0.5))
    return np.arccos(cosines), functions * (j * (j + 1)) @ functions.T
