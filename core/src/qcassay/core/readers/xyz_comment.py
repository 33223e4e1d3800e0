"""What programs and people put on the comment line of an XYZ frame."""

import re
from collections.abc import Mapping
from functools import lru_cache

from qcassay.core.readers.geometry import number, whole_number
from qcassay.core.readers.stated_units import ENERGY_UNIT

_NUMBER = r"[-+−]?(?:\d+(?:\.\d*|,\d+)?|\.\d+)(?:[eEdD][-+]?\d+)?"
_FIELD = re.compile(
    rf"""(?<![\w-])([A-Za-z][\w-]*+)"?
    (?: \s*=\s*(?: "((?:\\.|[^"\\])*+)" | '([^']*+)'       # key="a value"
                 | (\[[^=]*\] | \{{[^=]*\}})               # key=[an, array]
                 | ([-+]?\d+)=                             # charge=-1=, as xyz2mol writes it
                 | ((?:\d,\d|[^\s,;=])++)(?!=) )           # key=value
      | [:\s]+({_NUMBER}[+-]?)(?=\.?(?:[\s,;)]|$))         # key: number, or key number
      | (?:(?<=unit)|(?<=units)):\s*([^\s,;=]++)(?!=) )    # units: a word
    """,
    re.VERBOSE,
)
_BARE_ENERGY = re.compile(rf"\s*(?P<value>{_NUMBER})\s*(?P<unit>{ENERGY_UNIT})?\s*(?:!.*)?", re.IGNORECASE)
_USUAL_ENERGY_NAMES = "energy|total_energy|etot|e|scf done"
# The title, a tab, and the energy in a field of 15 characters.
_OPEN_BABEL = re.compile(r"(?:\tEnergy: +|Energy: (?=.{15}$) *)-?\d+\.\d{7}$")
_CHARGE_AND_MULTIPLICITY = re.compile(r"\s*([-+−]?\d)[\s,]+([1-9]\d?)\s*")
_CHARGE = re.compile(r"(?:(?:total|tot|net|formal|molecular|mol|real|pubchem_total)[ _-]?)?charge|chrg|chg")
_MULTIPLICITY = re.compile(r"(?:(?:spin|molecular)[ _-]?)?mult(?:iplicity)?")
_UNPAIRED = re.compile(r"uhf|(?:n_?|num_)?unpaired(?:_electrons)?")
_SPIN = re.compile(r"(?:total_)?spin")
_BOHR = re.compile(r'(?:\bunits?\s*[=:]?\s*"?|\bin\s+|^|[(\[])bohrs?\b')

# Only the start of a comment is read, so that a file with no line breaks cannot keep the patterns busy.
_LONGEST = 10_000


def comment_fields(comment: str) -> dict[str, str]:
    """The comment's `key=value` and `key: number` pairs, with the keys in lower case."""
    return {
        key.lower(): quoted or single_quoted or array or closed or plain.rstrip(".)") or numeric or unit
        for key, quoted, single_quoted, array, closed, plain, numeric, unit in _FIELD.findall(comment[:_LONGEST])
    }


def comment_energy(comment: str, key: str | None = None) -> tuple[float, str | None] | None:
    """The energy under this key or a usual name, and any unit beside it. A lone integer counts frames or degrees."""
    comment = comment[:_LONGEST].strip()
    match = _named_energy(key).search(comment) or (None if key else _BARE_ENERGY.fullmatch(comment[:100]))
    if not match or _CHARGE_AND_MULTIPLICITY.fullmatch(comment):
        return None
    unit = match["unit"] or match.groupdict().get("unit_before")
    if not unit and match["value"].lstrip("+-−").isdecimal() and "=" not in match[0]:
        return None
    return number(match["value"]), unit


def from_open_babel(comment: str) -> bool:
    """Open Babel names no unit. Its energy is in kcal/mol as a rule, but in hartree from ORCA's output."""
    return "Energy:" in comment and bool(_OPEN_BABEL.search(comment[-100:]))


def says_bohr(comment: str) -> bool:
    """As in `units=bohr` or `coordinates in Bohr`. A comment that also names ångström may tell of a conversion."""
    comment = comment[:_LONGEST].lower()
    return "bohr" in comment and bool(_BOHR.search(comment)) and not re.search("[aå]ngs|å", comment)


def comment_state(comment: str, fields: Mapping[str, str], protons: int) -> tuple[int | None, int | None]:
    """As `stated_state`, or from a comment that is only the two numbers."""
    if match := _CHARGE_AND_MULTIPLICITY.fullmatch(comment):
        return whole_number(match[1], "charge"), int(match[2])
    return stated_state(fields, protons)


def stated_state(fields: Mapping[str, object], protons: int, assumed: int = 0) -> tuple[int | None, int | None]:
    """The charge and the multiplicity, each None where no field states it. The keys are in lower case.

    `protons` is the total nuclear charge, and `assumed` the charge that holds if none is stated.
    """

    keys = _state_keys(tuple(fields))

    def stated(names: re.Pattern[str]) -> int | None:
        if names not in keys:
            return None
        values = {key: whole_number(fields[key], key) for key in keys[names]}
        if len(set(values.values())) > 1:
            raise ValueError(f"{' and '.join(f'{key}={value}' for key, value in values.items())} disagree")
        return next(iter(values.values()))

    charge, multiplicity = stated(_CHARGE), stated(_MULTIPLICITY)
    if multiplicity is None and (unpaired := stated(_UNPAIRED)) is not None:
        multiplicity = unpaired + 1
    if multiplicity is None and (spin := stated(_SPIN)) is not None:
        # PySCF's spin is 2S and OMol's is 2S + 1. Only one of the two fits the number of electrons.
        electrons = protons - (assumed if charge is None else charge)
        multiplicity = spin + 1 if (electrons - spin) % 2 == 0 else spin
    return charge, multiplicity


@lru_cache(maxsize=256)
def _state_keys(keys: tuple[str, ...]) -> dict[re.Pattern[str], list[str]]:
    """The frames of a file have the same keys, so they are sorted out once."""
    found = {names: list(filter(names.fullmatch, keys)) for names in (_CHARGE, _MULTIPLICITY, _UNPAIRED, _SPIN)}
    return {names: matching for names, matching in found.items() if matching}


@lru_cache(maxsize=64)
def _named_energy(key: str | None) -> re.Pattern[str]:
    unit_before = rf"[\s_]*[(\[]?(?P<unit_before>{ENERGY_UNIT})[)\]]?|\([^)]{{0,40}}\)"
    unit_after = rf"[(\[]?(?P<unit>{ENERGY_UNIT})(?![\w=/])"
    name = re.escape(key) if key else _USUAL_ENERGY_NAMES
    return re.compile(
        rf"""(?<![\w-])(?:{name})(?:{unit_before})?[\s=:"']+(?P<value>{_NUMBER})["']?\s*(?:{unit_after})?""",
        re.IGNORECASE,
    )
