"""Turbomole's coord file, with the charge and spin that xtb and CREST add to it."""

import re
from collections.abc import Iterator

from qcassay.core.readers.cells import PERIODIC
from qcassay.core.readers.geometry import Geometry, LineError, element, number, whole_number
from qcassay.core.readers.xyz_comment import comment_fields
from qcassay.core.units import ANGSTROM_PER_BOHR


def turbomole_geometries(text: str) -> Iterator[Geometry]:
    symbols, coordinates = [], []
    stated: dict[str, int] = {}
    group, kind, start, scale = "", "", 0, ANGSTROM_PER_BOHR
    for line, record in enumerate(text.lower().split("\n"), 1):
        if not (words := record.partition("#")[0].split()):
            continue
        try:
            if words[0].startswith("$"):
                group = words[0]
                if group == "$periodic" and words[1:] != ["0"]:
                    raise ValueError(PERIODIC)
                if group == "$coord":
                    if start:
                        raise ValueError("a second $coord group; a coord file holds one structure")
                    start, scale = line, 1.0 if "ang" in record else ANGSTROM_PER_BOHR
                if group in ("$eht", "$chrg", "$spin"):
                    stated |= {key: whole_number(value, key) for key, value in comment_fields(record).items()}
            elif group == "$atoms" and re.search(r"\bcharge\s*=\s*0*\.?0*(?![\d.])", record):
                # A control file makes ghosts of atoms by taking their nuclear charge.
                raise ValueError(f"{kind!r:.40} is a ghost atom; give such a structure as XYZ, with @ before each")
            elif group == "$atoms" and not record[0].isspace():
                kind = words[0]
            elif group == "$charge":
                stated["charge"] = whole_number(words[0], "charge")
            elif group == "$coord":
                if len(words) < 4:
                    raise ValueError(f"expected three coordinates and an element, not {record.strip()!r:.60}")
                coordinates.append([number(word) * scale for word in words[:3]])
                symbols.append(element(words[3]))
        except ValueError as error:
            raise LineError(line, str(error)) from None
    unpaired = stated.get("unpaired", stated.get("spin"))
    charge = stated.get("charge", stated.get("chrg"))
    if symbols:
        yield Geometry(start, symbols, coordinates, charge, None if unpaired is None else unpaired + 1)
