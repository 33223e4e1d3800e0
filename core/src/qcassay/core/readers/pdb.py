"""PDB files: one frame for each model."""

import re
from collections.abc import Iterator

from qcassay.core.readers.cells import PERIODIC
from qcassay.core.readers.geometry import Geometry, LineError, element, number, whole_number

_NO_HYDROGEN = "there are no hydrogen atoms; PDB files often leave them out, and none are added"


def pdb_geometries(text: str) -> Iterator[Geometry]:
    atoms: list[tuple[int, str, list[float], int | None]] = []
    alternate = ""
    for line, record in enumerate([*text.split("\n"), "END"], 1):
        try:
            if record.startswith("CRYST1") and number(record[6:15]) > 1:
                # Programs write a cube of 0 or 1 Å for a molecule that has no cell.
                raise ValueError(f"{PERIODIC}; delete the CRYST1 line if this is one")
            if record.startswith(("ATOM", "HETATM")):
                position = [number(record[start : start + 8]) for start in (30, 38, 46)]
                alternate = alternate or record[16].strip()
                if record[16].strip() in ("", alternate):
                    charge = whole_number(record[78:80], "charge") if re.match(r"\d[+-]", record[78:]) else None
                    atoms.append((line, _element(record), position, charge))
        except ValueError as error:
            raise LineError(line, str(error)) from None
        if record.startswith("END") and atoms:
            lines, symbols, positions, charges = zip(*atoms, strict=True)
            total = sum(filter(None, charges)) if any(charges) else None
            yield Geometry(lines[0], symbols, positions, total, notes=() if "H" in symbols else (_NO_HYDROGEN,))
            atoms = []


def _element(record: str) -> str:
    """With no element column, the name's alignment decides: ` CA ` is a carbon and `CA  ` is calcium."""
    if (symbol := record[76:78].strip()).isalpha():
        return element(symbol)
    name = record[12:16]
    if name[0] == "H" and name[3] != " ":
        return "H"
    return element(re.sub("[^A-Za-z]", "", name[:2]) or name.strip())
