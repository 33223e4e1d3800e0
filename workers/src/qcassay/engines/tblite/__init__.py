"""GFN1-xTB and GFN2-xTB through tblite, at 300 K or extrapolated to 0 K."""

from collections.abc import Iterator, Sequence

from qcassay.core.calculation import Properties
from qcassay.core.structure import Structure
from qcassay.methods import Cost, Engine, MethodName, Model, Solution
from qcassay.methods.engine import Files, quadratic_cost, require_elements

UP_TO_RADON = frozenset(range(1, 87))


def temperatures(stem: str) -> dict[int, int]:
    """Each electronic temperature in kelvin, and its weight in the energy. tblite's own default is 300 K."""
    return {3000: -1, 1500: 2} if stem.endswith("-0k") else {300: 1}


class Tblite(Engine):
    examples = ("gfn2", "gfn1", "gfn2-0k", "gfn1-0k")
    install = "pip install tblite"
    package = "tblite"

    def parse(self, name: MethodName) -> Model | None:
        if (stem := name.stem.replace("-xtb", "")) not in self.examples:
            return None
        return Model(stem, settings={"kelvin": list(temperatures(stem))}, properties=frozenset({"gradient", "dipole"}))

    def check(self, model: Model, structure: Structure) -> None:
        require_elements(model, structure, UP_TO_RADON)

    def cost(self, model: Model, structure: Structure) -> Cost:
        return quadratic_cost(structure, seconds_per_pair=3e-5)

    def prepare(self, model: Model) -> None:
        import qcassay.engines.tblite.scf  # noqa: F401

    def solve(
        self, structure: Structure, models: Sequence[Model], properties: Properties, files: Files
    ) -> Iterator[Solution]:
        from qcassay.engines.tblite.scf import ground_state

        yield ground_state(structure, models[0])


ENGINE = Tblite()
