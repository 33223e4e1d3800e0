"""Training data as XYZ frames: Bowman's points, or extended XYZ."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qcassay.core.conventions import DataConventions
from qcassay.core.errors import InputError
from qcassay.core.readers.cells import IN_A_BOX
from qcassay.core.readers.dipoles import Dipoles, choose_dipole, stated_dipole_unit
from qcassay.core.readers.energy_scales import on_ab_initio_scale
from qcassay.core.readers.geometry import number
from qcassay.core.readers.stated_units import StatedUnits, angstroms_per, known_energy_unit
from qcassay.core.readers.written import Keys, Written, choose_keys
from qcassay.core.readers.xyz_comment import from_open_babel
from qcassay.core.readers.xyz_frame import XyzFrame

_MORE_NUMBERS = "the first number of each comment is read as the energy, and the others are not used"
_NAMED = re.compile("[A-Za-z]")
_NO_DERIVATIVES = re.compile(r"^pos$|moment|velo|^vel$|dipole|magmom|mask")


class _Style(NamedTuple):
    """What every frame of a file must share."""

    units: StatedUnits
    charge: int
    multiplicity: int | None


# Bowman's gradients are per bohr, though his coordinates are in ångström.
_BOWMAN = _Style(StatedUnits(energy="hartree", derivative_length="bohr"), charge=0, multiplicity=None)


class _Point(NamedTuple):
    positions_angstrom: NDArray[np.float64]
    energy: float
    derivatives: NDArray[np.float64] | None
    style: _Style
    notes: list[str]
    dipole: list[float] | None = None


def from_frames(frames: list[XyzFrame], name: str, given: DataConventions) -> Written:
    if not frames:
        raise InputError("it holds no frames")
    # MACE and GAP keep the energies of the lone atoms in the same file.
    molecules = [frame for frame in frames if len(frame.symbols) > 1] or frames
    keys = _keys(molecules, given)
    dipole_key, dipole_notes = choose_dipole(_triples(molecules[0]), keys.energy)
    points: list[_Point] = []
    for frame in molecules:
        try:
            if frame.symbols != molecules[0].symbols:
                raise ValueError("this frame's atoms differ from the first frame's, in kind or in order")
            points.append(_point(frame, keys, dipole_key, given))
            if points[-1].style != points[0].style:
                raise ValueError("this frame's energy unit, other units, charge or spin differ from the first frame's")
        except ValueError as error:
            raise InputError(f"{name}, line {frame.line + 1}: {error}") from None

    notes = [*keys.notes, *dipole_notes, *(note for point in points for note in point.notes)]
    if lone := len(frames) - len(molecules):
        notes.append(f"the frames of lone atoms ({lone}) are left out, and the others are counted without them")
    missing = np.full((len(molecules[0].symbols), 3), np.nan)
    derivatives = [missing if point.derivatives is None else point.derivatives for point in points]
    return Written(
        symbols=molecules[0].symbols,
        coordinates_angstrom=np.array([point.positions_angstrom for point in points]),
        energies=np.array([point.energy for point in points]),
        derivatives=None if all(rows is missing for rows in derivatives) else np.array(derivatives),
        derivative_key=keys.derivative or ("" if molecules[0].extended else "gradients"),
        units=points[0].style.units,
        charge=points[0].style.charge or None,
        multiplicity=points[0].style.multiplicity,
        notes=notes,
        dipoles=_dipoles(points, dipole_key, molecules[0]),
    )


def _triples(frame: XyzFrame) -> list[str]:
    """The keys of the fields that hold three numbers."""
    return [key for key, value in frame.fields.items() if len(_array(value)) == 3]


def _dipoles(points: list[_Point], key: str | None, first: XyzFrame) -> Dipoles | None:
    """ASE's are in e·Å, and those after the energy of Bowman's points in atomic units."""
    if not any(point.dipole for point in points):
        return None
    values = np.array([point.dipole or [np.nan] * 3 for point in points])
    if key:
        return Dipoles(values, stated_dipole_unit(key, first.fields), usual_unit="e*angstrom")
    return Dipoles(values, stated_unit=None, usual_unit="e*bohr")


def _keys(frames: list[XyzFrame], given: DataConventions) -> Keys:
    """One choice for the whole file, so that no two frames take their labels from different sets."""
    numbers = dict.fromkeys(key for frame in frames if _NAMED.search(frame.comment) for key in frame.number_keys)
    declared = {key: place for frame in frames for key, place in frame.declared.items()}
    vectors = [key for key, at in declared.items() if at.stop - at.start == 3 and not _NO_DERIVATIVES.search(key)]
    return choose_keys(numbers, vectors, given)


def _point(frame: XyzFrame, keys: Keys, dipole_key: str | None, given: DataConventions) -> _Point:
    derivatives = None if given.derivatives == "none" else _derivatives(frame, keys.derivative)
    if not keys.energy and (numbers := _only_numbers(frame.comment)):
        positions = frame.columns[:, :3] * angstroms_per(given.length_unit or "angstrom")
        dipole = numbers[1:] if len(numbers) == 4 else None
        unused = [_MORE_NUMBERS] if numbers[1:] and not dipole else []
        return _Point(positions, _leading_energy(frame, numbers), derivatives, _BOWMAN, unused, dipole)
    if not (stated := frame.energy(keys.energy)):
        expected = (
            f"as {keys.energy}=…" if keys.energy else "as a number, as energy=… or under the energy key that you set"
        )
        raise ValueError(f"expected the frame's energy, {expected}, not {frame.comment!r:.60}")
    energy, unit = stated
    units = replace(frame.units, energy=unit or (None if from_open_babel(frame.comment) else "hartree"))
    if not (units.derivative_length or frame.extended):
        in_hartree = known_energy_unit(units.energy or "") == "hartree"
        units = replace(units, derivative_length="bohr" if in_hartree else "angstrom")
    state = frame.state()
    positions = frame.positions_angstrom(angstroms_per(given.length_unit or units.length or "angstrom"))
    notes = [*state.notes, *([IN_A_BOX] if any(frame.periodic) else [])]
    dipole = _array(frame.fields[dipole_key]) if dipole_key in frame.fields else None
    if dipole is not None and len(dipole) != 3:
        raise ValueError(f"the dipole {dipole_key} is not three numbers")
    return _Point(positions, energy, derivatives, _Style(units, state.charge or 0, state.multiplicity), notes, dipole)


def _array(value: str) -> list[float]:
    """A field's numbers, in any of the forms that ASE reads: "1 2 3", "1, 2, 3", [1, 2, 3] or "_JSON [1, 2, 3]"."""
    value = value.removeprefix("_JSON ").strip("[]{}")
    spaced = _only_numbers(value)
    return spaced if len(spaced) > 1 and ", " not in value else _only_numbers(value.replace(",", " "))


def _only_numbers(text: str) -> list[float]:
    try:
        return [number(word) for word in text.split()]
    except ValueError:
        return []


def _leading_energy(frame: XyzFrame, numbers: list[float]) -> float:
    """The dipole often follows the energy. But other programs put a step or a time first."""
    first, *others = numbers
    if others:
        is_total = [on_ab_initio_scale(frame.numbers, value) for value in numbers]
        is_step = frame.comment.split()[0].lstrip("+-").isdecimal()
        # A dipole's component can be as large as a total energy of a few hydrogens, so a first total energy decides.
        if is_step or not (is_total[0] or (len(others) == 3 and not any(is_total))):
            raise ValueError(f"it is unclear which number of {frame.comment!r:.60} is the energy; write it as energy=…")
    return first


def _derivatives(frame: XyzFrame, key: str | None) -> NDArray[np.float64] | None:
    if frame.declared:
        return frame.column(key) if key else None
    rows = frame.columns[:, 3:]
    if rows.shape[1] not in (0, 3):
        raise ValueError(
            f"an atom's derivative has three numbers, not {rows.shape[1]}; to leave them out, set derivatives to none"
        )
    return rows if rows.size else None
