"""The copies of a geometry that the surface's symmetry makes, with like atoms exchanged or in a mirror."""

from itertools import count
from typing import NamedTuple

import numpy as np

from qcassay.analysis.pes.coordinates import bond_matrix
from qcassay.analysis.pes.matching import assign_atoms
from qcassay.analysis.pes.molecule import Molecule
from qcassay.analysis.pes.vibrations import separation
from qcassay.analysis.potential.distances import Floats, Integers, distances, pair_matrix

_MOST_PERMUTATIONS = 5000
# Geometries that are this close, in ångström over all atoms, are one.
SAME_ANGSTROM = 0.02


class Exchange(NamedTuple):
    """Takes a geometry to `handedness * xyz[permutation]`, where the handedness is −1 for a mirror image."""

    permutation: Integers
    handedness: int


def are_same(first: Floats, second: Floats) -> bool:
    """Atom for atom, but for a shift and a turn."""
    return bool(separation(first, second, np.ones(len(first))) < SAME_ANGSTROM)


def copies(molecule: Molecule, xyz: Floats) -> Floats:
    """(copies, atoms, 3), with the geometry itself. Of a large group, those that the fewest exchanges reach."""
    order = molecule.order
    permutations = _elements(molecule.potential.domain.symmetry.generators)
    moved = xyz[order][permutations][:, order.argsort()]
    return np.concatenate([moved, -moved])


def nearest_copies(molecule: Molecule, most: int) -> list[Floats]:
    """Of the molecule's geometry: up to `most` with the same bonds and as many with others, no two of them alike."""
    xyz, symbols = molecule.xyz, molecule.symbols
    every, bonds = copies(molecule, xyz), bond_matrix(symbols, xyz)
    apart = separation(every, xyz, np.ones(len(xyz)))
    # Copies that lie equally far are, as a rule, reached by paths that the symmetry makes equal too.
    order = np.argsort(apart)
    distinct = order[np.diff(apart[order], prepend=0) > SAME_ANGSTROM / 10]
    found: dict[bool, list[Floats]] = {False: [], True: []}
    for copy in every[distinct[apart[distinct] > SAME_ANGSTROM]]:
        found[bool((bond_matrix(symbols, copy) != bonds).any())].append(copy)
    return found[False][:most] + found[True][:most]


def exchange_between(molecule: Molecule, first: Floats, second: Floats) -> Exchange | None:
    """One that swaps two different geometries, and undoes itself. It exchanges only atoms of one isotope."""
    atoms, masses = len(first), molecule.masses_amu
    if are_same(first, second):
        return None
    one, other = (pair_matrix(distances(xyz), atoms) for xyz in (first, second))
    # One match of a blend of the two sets of distances is a match of both.
    blend, mirrored, slack = other + np.sqrt(2) * one, one + np.sqrt(2) * other, SAME_ANGSTROM * (1 - np.eye(atoms))
    like, unplaced = np.equal.outer(masses, masses), np.zeros(atoms, bool)
    permutation = assign_atoms(like, unplaced, mirrored, blend - slack, blend + slack, count())
    if permutation is None or (permutation[permutation] != np.arange(atoms)).any():
        return None
    for handedness in 1, -1:
        if are_same(handedness * first[permutation], second):
            return Exchange(permutation, handedness)
    return None


def _elements(generators: Integers) -> Integers:
    """Breadth first from the identity."""
    found = [tuple(range(generators.shape[1]))]
    known = set(found)
    for element in found:
        for moved in map(tuple, np.take(element, generators).tolist()):
            if moved not in known and len(found) < _MOST_PERMUTATIONS:
                known.add(moved)
                found.append(moved)
    return np.array(found)
