"""What an engine hands back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import ArrayLike

from qcassay.core.errors import CalculationError


@dataclass(slots=True)
class Solution:
    """`gradient` gives (atoms, 3) in hartree/Å, and `dipole` three numbers in debye, about the coordinates' origin.
    Each is called only where it is wanted.

    `measured` maps names of flags to values, whether or not they pass their thresholds. `extra_seconds` is added
    to the CPU time that is measured, to make it what the model would take alone: the time of earlier work that it has
    reused, less that of work which is no part of it.
    """

    energy_hartree: float
    multiplicity: int | None
    gradient: Callable[[], ArrayLike] | None = None
    dipole: Callable[[], ArrayLike] | None = None
    measured: dict[str, float] = field(default_factory=dict)
    provenance: dict[str, Any] = field(default_factory=dict)
    extra_seconds: float = 0.0


class AnomalyError(CalculationError):
    """A failure that also raises a flag."""

    def __init__(self, message: str, flag: str, value: float) -> None:
        super().__init__(message)
        self.measured = {flag: value}


def not_converged(what: str, states: int = 1) -> AnomalyError:
    return AnomalyError(f"{what} did not converge, even after every rescue", "not_converged", states)
