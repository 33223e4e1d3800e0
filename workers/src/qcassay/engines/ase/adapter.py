"""Any ASE calculator as an engine."""

import time
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from qcassay.core.calculation import Properties
from qcassay.core.errors import CalculationError, InputError
from qcassay.core.structure import Structure
from qcassay.core.units import DEBYE_PER_E_ANGSTROM, EV_PER_HARTREE
from qcassay.engines.likely_spins import likely_multiplicities
from qcassay.engines.solvents import with_canonical_solvent
from qcassay.methods import Engine, MethodName, Model, Solution
from qcassay.methods.engine import Files, require_elements

if TYPE_CHECKING:
    from ase import Atoms
    from ase.calculators.calculator import Calculator


class AseEngine(Engine):
    """A subclass gives `calculator`, and says what its model covers.

    A calculator gives a number for any atoms, whatever their charge and spin, so all that is not known to be covered
    is refused.
    """

    elements: frozenset[int]
    """Atomic numbers."""
    covers_ions = False
    covers_open_shells = False
    has_dipole = False

    @abstractmethod
    def calculator(self, model: Model) -> "Calculator":
        """Asked for at each calculation, so keep one that is slow to build. `atoms.info` has `charge` and `spin`."""

    def dipole_e_angstrom(self, atoms: "Atoms") -> ArrayLike:
        return atoms.get_dipole_moment()

    def parse(self, name: MethodName) -> Model | None:
        stem = next((each for each in self.examples if each.replace("-", "") == name.stem.replace("-", "")), None)
        properties: Properties = frozenset({"gradient", "dipole"} if self.has_dipole else {"gradient"})
        return None if stem is None else Model(stem, with_canonical_solvent(name), properties=properties)

    def check(self, model: Model, structure: Structure) -> None:
        require_elements(model, structure, self.elements)
        if structure.charge and not self.covers_ions:
            raise InputError(f"{model.stem} is for neutral molecules, and this has charge {structure.charge:+d}")
        if not self.covers_open_shells and (multiplicity := structure.multiplicity or structure.electrons % 2 + 1) > 1:
            raise InputError(f"{model.stem} is for closed shells, and this has multiplicity {multiplicity}")

    def prepare(self, model: Model) -> None:
        self.calculator(model)

    def solve(
        self, structure: Structure, models: Sequence[Model], properties: Properties, files: Files
    ) -> Iterator[Solution]:
        from ase import Atoms

        (model,) = models
        started = time.process_time()
        multiplicity = likely_multiplicities(structure)[0]
        spin_seconds = time.process_time() - started
        if multiplicity > 1 and not self.covers_open_shells:
            raise CalculationError(
                f"{model.stem} is for closed shells, and the ground state here seems to have multiplicity "
                f"{multiplicity}; if a singlet is meant, state it"
            )
        atoms = Atoms(structure.symbols, structure.xyz, info={"charge": structure.charge, "spin": multiplicity})
        atoms.calc = self.calculator(model)
        # Forces first: a calculator that is asked for them keeps the energy, but not the other way round.
        forces = atoms.get_forces() if "gradient" in properties else None
        yield Solution(
            atoms.get_potential_energy() / EV_PER_HARTREE,
            multiplicity,
            gradient=None if forces is None else lambda: -forces / EV_PER_HARTREE,
            dipole=lambda: np.multiply(self.dipole_e_angstrom(atoms), DEBYE_PER_E_ANGSTROM),
            provenance={"engine": self.credit},
            extra_seconds=-spin_seconds,
        )
