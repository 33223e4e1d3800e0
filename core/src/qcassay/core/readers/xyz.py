"""XYZ and extended XYZ, with any number of frames."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from ase.data import atomic_numbers
from numpy.typing import NDArray

from qcassay.core.errors import InputError
from qcassay.core.readers.geometry import PERIODIC, Geometry, LineError, element, number
from qcassay.core.readers.xyz_comment import comment_energy, comment_fields, comment_state, says_bohr
from qcassay.core.units import ANGSTROM_PER_BOHR, per_hartree

_COUNT = re.compile(r"\s*(\d{1,9})(?:\s+[A-Za-z#!].*|[\s,;]*)")
_PROPERTIES = re.compile(r'properties\s*=\s*"?((?:[\w.-]+:[SRIL]:\d{1,3}:?)+)', re.IGNORECASE)


@dataclass(frozen=True)
class XyzFrame:
    """`columns` is (atoms, k): x, y and z as written, then every further number on the atoms' lines."""

    line: int
    comment: str
    symbols: tuple[str, ...]
    columns: NDArray[np.float64]

    @cached_property
    def fields(self) -> dict[str, str]:
        return comment_fields(self.comment)

    @property
    def periodic(self) -> bool:
        """In extended XYZ a lattice alone means periodic."""
        if "pbc" in self.fields:
            return bool(re.search("[T1]", self.fields["pbc"].upper()))
        return "lattice" in self.fields

    def column(self, name: str) -> NDArray[np.float64] | None:
        """A numeric property that the comment declares, such as `forces`, as (atoms, width)."""
        layout = _layout(self.comment)
        return self.columns[:, layout.slices[name.lower()]] if layout and name.lower() in layout.slices else None


def parse_xyz(text: str, source: str) -> list[XyzFrame]:
    """The frames as they are written, with no units assumed. `source` names the file in messages."""
    try:
        return list(_frames(text))
    except LineError as error:
        raise InputError(f"{source}, {error}") from None


def xyz_geometries(text: str) -> Iterator[Geometry]:
    for frame in _frames(text):
        protons = [atomic_numbers[symbol] for symbol in frame.symbols]
        try:
            if frame.periodic:
                raise ValueError(PERIODIC)
            charge, multiplicity = comment_state(frame.comment, frame.fields, sum(protons))
            energy, notes = _energy_hartree(frame, protons)
        except ValueError as error:
            raise LineError(frame.line + 1, str(error)) from None
        coordinates = frame.columns[:, :3] * (ANGSTROM_PER_BOHR if says_bohr(frame.comment) else 1.0)
        yield Geometry(frame.line, frame.symbols, coordinates.tolist(), charge, multiplicity, energy, notes)


def _energy_hartree(frame: XyzFrame, protons: list[int]) -> tuple[float | None, tuple[str, ...]]:
    """Extended XYZ is in eV. Elsewhere a number with no unit is in hartree, if these atoms could have that energy."""
    if not (stated := comment_energy(frame.comment)):
        return None, ()
    value, unit = stated
    if unit := unit or frame.fields.get("energy_unit") or ("ev" if "properties" in frame.fields else None):
        return value / per_hartree(unit), ()
    # An atom's total energy is near −0.5 Z^2.4 hartree.
    if -0.7 * sum(z**2.4 for z in protons) < value < 0 and not value.is_integer():
        return value, ()
    return None, ("the comment's number has no unit and is no total energy in hartree, so it is not used as one",)


@dataclass(frozen=True)
class _Layout:
    """Which word of an atom's line is its element, and which words are numbers, the position first."""

    species: int
    numbers: list[int]
    slices: dict[str, slice]


def _layout(comment: str) -> _Layout | None:
    match = _PROPERTIES.search(comment)
    return _declared_layout(match[1].lower()) if match else None


@lru_cache(maxsize=64)
def _declared_layout(properties: str) -> _Layout:
    words: dict[str, range] = {}
    numeric, start = [], 0
    for name, kind, width in re.findall(r"([^:]+):(\w):(\d+)", properties):
        words[name] = range(start, start := start + int(width))
        if kind in "ri":
            numeric.append(name)
    species = words.get("species") or words.get("z")
    if not species or "pos" not in numeric or len(words["pos"]) != 3:
        raise ValueError("Properties must declare species:S:1 and pos:R:3")
    numbers: list[int] = []
    slices = {}
    for name in sorted(numeric, key=lambda name: name != "pos"):
        slices[name] = slice(len(numbers), len(numbers) + len(words[name]))
        numbers += words[name]
    return _Layout(species[0], numbers, slices)


