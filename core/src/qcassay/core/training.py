"""Training data: frames of one molecule with their energies, and perhaps gradients and dipoles."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from ase.data import atomic_numbers
from numpy.typing import NDArray

from qcassay.core.errors import InputError
from qcassay.core.structure import FARTHEST_ANGSTROM


@dataclass(frozen=True, eq=False)
class TrainingData:
    """Coordinates and gradients are (frames, atoms, 3). The gradient of a frame that has none is all NaN.

    So is a missing dipole. `assumed_dipole_unit` is the unit in which the dipoles were read, if nobody stated one.
    `notes` say what the reader of a file chose or left out, for the user to see.
    """

    symbols: tuple[str, ...]
    coordinates_angstrom: NDArray[np.float64]
    energies_hartree: NDArray[np.float64]
    gradients_hartree_per_angstrom: NDArray[np.float64] | None = None
    charge: int = 0
    multiplicity: int | None = None
    notes: tuple[str, ...] = ()
    dipoles_debye: NDArray[np.float64] | None = None
    assumed_dipole_unit: str | None = None

    def __post_init__(self) -> None:
        if unknown := [symbol for symbol in self.symbols if not atomic_numbers.get(symbol)]:
            raise InputError(f"unknown element {unknown[0]!r}")
        if self.energies_hartree.ndim != 1:
            raise InputError(f"the energies have shape {self.energies_hartree.shape}; there must be one for each frame")
        shape = (len(self), len(self.symbols), 3)
        gradients = self.gradients_hartree_per_angstrom
        for name, vectors in ("coordinates", self.coordinates_angstrom), ("gradients", gradients):
            if vectors is not None and vectors.shape != shape:
                raise InputError(f"the {name} have shape {vectors.shape}, but the energies and atoms imply {shape}")
        if self.dipoles_debye is not None and self.dipoles_debye.shape != (len(self), 3):
            raise InputError(f"the dipoles have shape {self.dipoles_debye.shape}, not ({len(self)}, 3)")
        _require(np.isfinite(self.energies_hartree), "its energy is not a finite number")
        _require(np.abs(self.coordinates_angstrom) < FARTHEST_ANGSTROM, "a coordinate is not finite, or is too large")
        if gradients is not None:
            _require(np.isfinite(gradients) | ~self.has_gradient[:, None, None], "its gradient is not finite")

    def __len__(self) -> int:
        return len(self.energies_hartree)

    @property
    def has_gradient(self) -> NDArray[np.bool_]:
        if self.gradients_hartree_per_angstrom is None:
            return np.zeros(len(self), bool)
        return np.asarray(~np.isnan(self.gradients_hartree_per_angstrom).all(axis=(1, 2)))

    @property
    def has_dipole(self) -> NDArray[np.bool_]:
        if self.dipoles_debye is None:
            return np.zeros(len(self), bool)
        return np.asarray(np.isfinite(self.dipoles_debye).all(axis=1))

    def take(self, frames: NDArray[np.integer] | NDArray[np.bool_] | slice) -> Self:
        gradients = self.gradients_hartree_per_angstrom
        return replace(
            self,
            coordinates_angstrom=self.coordinates_angstrom[frames],
            energies_hartree=self.energies_hartree[frames],
            gradients_hartree_per_angstrom=None if gradients is None else gradients[frames],
            dipoles_debye=None if self.dipoles_debye is None else self.dipoles_debye[frames],
        )

    def joined(self, other: Self) -> Self:
        """These frames, and then the other's."""
        both = self, other
        gradients = [
            np.full(part.coordinates_angstrom.shape, np.nan) if given is None else given
            for part, given in ((part, part.gradients_hartree_per_angstrom) for part in both)
        ]
        dipoles = [
            np.full((len(part), 3), np.nan) if part.dipoles_debye is None else part.dipoles_debye for part in both
        ]
        return replace(
            self,
            coordinates_angstrom=np.concatenate([part.coordinates_angstrom for part in both]),
            energies_hartree=np.concatenate([part.energies_hartree for part in both]),
            gradients_hartree_per_angstrom=np.concatenate(gradients),
            dipoles_debye=np.concatenate(dipoles) if any(part.has_dipole.any() for part in both) else None,
        )

    def sample(self, most: int) -> Self:
        """At most this many frames, the same ones on every call."""
        if len(self) <= most:
            return self
        return self.take(np.sort(np.random.default_rng(0).choice(len(self), most, replace=False)))


def _require(holds: NDArray[np.bool_], otherwise: str) -> None:
    if not holds.all():
        raise InputError(f"frame {np.argwhere(~holds)[0, 0] + 1}: {otherwise}")
