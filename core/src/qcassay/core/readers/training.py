"""Training data as the field keeps it. What a file states overrides its format, and `DataConventions` overrides both.

| format                       | energy   | derivatives            |
| Bowman points, also zipped   | hartree  | gradients, per bohr    |
| extended XYZ                 | eV       | as the column is named |
| rMD17 and sGDML npz          | kcal/mol | forces, per ångström   |
| outputs, a folder or a zip   | hartree  | as the program prints  |
"""

import io
from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

import numpy as np
from ase.data import atomic_numbers

from qcassay.core.conventions import DataConventions
from qcassay.core.errors import InputError
from qcassay.core.extxyz import dipole_fields, format_frame
from qcassay.core.readers.npz import ZIP_FAULTS, archive_size, check_size, read_arrays
from qcassay.core.readers.outputs.output import is_output_file, parse_output
from qcassay.core.readers.outputs.programs import program_of
from qcassay.core.readers.outputs.training import from_outputs
from qcassay.core.readers.structures import read_text
from qcassay.core.readers.training_arrays import from_arrays
from qcassay.core.readers.training_frames import from_frames
from qcassay.core.readers.written import Written
from qcassay.core.readers.xyz import parse_xyz
from qcassay.core.training import TrainingData
from qcassay.core.units import KCAL_MOL_PER_HARTREE

__all__ = ["DataConventions", "read_training_data", "unpacked_bytes", "write_training_data"]


def read_training_data(
    path: str | Path, conventions: DataConventions | None = None, name: str | None = None
) -> TrainingData:
    """The format is told from the content. `name` stands for the file in messages."""
    path = Path(path)
    name = name or path.name
    conventions = conventions or DataConventions()
    try:
        return _read(path, name, conventions).converted(conventions, name)
    except InputError as error:
        raise InputError(str(error) if str(error).startswith(name) else f"{name}: {error}") from None


def write_training_data(data: TrainingData, path: str | Path) -> None:
    """In rMD17's layout if the name ends in .npz, and otherwise as extended XYZ."""
    gradients = data.gradients_hartree_per_angstrom
    state = {"charge": data.charge} | ({"multiplicity": data.multiplicity} if data.multiplicity else {})
    if Path(path).suffix == ".npz":
        arrays: dict[str, Any] = state | ({} if gradients is None else {"forces": gradients * -KCAL_MOL_PER_HARTREE})
        arrays |= {} if data.dipoles_debye is None else {"dipoles_debye": data.dipoles_debye}
        numbers = [atomic_numbers[symbol] for symbol in data.symbols]
        energies = data.energies_hartree * KCAL_MOL_PER_HARTREE
        np.savez(path, nuclear_charges=numbers, coords=data.coordinates_angstrom, energies=energies, **arrays)
        return
    with Path(path).open("w", encoding="utf-8") as file:
        for frame, has_gradient in enumerate(data.has_gradient):
            gradient = gradients[frame] if gradients is not None and has_gradient else None
            xyz, energy = data.coordinates_angstrom[frame], data.energies_hartree[frame]
            dipole = None if data.dipoles_debye is None else data.dipoles_debye[frame]
            file.write(format_frame(data.symbols, xyz, energy, gradient, **state, **dipole_fields(dipole)))


def unpacked_bytes(path: Path) -> int:
    """Raises an `InputError` past the limit."""
    try:
        with ZipFile(path) as archive:
            return check_size(archive_size(archive))
    except (*ZIP_FAULTS, UnicodeError):
        return check_size(path.stat().st_size)


def _read(path: Path, name: str, conventions: DataConventions) -> Written:
    if path.is_dir():
        files = sorted(filter(is_output_file, path.rglob("*")))
        return from_outputs({str(file.relative_to(path)): parse_output(read_text(file), file) for file in files})
    unpacked_bytes(path)
    if not is_zipfile(path):
        return _from_text(path.read_text(encoding="utf-8-sig", errors="replace"), name, conventions, path)
    try:
        with ZipFile(path) as archive:
            # Finder adds hidden files to the archives that it makes.
            members = [m.filename for m in archive.infolist() if not m.is_dir() and Path(m.filename).name[:1] != "."]
            if any(member.endswith(".npy") for member in members):
                return from_arrays(read_arrays(path), conventions)
            texts = {
                member: io.TextIOWrapper(archive.open(member), "utf-8-sig", "replace").read()
                for member in sorted(members)
            }
    except (*ZIP_FAULTS, UnicodeError, OSError) as error:
        raise InputError(f"the archive cannot be unpacked ({error})") from None
    if len(texts) == 1:
        return _from_text(texts[members[0]], name, conventions)
    if not (outputs := {member: parse_output(text) for member, text in texts.items() if program_of(text)}):
        raise InputError(f"the archive holds {len(texts)} files; it must hold one file of frames, or programs' outputs")
    return from_outputs(outputs)


def _from_text(text: str, name: str, conventions: DataConventions, path: Path | None = None) -> Written:
    if program_of(text):
        return from_outputs({name: parse_output(text, path)})
    return from_frames(parse_xyz(text, name), name, conventions)
