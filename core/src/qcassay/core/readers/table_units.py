"""The units that a table of results states, in its titles or in a column of their own."""

import re

import numpy as np
from numpy.typing import NDArray

from qcassay.core.errors import InputError
from qcassay.core.readers.sheet import Sheet
from qcassay.core.readers.stated_units import ENERGY_UNIT, known_energy_unit
from qcassay.core.units import per_hartree

UNIT_COLUMN = re.compile(r"(energy[ _])?units?", re.IGNORECASE)

_UNIT_IN_TITLE = re.compile(rf".*?\w.*?(?:\s*[(\[]\s*(?:in )?|[\s_/,]+)({ENERGY_UNIT})\s*[)\]]?", re.IGNORECASE)

Columns = dict[int, NDArray[np.float64]]


def in_unit(unit: str, sheet: Sheet, reference: int, columns: Columns) -> tuple[Columns, list[str]]:
    """The columns in `unit`, and notes. One that names no unit has its row's, or else that of the reference's title."""
    titled = {column: _title_unit(sheet.header[column]) for column in columns}
    unit_column = next((at for at, title in enumerate(sheet.header) if UNIT_COLUMN.fullmatch(title)), None)
    cells = [] if unit_column is None else sheet.texts(unit_column)
    spelt = {cell: known_energy_unit(cell) for cell in dict.fromkeys(cells) if cell}
    stated = {name for name in (*titled.values(), *spelt.values()) if name}
    notes = []
    if strange := [cell for cell, name in spelt.items() if not name and cell.lower() != unit.lower()]:
        notes.append(f"The rows in {', '.join(strange[:5])} are taken as they stand, as if in {unit}.")
    target = known_energy_unit(unit)
    if stated <= {target}:
        return columns, notes
    if not target:
        raise InputError(f"{sheet.source} gives its values in {' and '.join(sorted(stated))}, but the unit is {unit}")

    def factor(name: str | None) -> float:
        return per_hartree(target) / per_hartree(name or titled[reference] or target)

    factors = {cell: factor(name) for cell, name in spelt.items()} | {"": factor(None)}
    by_row = np.array([factors[cell] for cell in cells]) if cells else factors[""]
    converted = {at: values * (factor(titled[at]) if titled[at] else by_row) for at, values in columns.items()}
    return converted, [*notes, f"Values in {' and '.join(sorted(stated - {target}))} are converted to {unit}."]


def _title_unit(title: str) -> str | None:
    match = _UNIT_IN_TITLE.fullmatch(title[:200])
    return known_energy_unit(match[1]) if match else None
