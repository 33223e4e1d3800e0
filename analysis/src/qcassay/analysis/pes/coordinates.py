"""A bond length in ångström, or an angle or a dihedral in degrees: its value, its gradient, and how to set it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from ase import geometry
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from qcassay.analysis.potential.bonds import covalent_lengths
from qcassay.analysis.potential.distances import Floats, Integers, distances, pair_matrix
from qcassay.core.bonds import BONDED
from qcassay.core.errors import InputError

_KINDS = {2: "bond", 3: "angle", 4: "dihedral"}


@dataclass(frozen=True, eq=False)
class Coordinate:
    """`atoms` count from 0. `moving` marks those that are carried along, as one body, when the value is set.

    A `torsion` turns a whole side of the molecule about a bond; any other dihedral bends an atom out of a plane.
    """

    atoms: Integers
    moving: NDArray[np.bool_]
    torsion: bool

    @classmethod
    def of(cls, numbers: Sequence[int], symbols: Sequence[str], xyz: Floats) -> Self:
        """`numbers` count from 1."""
        if len(set(numbers)) != len(numbers) or not all(1 <= number <= len(symbols) for number in numbers):
            raise InputError(f"the atoms of a scan must differ, and count from 1 to {len(symbols)}")
        atoms = np.array(numbers) - 1
        if len(atoms) == 4 and np.sin(np.radians([measure(atoms[k : k + 3], xyz) for k in (0, 1)])).min() < 0.02:
            raise InputError("three of these atoms lie on a line, so they have no dihedral")
        bonded = bond_matrix(symbols, xyz)
        about_axis = _side(bonded, atoms[[1]], atoms[2], atoms[:2]) if len(atoms) == 4 else None
        if about_axis is not None and about_axis[atoms[3]]:
            return cls(atoms, about_axis, True)
        moving = _side(bonded, atoms[:-1], atoms[-1], atoms[:-1])
        return cls(atoms, np.arange(len(symbols)) == atoms[-1] if moving is None else moving, False)

    @property
    def kind(self) -> str:
        return _KINDS[len(self.atoms)]

    def value(self, xyz: Floats) -> Floats:
        return measure(self.atoms, xyz)

    def excess(self, xyz: Floats, value: Floats | float) -> Floats:
        """By how much each geometry passes the value; for a dihedral, the short way round."""
        difference = self.value(xyz) - value
        return (difference + 180) % 360 - 180 if self.kind == "dihedral" else difference

    def gradient(self, xyz: Floats) -> Floats:
        """Of the same shape as `xyz`."""
        derivatives = getattr(geometry, f"get_{'distance' if self.kind == 'bond' else self.kind}s_derivatives")
        gradient = np.zeros_like(xyz)
        gradient[..., self.atoms, :] = derivatives(*_arms(self.atoms, xyz)).reshape(*xyz.shape[:-2], -1, 3)
        return gradient

    def moved(self, xyz: Floats, values: Floats) -> Floats:
        """(values, atoms, 3): one geometry, set rigidly to each value."""
        changes, points = -self.excess(xyz, values)[:, None, None], xyz[self.atoms]
        axis = points[-2] - points[1] if self.kind == "dihedral" else points[-1] - points[-2]
        if self.kind == "angle":
            # The second term picks a plane for atoms that lie on a line.
            axis = np.cross(points[0] - points[1], axis) + 1e-9 * np.cross([0.3, 0.5, 0.8], axis)
        axis = axis / np.linalg.norm(axis)
        if self.kind == "bond":
            shifts = changes * axis
        else:
            across = np.cross(axis, xyz - points[1])
            shifts = np.sin(np.radians(changes)) * across + (1 - np.cos(np.radians(changes))) * np.cross(axis, across)
        return xyz + self.moving[:, None] * shifts


def bond_matrix(symbols: Sequence[str], xyz: Floats) -> NDArray[np.bool_]:
    return pair_matrix(distances(xyz) < BONDED * covalent_lengths(symbols), len(symbols))


def measure(atoms: Integers, xyz: Floats) -> Floats:
    """For geometries (..., atoms, 3). A dihedral runs from 0 to 360."""
    arms = _arms(atoms, xyz)
    if len(atoms) == 2:
        values = np.linalg.norm(arms[0], axis=1)
    else:
        values = geometry.get_angles(*arms) if len(atoms) == 3 else geometry.get_dihedrals(*arms)
    return values.reshape(xyz.shape[:-2])


def _arms(atoms: Integers, xyz: Floats) -> Floats:
    """The vectors between the atoms, as ASE takes them."""
    arms = np.diff(xyz[..., atoms, :].reshape(-1, len(atoms), 3), axis=1).swapaxes(0, 1)
    if len(atoms) == 3:
        arms[0] *= -1
    return arms


def _side(bonded: NDArray[np.bool_], cut_from: Integers, atom: int, fixed: Integers) -> NDArray[np.bool_] | None:
    """The atoms still joined to `atom` once its bonds to `cut_from` are cut, unless a ring joins it to `fixed`."""
    left = bonded.copy()
    left[atom, cut_from] = left[cut_from, atom] = False
    labels = connected_components(left, directed=False)[1]
    return None if labels[atom] in labels[fixed] else labels == labels[atom]
