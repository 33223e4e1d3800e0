"""Semiempirical methods through MOPAC's library. Energies are heats of formation."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from qcassay.core.calculation import Properties
from qcassay.core.errors import InputError
from qcassay.core.structure import Structure
from qcassay.engines.solvents import SOLVENT, with_canonical_solvent
from qcassay.methods import Cost, Engine, MethodName, Model, Solution
from qcassay.methods.engine import Files, quadratic_cost, require_elements


class Hamiltonian(NamedTuple):
    """`number` is MOPAC's own, and `elements` are atomic numbers."""

    number: int
    elements: frozenset[int]


_TO_BISMUTH = frozenset([*range(1, 58), *range(71, 84)])
# The library also has RM1, but gives wrong energies with it once it has run any of the PM family.
HAMILTONIANS = {
    "am1": Hamiltonian(4, frozenset([*range(1, 21), *range(30, 39), 42, *range(49, 57), *range(80, 84)])),
    "pm7": Hamiltonian(0, _TO_BISMUTH),
    "pm6": Hamiltonian(3, _TO_BISMUTH),
    "pm6-d3h4": Hamiltonian(1, _TO_BISMUTH),
    "pm6-org": Hamiltonian(2, frozenset([1, 6, 7, 8, 9, 11, 12, 15, 16, 17, 19, 20, 26, 27, 29, 30, 34, 35, 53])),
}


def split_prefix(stem: str) -> tuple[str, str]:
    """`r`, `u` or nothing, and the Hamiltonian."""
    return ("", stem) if stem in HAMILTONIANS else (stem[:1], stem[1:])


class Mopac(Engine):
    examples = tuple(HAMILTONIANS)
    install = "pip install mopactools"
    package = "mopactools"
    revision = 2
    keeps_previous_revision = True
    modifiers = frozenset({SOLVENT})

    def parse(self, name: MethodName) -> Model | None:
        prefix, hamiltonian = split_prefix(name.stem)
        if prefix not in ("", "r", "u") or hamiltonian not in HAMILTONIANS:
            return None
        return Model(name.stem, with_canonical_solvent(name), properties=frozenset({"gradient", "dipole"}))

    def check(self, model: Model, structure: Structure) -> None:
        prefix, hamiltonian = split_prefix(model.stem)
        require_elements(model, structure, HAMILTONIANS[hamiltonian].elements)
        if prefix == "r" and (structure.multiplicity or structure.electrons % 2 + 1) > 1:
            raise InputError(f"MOPAC's library has no restricted open shell; use {hamiltonian}")

    def energy_zero(self, model: Model, symbol: str) -> str:
        return "the elements in their standard states"

    def cost(self, model: Model, structure: Structure) -> Cost:
        return quadratic_cost(structure, seconds_per_pair=3e-4 if structure.is_hydrogen_cluster else 2e-5)

    def is_unchanged(self, model: Model, structure: Structure) -> bool:
        return structure.is_hydrogen_cluster

    def prepare(self, model: Model) -> None:
        import qcassay.engines.mopac.ground_state  # noqa: F401

    def solve(
        self, structure: Structure, models: Sequence[Model], properties: Properties, files: Files
    ) -> Iterator[Solution]:
        from qcassay.engines.mopac.ground_state import ground_state

        yield ground_state(structure, models[0])


ENGINE = Mopac()
