"""A ball-and-stick model, for the dashboard to turn and draw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from ase.data import atomic_numbers, covalent_radii
from ase.data.colors import jmol_colors
from numpy.typing import ArrayLike
from scipy.spatial.distance import pdist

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
    """It is centred, and turned so that its longest extent lies along x and its shortest along z."""

    atoms: list[Atom]
    bonds: list[tuple[int, int]]


def describe_molecule(symbols: Sequence[str], coordinates_angstrom: ArrayLike) -> Molecule:
    numbers = [atomic_numbers[symbol] for symbol in symbols]
    xyz = np.asarray(coordinates_angstrom, float)
    xyz = xyz - xyz.mean(axis=0)
    axes = np.linalg.eigh(xyz.T @ xyz)[1][:, ::-1]
    # A reflection would show the other enantiomer.
    xyz = xyz @ (axes * [1, 1, np.linalg.det(axes)])
    radii, pairs = covalent_radii[numbers], np.transpose(np.triu_indices(len(numbers), 1))
    colours = (255 * jmol_colors[np.minimum(numbers, len(jmol_colors) - 1)]).round().astype(np.uint8)
    atoms = [
        Atom(
            f"{symbol}{index + 1}", xyz[index].round(4).tolist(), float(radii[index]), f"#{bytes(colours[index]).hex()}"
        )
        for index, symbol in enumerate(symbols)
    ]
    return Molecule(atoms, [(a, b) for a, b in pairs[pdist(xyz) < _BONDED * radii[pairs].sum(axis=1)].tolist()])
