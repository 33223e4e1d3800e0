"""A quick opinion on a structure's spin, from its geometry and from spin-polarised GFN2."""

from dataclasses import replace

import numpy as np
from ase.data import covalent_radii

from qcassay.core.bonds import bonded_pairs, distances_angstrom
from qcassay.core.errors import CalculationError
from qcassay.core.structure import Structure
from qcassay.core.units import KCAL_MOL_PER_HARTREE
from qcassay.engines import tblite

# About the error of spin-polarised GFN2: it puts the quartet of CH 6 kcal/mol below the doublet, for 17 above.
DOUBT_HARTREE = 25 / KCAL_MOL_PER_HARTREE
# With the next spin this far up, no functional breaks the symmetry of a closed shell.
_PLAIN_HARTREE = 45 / KCAL_MOL_PER_HARTREE
# An orbital gap beyond which the next spin need not be computed.
_WIDE_GAP_HARTREE = 0.12
# With fewer neighbours an atom may be a radical, a carbene or a nitrene, unless it has a triple or cumulated bond,
# which is shorter than this share of the covalent radii.
_FEWEST_NEIGHBOURS = {"B": 3, "Al": 3, "C": 3, "Si": 3, "Ge": 3, "N": 2, "P": 2, "As": 2}
_MULTIPLE_BOND = 0.87
_FEW_ATOMS = 4


def likely_multiplicities(structure: Structure) -> list[int]:
    """The likeliest first, and then those that it cannot be told from."""
    if structure.multiplicity or not may_be_high_spin(structure):
        return [structure.multiplicity or structure.electrons % 2 + 1]
    if not tblite.covers(structure):
        raise CalculationError("this engine cannot find the lowest spin state; state the multiplicity")
    from qcassay.engines.tblite.scf import ground_multiplicity, spin_polarised_energies

    energies = spin_polarised_energies(real := structure.without_ghosts())
    bar = min(energies.values()) + DOUBT_HARTREE
    close = sorted((spin for spin in energies if energies[spin] < bar), key=energies.__getitem__)
    return list(dict.fromkeys([ground_multiplicity(real, energies), *close]))


def is_plainly_lowest_spin(structure: Structure) -> bool:
    """Whether it is a closed shell or a simple doublet with nothing else near, and so needs no search."""
    return not structure.has_open_d_or_f_shell and spin_gap_hartree(structure) > _PLAIN_HARTREE


def spin_gap_hartree(structure: Structure) -> float:
    """By how much every higher spin lies above the lowest possible one. Zero if a higher one is stated, or if GFN2
    has no answer."""
    lowest = structure.electrons % 2 + 1
    if structure.multiplicity not in (None, lowest) or not tblite.covers(structure):
        return 0.0
    from qcassay.engines.tblite.scf import orbital_gap_hartree, spin_polarised_energies

    try:
        if not structure.has_open_d_or_f_shell and (gap := orbital_gap_hartree(structure)) > _WIDE_GAP_HARTREE:
            return gap
        energies = spin_polarised_energies(replace(structure, multiplicity=None))
    except CalculationError:
        return 0.0
    own = energies.pop(lowest, np.inf)
    return min(energies.values(), default=np.inf) - own


def may_be_high_spin(structure: Structure) -> bool:
    """A metal, a molecule of a few atoms or a diatomic part such as O2, or an atom short of neighbours."""
    real = structure.without_ghosts()
    if real.electrons < 2:
        return False
    bonded, radii = bonded_pairs(real), covalent_radii[real.numbers]
    neighbours = bonded.sum(axis=1)
    short = neighbours < [_FEWEST_NEIGHBOURS.get(symbol, 1) for symbol in real.symbols]
    if len(radii) > _FEW_ATOMS:
        short &= ~np.any(bonded & (distances_angstrom(real) < _MULTIPLE_BOND * (radii[:, None] + radii)), axis=1)
    ends = neighbours == 1
    return bool(real.has_open_d_or_f_shell or short.any() or bonded[ends][:, ends].any())
