"""A fitted surface as the method `pip:<id>`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from qcassay.core.calculation import Properties
from qcassay.core.structure import Structure
from qcassay.methods import Cost, Model, Solution
from qcassay.methods.engine import Files, FittedEngine, quadratic_cost
from qcassay.methods.names import MethodName

if TYPE_CHECKING:
    from qcassay.analysis.pip import Surface


class Surfaces(FittedEngine["Surface"]):
    prefix = "pip"
    kind = "surface"
    examples = ("pip:ID",)

    def parse(self, name: MethodName) -> Model | None:
        model = super().parse(name)
        return model and replace(model, properties=frozenset({"gradient", "dipole"}))

    def cost(self, model: Model, structure: Structure) -> Cost:
        return quadratic_cost(structure, seconds_per_pair=1e-6)

    def load(self, path: Path) -> "Surface":
        from qcassay.analysis.pip import load

        return load(path)

    def self_test(self) -> None:
        import qcassay.analysis.pip.kernel.evaluation  # noqa: F401
        from qcassay.analysis.pip.kernel.jit import inner

        # Numba may import, and still be unable to compile.
        inner(lambda x: 2 * x).compile("float64(float64)")

    def prepare(self, model: Model) -> None:
        import qcassay.analysis.pes.trust  # noqa: F401

    def solve(
        self, structure: Structure, models: Sequence[Model], properties: Properties, files: Files
    ) -> Iterator[Solution]:
        from qcassay.analysis.pes.matching import multiplicity
        from qcassay.analysis.pes.molecule import place
        from qcassay.analysis.pes.trust import hole_error

        molecule = place(self.content(models[0], files), structure)
        energy, gradient = molecule.energy_and_gradient(molecule.xyz)
        if molecule.in_hole(molecule.xyz, energy):
            raise hole_error(molecule.potential, "this geometry lies in", energy)
        yield Solution(
            energy,
            multiplicity(molecule.potential, structure),
            gradient=lambda: gradient,
            dipole=(lambda: molecule.dipole(molecule.xyz)) if molecule.has_dipole else None,
            measured={"extrapolation": molecule.outside(molecule.xyz)},
            provenance={"engine": self.credit, "atom_order": (molecule.order + 1).tolist()},
        )


ENGINE = Surfaces()
