"""A surface as an ASE calculator."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from os import PathLike

from ase import Atoms
from ase.calculators.calculator import Calculator, all_changes

from qcassay.analysis.pes.matching import check_species
from qcassay.analysis.pes.molecule import Molecule, place
from qcassay.analysis.pes.trust import FAR_ANGSTROM, hole_error
from qcassay.analysis.pip import Surface, load
from qcassay.core.errors import InputError
from qcassay.core.structure import Structure, as_vectors
from qcassay.core.units import EV_PER_HARTREE


class OutsideTrainingWarning(UserWarning):
    """A geometry lies far outside the training range."""


class SurfaceCalculator(Calculator):
    """Takes the atoms in any order, and raises `HoleError` in a hole. `results["outside_angstrom"]` is also set.

    The atoms have the surface's charge and multiplicity, unless their `info` says otherwise.
    """

    implemented_properties = ["energy", "free_energy", "forces"]  # noqa: RUF012

    def __init__(self, surface: Surface | str | PathLike[str]) -> None:
        super().__init__()
        self.surface = surface if isinstance(surface, Surface) else load(surface)
        self._molecule: Molecule | None = None

    def calculate(
        self, atoms: Atoms | None = None, properties: object = None, system_changes: Sequence[str] = all_changes
    ) -> None:
        super().calculate(atoms, properties, system_changes)
        molecule, xyz = self._placed(self.atoms), self.atoms.positions
        energy, gradient = molecule.energy_and_gradient(xyz)
        if molecule.in_hole(xyz, energy):
            raise hole_error(self.surface, "this geometry lies in", energy)
        if (outside := float(molecule.outside(xyz))) > FAR_ANGSTROM:
            warnings.warn("the geometry lies far outside the training range", OutsideTrainingWarning, stacklevel=1)
        energy *= EV_PER_HARTREE
        forces = gradient * -EV_PER_HARTREE
        self.results = {"energy": energy, "free_energy": energy, "forces": forces, "outside_angstrom": outside}

    def _placed(self, atoms: Atoms) -> Molecule:
        if atoms.pbc.any():
            raise InputError("a surface is for one molecule, with no periodic boundaries")
        state = atoms.info.get("charge", self.surface.charge), atoms.info.get("multiplicity")
        structure = Structure(tuple(atoms.get_chemical_symbols()), as_vectors(atoms.positions), *state)
        if self._molecule is None or self._molecule.symbols != structure.symbols:
            self._molecule = place(self.surface, structure)
        check_species(self.surface, structure)
        if self._molecule.outside(atoms.positions) > FAR_ANGSTROM:
            # These may be other atoms of the same elements. If no order fits, a bond is breaking: keep the old.
            with suppress(InputError):
                self._molecule = place(self.surface, structure)
        return self._molecule
