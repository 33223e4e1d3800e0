"""The dipole moments in a file of training data: which key holds them, and in what unit."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qcassay.core.errors import InputError
from qcassay.core.readers.label_keys import of_same_set
from qcassay.core.units import DEBYE_PER_DIPOLE_UNIT

_DIPOLE = re.compile(r"dipoles?(?:[_-]?moments?)?|^d$|^mu$")
_NO_LABEL = re.compile(r"unit|weight|transition|err|std|deriv")
_SPELLINGS = {
    "debye": r"debyes?|d",
    "e*bohr": r"a\.?u\.?|atomic(?: units)?|e[\s*·._]?(?:bohrs?|a_?0)",
    "e*angstrom": r"e[\s*·._]?(?:[aå]ngstr(?:o|ö|oe)ms?|angs?|å|a)",
}


class Dipoles(NamedTuple):
    """(frames, 3) as written, and NaN for a frame that has none. `usual_unit` is that of the file's format."""

    values: NDArray[np.float64]
    stated_unit: str | None
    usual_unit: str

    def in_debye(self, given_unit: str | None) -> NDArray[np.float64]:
        spelling = given_unit or self.stated_unit or self.usual_unit
        if not (unit := _unit_named(spelling)):
            raise InputError(f"unknown dipole unit {spelling!r:.60}; set the dipole unit to {', '.join(_SPELLINGS)}")
        return self.values * DEBYE_PER_DIPOLE_UNIT[unit]


def choose_dipole(keys: Collection[str], energy: str | None) -> tuple[str | None, list[str]]:
    """The key of the dipoles that go with this energy, and a note if there are some but none is read."""
    named = [key for key in keys if _DIPOLE.search(key) and not _NO_LABEL.search(key)]
    own = [key for key in named if of_same_set(_without_dipole(key), energy or "energy")]
    found = own or [key for key in named if len(named) == 1]
    if len(found) == 1:
        return found[0], []
    unclear = f"no dipoles are read, as it is unclear which of {', '.join(map(repr, named))} go with the energy"
    return None, [unclear] if named else []


def stated_dipole_unit(key: str, fields: Mapping[str, str]) -> str | None:
    """From the key itself, as in `dipole_debye`, or from a field such as `dipole_unit`."""
    stated = (fields.get(f"{name}_{word}") for name in (key, "dipole") for word in ("unit", "units"))
    return _unit_in(key) or next(filter(None, stated), None)


def _unit_in(key: str) -> str | None:
    return _unit_named(_DIPOLE.split(key)[-1].strip("_-"))


def _without_dipole(key: str) -> str:
    before, *after = _DIPOLE.split(key)
    return before if _unit_in(key) else "_".join([before, *after])


def _unit_named(spelling: str) -> str | None:
    return next((unit for unit, spelt in _SPELLINGS.items() if re.fullmatch(spelt, spelling.strip().lower())), None)
