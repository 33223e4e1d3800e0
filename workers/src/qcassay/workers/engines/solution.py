"""What an engine's adapter hands back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qcassay.core.errors import CalculationError


@dataclass(slots=True)
class Solution:
    """`gradient` works out (atoms, 3) in hartree/Å when called. `measured` maps names of flags to values, whether or
    not they pass their thresholds."""

    energy_hartree: float
    multiplicity: int
    gradient: Callable[[], NDArray[np.float64]]
    measured: dict[str, float]
    provenance: dict[str, Any]

    def rank(self) -> float:
        """The energy, tilted so that among degenerate states the lowest spin is first, whatever the rounding."""
        return self.energy_hartree + 1e-7 * self.multiplicity


def spin_measures(contamination: float, multiplicity: int) -> dict[str, float]:
    """A benzene ring breaks the symmetry of a UHF singlet by about 0.5, for 2 kcal/mol; that is no cause for alarm."""
    return {"spin_contamination": contamination} if multiplicity > 1 or contamination > 0.55 else {}


class AnomalyError(CalculationError):
    """A failure that also raises a flag."""

    def __init__(self, message: str, flag: str, value: float) -> None:
        super().__init__(message)
        self.measured = {flag: value}


def not_converged(what: str, states: int = 1) -> AnomalyError:
    return AnomalyError(f"{what} did not converge, even after every rescue", "not_converged", states)
