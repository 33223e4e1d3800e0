"""GFN1-xTB and GFN2-xTB through tblite, at 300 K or extrapolated to 0 K."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

from qcassay.core.calculation import Properties
from qcassay.core.errors import CalculationError
from qcassay.core.structure import Structure
from qcassay.engines.arrays import Array
from qcassay.engines.solvents import SOLVENT, with_canonical_solvent
from qcassay.methods import Cost, Engine, MethodName, Model, Solution
from qcassay.methods.engine import Files, quadratic_cost, require_elements

_UP_TO_RADON = frozenset(range(1, 87))


def temperatures(stem: str) -> dict[int, int]:
    """Each electronic temperature in kelvin, and its weight in the energy. tblite's own default is 300 K."""
    return {3000: -1, 1500: 2} if stem.endswith("-0k") else {300: 1}


class Tblite(Engine):
    examples = ("gfn2", "gfn1", "gfn2-0k", "gfn1-0k")
    install = "pip install tblite"
    package = "tblite"
    revision = 2
    keeps_previous_revision = True
    modifiers = frozenset({SOLVENT})

    def parse(self, name: MethodName) -> Model | None:
        if (stem := name.stem.replace("-xtb", "")) not in self.examples:
            return None
        return Model(
            stem,
            with_canonical_solvent(name),
            settings={"kelvin": list(temperatures(stem))},
            properties=frozenset({"gradient", "dipole"}),
        )

    def check(self, model: Model, structure: Structure) -> None:
        require_elements(model, structure, _UP_TO_RADON)

    def energy_zero(self, model: Model, symbol: str) -> str:
        return f"the atomic cores of {model.stem[:4]}"

    def cost(self, model: Model, structure: Structure) -> Cost:
        return quadratic_cost(structure, seconds_per_pair=3e-5)

    def is_unchanged(self, model: Model, structure: Structure) -> bool:
        return structure.is_hydrogen_cluster

    def prepare(self, model: Model) -> None:
        import qcassay.engines.tblite.ground_state  # noqa: F401

    def solve(
        self, structure: Structure, models: Sequence[Model], properties: Properties, files: Files
    ) -> Iterator[Solution]:
        from qcassay.engines.tblite.ground_state import ground_state

        yield ground_state(structure, models[0])


ENGINE = Tblite()
_is_found = cache(lambda: ENGINE.found() is not None)


def covers(structure: Structure) -> bool:
    """Whether other engines can ask GFN2 about this structure."""
    return _is_found() and _UP_TO_RADON.issuperset(structure.without_ghosts().numbers)


def atomic_charges(structure: Structure) -> Array | None:
    """GFN2's, or None where it has no answer."""
    if covers(structure):
        from qcassay.engines.tblite import scf

        with suppress(CalculationError):
            return scf.atomic_charges(structure)
    return None
