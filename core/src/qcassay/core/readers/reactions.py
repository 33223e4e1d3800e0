"""A table of reactions, with each species in a structure file beside it."""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from qcassay.core.errors import InputError
from qcassay.core.readers.geometry import number
from qcassay.core.readers.spreadsheet import Row, Sheet, read_sheet
from qcassay.core.readers.structures import PARSERS, Frame
from qcassay.core.structure import Structure
from qcassay.core.task import Task, excess_atoms, with_protons
from qcassay.core.units import KCAL_MOL_PER_HARTREE, per_hartree
from qcassay.core.validation import suggestion, validated

_REFERENCE = re.compile(
    r"ref(?:erence)?(?:[\s_]+(?:value|energy))?(?:[\s_/(\[]+(?P<unit>[^)\]]+)[)\]]?)?", re.IGNORECASE
)


def read_reactions(path: Path, read_frames: Callable[[Path], list[Frame]]) -> tuple[dict[str, Structure], list[Task]]:
    """The species, and one task for each row. `read_frames` reads a species' file."""
    sheet = read_sheet(path)
    columns = _Columns(sheet)
    files = _species_files(path.parent)
    structures: dict[str, Structure] = {}
    rows: dict[str, tuple[Row, Task]] = {}
    for row in sheet.rows:
        try:
            task = columns.task(row)
            if task.name in rows:
                raise InputError(f"line {rows[task.name][0].line} already has a reaction named {task.name!r}")
            for species in task.terms:
                if species not in structures:
                    structures[species] = _species(species, files, read_frames)
        except ValueError as error:
            raise sheet.error(row, str(error)) from None
        rows[task.name] = row, task
    # Protons come last, so that none takes the name of a species further down.
    return structures, [_balanced(task, structures, sheet, row) for row, task in rows.values()]


class _Columns:
    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.stoichiometry = sheet.column("Stoichiometry")
        self.name = sheet.find("Reaction", "Name", "Id")
        self.group = sheet.find("Group", "Dataset")
        self.unit = sheet.find("Unit", "Units")
        self.bound = sheet.find("Bound")
        self.weight = sheet.find("Weight")
        matches = {index: match for index, title in enumerate(sheet.header) if (match := _REFERENCE.fullmatch(title))}
        if len(matches) > 1 and (plain := sheet.find("Reference")) is not None:
            matches = {plain: matches[plain]}
        if len(matches) > 1:
            titles = " and ".join(repr(match[0]) for match in matches.values())
            raise InputError(f"{sheet.source}: {titles} could each be the reference; name one of them 'Reference'")
        self.reference = next(iter(matches), None)
        self.title_unit = next(((match["unit"] or "").replace("_", "/") for match in matches.values()), "")

    def task(self, row: Row) -> Task:
        def cell(column: int | None) -> str:
            return "" if column is None else " ".join(row.cells[column].split())

        fields: dict[str, Any] = {
            "name": cell(self.name) or f"line {row.line}",
            "terms": _terms(cell(self.stoichiometry)),
            "group": cell(self.group) or "all",
            "bound": cell(self.bound).lower() or "none",
            "weight": self.sheet.parse(cell(self.weight) or "1"),
        }
        if not math.isnan(value := self.sheet.parse(cell(self.reference))):
            fields["reference_kcal_mol"] = value * _kcal_mol_per(cell(self.unit), self.title_unit)
        return validated(Task, fields)


def _kcal_mol_per(*units: str) -> float:
    factors = {KCAL_MOL_PER_HARTREE / per_hartree(unit) for unit in units if unit}
    if not factors:
        raise InputError("the reference has no unit; give it in a Unit column, or as 'Reference (kcal/mol)'")
    if len(factors) > 1:
        raise InputError(f"the reference has two units, {' and '.join(units)}")
    return factors.pop()


def _terms(stoichiometry: str) -> dict[str, float]:
    """`-1,A,-1,B,1,AB` as {A: −1, B: −1, AB: 1}."""
    words = [word.strip() for word in stoichiometry.strip(", ").split(",")]
    if len(words) == 1:
        words = stoichiometry.replace(";", " ").split()
    if not words or len(words) % 2:
        raise InputError(f"the stoichiometry {stoichiometry!r:.80} should be pairs, such as '-2,H2,-1,O2,2,H2O'")
    terms: defaultdict[str, float] = defaultdict(float)
    for coefficient, species in zip(words[::2], words[1::2], strict=True):
        terms[species] += number(coefficient)
    return dict(terms)


def _species_files(folder: Path) -> dict[str, Path]:
    """A species is looked up among these names, and is never joined to a path. XYZ wins over other formats."""
    paths = sorted(
        (path for path in folder.iterdir() if path.suffix.lower() in PARSERS and path.is_file()),
        key=lambda path: (path.suffix.lower() == ".xyz", path.name),
    )
    return {path.name: path for path in paths} | {path.stem: path for path in paths}


def _species(name: str, files: dict[str, Path], read_frames: Callable[[Path], list[Frame]]) -> Structure:
    # Letter case is kept: CO and Co are different species.
    if name not in files:
        raise InputError(f"species {name!r:.80} has no file {name:.80}.xyz beside the table{suggestion(name, files)}")
    frames = read_frames(files[name])
    if len(frames) > 1:
        raise InputError(f"{files[name].name} has {len(frames)} frames, but a species is one structure")
    if name.endswith(("+", "-")) and frames[0].charge is None:
        raise InputError(f"{name!r} is named like an ion, but {files[name].name} states no charge, such as charge=1")
    return frames[0].structure


def _balanced(task: Task, structures: dict[str, Structure], sheet: Sheet, row: Row) -> Task:
    """Tables leave out electrons and bare protons. A lone species with other atoms is a total energy."""
    excess = excess_atoms(task.terms, structures)
    if excess.keys() == {"H"}:
        return with_protons(task, -excess["H"], structures)
    if excess and len(task.terms) > 1:
        atoms = ", ".join(f"{count:+g} {symbol}" for symbol, count in excess.items())
        raise sheet.error(row, f"reaction {task.name!r} does not balance: products less reactants leave {atoms}")
    return task
