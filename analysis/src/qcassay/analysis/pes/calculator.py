"""A surface as an ASE calculator."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from os import PathLike

from ase import Atoms
from ase.calculators.calculator import Calculator, all_changes

from qcassay.analysis.pes.molecule import Molecule, place
from qcassay.analysis.pes.trust import FAR_ANGSTROM, hole_error
from qcassay.analysis.pip import Surface, load
from qcassay.core.errors import InputError
from qcassay.core.structure import Structure, as_vectors
from qcassay.core.units import DEBYE_PER_E_ANGSTROM, EV_PER_HARTREE


class OutsideTrainingWarning(UserWarning):
    """A geometry lies far outside the training range."""


class SurfaceCalculator(Calculator):
    """Takes the atoms in any order, and raises `HoleError` in a hole. `results["outside_angstrom"]` is also set.

    The atoms have the surface's charge and multiplicity, unless their `info` says otherwise.
    """

    def __init__(self, surface: Surface | str | PathLike[str]) -> None:
        super().__init__()
        self.surface = surface if isinstance(surface, Surface) else load(surface)
        self.implemented_properties = ["energy", "free_energy", "forces"]
        if self.surface.dipole_surface:
            self.implemented_properties.append("dipole")
        self._placed: tuple[object, Atoms, Molecule] | None = None

    def check_state(self, atoms: Atoms, tol: float = 0.0) -> list[str]:
        """ASE's own comparison of every array takes several times as long as a gradient."""
        if self.atoms is None or self._placed is None or _species(atoms) != self._placed[0]:
            return list(all_changes)
        return [] if atoms.positions.tobytes() == self.atoms.positions.tobytes() else ["positions"]

    def calculate(
        self, atoms: Atoms | None = None, properties: Sequence[str] = (), system_changes: Sequence[str] = all_changes
    ) -> None:
        atoms = self.atoms if atoms is None else atoms
        xyz = atoms.positions
        if self._placed is None or _species(atoms) != self._placed[0]:
            self._place(atoms)
        assert self._placed
        if (outside := float(self._placed[2].outside(xyz))) > FAR_ANGSTROM:
            # These may be other atoms of the same elements. If no order fits, a bond is breaking: keep the old.
            with suppress(InputError):
                self._place(atoms)
            outside = float(self._placed[2].outside(xyz))
        _, self.atoms, molecule = self._placed
        self.atoms.positions = xyz
        energy, gradient = molecule.energy_and_gradient(xyz)
        if molecule.in_hole(xyz, energy):
            raise hole_error(self.surface, "this geometry lies in", energy)
        if outside > FAR_ANGSTROM:
            warnings.warn("the geometry lies far outside the training range", OutsideTrainingWarning, stacklevel=1)
        energy *= EV_PER_HARTREE
        forces = gradient * -EV_PER_HARTREE
        self.results = {"energy": energy, "free_energy": energy, "forces": forces, "outside_angstrom": outside}
        if properties and "dipole" in properties:
            self.results["dipole"] = molecule.dipole(xyz) / DEBYE_PER_E_ANGSTROM

    def _place(self, atoms: Atoms) -> None:
        if atoms.pbc.any():
            raise InputError("a surface is for one molecule, with no periodic boundaries")
        state = atoms.info.get("charge", self.surface.charge), atoms.info.get("multiplicity")
        structure = Structure(tuple(atoms.get_chemical_symbols()), as_vectors(atoms.positions), *state)
        self._placed = _species(atoms), atoms.copy(), place(self.surface, structure)


def _species(atoms: Atoms) -> object:
    """All but the positions that decides the result."""
    return atoms.numbers.tobytes(), atoms.pbc.tobytes(), atoms.info.get("charge"), atoms.info.get("multiplicity")
