"""What each structure format gives, and the reading of atoms that the formats share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from ase.data import atomic_numbers, chemical_symbols

from qcassay.core.errors import InputError

_LABEL = re.compile(r"([A-Za-z]{1,2})(?:[\d_(:'*-].*)?")
_GHOST = re.compile(
    r"""@.*                                        # Psi4, Q-Chem
    | .+:(?:\(\d+\))?                              # ORCA
    | (?:gh|ghost|bq).* | x[-_:][a-z].*            # Psi4, ADF, CFOUR, NWChem, PySCF
    | .+?[-_.:(](?:gh|ghost|bq)(?![a-z]).*         # Gaussian, CP2K
    """,
    re.IGNORECASE | re.VERBOSE,
)
_NUMBER_SPELLING = str.maketrans("dD−,", "ee-.")


@dataclass(frozen=True, slots=True)
class Geometry:
    """One frame as its file states it, before any check. `line` is where it starts.

    `unitless_energy` is a number that the file gives with no unit, whether or not it can be taken for hartree.
    """

    line: int
    symbols: Sequence[str]
    coordinates_angstrom: Sequence[Sequence[float]]
    charge: int | None = None
    multiplicity: int | None = None
    energy_hartree: float | None = None
    unitless_energy: float | None = None
    notes: tuple[str, ...] = ()


class LineError(InputError):
    """A fault at a line of a file. The format's parser knows the line, and its caller the file."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


class GhostAtomError(ValueError):
    """An atom has basis functions but no nucleus."""


def ghost(label: str) -> str:
    """The label of a ghost atom, for a format that marks one elsewhere than in its label."""
    return f"@{label}"


@lru_cache(maxsize=4096)
def element(label: str) -> str:
    """The symbol for a label such as `cl`, `CL`, `17`, `Cl2` or `Cl(a)`. Isotopes of hydrogen are hydrogen.

    Every format's atoms pass through here, so this is the one place that meets ghost atoms.
    """
    if _GHOST.fullmatch(label[:100]):
        raise GhostAtomError(
            f"{label!r:.40} is a ghost atom, with basis functions but no nucleus; those are not supported"
        )
    if label.isdecimal() and len(label) <= 3 and 0 < int(label) < len(chemical_symbols):
        return chemical_symbols[int(label)]
    symbol = match[1].capitalize() if (match := _LABEL.fullmatch(label)) else ""
    if symbol in ("D", "T"):
        return "H"
    if not atomic_numbers.get(symbol):
        raise ValueError(f"unknown element {label!r:.40}")
    return symbol


def number(word: str) -> float:
    """Also as Fortran (1.5D-3), Mathematica (1.5*^-3), a typesetter (−1.5) or a European locale (1,5) writes it."""
    try:
        return float(word.replace("*^", "e").translate(_NUMBER_SPELLING))
    except ValueError:
        raise ValueError(f"{word.strip()!r:.40} is not a number") from None


def whole_number(value: object, what: str) -> int:
    """Also with its sign last, as in the charge 2+."""
    text = re.sub(r"^(\d+)([+−-])$", r"\2\1", str(value).strip())
    try:
        if (result := number(text)).is_integer():
            return int(result)
    except ValueError:
        pass
    raise ValueError(f"the {what} {value!r:.40} is not a whole number")
