"""How much each energy and each force counts in a fit."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from qcassay.analysis.potential.distances import Floats
from qcassay.core.training import TrainingData

# An error in a gradient counts like the error in energy that it makes over this length.
GRADIENT_ANGSTROM = 1 / 3
# About twice an organic molecule's zero-point energy, which bounds its spectra and its dynamics.
_USED_HARTREE_PER_ATOM = 0.018
_STRONGEST_BOND_HARTREE = 0.25


@dataclass(frozen=True, eq=False)
class Weighted:
    """Frames whose residuals are multiplied by `energy_weights` (frames,) and `gradient_weights` (frames, atoms)."""

    data: TrainingData
    energy_weights: Floats
    gradient_weights: Floats

    @classmethod
    def of(cls, data: TrainingData, frames: Floats, atoms: Floats | float = GRADIENT_ANGSTROM) -> Self:
        return cls(data, frames, frames[:, None] * np.broadcast_to(atoms, len(data.symbols)))

    def __len__(self) -> int:
        return len(self.data)

    def take(self, frames: NDArray[np.integer] | NDArray[np.bool_] | slice) -> Self:
        return type(self)(self.data.take(frames), self.energy_weights[frames], self.gradient_weights[frames])

    def sample(self, most: int) -> Self:
        return self.take(np.sort(np.random.default_rng(0).permutation(len(self))[:most]))

    def with_some_forces(self, share: float) -> Self:
        """Only this share of the atoms' forces count, drawn at random, and weigh as much together."""
        drawn = np.random.default_rng(0).random(self.gradient_weights.shape) < share
        return replace(self, gradient_weights=self.gradient_weights * drawn / np.sqrt(share))

    def scaled(self, factors: Floats | float) -> Self:
        """By one factor, or by one for each frame."""
        gradient_weights = self.gradient_weights * np.reshape(factors, (-1, 1))
        return replace(self, energy_weights=self.energy_weights * factors, gradient_weights=gradient_weights)


def energy_weights(energies: Floats, lowest_hartree: float, delta_hartree: float | None) -> Floats:
    """Δ/(Δ + E − lowest)."""
    if delta_hartree is None:
        return np.ones(len(energies))
    return delta_hartree / (delta_hartree + np.maximum(energies - lowest_hartree, 0))


def choose_delta(energies: Floats, atoms: int) -> float | None:
    """A Δ for data whose tail, far above the region of use and the bulk of the frames, would rule the fit."""
    heights, used = energies - np.quantile(energies, 0.01), _USED_HARTREE_PER_ATOM * atoms
    return used / 8 if heights.max() > max(2 * used, _STRONGEST_BOND_HARTREE, 5 * np.median(heights)) else None
