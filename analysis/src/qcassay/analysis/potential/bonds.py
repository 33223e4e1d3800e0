"""The bonds in training data, and the symmetry that they imply."""

from collections.abc import Sequence

import numpy as np
from ase.data import atomic_numbers, covalent_radii
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from qcassay.analysis.potential import symmetry
from qcassay.analysis.potential.distances import Floats, Integers, pair_atoms, pair_matrix

SMALL_MOLECULE_ATOMS = 5

# Distances as multiples of the sum of two covalent radii.
_FORMED, BONDED, BROKEN = 1.1, 1.3, 1.9


def covalent_lengths(symbols: Sequence[str]) -> Floats:
    radii = covalent_radii[[atomic_numbers[symbol] for symbol in symbols]]
    return radii[pair_atoms(len(symbols))].sum(axis=1)


def lasting_bonds(symbols: Sequence[str], r: Floats) -> NDArray[np.bool_]:
    """Which pairs are bonded in all frames, given the distances (frames, pairs)."""
    lengths = covalent_lengths(symbols)
    return (np.median(r, axis=0) < BONDED * lengths) & (r.max(axis=0) < BROKEN * lengths)


def find_symmetry(symbols: Sequence[str], r: Floats) -> symmetry.Symmetry:
    """All like atoms for a small molecule, and where bonds form or break; otherwise the bond graph's automorphisms."""
    bonds = lasting_bonds(symbols, r)
    passing = (r.min(axis=0) < _FORMED * covalent_lengths(symbols)) & ~bonds
    if len(symbols) <= SMALL_MOLECULE_ATOMS or passing.any():
        return symmetry.of_like_atoms(symbols)
    return symmetry.of_bond_graph(symbols, pair_matrix(bonds, len(symbols)))


def fragments(bonds: NDArray[np.bool_], atoms: int) -> Integers:
    """For each atom, the number of the fragment that the bonded pairs join it to."""
    return connected_components(pair_matrix(bonds, atoms), directed=False)[1]


def moving_side(bonds: NDArray[np.bool_], bond: int, atoms: int) -> NDArray[np.bool_]:
    """The atoms joined to a bond's second atom once it is cut. In a ring they include its first atom."""
    labels = fragments(bonds & (np.arange(len(bonds)) != bond), atoms)
    return labels == labels[pair_atoms(atoms)[bond, 1]]
