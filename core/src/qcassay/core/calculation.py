"""A calculation: one method on one structure."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

from qcassay.core.structure import Structure, Vectors

# What a calculation may give beside its energy.
Property = Literal["gradient", "dipole"]
Properties = frozenset[Property]


def properties_of(gradient: bool, dipole: bool) -> Properties:
    wanted: dict[Property, bool] = {"gradient": gradient, "dipole": dipole}
    return frozenset(name for name, is_wanted in wanted.items() if is_wanted)


@dataclass(frozen=True, slots=True)
class Flag:
    """A reason to doubt a calculation: what was measured, the threshold it passed, and what to do."""

    name: str
    value: float | None
    threshold: float | None
    advice: str


@dataclass(frozen=True)
class Calculation:
    """A failed calculation has a `failure` and no energy. `provenance` holds plain JSON values.

    The dipole is about the origin of the coordinates, which matters for an ion.
    """

    method: str
    charge: int
    multiplicity: int | None
    energy_hartree: float | None
    cpu_seconds: float
    flags: tuple[Flag, ...] = ()
    failure: str | None = None
    gradient_hartree_per_angstrom: Vectors | None = None
    provenance: dict[str, Any] = field(default_factory=dict)
    dipole_debye: tuple[float, float, float] | None = None

    @classmethod
    def failed(cls, method: str, structure: Structure, failure: str, cpu_seconds: float = 0.0) -> Self:
        return cls(method, structure.charge, structure.multiplicity, None, cpu_seconds, failure=failure)
