"""A calculation: one method on one structure."""

from dataclasses import dataclass, field
from typing import Any, Self

from qcassay.core.structure import Structure, Vectors


@dataclass(frozen=True, slots=True)
class Flag:
    """A reason to doubt a calculation: what was measured, the threshold it passed, and what to do."""

    name: str
    value: float | None
    threshold: float | None
    advice: str


@dataclass(frozen=True)
class Calculation:
    """A failed calculation has a `failure` and no energy. `provenance` holds plain JSON values."""

    method: str
    charge: int
    multiplicity: int | None
    energy_hartree: float | None
    cpu_seconds: float
    flags: tuple[Flag, ...] = ()
    failure: str | None = None
    gradient_hartree_per_angstrom: Vectors | None = None
    provenance: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def failed(cls, method: str, structure: Structure, failure: str, cpu_seconds: float = 0.0) -> Self:
        return cls(method, structure.charge, structure.multiplicity, None, cpu_seconds, failure=failure)
