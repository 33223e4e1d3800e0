"""A task: a linear combination of structures' energies."""

from dataclasses import dataclass
from typing import Literal

Bound = Literal["none", "nonnegative", "nonpositive"]


@dataclass(frozen=True, slots=True)
class Task:
    """`terms` maps a structure's name to its coefficient."""

    name: str
    terms: dict[str, float]
    reference_kcal_mol: float | None = None
    group: str = "all"
    bound: Bound = "none"
    weight: float = 1.0
