"""The spin of a structure that states none, for engines that cannot search for it themselves."""

import numpy as np

from qcassay.core.bonds import bonded_pairs
from qcassay.core.errors import CalculationError
from qcassay.core.structure import Structure
from qcassay.core.units import KCAL_MOL_PER_HARTREE
from qcassay.engines.spins import has_open_d_or_f_shell
from qcassay.engines.tblite import ENGINE as TBLITE
from qcassay.engines.tblite import UP_TO_RADON

# About the error of spin-polarised GFN2: it puts the quartet of CH 6 kcal/mol below the doublet, for 17 above.
_DOUBT_HARTREE = 25 / KCAL_MOL_PER_HARTREE
# With fewer neighbours an atom may be a radical, a carbene or a nitrene.
_FEWEST_NEIGHBOURS = {"B": 3, "Al": 3, "C": 3, "Si": 3, "Ge": 3, "N": 2, "P": 2, "As": 2}


def likely_multiplicities(structure: Structure) -> list[int]:
    """The likeliest first, and then those that it cannot be told from."""
    lowest = structure.multiplicity or structure.electrons % 2 + 1
    if structure.multiplicity or not _may_be_high_spin(structure):
        return [lowest]
    if TBLITE.found() is None or not UP_TO_RADON.issuperset(structure.numbers):
        raise CalculationError("this engine cannot find the lowest spin state; state the multiplicity")
    from qcassay.engines.tblite.scf import spin_polarised_energies

    energies = spin_polarised_energies(structure)
    bar = min(energies.values()) + _DOUBT_HARTREE
    return sorted((spin for spin in energies if energies[spin] < bar), key=energies.__getitem__)


def _may_be_high_spin(structure: Structure) -> bool:
    """A metal, a lone atom, a diatomic such as O2, or an atom short of neighbours."""
    if structure.electrons < 2:
        return False
    bonded = bonded_pairs(structure)
    neighbours = bonded.sum(axis=1)
    fewest = [_FEWEST_NEIGHBOURS.get(symbol, 1) for symbol in structure.symbols]
    ends = neighbours == 1
    return bool(has_open_d_or_f_shell(structure) or np.any(neighbours < fewest) or bonded[ends][:, ends].any())
