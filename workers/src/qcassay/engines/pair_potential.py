"""A fitted pair potential, which is the second term of `METHOD+pp:<id>`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from qcassay.core.calculation import Properties
from qcassay.core.errors import CalculationError
from qcassay.core.structure import Structure
from qcassay.methods import Cost, MethodName, Model, Solution
from qcassay.methods.engine import Files, FittedEngine, quadratic_cost
from qcassay.methods.names import PAIR_POTENTIAL

if TYPE_CHECKING:
    from qcassay.analysis.pairs.potential import PairPotential


class PairPotentials(FittedEngine["PairPotential"]):
    prefix = PAIR_POTENTIAL
    kind = "pair_potential"
    examples = ("gfn2+pp:ID",)
    modifiers = frozenset({"corrects"})

    def parse(self, name: MethodName) -> Model | None:
        model = super().parse(name)
        return model and replace(model, properties=frozenset({"gradient", "dipole"}))

    def cost(self, model: Model, structure: Structure) -> Cost:
        return quadratic_cost(structure, seconds_per_pair=1e-6)

    def load(self, path: Path) -> "PairPotential":
        from qcassay.analysis.pairs.potential import load_pair_potential

        return load_pair_potential(path)

    def self_test(self) -> None:
        import qcassay.analysis.pairs.potential  # noqa: F401

    def prepare(self, model: Model) -> None:
        self.self_test()

    def solve(
        self, structure: Structure, models: Sequence[Model], properties: Properties, files: Files
    ) -> Iterator[Solution]:
        potential = self.content(models[0], files)
        if potential.method != (corrected := models[0].modifiers.get("corrects", "none")):
            raise CalculationError(f"the pair potential was fitted for {potential.method}, not for {corrected}")
        energy, gradient = potential.energy_and_gradient(structure.symbols, structure.xyz)
        measured = {"extrapolation": potential.outside_angstrom(structure.symbols, structure.xyz)}
        # It knows nothing of electrons, so it has no spin and adds no dipole.
        yield Solution(float(energy), None, measured=measured, gradient=lambda: gradient, dipole=lambda: (0, 0, 0))


ENGINE = PairPotentials()
