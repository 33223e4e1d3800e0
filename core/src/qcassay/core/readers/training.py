"""Training data as the field keeps it. Each format has its own conventions, and `DataConventions` overrides them.

| format                       | energy   | derivatives            |
| Bowman points, also zipped   | hartree  | gradients, per bohr    |
| extended XYZ                 | eV       | as the column is named |
| rMD17 and MD17 npz           | kcal/mol | forces, per ångström   |
"""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

import numpy as np
from ase.data import atomic_numbers, chemical_symbols
from numpy.typing import NDArray

from qcassay.core.conventions import DataConventions, Derivatives
from qcassay.core.errors import InputError
from qcassay.core.extxyz import format_frame
from qcassay.core.readers.geometry import PERIODIC
from qcassay.core.readers.npz import ZIP_FAULTS, archive_size, check_size, read_arrays
from qcassay.core.readers.xyz import XyzFrame, parse_xyz
from qcassay.core.readers.xyz_comment import comment_energy, comment_state, says_bohr
from qcassay.core.training import TrainingData
from qcassay.core.units import ANGSTROM_PER_BOHR, KCAL_MOL_PER_HARTREE, per_hartree

_ANGSTROMS = {"angstrom": 1.0, "bohr": ANGSTROM_PER_BOHR}
_COLUMNS: dict[str, Derivatives] = {
    **dict.fromkeys(("forces", "force", "ref_forces"), "forces"),
    **dict.fromkeys(("gradients", "gradient"), "gradients"),
}


@dataclass(frozen=True)
class _Written:
    """A file's numbers as they stand, and how its format reads them."""

    symbols: tuple[str, ...]
    coordinates: NDArray[np.float64]
    energies: NDArray[np.float64]
    derivatives: NDArray[np.float64] | None
    conventions: dict[str, Any]


def read_training_data(
    path: str | Path, conventions: DataConventions | None = None, name: str | None = None
) -> TrainingData:
    """The format is told from the content. `name` stands for the file in messages."""
    path = Path(path)
    name = name or path.name
    try:
        written = _read(path, name)
        chosen: dict[str, Any] = {"length_unit": "angstrom"} | written.conventions
        chosen |= conventions.model_dump(exclude_none=True) if conventions else {}
        energy, gradients = per_hartree(chosen["energy_unit"]), None
        if written.derivatives is not None and chosen["derivatives"] != "none":
            length = _ANGSTROMS[chosen.get("derivative_length_unit", chosen["length_unit"])]
            gradients = written.derivatives * ((-1 if chosen["derivatives"] == "forces" else 1) / energy / length)
        coordinates = written.coordinates * _ANGSTROMS[chosen["length_unit"]]
        energies = written.energies / energy
        return TrainingData(written.symbols, coordinates, energies, gradients, chosen["charge"], chosen["multiplicity"])
    except InputError as error:
        raise InputError(str(error) if str(error).startswith(name) else f"{name}: {error}") from None


def write_training_data(data: TrainingData, path: str | Path) -> None:
    """In rMD17's layout if the name ends in .npz, and otherwise as extended XYZ."""
    gradients = data.gradients_hartree_per_angstrom
    state = {"charge": data.charge} | ({"multiplicity": data.multiplicity} if data.multiplicity else {})
    if Path(path).suffix == ".npz":
        arrays: dict[str, Any] = state | ({} if gradients is None else {"forces": gradients * -KCAL_MOL_PER_HARTREE})
        numbers = [atomic_numbers[symbol] for symbol in data.symbols]
        energies = data.energies_hartree * KCAL_MOL_PER_HARTREE
        np.savez(path, nuclear_charges=numbers, coords=data.coordinates_angstrom, energies=energies, **arrays)
        return
    with Path(path).open("w", encoding="utf-8") as file:
        for frame, has_gradient in enumerate(data.has_gradient):
            gradient = gradients[frame] if gradients is not None and has_gradient else None
            xyz, energy = data.coordinates_angstrom[frame], data.energies_hartree[frame]
            file.write(format_frame(data.symbols, xyz, energy, gradient, **state))


def unpacked_bytes(path: Path) -> int:
    """Raises an `InputError` past the limit."""
    try:
        with ZipFile(path) as archive:
            return check_size(archive_size(archive))
    except (*ZIP_FAULTS, UnicodeError):
        return check_size(path.stat().st_size)


def _read(path: Path, name: str) -> _Written:
    unpacked_bytes(path)
    if not is_zipfile(path):
        return _from_frames(parse_xyz(path.read_text(encoding="utf-8-sig", errors="replace"), name), name)
    try:
        with ZipFile(path) as archive:
            # Finder adds hidden files to the archives that it makes.
            members = [m.filename for m in archive.infolist() if not m.is_dir() and Path(m.filename).name[:1] != "."]
            if any(member.endswith(".npy") for member in members):
                return _from_arrays(read_arrays(path))
            if len(members) != 1:
                raise InputError(f"the archive holds {len(members)} files; it must hold one file of frames")
            text = io.TextIOWrapper(archive.open(members[0]), encoding="utf-8-sig", errors="replace").read()
    except (*ZIP_FAULTS, UnicodeError, OSError) as error:
        raise InputError(f"the archive cannot be unpacked ({error})") from None
    return _from_frames(parse_xyz(text, name), name)