def _frames(text: str) -> Iterator[XyzFrame]:
    lines = text.rstrip().split("\n")
    at, last = 0, None
    while at < len(lines):
        if not lines[at].strip() or lines[at].lstrip().startswith("#"):
            at += 1
            continue
        if header := _COUNT.fullmatch(lines[at]):
            count = int(header[1])
            first = at + (1 if _lacks_comment(lines, at, count) else 2)
        elif not _is_atom(lines[at]):
            raise LineError(at + 1, f"expected the number of atoms of an XYZ frame, not {lines[at].strip()!r:.60}")
        elif last:
            raise LineError(at + 1, f"more atoms than the {len(last.symbols)} that line {last.line} announces")
        else:
            # Atoms pasted with no header at all.
            first, count = at, len(lines) - at
        block = lines[first : first + count]
        if not count or len(block) < count:
            raise LineError(at + 1, f"{count} atoms are announced, but {len(block)} lines follow the comment line")
        comment = lines[at + 1].strip() if first == at + 2 else ""
        try:
            layout = _layout(comment)
        except ValueError as error:
            raise LineError(at + 2, str(error)) from None
        symbols, columns = _regular_atoms(block, layout) or _atoms(block, layout, first + 1)
        if not layout and columns.shape[1] == 4 and columns[:, 0].tolist() == [atomic_numbers[s] for s in symbols]:
            # GAMESS writes the nuclear charge before the position.
            columns = columns[:, 1:]
        last = XyzFrame(at + 1, comment, symbols, columns)
        yield last
        at = first + count


def _lacks_comment(lines: list[str], at: int, count: int) -> bool:
    """Whether the atoms start right under their count, and so end a line early."""
    end = at + count + 1
    if not count or end > len(lines) or (end < len(lines) and lines[end].strip() and not _COUNT.fullmatch(lines[end])):
        return False
    return _is_atom(lines[at + 1])


def _regular_atoms(block: list[str], layout: _Layout | None) -> tuple[tuple[str, ...], NDArray[np.float64]] | None:
    """The whole block at once, if each line is an element and then the same count of plain numbers."""
    words = " ".join(block).split()
    width = len(block[0].split())
    if width < 4 or len(words) != width * len(block) or (layout and layout.numbers != list(range(1, width))):
        return None
    try:
        symbols = _elements(tuple(words[::width]))
        del words[::width]
        return symbols, np.array(words, dtype=float).reshape(len(block), width - 1)
    except ValueError:
        return None


@lru_cache(maxsize=64)
def _elements(labels: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(element, labels))


def _atoms(block: list[str], layout: _Layout | None, first: int) -> tuple[tuple[str, ...], NDArray[np.float64]]:
    symbols, rows = [], []
    for line, text in enumerate(block, first):
        try:
            symbol, row = _atom(text, layout)
        except ValueError as error:
            raise LineError(line, f"{error} (atom {line - first + 1} of {len(block)})") from None
        symbols.append(symbol)
        rows.append(row)
    width = min(map(len, rows))
    return tuple(symbols), np.array([row[:width] for row in rows])


def _atom(text: str, layout: _Layout | None = None) -> tuple[str, list[float]]:
    # A comma is a decimal mark between digits where blanks part the columns, and otherwise a separator.
    words = [word.strip(",") for word in re.split("[#!]", text)[0].replace(";", " ").split() if word != ","]
    if len(words) < 4:
        words = " ".join(words).replace(",", " ").split()
    if len(words) < (max(layout.species, *layout.numbers) + 1 if layout else 4):
        expected = "every column that Properties declares" if layout else "an element and three coordinates"
        raise ValueError(f"expected {expected}, not {text.strip()!r:.60}")
    if layout:
        return element(words[layout.species]), [number(words[index]) for index in layout.numbers]
    symbol = element(words[0])
    row = [number(word) for word in words[1:4]]
    for word in words[4:]:
        try:
            row.append(number(word))
        except ValueError:
            break
    return symbol, row


def _is_atom(text: str) -> bool:
    try:
        _atom(text)
    except ValueError:
        return False
    return True
