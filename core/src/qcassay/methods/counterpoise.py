"""The counterpoise correction of Boys and Bernardi: E + Σ (E of a fragment alone − E of it in the complex's basis)."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from qcassay.core.bonds import bonded_pairs, connected_groups
from qcassay.core.errors import InputError
from qcassay.core.structure import GHOST, Fragment, Structure, element_of

# Their distances to a ligand pass for bonds.
_ION_CHARGES = dict.fromkeys(("Li", "Na", "K", "Rb", "Cs"), 1) | dict.fromkeys(("Mg", "Ca", "Sr", "Ba"), 2)


class View(NamedTuple):
    """A structure whose energy enters with this `sign`. `atoms` are the places of its atoms in the complex."""

    sign: int
    structure: Structure
    atoms: tuple[int, ...]


@lru_cache(maxsize=256)
def corrections(structure: Structure) -> tuple[View, ...]:
    """None for a single molecule, which has no superposition error to remove."""
    if len(fragments := fragments_of(structure)) == 1:
        return ()
    everywhere, views = tuple(range(len(structure.symbols))), []
    for each in fragments:
        symbols = [s if atom in each.atoms else GHOST + element_of(s) for atom, s in enumerate(structure.symbols)]
        among_ghosts = Structure.from_vectors(symbols, structure.coordinates_angstrom, each.charge, each.multiplicity)
        views += [View(1, among_ghosts.without_ghosts(), tuple(sorted(each.atoms))), View(-1, among_ghosts, everywhere)]
    return tuple(views)


def fragments_of(structure: Structure) -> tuple[Fragment, ...]:
    """Those stated; or else those of the bonds, if only one sharing of the charge is plausible."""
    if structure.fragments:
        return structure.fragments
    real, places = structure.without_ghosts(), structure.real_atoms
    ion_charges = np.array([_ION_CHARGES.get(symbol, 0) for symbol in real.symbols])
    ion_charges *= ion_charges.sum() == real.charge
    groups = connected_groups(bonded_pairs(real) & (ion_charges[:, None] + ion_charges == 0))
    if len(groups) == 1:
        return (Fragment(tuple(places), real.charge, real.multiplicity),)
    charges = [int(ion_charges[group].sum()) for group in groups]
    odd = [n for n, group in enumerate(groups) if (np.take(real.numbers, group).sum() - charges[n]) % 2]
    left = real.charge - sum(charges)
    if len(odd) > 1 or abs(left) > len(odd):
        formulas = " and ".join(real.part(group, 0).formula for group in groups[:5])
        raise InputError(f"the charges of its fragments ({formulas}) cannot be told; state the fragments")
    for index in odd:
        charges[index] += left
    found = (
        Fragment(tuple(places[atom] for atom in group), charge) for group, charge in zip(groups, charges, strict=True)
    )
    return tuple(replace(each, multiplicity=1) if real.multiplicity == 1 else each for each in found)
