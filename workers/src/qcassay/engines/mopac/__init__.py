"""Semiempirical methods through MOPAC's library. Energies are heats of formation."""

from collections.abc import Iterator, Sequence

from qcassay.core.calculation import Properties
from qcassay.core.structure import Structure
from qcassay.methods import Cost, Engine, MethodName, Model, Solution
from qcassay.methods.engine import Files, quadratic_cost, require_elements

_ELEMENTS = {
    "am1": frozenset([*range(1, 21), *range(30, 39), 42, *range(49, 57), *range(80, 84)]),
    "pm7": frozenset([*range(1, 58), *range(71, 84)]),
}


class Mopac(Engine):
    examples = tuple(_ELEMENTS)
    install = "pip install mopactools"
    package = "mopactools"

    def parse(self, name: MethodName) -> Model | None:
        return Model(name.stem, properties=frozenset({"gradient", "dipole"})) if name.stem in _ELEMENTS else None

    def check(self, model: Model, structure: Structure) -> None:
        require_elements(model, structure, _ELEMENTS[model.stem])

    def cost(self, model: Model, structure: Structure) -> Cost:
        return quadratic_cost(structure, seconds_per_pair=3e-4)

    def prepare(self, model: Model) -> None:
        import qcassay.engines.mopac.search  # noqa: F401

    def solve(
        self, structure: Structure, models: Sequence[Model], properties: Properties, files: Files
    ) -> Iterator[Solution]:
        from qcassay.engines.mopac.search import ground_state

        yield ground_state(structure, models[0])


ENGINE = Mopac()
