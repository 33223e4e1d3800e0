"""MOL and SDF files, V2000 and V3000."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from qcassay.core.readers.geometry import Geometry, LineError, element, number, whole_number

_MULTIPLICITY = re.compile(r"^>.*<(?:mult|(?:spin[ _])?multiplicity)>.*\n(.+)", re.IGNORECASE | re.MULTILINE)
_COUNTS = re.compile(r"[ \d]{6}.*V[23]000\s*|(?:[ \d]{2}\d){2}(?:[ \d]{3})*\s*", re.IGNORECASE)
_AROMATIC = 4


class _Table(NamedTuple):
    """The connection table. Charges and radicals (as multiplicities) are by atom number; a bond is (i, j, type)."""

    symbols: list[str]
    coordinates: list[list[float]]
    charges: dict[int, int]
    radicals: dict[int, int]
    bonds: list[tuple[int, int, int]]


def molfile_geometries(text: str) -> Iterator[Geometry]:
    start = 1
    for record in re.split(r"^\$\$\$\$.*\n?", text, flags=re.MULTILINE):
        if record.strip():
            yield _geometry(record, start)
        start += record.count("\n") + 1


def _geometry(record: str, start: int) -> Geometry:
    lines = record.split("\n")
    # The counts belong on line 4, but a blank title line is easily lost or doubled.
    counts = next((at for at in (3, *range(8)) if at < len(lines) and _COUNTS.fullmatch(lines[at])), None)
    if counts is None:
        raise LineError(start + 3, "expected the counts line of a MOL record")
    end = next((at for at, line in enumerate(lines) if line.split() == ["M", "END"]), None)
    if end is None:
        raise LineError(start, "the MOL record is cut short: it has no 'M  END' line")
    table = _Table([], [], {}, {}, [])
    read = _read_v3000 if "V3000" in lines[counts].upper() else _read_v2000
    read(lines[counts:end], start + counts, table)
    try:
        _check_whole(table, header=" ".join(lines[:counts][-2:]))
        stated = _MULTIPLICITY.search(record)
        multiplicity = whole_number(stated[1], "multiplicity") if stated else None
    except ValueError as error:
        raise LineError(start, str(error)) from None
    radicals = [value for value in table.radicals.values() if value]
    if multiplicity is None and len(radicals) == 1:
        multiplicity = radicals[0]
    return Geometry(start, table.symbols, table.coordinates, sum(table.charges.values()), multiplicity)


def _read_v2000(lines: list[str], first: int, table: _Table) -> None:
    at, superseded = 0, False
    try:
        atoms, bonds = int(lines[0][:3]), int(lines[0][3:6])
        if len(lines) <= atoms + bonds:
            raise ValueError(f"{atoms} atoms and {bonds} bonds are announced, but {len(lines) - 1} lines follow")
        for at, line in enumerate(lines[1:], 1):
            if at <= atoms:
                x, y, z, label, _, code, *_ = [*re.sub(r"(?<=\d)-", " -", line).split(), *"000000"]
                table.coordinates.append([number(x), number(y), number(z)])
                table.symbols.append(element(label))
                table.charges[at] = 4 - int(code) if int(code) else 0
                table.radicals[at] = 2 if int(code) == 4 else 0
            elif at <= atoms + bonds:
                table.bonds.append((int(line[:3]), int(line[3:6]), int(line[6:9])))
            elif (words := line.split())[:2] in (["M", "CHG"], ["M", "RAD"]):
                if not superseded:
                    # The first such line overrides every code of the atom block.
                    table.charges.clear()
                    table.radicals.clear()
                    superseded = True
                values = table.charges if words[1] == "CHG" else table.radicals
                values.update(zip(map(int, words[3::2]), map(int, words[4::2]), strict=True))
    except ValueError as error:
        raise LineError(first + at, f"not a valid line of a MOL record ({error})") from None


def _read_v3000(lines: list[str], first: int, table: _Table) -> None:
    block = carried = ""
    for line, text in enumerate(lines, first):
        text = carried + text[len("M  V30 ") :].rstrip()
        carried = text[:-1] if text.endswith("-") else ""
        if carried or not (words := text.split()):
            continue
        try:
            if words[0] in ("BEGIN", "END"):
                block = words[-1] if words[0] == "BEGIN" else ""
            elif block == "ATOM":
                index, label, x, y, z, *rest = words
                options = dict(word.split("=", 1) for word in rest if "=" in word)
                table.symbols.append(element(label))
                table.coordinates.append([number(x), number(y), number(z)])
                table.charges[int(index)] = int(options.get("CHG", 0))
                table.radicals[int(index)] = int(options.get("RAD", 0))
            elif block == "BOND":
                _, kind, i, j, *_ = words
                table.bonds.append((int(i), int(j), int(kind)))
        except ValueError as error:
            raise LineError(line, f"not a valid line of a MOL record ({error})") from None


def _check_whole(table: _Table, header: str) -> None:
    """Drawings and molecules with implied hydrogens are common in this format, and neither is a geometry."""
    atoms = len(table.symbols)
    drawn = atoms > (1 if "2D" in header else 3) and "3D" not in header
    if drawn and not any(z for _, _, z in table.coordinates):
        raise ValueError("this is a flat 2-D drawing, not a geometry; generate 3-D coordinates first")
    if atoms > 2 and "H" not in table.symbols and table.bonds:
        valence = defaultdict(float, {atom: float(abs(charge)) for atom, charge in table.charges.items()})
        for i, j, kind in table.bonds:
            for atom in (i, j):
                valence[atom] += 1.5 if kind == _AROMATIC else kind
        carbons = (atom for atom, symbol in enumerate(table.symbols, 1) if symbol == "C")
        if any(valence[atom] < 4 and not table.radicals.get(atom) for atom in carbons):
            raise ValueError("the hydrogen atoms are only implied; add them with their coordinates")
