"""What each structure format gives, and the reading of atoms that the formats share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from ase.data import atomic_numbers, chemical_symbols

from qcassay.core.errors import InputError
from qcassay.core.structure import GHOST, Fragment, element_of

_LABEL = re.compile(r"([A-Za-z]{1,2})(?:[\d_(:'*-].*)?")
_GHOST = re.compile(
    r"""@(.*)                                          # Psi4, Q-Chem
    | (.+):(?:\(\d+\))?                                # ORCA
    | (?:ghost|gh|bq|x(?=[-_:][a-z]))[-_.:(]?(.*?)\)?  # Psi4, ADF, CFOUR, NWChem, PySCF
    | (.+?)[-_.:(](?:gh|ghost|bq)(?![a-z]).*           # Gaussian, CP2K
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
    fragments: tuple[Fragment, ...] = ()
    length_unit_is_assumed: bool = False


class LineError(InputError):
    """A fault at a line of a file. The format's parser knows the line, and its caller the file."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


class GhostAtomError(ValueError):
    """A ghost atom does not say whose basis functions it has."""


def ghost(label: str) -> str:
    """The label of a ghost atom, for a format that marks one elsewhere than in its label."""
    return GHOST + label


@lru_cache(maxsize=4096)
def element(label: str) -> str:
    """The symbol for a label such as `cl`, `CL`, `17`, `Cl2` or `Cl(a)`. Isotopes of hydrogen are hydrogen.

    Every format's atoms pass through here, so this is the one place that meets ghost atoms, which come out as `@O`.
    """
    if marked := _GHOST.fullmatch(label[:100]):
        try:
            return ghost(element_of(element("".join(filter(None, marked.groups())))))
        except ValueError:
            raise GhostAtomError(
                f"{label!r:.40} is a ghost atom of no element; write it as @O for oxygen's basis"
            ) from None
    if label.isdecimal() and len(label) <= 3 and 0 < int(label) < len(chemical_symbols):
        return chemical_symbols[int(label)]
    symbol = match[1].capitalize() if (match := _LABEL.fullmatch(label)) else ""
    if symbol in ("D", "T"):
        return "H"
    if not atomic_numbers.get(symbol):
        raise ValueError(f"unknown element {label!r:.40}")
    return symbol


def fragments_from(
    atoms: Sequence[Sequence[int]], charges: Sequence[object] | None, multiplicities: Sequence[object] | None
) -> tuple[Fragment, ...]:
    """Without charges they are neutral. One fragment alone says nothing."""
    charges, multiplicities = charges or [0] * len(atoms), multiplicities or [None] * len(atoms)
    if not len(atoms) == len(charges) == len(multiplicities):
        raise ValueError(f"{len(atoms)} fragments need as many charges and multiplicities")
    found = (
        Fragment(
            tuple(each), whole_number(charge, "charge"), None if spin is None else whole_number(spin, "multiplicity")
        )
        for each, charge, spin in zip(atoms, charges, multiplicities, strict=True)
    )
    return tuple(found) if len(atoms) > 1 else ()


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
