"""The masses of atoms and their isotopes."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from ase.data import atomic_masses_common, atomic_numbers

from qcassay.analysis.potential.distances import Floats
from qcassay.core.errors import InputError
from qcassay.core.units import ANGSTROM_PER_BOHR

Isotopes = Mapping[Any, int | str]

# Times this, masses in amu go with hartree, ångström and the atomic unit of time, and ħ = 1.
INERTIA_PER_AMU = 1822.888486209 / ANGSTROM_PER_BOHR**2

_NAMED = {"D": "2H", "T": "3H"}


def masses_amu(symbols: Sequence[str], isotopes: Isotopes) -> Floats:
    """Each element's commonest isotope, but for `isotopes`, such as {"H": "D", 3: 18}.

    Its keys are elements or atoms counted from 1, and an atom's entry wins. Its values are mass numbers, D or T.
    """
    masses = atomic_masses_common[[atomic_numbers[symbol] for symbol in symbols]]
    for key in sorted(isotopes, key=lambda key: str(key).strip().isdecimal()):
        name = str(key).strip().capitalize()
        atoms = [atom for atom, symbol in enumerate(symbols) if name in (symbol, str(atom + 1))]
        if not atoms:
            raise InputError(f"{key!r:.30} is neither an element of this molecule nor an atom from 1 to {len(symbols)}")
        masses[atoms] = _isotope_mass(symbols[atoms[0]], str(isotopes[key]).strip())
    return np.asarray(masses)


def _isotope_mass(symbol: str, isotope: str) -> float:
    import periodictable

    element = periodictable.elements.symbol(symbol)
    found = re.fullmatch(f"([0-9]{{1,3}})({symbol})?", _NAMED.get(isotope.upper(), isotope), re.IGNORECASE)
    if not found or int(found[1]) not in element.isotopes:
        raise InputError(f"{isotope!r:.30} is not an isotope of {symbol}; give its mass number")
    return element[int(found[1])].mass
