"""PDB files: one frame for each model."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from ase.data import atomic_numbers, covalent_radii
from numpy.typing import NDArray

from qcassay.core.limits import MAX_ATOMS
from qcassay.core.readers.cells import IN_A_BOX, out_of_box
from qcassay.core.readers.geometry import Geometry, LineError, element, number, whole_number

_CELL_COLUMNS = (6, 15), (15, 24), (24, 33), (33, 40), (40, 47), (47, 54)
_WATERS = {"HOH", "WAT", "SOL", "H2O"}
_NO_HYDROGEN = "there are no hydrogen atoms; PDB files often leave them out, and none are added"
# Pauling's rule: a bond's order is exp(−its excess over a single bond's length / 0.3 Å).
_PAULING_ANGSTROM = 0.3
# A whole carbon's bond orders sum to about 4, and those of one that lacks a hydrogen to about 3.
_FEWEST_BONDS_OF_CARBON = 3.4


class _Atom(NamedTuple):
    line: int
    symbol: str
    position: list[float]
    charge: int
    residue: str


def pdb_geometries(text: str) -> Iterator[Geometry]:
    atoms: list[_Atom] = []
    alternate, cell = "", None
    for line, record in enumerate([*text.split("\n"), "END"], 1):
        try:
            # Programs write a cube of 0 or 1 Å for a molecule that has no cell.
            if record.startswith("CRYST1") and number(record[6:15]) > 1:
                cell = [number(record[start:end]) for start, end in _CELL_COLUMNS]
            if record.startswith(("ATOM", "HETATM")):
                position = [number(record[start : start + 8]) for start in (30, 38, 46)]
                alternate = alternate or record[16].strip()
                if record[16].strip() in ("", alternate):
                    charged = re.match(r"\d[+-]|[+-]\d", record[78:])
                    charge = whole_number(charged[0], "charge") if charged else 0
                    atoms.append(_Atom(line, _element(record), position, charge, record[17:20]))
            if record.startswith("END") and atoms:
                line = atoms[0].line
                yield _geometry(atoms, cell)
                atoms = []
        except ValueError as error:
            raise LineError(line, str(error)) from None


def _geometry(atoms: list[_Atom], cell: list[float] | None) -> Geometry:
    lines, symbols, positions, charges, residues = zip(*atoms, strict=True)
    xyz, notes = np.array(positions), [] if "H" in symbols else [_NO_HYDROGEN]
    if cell:
        from ase.geometry import cellpar_to_cell

        try:
            xyz = out_of_box(xyz, cellpar_to_cell(cell))
        except (ValueError, AssertionError) as error:
            raise ValueError(f"{error or 'the cell is impossible'}; delete the CRYST1 line if this is one") from None
        notes.append(IN_A_BOX)
    if ("H" not in symbols and _WATERS.intersection(residues)) or _carbons_lack_hydrogen(symbols, xyz):
        raise ValueError("hydrogen atoms are left out, as is common in PDB files; add them with their coordinates")
    return Geometry(lines[0], symbols, xyz.tolist(), sum(charges) if any(charges) else None, notes=tuple(notes))


def _carbons_lack_hydrogen(symbols: Sequence[str], xyz: NDArray[np.float64]) -> bool:
    """No carbon bears a hydrogen, and one has too few bonds. Carbon monoxide and cyanide are whole all the same."""
    if len(symbols) > MAX_ATOMS:
        return False
    radii, is_carbon = covalent_radii[[atomic_numbers.get(symbol, 0) for symbol in symbols]], np.array(symbols) == "C"
    lengths = np.linalg.norm(xyz[is_carbon, None] - xyz, axis=2)
    orders = np.exp((radii[is_carbon, None] + radii - lengths) / _PAULING_ANGSTROM)
    orders[(lengths == 0) | (orders < 0.25)] = 0
    if orders[:, np.array(symbols) == "H"].any():
        return False
    triple_to_heteroatom = orders[:, ~is_carbon].max(axis=1, initial=0) > 2.3
    return bool(((orders.sum(axis=1) < _FEWEST_BONDS_OF_CARBON) & ~triple_to_heteroatom).any())


def _element(record: str) -> str:
    """With no element column, the name's alignment decides: ` CA ` is a carbon and `CA  ` is calcium."""
    if (symbol := record[76:78].strip()).isalpha():
        return element(symbol)
    name = record[12:16]
    if name[0] == "H" and name[3] != " ":
        return "H"
    return element(re.sub("[^A-Za-z]", "", name[:2]) or name.strip())
