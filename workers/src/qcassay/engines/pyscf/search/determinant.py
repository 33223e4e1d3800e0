"""A spin-unrestricted determinant in an orthonormal basis of m functions."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from qcassay.engines.arrays import Array
from qcassay.engines.spins import spin_contamination


@dataclass(frozen=True)
class Determinant:
    """`orbitals` is (2, m, m), α then β, with the occupied columns first.

    Once minimised, the orbitals are canonical and `levels` (2, m) holds their energies. `curvature` is the lowest
    eigenvalue of the orbital Hessian, where it has been looked at. `is_spin_pure` marks a restricted open shell.
    """

    orbitals: Array
    electrons: tuple[int, int]
    energy: float = np.inf
    levels: Array | None = None
    converged: bool = False
    curvature: float | None = None
    rescues: tuple[str, ...] = ()
    is_spin_pure: bool = False

    @classmethod
    def filling(cls, operators: Array, electrons: tuple[int, int]) -> Self:
        """Occupy the lowest eigenvectors of a Fock matrix or of minus a density: one matrix, or one for each spin."""
        vectors = np.linalg.eigh(operators)[1]
        return cls(np.array(np.broadcast_to(vectors, (2, *vectors.shape[-2:]))), electrons)

    @property
    def multiplicity(self) -> int:
        return self.electrons[0] - self.electrons[1] + 1

    @property
    def occupied(self) -> NDArray[np.bool_]:
        """(2, m)."""
        return np.arange(self.orbitals.shape[-1]) < np.array(self.electrons)[:, None]

    @property
    def densities(self) -> Array:
        return densities(self.orbitals, self.occupied)

    @property
    def contamination(self) -> float:
        return spin_contamination(self.densities)

    @property
    def is_restricted(self) -> bool:
        return self.multiplicity == 1 and self.contamination < 1e-11

    def restricted(self) -> Self:
        """The closed shell nearest to a singlet."""
        return self.filling(-self.densities.sum(axis=0), self.electrons)

    def turned(self, angles: Array) -> Self:
        return replace(self, orbitals=rotated(self.orbitals, angles), energy=np.inf, converged=False, curvature=None)


def densities(orbitals: Array, occupied: NDArray[np.bool_]) -> Array:
    return (orbitals * occupied[..., None, :]) @ orbitals.mT


def rotated(orbitals: Array, angles: Array) -> Array:
    """C (1 − κ/2)⁻¹ (1 + κ/2), the Cayley form of C exp(κ). `angles[..., a, i]` mixes virtual a into occupied i."""
    half = np.zeros_like(orbitals)
    half[..., : angles.shape[-1]] = angles / 2
    half = half - half.mT
    identity = np.eye(half.shape[-1])
    return orbitals @ np.linalg.solve(identity - half, identity + half)
