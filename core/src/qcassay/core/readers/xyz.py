"""XYZ and extended XYZ, with any number of frames."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from ase.data import atomic_numbers
from numpy.typing import NDArray

from qcassay.core.errors import InputError
from qcassay.core.readers.cells import IN_A_BOX
from qcassay.core.readers.energy_scales import on_ab_initio_scale, on_gfn_scale
from qcassay.core.readers.geometry import Geometry, GhostAtomError, LineError, element, ghost, number
from qcassay.core.readers.label_keys import choose_energy
from qcassay.core.readers.stated_units import angstroms_per, units_per_hartree
from qcassay.core.readers.xyz_comment import from_open_babel
from qcassay.core.readers.xyz_frame import XyzFrame

_COUNT = re.compile(r"\s*(\d{1,9})(?:\s+[A-Za-z#!].*|[\s,;]*)")
_PROPERTIES = re.compile(r"""properties"?\s*=\s*["']?((?:[\w.-]+:[SRIL]:\d{1,3}:?)+)""", re.IGNORECASE)
_ELECTRIC_FIELD_KEYS = {"multipole_field", "electric_field", "external_field", "efield"}
# QM9 ends a frame with a line each of frequencies, SMILES and InChI.
_QM9_TRAILER_LINES = 3

_Atoms = tuple[tuple[str, ...], NDArray[np.float64]]


def parse_xyz(text: str, source: str) -> list[XyzFrame]:
    """The frames as they are written, with no units assumed. `source` names the file in messages."""
    try:
        return list(_frames(text))
    except LineError as error:
        raise InputError(f"{source}, {error}") from None


def xyz_geometries(text: str) -> Iterator[Geometry]:
    for frame in _frames(text):
        try:
            yield _geometry(frame)
        except ValueError as error:
            raise LineError(frame.line + 1, str(error)) from None


def _geometry(frame: XyzFrame) -> Geometry:
    if any(re.search("[1-9]", frame.fields[key]) for key in frame.fields.keys() & _ELECTRIC_FIELD_KEYS):
        raise ValueError("the structure is in an electric field, and only isolated molecules can be computed")
    positions = frame.positions_angstrom(angstroms_per(frame.units.length or "angstrom"))
    state, fragments = frame.state(), frame.fragments()
    notes = [*state.notes, *frame.units.notes, *([IN_A_BOX] if any(frame.periodic) else [])]
    if not frame.declared and frame.columns.shape[1] == 4 and state.charge is None:
        notes.append("the number after each position is not used; if those are charges, state their sum as charge=…")
    try:
        value, unit = frame.energy(choose_energy(frame.number_keys)) or (None, None)
    except InputError as ambiguity:
        value, unit = None, None
        notes.append(f"{ambiguity}, so none is used")
    if value is None:
        hartree = None
    elif unit:
        hartree = value / units_per_hartree(unit)
    else:
        hartree = value if _is_total_in_hartree(value, frame) else None
    return Geometry(
        line=frame.line,
        symbols=frame.symbols,
        coordinates_angstrom=positions.tolist(),
        charge=sum(each.charge for each in fragments) if fragments and state.charge is None else state.charge,
        multiplicity=state.multiplicity,
        energy_hartree=hartree,
        unitless_energy=None if unit else value,
        notes=tuple(notes),
        fragments=fragments,
        length_unit_is_assumed=not frame.units.length,
    )


def _is_total_in_hartree(value: float, frame: XyzFrame) -> bool:
    if value.is_integer() or from_open_babel(frame.comment):
        return False
    return on_ab_initio_scale(frame.numbers, value) or on_gfn_scale(frame.numbers, value)


@dataclass(frozen=True)
class _Layout:
    """Which word of an atom's line is its element, and which words are numbers, the position first.

    `ghost_flags` has each word that marks a ghost atom, and whether it does so by being true or false.
    """

    species: int
    numbers: list[int]
    slices: dict[str, slice]
    ghost_flags: dict[int, bool]
    width: int


def _layout(comment: str) -> _Layout | None:
    match = _PROPERTIES.search(comment)
    return _declared_layout(match[1].lower().replace("positions:", "pos:")) if match else None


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
    flags = {places[0]: name != "real" for name, places in words.items() if places and re.search("ghost|^real$", name)}
    return _Layout(species[0], numbers, slices, flags, start)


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
        if not layout and columns.shape[1] == 4:
            symbols, columns = _without_nuclear_charges(symbols, columns, first + 1)
        last = XyzFrame(at + 1, comment, symbols, columns, layout.slices if layout else {})
        yield last
        at = first + count
        if comment.startswith("gdb") and "InChI=" in "".join(lines[at : at + _QM9_TRAILER_LINES]):
            at += _QM9_TRAILER_LINES


def _without_nuclear_charges(symbols: tuple[str, ...], columns: NDArray[np.float64], first: int) -> _Atoms:
    """GAMESS writes the nuclear charge before the position, and for a ghost atom its negative or zero."""
    written, protons = columns[:, 0], np.array([atomic_numbers.get(symbol, 0) for symbol in symbols])
    real = written == protons
    ghosts = (written == -protons) | ((written == 0) & (real & (protons > 1)).any())
    if not (real.any() and (real | ghosts).all()):
        return symbols, columns
    block = [f"{symbol if is_real else ghost(symbol)} 0 0 0" for symbol, is_real in zip(symbols, real, strict=True)]
    return _atoms(block, None, first)[0], columns[:, 1:]


def _lacks_comment(lines: list[str], at: int, count: int) -> bool:
    """Whether the atoms start right under their count, and so end a line early."""
    end = at + count + 1
    if not count or end > len(lines) or (end < len(lines) and lines[end].strip() and not _COUNT.fullmatch(lines[end])):
        return False
    return _is_atom(lines[at + 1])


def _regular_atoms(block: list[str], layout: _Layout | None) -> _Atoms | None:
    """The whole block at once, if each line is an element and then the same count of plain numbers."""
    words = " ".join(block).split()
    width = len(block[0].split())
    if width < 4 or len(words) != width * len(block):
        return None
    if layout and (layout.ghost_flags or layout.width != width or layout.numbers != list(range(1, width))):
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


def _atoms(block: list[str], layout: _Layout | None, first: int) -> _Atoms:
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
    if words[1:2] == [":"]:
        # ORCA's mark of a ghost atom may stand apart.
        words[:2] = [ghost(words[0])]
    if len(words) < 4:
        words = " ".join(words).replace(",", " ").split()
    if len(words) < (layout.width if layout else 4):
        expected = "every column that Properties declares" if layout else "an element and three coordinates"
        raise ValueError(f"expected {expected}, not {text.strip()!r:.60}")
    if layout:
        label = words[layout.species]
        if any((words[index][0] in "Tt1") == marks for index, marks in layout.ghost_flags.items()):
            label = ghost(label)
        return element(label), [number(words[index]) for index in layout.numbers]
    row = [number(word) for word in words[1:4]]
    symbol = element(words[0])
    for word in words[4:]:
        try:
            row.append(number(word))
        except ValueError:
            break
    return symbol, row


def _is_atom(text: str) -> bool:
    try:
        _atom(text)
    except ValueError as error:
        return isinstance(error, GhostAtomError)
    return True
