"""A molecule placed on a surface."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from qcassay.analysis.pes.masses import INERTIA_PER_AMU, Isotopes, masses_amu
from qcassay.analysis.pes.matching import match
from qcassay.analysis.pes.trust import FAR_ANGSTROM, bottom
from qcassay.analysis.potential import Potential
from qcassay.analysis.potential.bonds import BROKEN, covalent_lengths
from qcassay.analysis.potential.distances import Floats, Integers, pair_matrix
from qcassay.core.errors import InputError
from qcassay.core.extxyz import format_frame
from qcassay.core.structure import Structure


@runtime_checkable
class _WithDipole(Protocol):
    """A surface. Its class is not named here, since a server imports this module and starts without Numba."""

    @property
    def dipole_surface(self) -> object: ...

    def dipole(self, xyz: Floats) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Molecule:
    """A geometry to start from, and the surface as seen in that geometry's atom order.

    `xyz[order]` is in the surface's order. Geometries are (atoms, 3) or (n, atoms, 3), in ångström.
    """

    potential: Potential
    order: Integers
    masses_amu: Floats
    xyz: Floats

    @property
    def symbols(self) -> tuple[str, ...]:
        return tuple(self.potential.symbols[atom] for atom in self.order.argsort())

    @property
    def inertia(self) -> Floats:
        """(atoms, 1): the masses in units that go with hartree, ångström and the atomic unit of time."""
        return self.masses_amu[:, None] * INERTIA_PER_AMU

    @property
    def gradient_noise(self) -> float:
        return self.potential.gradient_noise

    def at(self, xyz: ArrayLike) -> Self:
        return replace(self, xyz=np.array(xyz, float))

    def energy(self, xyz: Floats) -> Any:
        return self.potential.energy(xyz.take(self.order, axis=-2))

    def energy_and_gradient(self, xyz: Floats) -> tuple[Any, Floats]:
        energy, gradient = self.potential.energy_and_gradient(xyz.take(self.order, axis=-2))
        return energy, gradient.take(self.order.argsort(), axis=-2)

    @property
    def has_dipole(self) -> bool:
        return isinstance(self.potential, _WithDipole) and self.potential.dipole_surface is not None

    def dipole(self, xyz: Floats) -> Floats:
        """In debye, about the origin. Only a surface that was fitted to dipoles has one."""
        if not isinstance(self.potential, _WithDipole):
            raise InputError("only a fitted surface gives a dipole here")
        return self.potential.dipole(xyz.take(self.order, axis=-2))

    def outside(self, xyz: Floats) -> Any:
        """The ångströms by which the worst pair lies outside the training distances, or zero."""
        return self.potential.outside(xyz.take(self.order, axis=-2))

    def in_hole(self, xyz: Floats, energies_hartree: Floats | float) -> np.ndarray:
        """Below the floor, or below the minimum where no data say so. NaN is a hole too."""
        energies = np.asarray(energies_hartree)
        holes = np.array(~(energies >= self.potential.domain.lowest_hartree))
        if holes.any():
            lowest = bottom(self.potential)
            holes[energies >= lowest.energy_hartree] = False
            low = holes.copy()
            holes[low] = ~(energies[low] >= lowest.floor_hartree) | (self.outside(xyz[low]) > FAR_ANGSTROM)
        return holes

    def has_broken_bond(self, xyz: Floats) -> np.ndarray:
        """Whether any bond that lasted through all training frames has parted."""
        first, second = self.order[self.potential.domain.bonds].T
        longest = BROKEN * pair_matrix(covalent_lengths(self.symbols), len(self.order))[first, second]
        return (np.linalg.norm(xyz[..., first, :] - xyz[..., second, :], axis=-1) > longest).any(axis=-1)

    def as_xyz(self, geometries: Iterable[Floats]) -> str:
        """Extended XYZ, with the surface's energies."""
        state = {"charge": self.potential.charge, "multiplicity": self.potential.multiplicity}
        return "".join(format_frame(self.symbols, xyz, self.energy(xyz), None, **state) for xyz in geometries)


def place(potential: Potential, structure: Structure | None = None, isotopes: Isotopes | None = None) -> Molecule:
    """With no structure, the molecule starts in the minimum that lies below the lowest training frame."""
    if structure is None:
        order, symbols, xyz = np.arange(len(potential.symbols)), potential.symbols, bottom(potential).xyz.copy()
    else:
        order, symbols, xyz = match(potential, structure), structure.symbols, structure.xyz
    return Molecule(potential, order, masses_amu(symbols, isotopes or {}), xyz)
