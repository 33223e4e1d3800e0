"""Molecules that lie far apart in one structure.

Each must be in the state that it would have alone. One SCF over all of them would not see to that: it may move a
fraction of an electron from one to another, or spread one's open shell to the rest.
"""

import math
from collections.abc import Callable, Sequence
from itertools import product
from typing import TypeVar

import numpy as np

from qcassay.core.bonds import connected_groups, distances_angstrom
from qcassay.core.errors import CalculationError, InputError
from qcassay.core.structure import Structure
from qcassay.engines.tblite import atomic_charges

State = TypeVar("State")

_APART_ANGSTROM = 5.0
_MOST_OPEN_SHELLS = 12


def distant_groups(structure: Structure, apart_angstrom: float = _APART_ANGSTROM) -> list[list[int]]:
    """The atoms of each piece."""
    spans = (max(axis) - min(axis) for axis in zip(*structure.coordinates_angstrom, strict=True))
    if math.hypot(*spans) < apart_angstrom:
        return [list(range(len(structure.symbols)))]
    return connected_groups(distances_angstrom(structure) < apart_angstrom)


def divisions(structure: Structure, groups: Sequence[list[int]]) -> list[list[Structure]]:
    """The ways to share out the charge that are worth a calculation, each as its pieces."""
    stated = {fragment.atoms: fragment for fragment in structure.fragments}
    if all(tuple(group) in stated for group in groups):
        fragments = [stated[tuple(group)] for group in groups]
        return [[structure.part(each.atoms, each.charge, each.multiplicity) for each in fragments]]
    shares = [(0,) * len(groups)] if structure.charge == 0 else []
    if (charges := atomic_charges(structure)) is not None:
        shares.append(_rounded([charges[group].sum() for group in groups], structure.charge))
    found = []
    for share in dict.fromkeys(shares):
        try:
            found.append([structure.part(group, charge) for group, charge in zip(groups, share, strict=True)])
        except InputError:
            continue
    return found


def coupled(
    structure: Structure,
    pieces: Sequence[Structure],
    solve: Callable[[Structure], State],
    unpaired: Callable[[State], int],
) -> list[tuple[State, int]] | None:
    """Each piece's own state, with 1 or −1 for the direction of its spin, such that they sum to the stated spin or
    else to the lowest. None if they cannot, or if a piece has no state with its charge."""
    try:
        states = [solve(piece) for piece in pieces]
    except CalculationError:
        return None
    counts = np.array([unpaired(state) for state in states])
    if np.count_nonzero(counts) > _MOST_OPEN_SHELLS:
        return None
    directions = np.array(list(product(*((1, -1) if count else (1,) for count in counts))))
    totals = directions @ counts
    wanted = structure.multiplicity - 1 if structure.multiplicity else totals[totals >= 0].min()
    if wanted not in totals:
        return None
    return list(zip(states, directions[totals == wanted][0].tolist(), strict=True))


def _rounded(charges: Sequence[float], total: int) -> tuple[int, ...]:
    """To whole numbers that keep the total, by largest remainders."""
    whole = np.floor(charges).astype(int)
    whole[np.argsort(whole - np.array(charges), kind="stable")[: total - whole.sum()]] += 1
    return tuple(whole.tolist())
