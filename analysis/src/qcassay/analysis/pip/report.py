"""What a fit found: the paper's table of errors (Tables 2 and 3), and what was chosen."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qcassay.analysis.potential.distances import Floats
from qcassay.core.training import TrainingData
from qcassay.core.units import ANGSTROM_PER_BOHR, CM1_PER_HARTREE, EV_PER_HARTREE

SAMPLE_POINTS = 1000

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
    """`validation` is from a fit without the held-out frames; `training` is from the final fit, to all frames."""

    terms: int
    ridge: float
    training: Errors
    validation: Errors | None
    choices: tuple[str, ...]
    sample: Sample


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
        mae, rmse, weighted, r2 = _statistics(self.data.energies_hartree[:, None], self.energies[:, None], weights)
        values: list[Any] = [mae * _MEV, rmse * _MEV, *(error * CM1_PER_HARTREE for error in (mae, rmse, weighted)), r2]
        if count := len(self.gradients):
            flat = self.reference_gradients.reshape(count, -1), self.gradients.reshape(count, -1)
            mae, rmse, weighted, r2 = _statistics(*flat, weights[self.data.has_gradient])
            values += [mae * _MEV, rmse * _MEV, *(error * _CM1_PER_BOHR for error in (mae, rmse, weighted)), r2]
        return Errors(len(self.data), count, *values)

    def points(self, lowest_hartree: float) -> Points:
        energies = [(both - lowest_hartree) * CM1_PER_HARTREE for both in (self.data.energies_hartree, self.energies)]
        forces = [both.ravel() * -_MEV for both in (self.reference_gradients, self.gradients)]
        return Points(*(_some(values) for values in (*energies, *forces)))


def _statistics(reference: Floats, fitted: Floats, weights: Floats) -> tuple[float, float, float, float | None]:
    """MAE, RMSE, RMSE weighted by frame, and R², from arrays of shape (frames, components)."""
    squares = np.square(fitted - reference).mean(axis=1)
    weighted = np.average(squares, weights=np.square(weights))
    r2 = float(1 - squares.mean() / reference.var()) if np.ptp(reference) else None
    return float(np.abs(fitted - reference).mean()), float(np.sqrt(squares.mean())), float(np.sqrt(weighted)), r2


def _some(values: Floats) -> list[float]:
    """The same places for all arrays of one length."""
    return np.random.default_rng(0).choice(values, min(len(values), SAMPLE_POINTS), replace=False).round(3).tolist()
