"""Unit conversions (CODATA 2018)."""

from qcassay.core.errors import InputError

ANGSTROM_PER_BOHR = 0.529177210903
KCAL_MOL_PER_HARTREE = 627.5094740631
KJ_MOL_PER_HARTREE = 2625.4996394799
EV_PER_HARTREE = 27.211386245988
CM1_PER_HARTREE = 219474.6313632
DEBYE_PER_E_ANGSTROM = 4.80320471257
DEBYE_PER_E_BOHR = DEBYE_PER_E_ANGSTROM * ANGSTROM_PER_BOHR
DEBYE_PER_DIPOLE_UNIT = {"debye": 1.0, "e*bohr": DEBYE_PER_E_BOHR, "e*angstrom": DEBYE_PER_E_ANGSTROM}
# A band's intensity in km/mol, over its wavenumber and its squared transition moment: 2π²Nₐ/(3ε₀hc).
KM_MOL_PER_CM1_DEBYE2 = 2.506643
FEMTOSECONDS_PER_ATOMIC_TIME = 0.024188843265857
HARTREE_PER_KELVIN = 3.166811563e-6

_UNITS_PER_HARTREE = {
    "hartree": 1.0,
    "kcal/mol": KCAL_MOL_PER_HARTREE,
    "kj/mol": KJ_MOL_PER_HARTREE,
    "ev": EV_PER_HARTREE,
    "mev": 1000 * EV_PER_HARTREE,
    "cm-1": CM1_PER_HARTREE,
}


def per_hartree(unit: str) -> float:
    """How many of an energy unit, named in any letter case, make one hartree."""
    try:
        return _UNITS_PER_HARTREE[unit.strip().lower()]
    except KeyError:
        raise InputError(f"unknown energy unit {unit!r}; use one of {', '.join(_UNITS_PER_HARTREE)}") from None
