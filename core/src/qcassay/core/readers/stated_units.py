"""The units that a file states in fields of its own, such as `e_unit=eV` or `force_units="Ha/Bohr"`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from qcassay.core.errors import InputError
from qcassay.core.units import ANGSTROM_PER_BOHR, per_hartree

_ATOMIC = r"a\.?u\.?|atomic(?: units)?"
_PER_MOLE = r"(?:(?:[\s_/*]|per)*mole?(?:\^?[-−]1|⁻¹)?)?"
_ENERGY_SPELLINGS = {
    "hartree": rf"hartrees?|ha|e_?h|{_ATOMIC}",
    "ev": "ev",
    "mev": "mev",
    "kcal/mol": f"kcal{_PER_MOLE}",
    "kj/mol": f"kj{_PER_MOLE}",
    "cm-1": r"cm(?:\^?[-−]1|⁻¹)|1/cm",
}
_LENGTH_SPELLINGS = {"angstrom": r"[aå]ngstr(?:o|ö|oe)ms?|angs?|å|a", "bohr": rf"bohrs?|a_?0|{_ATOMIC}", "nm": "nm"}
_ANGSTROMS = {"angstrom": 1.0, "bohr": ANGSTROM_PER_BOHR, "nm": 10.0}
_QUANTITIES = {
    "energy": r"e|(?:\w+_)?energ(?:y|ies)",
    "length": r"r|length|distance|pos|positions?|coords?|coordinates?|geometry",
    "derivative": r"f|(?:\w+_)?(?:forces?|grad|gradients?)",
}

ENERGY_UNIT = "|".join(_ENERGY_SPELLINGS.values())


@dataclass(frozen=True, slots=True)
class StatedUnits:
    """Each unit as the file spells it. It is only looked up when used, so that an option can replace a strange one."""

    energy: str | None = None
    length: str | None = None
    derivative_energy: str | None = None
    derivative_length: str | None = None
    notes: tuple[str, ...] = ()


def stated_units(fields: Mapping[str, str]) -> StatedUnits:
    """The keys are in lower case. A field named just `units` is understood from its value."""
    units: dict[str, str] = {}
    notes = []
    for key, value in fields.items():
        if "unit" not in key or not (match := re.fullmatch(r"(.*?)[_-]?units?(?:[_-](.+))?", key)):
            continue
        if about := match[1] or match[2]:
            quantity = _named(about, _QUANTITIES)
            units |= _derivative_units(value) if quantity == "derivative" else {quantity: value} if quantity else {}
        elif understood := units_among(re.split(r"[\s,;]+", value)):
            units = understood | units
        else:
            notes.append(f"the field {key}={value!r:.60} names no known unit, so it is not used")
    return StatedUnits(**units, notes=tuple(notes))


def units_among(words: list[str]) -> dict[str, str]:
    """The fields of `StatedUnits` that these words give."""
    units: dict[str, str] = {}
    for word in words:
        derivative = _derivative_units(word)
        energy, length = _named(word, _ENERGY_SPELLINGS), _named(word, _LENGTH_SPELLINGS)
        if energy or length:
            units |= {quantity: word for quantity, known in (("energy", energy), ("length", length)) if known}
        elif _named(derivative["derivative_length"], _LENGTH_SPELLINGS):
            units |= derivative
    return units


@lru_cache(maxsize=64)
def known_energy_unit(spelling: str) -> str | None:
    """The name by which `per_hartree` knows the unit."""
    return _named(spelling, _ENERGY_SPELLINGS)


def units_per_hartree(spelling: str) -> float:
    if not (name := known_energy_unit(spelling)):
        raise InputError(f"unknown energy unit {spelling!r:.60}; use one of {', '.join(_ENERGY_SPELLINGS)}")
    return per_hartree(name)


@lru_cache(maxsize=64)
def angstroms_per(spelling: str) -> float:
    if not (name := _named(spelling, _LENGTH_SPELLINGS)):
        raise InputError(f"unknown length unit {spelling!r:.60}; use one of {', '.join(_ANGSTROMS)}")
    return _ANGSTROMS[name]


def _derivative_units(spelling: str) -> dict[str, str]:
    """`kcal/mol/Å` in its two parts. `a.u.` stands for both."""
    energy, _, length = spelling.rpartition("/")
    return {"derivative_energy": energy or spelling, "derivative_length": length}


def _named(word: str, spellings: dict[str, str]) -> str | None:
    return next((name for name, spelt in spellings.items() if re.fullmatch(spelt, word.strip().lower())), None)
