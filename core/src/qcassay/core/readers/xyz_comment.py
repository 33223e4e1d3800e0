"""What programs and people put on the comment line of an XYZ frame."""

import re

from qcassay.core.readers.geometry import number, whole_number

_NUMBER = r"[-+−]?(?:\d+(?:\.\d*|,\d+)?|\.\d+)(?:[eEdD][-+]?\d+)?"
_UNIT = r"hartrees?|ha|eh|a\.?u\.?|m?ev|kcal(?:/mol)?|kj(?:/mol)?|cm-1"
_FIELD = re.compile(
    rf"""(?<![\w-])([A-Za-z][\w-]*)
    (?: \s*=\s*(?: "((?:\\.|[^"\\])*)" | ((?:\d,\d|[^\s,;=])++)(?!=) )  # key=value, or key="a value"
      | [:\s]+({_NUMBER}[+-]?)(?=\.?(?:[\s,;)]|$)) )                    # key: number, or key number
    """,
    re.VERBOSE,
)
_BARE_ENERGY = re.compile(rf"\s*(?P<value>{_NUMBER})\s*(?P<unit>{_UNIT})?\s*(?:!.*)?", re.IGNORECASE)
_NAMED_ENERGY = re.compile(
    rf"""(?<![\w-])(?:energy|total_energy|ref_energy|etot|e|scf\ done)
    (?:[\s_]*[(\[]?(?P<unit_before>{_UNIT})[)\]]?|\([^)]{{0,40}}\))?
    [\s=:"]+(?P<value>{_NUMBER})"?\s*(?:[(\[]?(?P<unit>{_UNIT})(?![\w=/]))?""",
    re.IGNORECASE | re.VERBOSE,
)
_CHARGE_AND_MULTIPLICITY = re.compile(r"\s*([-+−]?\d)[\s,]+([1-9]\d?)\s*")
_BOHR = re.compile(r'(?:\bunits?\s*[=:]?\s*"?|\bin\s+|^|[(\[])bohrs?\b')

# Only the start of a comment is read, so that a file with no line breaks cannot keep the patterns busy.
_LONGEST = 10_000


def comment_fields(comment: str) -> dict[str, str]:
    """The comment's `key=value` and `key: number` pairs, with the keys in lower case."""
    pairs = _FIELD.findall(comment[:_LONGEST])
    return {key.lower(): quoted or plain.rstrip(".)") or numeric for key, quoted, plain, numeric in pairs}


def comment_energy(comment: str) -> tuple[float, str | None] | None:
    """The energy and, if it is stated, its unit as `per_hartree` names it. A lone integer counts frames or degrees."""
    comment = comment[:_LONGEST].strip()
    match = _NAMED_ENERGY.search(comment) or _BARE_ENERGY.fullmatch(comment[:100])
    if not match or _CHARGE_AND_MULTIPLICITY.fullmatch(comment):
        return None
    unit = (match["unit"] or match.groupdict().get("unit_before") or "").lower()
    if not unit and match["value"].lstrip("+-−").isdecimal() and "=" not in match[0]:
        return None
    if unit.startswith(("h", "eh", "a")):
        unit = "hartree"
    return number(match["value"]), f"{unit}/mol" if unit in ("kcal", "kj") else unit or None


def says_bohr(comment: str) -> bool:
    """As in `units=bohr` or `coordinates in Bohr`. A comment that also names ångström may tell of a conversion."""
    comment = comment[:_LONGEST].lower()
    return "bohr" in comment and bool(_BOHR.search(comment)) and not re.search("[aå]ngs|å", comment)


def comment_state(comment: str, fields: dict[str, str], protons: int) -> tuple[int | None, int | None]:
    """The charge and the multiplicity, each None where it is not stated. `protons` is the total nuclear charge."""
    if match := _CHARGE_AND_MULTIPLICITY.fullmatch(comment):
        return whole_number(match[1], "charge"), int(match[2])

    def stated(*keys: str) -> int | None:
        return next((whole_number(fields[key], key) for key in keys if key in fields), None)

    charge = stated("charge", "total_charge", "molecular_charge", "chrg", "chg")
    multiplicity = stated("multiplicity", "spin_multiplicity", "molecular_multiplicity", "mult")
    if multiplicity is None and (unpaired := stated("uhf", "unpaired")) is not None:
        multiplicity = unpaired + 1
    if multiplicity is None and (spin := stated("spin")) is not None:
        # PySCF's spin is 2S and OMol's is 2S + 1. Only one of the two fits the number of electrons.
        multiplicity = spin + 1 if (protons - (charge or 0) - spin) % 2 == 0 else spin
    return charge, multiplicity
