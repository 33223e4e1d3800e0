"""Machine-learned potentials. Each library fetches its makers' weights, or finds them in the folder QCASSAY_MODELS."""

import os
from abc import abstractmethod
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ase.data import atomic_numbers
from numpy.typing import ArrayLike

from qcassay.core.environment import MODELS_VARIABLE
from qcassay.core.errors import CalculationError
from qcassay.core.structure import Structure
from qcassay.engines.ase.adapter import AseEngine
from qcassay.methods import Cost, Model

if TYPE_CHECKING:
    from ase import Atoms
    from ase.calculators.calculator import Calculator

_TORCH_MEMORY_MB = 900


def _elements(symbols: str) -> frozenset[int]:
    return frozenset(atomic_numbers[symbol] for symbol in symbols.split())


class _Learned(AseEngine):
    folder_variable: str
    """The library's own setting for where it keeps weights."""
    seconds_per_atom: float

    @abstractmethod
    def build(self) -> "Calculator": ...

    def cost(self, model: Model, structure: Structure) -> Cost:
        atoms = len(structure.symbols)
        return Cost(cpu_seconds=0.02 + self.seconds_per_atom * atoms, memory_mb=_TORCH_MEMORY_MB + 5 * atoms)

    def calculator(self, model: Model) -> "Calculator":
        # ASE would hand back the last result for the same atoms with another charge.
        self._built.reset()
        return self._built

    @cached_property
    def _built(self) -> "Calculator":
        if folder := os.environ.get(MODELS_VARIABLE):
            os.environ[self.folder_variable] = str(Path(folder).expanduser())
        try:
            return self.build()
        except (OSError, RuntimeError) as error:
            raise CalculationError(
                f"the weights of {self.examples[0]} cannot be had ({type(error).__name__}); run it once on a "
                f"machine with a network, with {MODELS_VARIABLE} naming a folder that this one can read"
            ) from error


class Aimnet2(_Learned):
    examples = ("aimnet2",)
    install = "pip install 'aimnet>=0.2'"
    package = "aimnet"
    elements = _elements("H B C N O F Si P S Cl As Se Br I")
    covers_ions = True
    has_dipole = True
    folder_variable = "AIMNET_CACHE_DIR"
    seconds_per_atom = 2e-3

    def build(self) -> "Calculator":
        from aimnet.calculators import AIMNet2ASE

        return AIMNet2ASE("aimnet2")

    def dipole_e_angstrom(self, atoms: "Atoms") -> ArrayLike:
        return atoms.calc.get_dipole_moment(atoms)


class Ani(_Learned):
    """Each model is an engine of its own, since a node may have the weights of one and not of another."""

    install = "pip install torchani"
    package = "torchani"
    folder_variable = "TORCHANI_DATA_DIR"
    seconds_per_atom = 1e-3

    def __init__(self, name: str, function: str, elements: str) -> None:
        self.examples, self._function, self.elements = (name,), function, _elements(elements)

    def build(self) -> "Calculator":
        from torchani import models

        # Single precision would round a total energy to a tenth of a kcal/mol.
        return getattr(models, self._function)().double().ase()


class MaceOff(_Learned):
    examples = ("mace-off",)
    install = "pip install mace-torch"
    package = "mace-torch"
    elements = _elements("H C N O F P S Cl Br I")
    folder_variable = "XDG_CACHE_HOME"
    seconds_per_atom = 2e-2

    def build(self) -> "Calculator":
        from mace.calculators import mace_off

        return mace_off("medium", device="cpu", default_dtype="float64")


AIMNET2 = Aimnet2()
ANI_1X = Ani("ani-1x", function="ANI1x", elements="H C N O")
ANI_2X = Ani("ani-2x", function="ANI2x", elements="H C N O F S Cl")
MACE_OFF = MaceOff()
