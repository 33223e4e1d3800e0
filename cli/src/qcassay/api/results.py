"""Calculations as one result."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, overload

from qcassay.core.errors import CalculationError, InputError
from qcassay.core.status import StudyCalculation
from qcassay.core.tabular import Tabular


@dataclass(frozen=True)
class Calculations(Tabular, Sequence[StudyCalculation]):
    """Each method on the first structure, then each on the second, and so on."""

    items: tuple[StudyCalculation, ...]

    @overload
    def __getitem__(self, index: int) -> StudyCalculation: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[StudyCalculation]: ...
    def __getitem__(self, index: int | slice) -> StudyCalculation | Sequence[StudyCalculation]:
        return self.items[index]

    def __len__(self) -> int:
        return len(self.items)

    @property
    def energy_hartree(self) -> float:
        """Of the only calculation. A failed one raises its reason."""
        if len(self) != 1:
            raise InputError(f"there are {len(self)} calculations; index them, or use to_dataframe()")
        if self[0].energy_hartree is None:
            raise CalculationError(f"{self[0].method} failed: {self[0].failure}")
        return self[0].energy_hartree

    def columns(self) -> dict[str, list[Any]]:
        fields = ("structure", "method", "charge", "multiplicity", "energy_hartree", "cpu_seconds")
        return {name: [getattr(each, name) for each in self] for name in fields} | {
            "dipole_debye": [each.dipole_debye and math.hypot(*each.dipole_debye) for each in self],
            "flags": [", ".join(flag.name for flag in each.flags) or None for each in self],
            "failure": [each.failure for each in self],
        }
