"""The bonds in training data, and the symmetry that they imply."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from ase.data import atomic_numbers, covalent_radii
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from qcassay.analysis.potential import symmetry
from qcassay.analysis.potential.distances import Floats, Integers, pair_atoms, pair_matrix
from qcassay.core.bonds import BONDED

SMALL_MOLECULE_ATOMS = 5

# Distances as multiples of the sum of two covalent radii.
_FORMED, _NEARLY_FORMED, BROKEN = 1.1, 1.4, 1.9
# A bond graph in a smaller share of the frames than this is an accident of a hot frame.
_RARE_GRAPH = 0.002
_MOST_GRAPHS = 50


def covalent_lengths(symbols: Sequence[str]) -> Floats:
    radii = covalent_radii[[atomic_numbers[symbol] for symbol in symbols]]
    return radii[pair_atoms(len(symbols))].sum(axis=1)


def lasting_bonds(symbols: Sequence[str], r: Floats) -> NDArray[np.bool_]:
    """Which pairs are bonded in all frames, given the distances (frames, pairs)."""
    lengths = covalent_lengths(symbols)
    return (np.median(r, axis=0) < BONDED * lengths) & (r.max(axis=0) < BROKEN * lengths)


def find_symmetry(symbols: Sequence[str], r: Floats) -> symmetry.Symmetry:
    """The permutations that the bonds and their changes reach.

    Each bond graph that the frames show brings its automorphisms. The bonds that these make of one another form one
    graph, whose automorphisms also hold the reactions that lead back to the same molecule.
    """
    atoms, lengths = len(symbols), covalent_lengths(symbols)
    lasting = lasting_bonds(symbols, r)
    if atoms <= SMALL_MOLECULE_ATOMS:
        return _small_symmetry(symbols, r, lasting)
    formed = (r.min(axis=0) < _FORMED * lengths) | (np.median(r, axis=0) < BONDED * lengths)
    graphs, counts = np.unique(lasting | (formed & (r < BONDED * lengths)), axis=0, return_counts=True)
    common = np.argsort(-counts, kind="stable")[:_MOST_GRAPHS]
    graphs = graphs[common[counts[common] >= min(_RARE_GRAPH * len(r), counts.max())]]
    own = [symmetry.of_bond_graph(symbols, pair_matrix(graph, atoms)) for graph in graphs]
    if len(own) == 1:
        return own[0]
    mixed = symmetry.Symmetry(np.vstack([each.generators for each in own]), order=0, description="")
    joint = symmetry.of_bond_graph(symbols, pair_matrix(mixed.pooled(np.any, graphs) > 0, atoms))
    return replace(joint, description="the permutations that the bonds and their changes reach")


def _small_symmetry(symbols: Sequence[str], r: Floats, lasting: NDArray[np.bool_]) -> symmetry.Symmetry:
    """Its data may cover only one way to number its atoms, so all hydrogens are alike if any bond nearly forms.

    The lasting bonds that are left map onto one another, which lets the guard give each its Morse curve.
    """
    atoms, nearly_formed = len(symbols), r.min(axis=0) < _NEARLY_FORMED * covalent_lengths(symbols)
    if fragments(lasting, atoms).any() or (nearly_formed & ~lasting).any():
        lasting = lasting & (np.array(symbols)[pair_atoms(atoms)] != "H").all(axis=1)
    own, like = symmetry.of_bond_graph(symbols, pair_matrix(lasting, atoms)), symmetry.of_like_atoms(symbols)
    return like if own.order == like.order else own


def fragments(bonds: NDArray[np.bool_], atoms: int) -> Integers:
    """For each atom, the number of the fragment that the bonded pairs join it to."""
    return connected_components(pair_matrix(bonds, atoms), directed=False)[1]


def bridges(bonds: NDArray[np.bool_], atoms: int) -> dict[int, NDArray[np.bool_]]:
    """For each bond that is in no ring, the atoms on the side of its second atom."""
    sides = {}
    for bond in np.flatnonzero(bonds).tolist():
        labels = fragments(bonds & (np.arange(len(bonds)) != bond), atoms)
        first, second = labels[pair_atoms(atoms)[bond]]
        if first != second:
            sides[bond] = labels == second
    return sides
