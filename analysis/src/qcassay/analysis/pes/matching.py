"""Finds which of a structure's atoms plays each atom of a surface, or says why none can."""

from collections.abc import Iterator
from itertools import count

import numpy as np
from numpy.typing import NDArray

from qcassay.analysis.potential import Potential
from qcassay.analysis.potential.bonds import BROKEN, covalent_lengths
from qcassay.analysis.potential.distances import Floats, Integers, distances, pair_matrix
from qcassay.analysis.potential.symmetry import of_like_atoms
from qcassay.core.errors import InputError
from qcassay.core.structure import Structure, hill_formula

# No new bond has formed above this multiple of two covalent radii.
_NOT_FORMED = 1.2
_SLACKS_ANGSTROM = (0.0, 0.1, 0.3, 1.0, np.inf)
_MOST_GUESSES = 5000


def match(potential: Potential, structure: Structure) -> Integers:
    """The `order` for which `structure.xyz[order]` is a geometry of the surface.

    Of the orders that give the training data's bonds, it takes the one that lies nearest to the training range.
    """
    check_species(potential, structure)
    by_element = np.empty(len(potential.symbols), np.int64)
    by_element[np.argsort(potential.symbols, kind="stable")] = np.argsort(structure.symbols, kind="stable")
    if potential.domain.symmetry.order == of_like_atoms(potential.symbols).order:
        return by_element

    atoms, seen, lengths = len(by_element), potential.domain, covalent_lengths(potential.symbols)
    r = pair_matrix(distances(structure.xyz), atoms)
    nearest = np.minimum(seen.shortest_angstrom, _NOT_FORMED * lengths)
    nearest[seen.shortest_angstrom < _NOT_FORMED * lengths] = 1e-6
    farthest = np.where(seen.longest_angstrom < BROKEN * lengths, BROKEN * lengths, np.inf)
    like = np.equal.outer(potential.symbols, structure.symbols)
    for slack in _SLACKS_ANGSTROM:
        low = pair_matrix(np.maximum(seen.shortest_angstrom - slack, nearest), atoms)
        high = pair_matrix(np.minimum(seen.longest_angstrom + slack, farthest), atoms)
        if (order := assign_atoms(like, np.zeros(atoms, bool), r, low, high, count())) is not None:
            return order
    raise InputError(
        f"no order of this {structure.formula}'s atoms gives the bonds of the surface's training data: "
        "it is another isomer, or a bond is broken"
    )


def check_species(potential: Potential, structure: Structure) -> None:
    if sorted(structure.symbols) != sorted(potential.symbols):
        raise InputError(
            f"the surface is for {hill_formula(potential.symbols)}, another molecule than {structure.formula}"
        )
    if structure.charge != potential.charge:
        raise InputError(
            f"the surface is for charge {potential.charge}, and the structure has charge {structure.charge}"
        )
    if structure.multiplicity not in (None, own := multiplicity(potential, structure)):
        raise InputError(
            f"the surface is for multiplicity {own}, and the structure has multiplicity {structure.multiplicity}"
        )


def multiplicity(potential: Potential, structure: Structure) -> int:
    """Data that state none are taken to have the lowest."""
    return potential.multiplicity or structure.electrons % 2 + 1


def assign_atoms(
    allowed: NDArray[np.bool_], placed: NDArray[np.bool_], r: Floats, low: Floats, high: Floats, guesses: Iterator[int]
) -> Integers | None:
    """Backtracking. `allowed[i, j]` says that the structure's atom j may still play the surface's atom i.

    The bounds are zero on the diagonal and positive off it, so no atom is used twice.
    """
    if placed.all():
        return allowed.argmax(axis=1)
    i = np.where(placed, np.inf, allowed.sum(axis=1)).argmin()
    # An atom's own place is tried first, so that an order which fits is left alone.
    for j in sorted(np.flatnonzero(allowed[i]), key=lambda j: j != i):
        if next(guesses) > _MOST_GUESSES:
            break
        narrowed = allowed & (low[i, :, None] <= r[j]) & (r[j] <= high[i, :, None])
        if (order := assign_atoms(narrowed, placed | (np.arange(len(r)) == i), r, low, high, guesses)) is not None:
            return order
    return None
