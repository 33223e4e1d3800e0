"""GFN-FF, the general force field of the xTB family."""

from typing import TYPE_CHECKING

from qcassay.core.structure import Structure
from qcassay.engines.ase.adapter import AseEngine
from qcassay.engines.solvents import SOLVENT, solvent_of
from qcassay.methods import Cost, Model
from qcassay.methods.engine import quadratic_cost

if TYPE_CHECKING:
    from ase.calculators.calculator import Calculator


class GfnForceField(AseEngine):
    examples = ("gfn-ff",)
    install = "pip install gfnff"
    package = "gfnff"
    elements = frozenset(range(1, 87))
    covers_ions = True
    modifiers = frozenset({SOLVENT})

    def energy_zero(self, model: Model, symbol: str) -> str:
        return "separate atoms"

    def cost(self, model: Model, structure: Structure) -> Cost:
        return quadratic_cost(structure, seconds_per_pair=5e-6)

    def calculator(self, model: Model) -> "Calculator":
        from gfnff.ase_calculator import GFNFF

        # A new one each time, since it would keep the bonds of the first geometry for any isomer that follows.
        solvent = solvent_of(model)
        return GFNFF(solvent=solvent.alpb if solvent else "")


ENGINE = GfnForceField()
