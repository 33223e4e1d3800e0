"""What a name such as `ub3lyp-d3bj/def2-svp+solvent:water` asks of PySCF."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from qcassay.core.errors import InputError
from qcassay.core.structure import Structure
from qcassay.engines.pyscf.basis import BasisSet, parse_basis_set
from qcassay.engines.pyscf.functional import COMPOSITES, Functional, Scales, parse_functional
from qcassay.engines.solvents import Solvent, solvent_of
from qcassay.methods import MethodName, Model
from qcassay.methods.names import WAVEFUNCTION_LEVELS

# `usual` breaks symmetry only where a bond is broken or a shell is open. `paper` takes the lowest unrestricted
# determinant, and lets correlation choose among it and its competitors.
Reference = Literal["usual", "restricted", "unrestricted", "paper"]

SCALED_MP2 = {
    "scs-mp2": Scales(opposite_spin=6 / 5, same_spin=1 / 3),
    "sos-mp2": Scales(opposite_spin=1.3, same_spin=0),
}

_PREFIXES: dict[str, Reference] = {"": "usual", "ro": "restricted", "r": "restricted", "u": "unrestricted"}


@dataclass(frozen=True)
class Level:
    """`name` has no prefix. Without a `functional` it is a wavefunction method."""

    name: str
    reference: Reference
    functional: Functional | None

    @property
    def prefix(self) -> str:
        if self.reference != "restricted":
            return "u" if self.reference == "unrestricted" else ""
        # rpbe and rscan are functionals of their own.
        with suppress(InputError):
            if parse_level(f"r{self.name}") == self:
                return "r"
        return "ro"


@dataclass(frozen=True)
class Specification:
    level: Level
    basis: BasisSet
    is_fitted: bool
    solvent: Solvent | None


def parse_level(text: str) -> Level:
    """A functional's own name goes before a reading with a prefix."""
    faults = []
    for prefix, reference in _PREFIXES.items():
        if text.startswith(prefix):
            name = text.removeprefix(prefix)
            if name in (*WAVEFUNCTION_LEVELS, *SCALED_MP2):
                return Level(name, reference, None)
            try:
                functional = COMPOSITES.get(name.replace("ω", "w")) or parse_functional(name)
            except InputError as fault:
                faults.append(fault)
            else:
                return Level(functional.name, reference, functional)
    raise faults[0]


def basis_of(name: MethodName, level: Level) -> BasisSet:
    return parse_basis_set(name, name.basis or str(level.functional and level.functional.basis))


def specification(model: Model, structure: Structure) -> Specification:
    """Hydrogen clusters keep the paper's protocol, which the first revision had for everything."""
    level = parse_level(model.parts_of_name.level)
    as_in_paper = structure.is_hydrogen_cluster or model.settings["protocol"] == 1
    return Specification(
        replace(level, reference="paper") if as_in_paper and level.reference == "usual" else level,
        basis_of(model.parts_of_name, level),
        is_fitted=not (as_in_paper or "exact" in model.modifiers),
        solvent=solvent_of(model),
    )
