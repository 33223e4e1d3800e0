"""What a fit found: the paper's table of errors (Tables 2 and 3), and what was chosen."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from qcassay.analysis.potential.distances import Floats
from qcassay.core.training import TrainingData
from qcassay.core.units import ANGSTROM_PER_BOHR, CM1_PER_HARTREE, EV_PER_HARTREE

# Gives the energies of a batch of geometries and, if they are wanted, the gradients.
Evaluate = Callable[[Floats, bool], tuple[Floats, Floats]]

SAMPLE_POINTS = 1000

_MOST_RANGES, _FEWEST_IN_A_RANGE = 4, 5
_MEV = 1000 * EV_PER_HARTREE
_CM1_PER_BOHR = CM1_PER_HARTREE * ANGSTROM_PER_BOHR


@dataclass(frozen=True)
class Errors:
    """Force errors are over Cartesian components, and None without gradients. R² is None if nothing varies."""

    frames: int
    gradient_frames: int
    energy_mae_mev: float
    energy_rmse_mev: float
    energy_mae_cm1: float
    energy_rmse_cm1: float
    energy_weighted_rmse_cm1: float
    energy_r2: float | None
    force_mae_mev_per_angstrom: float | None = None
    force_rmse_mev_per_angstrom: float | None = None
    force_mae_cm1_per_bohr: float | None = None
    force_rmse_cm1_per_bohr: float | None = None
    force_weighted_rmse_cm1_per_bohr: float | None = None
    force_r2: float | None = None


@dataclass(frozen=True)
class RangeErrors:
    """Those of the frames that lie this far above the lowest in training."""

    from_cm1: float
    to_cm1: float
    errors: Errors


@dataclass(frozen=True)
class Points:
    """At most `SAMPLE_POINTS` reference and fitted values of each kind. Energies count from the lowest in training."""

    reference_energies_cm1: list[float]
    fitted_energies_cm1: list[float]
    reference_forces_mev_per_angstrom: list[float]
    fitted_forces_mev_per_angstrom: list[float]


@dataclass(frozen=True)
class Sample:
    """For plots. The histogram counts every frame's energy above the lowest."""

    histogram_edges_cm1: list[float]
    histogram_counts: list[int]
    training: Points
    validation: Points | None


@dataclass(frozen=True)
class FitReport:
    """`validation` is from a fit without the held-out frames; `training` is from the final fit, to all frames.

    `by_energy` is of the held-out frames or, if there are none, of all. `doubts` are those of the `choices` that
    the user should look into.
    """

    terms: int
    ridge: float
    training: Errors
    validation: Errors | None
    choices: tuple[str, ...]
    sample: Sample
    by_energy: tuple[RangeErrors, ...] = ()
    doubts: tuple[str, ...] = ()
    prior: str | None = None
    dipole_rmse_debye: float | None = None


@dataclass(frozen=True)
class Summary:
    """A surface in brief, as the command line and the REST API give it."""

    formula: str
    symbols: tuple[str, ...]
    charge: int
    multiplicity: int | None
    symmetry: str
    symmetry_order: int
    terms: int
    ridge: float
    energy_span_cm1: float
    training: Errors
    validation: Errors | None
    choices: tuple[str, ...]
    by_energy: tuple[RangeErrors, ...]
    prior: str | None
    base: str | None
    dipole_rmse_debye: float | None


@dataclass(frozen=True, eq=False)
class Comparison:
    """A surface's values on some data. `gradients` are those of the frames that have one."""

    data: TrainingData
    energies: Floats
    gradients: Floats

    @property
    def reference_gradients(self) -> Floats:
        given = self.data.gradients_hartree_per_angstrom
        return self.gradients if given is None else given[self.data.has_gradient]

    def errors(self, weights: Floats) -> Errors:
        energy = _statistics(self.data.energies_hartree[:, None], self.energies[:, None], weights)
        errors = Errors(
            frames=len(self.data),
            gradient_frames=len(self.gradients),
            energy_mae_mev=energy.mae * _MEV,
            energy_rmse_mev=energy.rmse * _MEV,
            energy_mae_cm1=energy.mae * CM1_PER_HARTREE,
            energy_rmse_cm1=energy.rmse * CM1_PER_HARTREE,
            energy_weighted_rmse_cm1=energy.weighted_rmse * CM1_PER_HARTREE,
            energy_r2=energy.r2,
        )
        if not (count := len(self.gradients)):
            return errors
        flat = self.reference_gradients.reshape(count, -1), self.gradients.reshape(count, -1)
        force = _statistics(*flat, weights[self.data.has_gradient])
        return replace(
            errors,
            force_mae_mev_per_angstrom=force.mae * _MEV,
            force_rmse_mev_per_angstrom=force.rmse * _MEV,
            force_mae_cm1_per_bohr=force.mae * _CM1_PER_BOHR,
            force_rmse_cm1_per_bohr=force.rmse * _CM1_PER_BOHR,
            force_weighted_rmse_cm1_per_bohr=force.weighted_rmse * _CM1_PER_BOHR,
            force_r2=force.r2,
        )

    def by_energy(self, weights: Floats, lowest_hartree: float) -> tuple[RangeErrors, ...]:
        """For the lower half of the frames, the next quarter, and so on, since errors grow toward the top."""
        heights = (self.data.energies_hartree - lowest_hartree) * CM1_PER_HARTREE
        rising, ranges = np.argsort(heights, kind="stable"), []
        above = [count for step in range(_MOST_RANGES) if (count := len(heights) >> step) >= _FEWEST_IN_A_RANGE]
        for first, last in pairwise([*(len(heights) - count for count in above), len(heights)]):
            chosen = np.isin(np.arange(len(heights)), rising[first:last])
            part = Comparison(
                self.data.take(chosen), self.energies[chosen], self.gradients[chosen[self.data.has_gradient]]
            )
            ranges.append(
                RangeErrors(float(heights[chosen].min()), float(heights[chosen].max()), part.errors(weights[chosen]))
            )
        return tuple(ranges)

    def points(self, lowest_hartree: float) -> Points:
        energies = [(both - lowest_hartree) * CM1_PER_HARTREE for both in (self.data.energies_hartree, self.energies)]
        forces = [both.ravel() * -_MEV for both in (self.reference_gradients, self.gradients)]
        return Points(*(_some(values) for values in (*energies, *forces)))


def compare(evaluate: Evaluate, data: TrainingData) -> Comparison:
    xyz = np.ascontiguousarray(data.coordinates_angstrom, np.float64)
    energies, gradients = evaluate(xyz, bool(data.has_gradient.any()))
    return Comparison(data, energies, gradients[data.has_gradient].reshape(-1, *xyz.shape[1:]))


class _Statistics(NamedTuple):
    mae: float
    rmse: float
    weighted_rmse: float
    r2: float | None


def _statistics(reference: Floats, fitted: Floats, weights: Floats) -> _Statistics:
    """From arrays of shape (frames, components), and a weight for each frame."""
    squares = np.square(fitted - reference).mean(axis=1)
    return _Statistics(
        mae=float(np.abs(fitted - reference).mean()),
        rmse=float(np.sqrt(squares.mean())),
        weighted_rmse=float(np.sqrt(np.average(squares, weights=np.square(weights)))),
        r2=float(1 - squares.mean() / reference.var()) if np.ptp(reference) else None,
    )


def _some(values: Floats) -> list[float]:
    """The same places for all arrays of one length."""
    return np.random.default_rng(0).choice(values, min(len(values), SAMPLE_POINTS), replace=False).round(3).tolist()
