"""A ball-and-stick model, for the dashboard to turn and draw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from ase.data import atomic_numbers, covalent_radii
from ase.data.colors import jmol_colors
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

# As a multiple of the sum of two covalent radii.
_BONDED = 1.3


@dataclass(frozen=True)
class Atom:
    """`label` counts from 1, as in `O3`."""

    label: str
    position_angstrom: list[float]
    radius_angstrom: float
    colour: str


@dataclass(frozen=True)
class Molecule:
    """It is centred, and turned so that its longest extent lies along x and its shortest along z.

    `contacts` are the shortest links that join up its fragments.
    """

    atoms: list[Atom]
    bonds: list[list[int]]
    contacts: list[list[int]]


def describe_molecule(symbols: Sequence[str], coordinates_angstrom: ArrayLike) -> Molecule:
    numbers = [atomic_numbers.get(symbol, 0) for symbol in symbols]
    xyz = np.asarray(coordinates_angstrom, float)
    xyz = xyz - xyz.mean(axis=0)
    axes = np.linalg.eigh(xyz.T @ xyz)[1][:, ::-1]
    # A reflection would show the other enantiomer.
    xyz = xyz @ (axes * [1, 1, np.linalg.det(axes)])
    radii, distances = covalent_radii[numbers], cdist(xyz, xyz)
    bonded = distances < _BONDED * np.add.outer(radii, radii)
    links = minimum_spanning_tree(np.triu(np.where(bonded, distances / 100, distances))).toarray() > 0
    colours = (255 * jmol_colors[np.minimum(numbers, len(jmol_colors) - 1)]).round().astype(np.uint8)
    atoms = [
        Atom(
            f"{symbol}{index + 1}", xyz[index].round(4).tolist(), float(radii[index]), f"#{bytes(colours[index]).hex()}"
        )
        for index, symbol in enumerate(symbols)
    ]
    return Molecule(atoms, np.argwhere(np.triu(bonded, 1)).tolist(), np.argwhere(links & ~bonded).tolist())
