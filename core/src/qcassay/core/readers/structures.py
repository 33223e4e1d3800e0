"""Structure files of any supported format, as checked frames."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from ase.data import covalent_radii

from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_UNPACKED_BYTES
from qcassay.core.readers.gaussian import gaussian_geometries
from qcassay.core.readers.geometry import Geometry, LineError
from qcassay.core.readers.molfile import molfile_geometries
from qcassay.core.readers.outputs.output import is_output_file, parse_output
from qcassay.core.readers.outputs.programs import program_of
from qcassay.core.readers.pdb import pdb_geometries
from qcassay.core.readers.qcschema import qcschema_geometries
from qcassay.core.readers.smiles import SMILES_SUFFIXES, smiles_geometries
from qcassay.core.readers.stated_units import units_per_hartree
from qcassay.core.readers.turbomole import turbomole_geometries
from qcassay.core.readers.xyz import xyz_geometries
from qcassay.core.structure import Structure
from qcassay.core.units import ANGSTROM_PER_BOHR

Parser = Callable[[str], Iterator[Geometry]]

PARSERS: dict[str, Parser] = {
    ".xyz": xyz_geometries,
    ".extxyz": xyz_geometries,
    ".sdf": molfile_geometries,
    ".mol": molfile_geometries,
    ".pdb": pdb_geometries,
    ".coord": turbomole_geometries,
    ".tmol": turbomole_geometries,
    ".json": qcschema_geometries,
    ".gjf": gaussian_geometries,
    ".com": gaussian_geometries,
    ".gau": gaussian_geometries,
    ".gzmat": gaussian_geometries,
    **dict.fromkeys(SMILES_SUFFIXES, smiles_geometries),
}
_SIGNATURES: dict[str, Parser] = {
    r"\A\s*[{\[]": qcschema_geometries,
    r"^ *\$coord": turbomole_geometries,
    r"V[23]000 *$": molfile_geometries,
    r"^(ATOM  |HETATM)": pdb_geometries,
    r"\A\s*(%\w+=|#[pPnNtT]? .*\n\s*\n.+\n\s*\n *[-+]?\d+[ ,]+\d+ *$)": gaussian_geometries,
}
_NOBLE_GASES = {"He", "Ne", "Ar", "Kr", "Xe", "Rn"}
_NO_UNIT = (
    "the comment's number has no unit and is no total energy in hartree, so it is not used; "
    "if it is an energy, write its unit after it, or give energy_unit in the study file"
)


@dataclass(frozen=True, slots=True)
class Frame:
    """`charge` is None where nobody stated one, and the structure is then neutral. `notes` are for the user to see.

    `method` is that of the energy, in a program's output.
    """

    structure: Structure
    charge: int | None
    energy_hartree: float | None
    notes: tuple[str, ...]
    method: str | None = None


def read_structures(
    path: Path | str, charge: int | None = None, multiplicity: int | None = None, energy_unit: str | None = None
) -> list[Frame]:
    """Every frame of a file. Each note is given once.

    `charge` and `multiplicity` override the file's, and `energy_unit` is that of energies which name none.
    """
    path = Path(path)
    text = read_text(path)
    frames: list[Frame] = []
    noted: set[str] = set()
    geometries, method = _geometries(path, text)
    try:
        for geometry in geometries:
            structure, stated = _checked(geometry, charge, multiplicity)
            notes = [*geometry.notes, *_doubts_about_charge(structure, stated)]
            # A file has one unit, and the later frames of a scan or a trajectory may well be stretched.
            if geometry.length_unit_is_assumed and not frames:
                notes += _doubts_about_unit(structure.without_ghosts(), geometry.line)
            energy = geometry.energy_hartree
            if geometry.unitless_energy is not None and energy_unit:
                energy = geometry.unitless_energy / units_per_hartree(energy_unit)
            elif geometry.unitless_energy is not None and energy is None:
                notes.append(_NO_UNIT)
            fresh = tuple(f"{path}: {note}" for note in notes if note not in noted)
            noted.update(notes)
            frames.append(Frame(structure, stated, energy, fresh, method))
    except LineError as error:
        raise InputError(f"{path}, {error}") from None
    if not frames:
        raise InputError(f"{path} holds no atoms")
    return frames


def is_structure_file(path: Path) -> bool:
    return path.suffix.lower() in PARSERS or path.name in ("coord", "xtbopt.log") or is_output_file(path)


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_UNPACKED_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_UNPACKED_BYTES // 2**20} MiB")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; unpack it, or save it as UTF-8")
    return text


def _geometries(path: Path, text: str) -> tuple[Iterable[Geometry], str | None]:
    """An output gives its last geometry, and its method."""
    if path.suffix.lower() in PARSERS or not program_of(text):
        return _parser(path, text)(text), None
    output = parse_output(text, path)
    try:
        return [output.geometry()], output.method
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _parser(path: Path, text: str) -> Parser:
    """By the suffix, or else by the content: xtb writes XYZ as `xtbopt.log`, and Turbomole's file is just `coord`."""
    by_content = (parse for mark, parse in _SIGNATURES.items() if re.search(mark, text[:100_000], re.MULTILINE))
    return PARSERS.get(path.suffix.lower()) or next(by_content, xyz_geometries)


def _checked(geometry: Geometry, charge: int | None, multiplicity: int | None) -> tuple[Structure, int | None]:
    if charge is None:
        charge = geometry.charge
    if multiplicity is None and geometry.charge in (None, charge):
        # The file's multiplicity belongs to the file's charge.
        multiplicity = geometry.multiplicity
    try:
        # The file's fragments belong to the file's charge too.
        fragments = geometry.fragments if charge == geometry.charge else ()
        return Structure.checked(
            geometry.symbols, geometry.coordinates_angstrom, charge or 0, multiplicity, fragments
        ), charge
    except InputError as error:
        raise LineError(geometry.line, str(error)) from None


def _doubts_about_charge(structure: Structure, charge: int | None) -> Iterator[str]:
    if charge is None and structure.multiplicity is None and structure.electrons % 2:
        yield (
            f"{structure.formula} has an odd number of electrons ({structure.electrons}) and no stated charge or "
            "multiplicity, so it is read as a neutral radical; if it is an ion, give its charge"
        )


def _doubts_about_unit(structure: Structure, line: int) -> list[str]:
    """Diatomics, hydrides and clusters are stretched evenly on purpose. No larger molecule is, so that is refused."""
    if not _looks_like_bohr(structure):
        return []
    if 2 <= sum(symbol != "H" for symbol in structure.symbols) < len(structure.symbols):
        raise LineError(
            line,
            "no two atoms are close enough to be bonded, so the coordinates look like bohr; "
            "put units=bohr or units=angstrom on the XYZ comment line",
        )
    return [
        "the coordinates look like bohr, but are read as ångström; "
        "if they are in bohr, put units=bohr on the XYZ comment line"
    ]


def _looks_like_bohr(structure: Structure) -> bool:
    """No two atoms are bonded as it stands, and most atoms have a bond of ordinary length once it is converted."""
    atoms = len(structure.symbols)
    if atoms < (3 if structure.charge else 2) or _NOBLE_GASES.issuperset(structure.symbols):
        return False
    xyz, radii = structure.xyz, covalent_radii[structure.numbers]
    stretch = np.linalg.norm(xyz[:, None] - xyz, axis=2) / (radii[:, None] + radii)
    np.fill_diagonal(stretch, np.inf)
    nearest = stretch.min(axis=1)
    return bool(nearest.min() > 1.35 and np.median(nearest) * ANGSTROM_PER_BOHR < 1.25)
