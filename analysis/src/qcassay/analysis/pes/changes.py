"""Says in a chemist's words what differs between two geometries of one molecule."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from qcassay.analysis.pes.coordinates import bond_matrix, measure
from qcassay.analysis.pes.equivalents import are_same
from qcassay.analysis.potential.distances import Floats

_TURNED_DEGREES, _MOST_NAMED = 25, 3
# The volume that an atom's three bonds span, as a share of the greatest, under which it counts as flat.
_FLAT = 0.05


def described_change(symbols: Sequence[str], before: Floats, after: Floats) -> str:
    if are_same(before, after):
        return "both sides lead to the same minimum, as in a full turn"
    names = [f"{symbol}{number}" for number, symbol in enumerate(symbols, 1)]
    old, new = bond_matrix(symbols, before), bond_matrix(symbols, after)
    if (old != new).any():
        return _listed(_bond_changes(names, symbols, old & ~new, new & ~old))
    inverted = [atom for atom in range(len(names)) if _is_inverted(old[atom], atom, before, after)]
    turns = [
        (_turn(old, first, second, before, after), f"a turn about {names[first]}–{names[second]}")
        for first, second in np.argwhere(np.triu(old)).tolist()
        if first not in inverted and second not in inverted
    ]
    words = [f"inversion at {names[atom]}" for atom in inverted]
    words += [text for degrees, text in sorted(turns, reverse=True) if degrees > _TURNED_DEGREES]
    return _listed(words) or "a rearrangement with no change of bonds"


def _bond_changes(
    names: list[str], symbols: Sequence[str], broken: NDArray[np.bool_], formed: NDArray[np.bool_]
) -> list[str]:
    moved = [
        atom for atom, symbol in enumerate(symbols) if symbol == "H" and broken[atom].sum() == formed[atom].sum() == 1
    ]
    words = [f"{names[h]} moves from {names[broken[h].argmax()]} to {names[formed[h].argmax()]}" for h in moved]
    for bonds, verb in (broken, "breaks"), (formed, "forms"):
        pairs = np.argwhere(np.triu(bonds)).tolist()
        words += [f"{names[i]}–{names[j]} {verb}" for i, j in pairs if i not in moved and j not in moved]
    return words


def _is_inverted(bonded: NDArray[np.bool_], atom: int, before: Floats, after: Floats) -> bool:
    volumes = []
    for xyz in before, after:
        arms = xyz[bonded] - xyz[atom]
        arms /= np.linalg.norm(arms, axis=1, keepdims=True)
        volumes.append([np.linalg.det(three) for three in combinations(arms, 3)])
    return bool(bonded.sum() >= 3 and (np.prod(volumes, axis=0) < -(_FLAT**2)).all())


def _turn(bonded: NDArray[np.bool_], first: int, second: int, before: Floats, after: Floats) -> float:
    """In degrees: the least by which any dihedral about the bond has changed."""
    ends = [
        [atom for atom in np.flatnonzero(bonded[own]) if atom != other]
        for own, other in ((first, second), (second, first))
    ]
    both, changes = np.array([before, after]), []
    for atoms in (np.array([i, first, second, j]) for i in ends[0] for j in ends[1] if i != j):
        if np.sin(np.radians([measure(atoms[:3], both), measure(atoms[1:], both)])).min() > _FLAT:
            changes.append(abs((np.diff(measure(atoms, both)).item() + 180) % 360 - 180))
    return min(changes, default=0.0)


def _listed(words: list[str]) -> str:
    return ", ".join(words[:_MOST_NAMED]) + (", and more" if len(words) > _MOST_NAMED else "")