def _from_arrays(arrays: dict[str, np.ndarray]) -> _Written:
    def numbers(*keys: str) -> NDArray[np.float64]:
        found = next((arrays[key] for key in keys if key in arrays), None)
        if found is None or found.dtype.kind not in "iuf":
            raise InputError(f"it has no numeric array named {' or '.join(keys)}")
        return found.astype(np.float64)

    def whole(key: str, low: int) -> int | None:
        if key in arrays and (numbers(key).size != 1 or numbers(key).item() not in range(low, 1000)):
            raise InputError(f"its {key} is not one whole number in a sensible range")
        return int(numbers(key).item()) if key in arrays else None

    charges = numbers("nuclear_charges", "z")
    if charges.ndim != 1 or not np.isin(charges, range(1, len(chemical_symbols))).all():
        raise InputError("its nuclear charges are not one list of atomic numbers")
    symbols = tuple(chemical_symbols[int(charge)] for charge in charges)
    forces = numbers("forces", "F") if {"forces", "F"} & arrays.keys() else None
    conventions = {"energy_unit": "kcal/mol", "derivatives": "forces", "charge": whole("charge", -1000) or 0}
    energies = numbers("energies", "E").ravel()
    return _Written(
        symbols, numbers("coords", "R"), energies, forces, conventions | {"multiplicity": whole("multiplicity", 1)}
    )


def _from_frames(frames: list[XyzFrame], name: str) -> _Written:
    if not frames:
        raise InputError("it holds no frames")
    first = frames[0]
    energies, derivatives, styles = zip(*_labels(frames, name), strict=True)
    unit, charge, multiplicity, _ = styles[0]
    kinds = {style[-1] for style in styles} - {None}
    if len(kinds) > 1:
        raise InputError("some frames hold forces and others gradients")
    conventions = {"energy_unit": unit, "derivatives": next(iter(kinds), "none"), "charge": charge or 0}
    if "properties" not in first.fields:
        conventions["derivative_length_unit"] = "bohr" if unit == "hartree" else "angstrom"
    if says_bohr(first.comment) or first.fields.get("units", "").lower().startswith("bohr"):
        conventions["length_unit"] = "bohr"
    missing = np.full((len(first.symbols), 3), np.nan)
    stacked = np.array([missing if rows is None else rows for rows in derivatives]) if kinds else None
    coordinates = np.array([frame.columns[:, :3] for frame in frames])
    return _Written(
        first.symbols, coordinates, np.array(energies), stacked, conventions | {"multiplicity": multiplicity}
    )


def _labels(frames: list[XyzFrame], name: str) -> Iterator[tuple[float, NDArray[np.float64] | None, tuple[Any, ...]]]:
    """Each frame's energy, its derivatives, and its (energy unit, charge, multiplicity, kind of derivatives)."""
    symbols, first = frames[0].symbols, None
    protons = sum(atomic_numbers[symbol] for symbol in symbols)
    for frame in frames:
        try:
            if frame.symbols != symbols:
                raise ValueError("this frame's atoms differ from the first frame's, in kind or in order")
            energy, state = _comment(frame, protons)
            if state != (first := first or state):
                raise ValueError("this frame's energy unit, charge or multiplicity differs from the first frame's")
            kind, rows = _derivatives(frame)
        except ValueError as error:
            raise InputError(f"{name}, line {frame.line + 1}: {error}") from None
        yield energy, rows, (*state, kind)


def _comment(frame: XyzFrame, protons: int) -> tuple[float, tuple[str, int | None, int | None]]:
    try:
        return float(frame.comment), ("hartree", None, None)
    except ValueError:
        stated, fields = comment_energy(frame.comment), frame.fields
    if stated is None:
        raise ValueError(f"expected the frame's energy, as a number or as energy=…, not {frame.comment!r:.60}")
    if frame.periodic:
        raise ValueError(PERIODIC)
    unit = stated[1] or fields.get("energy_unit") or ("ev" if "properties" in fields else "hartree")
    return stated[0], (unit, *comment_state(frame.comment, fields, protons))


def _derivatives(frame: XyzFrame) -> tuple[Derivatives | None, NDArray[np.float64] | None]:
    kind: Derivatives | None = "gradients"
    rows: NDArray[np.float64] | None = frame.columns[:, 3:]
    if "=" in frame.comment and "properties" in frame.fields:
        column = next((column for column in _COLUMNS if frame.column(column) is not None), "")
        kind, rows = _COLUMNS.get(column), frame.column(column)
    if rows is None or not rows.size:
        return None, None
    if rows.shape[1] != 3:
        raise ValueError(f"an atom's derivative has three numbers, not {rows.shape[1]}")
    return kind, rows
