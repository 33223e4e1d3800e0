"""Hessians, normal modes and harmonic frequencies."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from qcassay.analysis.pes.masses import INERTIA_PER_AMU
from qcassay.analysis.potential.distances import Floats
from qcassay.core.units import CM1_PER_HARTREE

# The step of the differences, which grows with the gradient's noise.
_STEP_ANGSTROM, _STEP_PER_NOISE = 2e-4, 400
# A molecule is linear if its atoms' spread about an axis is below this share of their spread along it.
_LINEAR = 2e-3


class Differentiable(Protocol):
    """A potential, in whatever order of atoms and under whatever restraint."""

    @property
    def gradient_noise(self) -> float: ...

    def energy_and_gradient(self, xyz: Floats) -> tuple[Any, Floats]:
        """For (atoms, 3) or (n, atoms, 3) in ångström: hartree and hartree/ångström."""


@dataclass(frozen=True, eq=False)
class Vibrations:
    """Frequencies rise, and an imaginary one is negative. `modes` (modes, atoms, 3) are displacements of length 1."""

    frequencies_cm1: Floats
    modes: Floats
    hessian_hartree_per_angstrom2: Floats

    @property
    def zero_point_energy_cm1(self) -> float:
        return float(np.maximum(self.frequencies_cm1, 0).sum() / 2)


def hessian(potential: Differentiable, xyz: Floats) -> Floats:
    """(3 atoms, 3 atoms), by central differences of one batch of gradients."""
    step = max(_STEP_ANGSTROM, _STEP_PER_NOISE * potential.gradient_noise)
    steps = step * np.eye(xyz.size).reshape(-1, *xyz.shape)
    _, gradients = potential.energy_and_gradient(xyz + np.concatenate([steps, -steps]))
    ahead, behind = gradients.reshape(2, xyz.size, xyz.size)
    return ((ahead - behind) + (ahead - behind).T) / (4 * step)


def internal_motions(xyz: Floats, masses: Floats) -> Floats:
    """Orthonormal columns, in mass-weighted coordinates, that neither shift nor turn the molecule.

    There are 3 atoms − 6 of them, and one more for a linear molecule.
    """
    roots, arms = np.sqrt(masses)[:, None], xyz - np.average(xyz, axis=0, weights=masses)
    shifts, turns = roots * np.eye(3)[:, None], roots * np.cross(np.eye(3)[:, None], arms)
    rigid = np.concatenate([shifts / np.linalg.norm(shifts), turns / np.linalg.norm(turns)]).reshape(6, -1)
    _, sizes, directions = np.linalg.svd(rigid)
    return directions[(sizes > _LINEAR * sizes[0]).sum() :].T


def principal_curvatures(curvature: Floats, xyz: Floats, masses: Floats) -> tuple[Floats, Floats]:
    """The rising eigenvalues of the mass-weighted Hessian among the internal motions, and their columns."""
    basis, roots = internal_motions(xyz, masses), np.repeat(np.sqrt(masses), 3)
    values, vectors = np.linalg.eigh(basis.T @ (curvature / np.outer(roots, roots)) @ basis)
    return values, basis @ vectors


def harmonic_analysis(potential: Differentiable, xyz: Floats, masses_amu: Floats) -> Vibrations:
    curvature = hessian(potential, xyz)
    squares, vectors = principal_curvatures(curvature, xyz, masses_amu * INERTIA_PER_AMU)
    modes = vectors.T.reshape(-1, *xyz.shape) / np.sqrt(masses_amu)[:, None]
    modes /= np.linalg.norm(modes, axis=(1, 2), keepdims=True)
    return Vibrations(np.sign(squares) * np.sqrt(np.abs(squares)) * CM1_PER_HARTREE, modes, curvature)


def aligned(xyz: Floats, target: Floats, masses: Floats) -> Floats:
    """Geometries (..., atoms, 3), shifted and turned to lie as near to the target as they can."""
    own, centre = (np.average(each, axis=-2, weights=masses, keepdims=True) for each in (xyz, target))
    left, _, right = np.linalg.svd((xyz - own).mT @ (masses[:, None] * (target - centre)))
    left[..., -1] *= np.sign(np.linalg.det(left @ right))[..., None]
    return (xyz - own) @ left @ right + centre


def separation(first: Floats, second: Floats, masses: Floats) -> Floats:
    """The mass-weighted distance between geometries (..., atoms, 3), once the best shift and turn are taken out."""
    return np.linalg.norm(np.sqrt(masses)[:, None] * (aligned(first, second, masses) - second), axis=(-2, -1))
