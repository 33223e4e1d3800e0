"""A table of reactions, whose species are structure files."""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from qcassay.core.errors import InputError
from qcassay.core.faults import Faults
from qcassay.core.readers.footers import is_summary
from qcassay.core.readers.geometry import number
from qcassay.core.readers.sheet import Row, Sheet, plain_name
from qcassay.core.readers.species import SpeciesFiles
from qcassay.core.readers.spreadsheet import read_sheet
from qcassay.core.readers.stated_units import units_per_hartree
from qcassay.core.structure import Structure
from qcassay.core.task import Task, excess_atoms, excess_charge, omitted_protons, with_protons
from qcassay.core.units import KCAL_MOL_PER_HARTREE
from qcassay.core.validation import validated_whole

_TITLES = {
    "stoichiometry": ("Stoichiometry",),
    "name": ("Reaction", "Name", "Id"),
    "group": ("Group", "Dataset"),
    "unit": ("Unit", "Units"),
    "bound": ("Bound",),
    "weight": ("Weight",),
}
_REFERENCE = re.compile(
    r"ref(?:erence)?(?:[\s_]+(?:value|energy))?(?:[\s_/(\[]+(?P<unit>[^)\]]+)[)\]]?)?", re.IGNORECASE
)
_NO_UNIT = (
    "the reference has no unit; give it in a Unit column, as 'Reference (kcal/mol)', or as the study's energy_unit"
)
_MOST_NAMED = 5


def read_reactions(
    path: Path, species: SpeciesFiles, unit: str | None, faults: Faults, note: Callable[[str], None]
) -> tuple[dict[str, Structure], list[Task]]:
    """The species, and one task for each row. What is faulty is left out, and added to `faults`.

    `unit` is that of reference values for which the table names none.
    """
    sheet = read_sheet(path)
    columns = _Columns(sheet, unit, faults)
    for text in (*sheet.notes, *columns.notes):
        note(text)
    structures: dict[str, Structure] = {}
    tried: set[str] = set()
    lines: dict[str, int] = {}
    tasks = []
    for row in columns.reaction_rows(note):
        place = f"{sheet.source}, line {row.line}: "
        terms: dict[str, float] = {}
        with faults.gathering(place):
            terms = parse_terms(columns.cell(row, "stoichiometry"))
        for name in [name for name in terms if name not in tried]:
            tried.add(name)
            with faults.gathering(place):
                structures[name] = species.structure(name)
        with faults.gathering(place):
            task = columns.task(row, terms or {"": 1.0})
            if lines.setdefault(task.name, row.line) != row.line:
                raise InputError(f"line {lines[task.name]} already has a reaction named {task.name!r}")
            if terms and terms.keys() <= structures.keys():
                tasks.append(task)

    # Protons come last, so that none takes the name of a species further down.
    whole = []
    for task in tasks:
        with faults.gathering(f"{sheet.source}, line {lines[task.name]}: "):
            whole.append(balanced(task, structures))
    if doubt := _doubt_about_charges(whole, structures):
        note(f"{sheet.source}: {doubt}")
    return structures, whole


def read_stoichiometries(path: Path) -> list[Task]:
    """The reactions alone, for species whose energies are known already."""
    sheet, faults, tasks = read_sheet(path), Faults(), []
    columns = _Columns(sheet, "kcal/mol", faults)
    for row in columns.reaction_rows(lambda text: None):
        with faults.gathering(f"{sheet.source}, line {row.line}: "):
            tasks.append(columns.task(row, parse_terms(columns.cell(row, "stoichiometry"))))
    faults.raise_any()
    return tasks


class _Columns:
    """Which column has which role. A misspelt title is a fault, but keeps its role so that the check can go on."""

    def __init__(self, sheet: Sheet, unit: str | None, faults: Faults) -> None:
        self._sheet, self._unit = sheet, unit
        self._roles = {role: sheet.find(*titles) for role, titles in _TITLES.items()} | {"reference": self._reference()}
        unused = []
        for column, title in enumerate(sheet.header):
            if column in self._roles.values() or not any(sheet.texts(column)):
                continue
            if meant := self._meant(column):
                self._roles[meant[0]] = column
                faults.add(f"{sheet.source}: unknown column {title!r:.80}; did you mean {meant[1]!r}?")
            else:
                unused.append(title or f"number {column + 1}")
        if self._roles["stoichiometry"] is None:
            sheet.column("Stoichiometry")
        self.notes = [f"{sheet.source}: these columns are not used: {', '.join(unused):.500}"] if unused else []
        if any(re.search("charge|spin|mult", title, re.IGNORECASE) for title in unused):
            self.notes[0] += "; each species' own file gives its charge and multiplicity"
        title = "" if (reference := self._roles["reference"]) is None else sheet.header[reference]
        match = _REFERENCE.fullmatch(re.sub(r"^[A-Za-z]+", "ref", title))
        self._title_unit = (match["unit"] or "") if match else ""
        has_values = reference is not None and any(sheet.texts(reference))
        if has_values and self._roles["unit"] is None and not (self._title_unit or unit):
            # One fault for the table, not one for each row.
            faults.add(f"{sheet.source}: {_NO_UNIT}")
            self._unit = "kcal/mol"

    def reaction_rows(self, note: Callable[[str], None]) -> list[Row]:
        """Without the totals and remarks at the foot, which have no stoichiometry."""
        rows = list(self._sheet.rows())
        end = len(rows)
        while end > 1 and not self.cell(rows[end - 1], "stoichiometry"):
            end -= 1
        # A last reaction that only lacks its stoichiometry is a fault, not a footer.
        while end < len(rows) and rows[end].line == rows[end - 1].line + 1 and not _is_remark(rows[end]):
            end += 1
        if end < len(rows):
            note(f"{self._sheet.source}: all from line {rows[end].line} on is left out, since it holds no reaction")
        return rows[:end]

    def cell(self, row: Row, role: str) -> str:
        return "" if (column := self._roles[role]) is None else " ".join(row.cells[column].split())

    def task(self, row: Row, terms: dict[str, float]) -> Task:
        try:
            weight, value = map(self._sheet.parse, (self.cell(row, "weight") or "1", self.cell(row, "reference")))
        except ValueError as error:
            raise InputError(str(error)) from None
        fields: dict[str, Any] = {
            "name": self.cell(row, "name") or f"line {row.line}",
            "terms": terms,
            "group": self.cell(row, "group") or "all",
            "bound": self.cell(row, "bound").lower() or "none",
            "weight": weight,
        }
        if not math.isnan(value):
            stated = list(filter(None, (self.cell(row, "unit"), self._title_unit)))
            fields["reference_kcal_mol"] = value * _kcal_mol_per(stated or [self._unit or ""])
        return validated_whole(Task, fields)

    def _reference(self) -> int | None:
        sheet = self._sheet
        found = [column for column, title in enumerate(sheet.header) if _REFERENCE.fullmatch(title)]
        if len(found) < 2:
            return next(iter(found), None)
        if (plain := sheet.find("Reference")) is None:
            titles = " and ".join(repr(sheet.header[column]) for column in found)
            raise InputError(f"{sheet.source}: {titles} could each be the reference; name one of them 'Reference'")
        return plain

    def _meant(self, column: int) -> tuple[str, str] | None:
        """The vacant role whose title this one nearly is, and that title. A column of bonds is not one of bounds."""
        written = plain_name(re.split(r"[(\[/]", self._sheet.header[column])[0])
        fits = {
            "bound": all(cell.lower().startswith("non") for cell in self._sheet.texts(column) if cell),
            **dict.fromkeys(("reference", "weight"), not self._sheet.is_text(column)),
        }
        for role, titles in (_TITLES | {"reference": ("Reference",)}).items():
            for title in titles:
                if self._roles[role] is None and fits.get(role, True) and _nearly(written, title.lower()):
                    return role, title
        return None


def _nearly(written: str, title: str) -> bool:
    swapped = sorted(written) == sorted(title)
    return written[:1] == title[:1] and (swapped or SequenceMatcher(a=written, b=title).ratio() >= 0.8)


def _is_remark(row: Row) -> bool:
    return sum(map(bool, row.cells)) == 1 or any(map(is_summary, row.cells))


def _kcal_mol_per(units: list[str]) -> float:
    factors = {KCAL_MOL_PER_HARTREE / units_per_hartree(unit) for unit in units if unit}
    if not factors:
        raise InputError(_NO_UNIT)
    if len(factors) > 1:
        raise InputError(f"the reference has two units, {' and '.join(units)}")
    return factors.pop()


def parse_terms(stoichiometry: str) -> dict[str, float]:
    """`-1,A,-1/2,B,1,AB` as {A: −1, B: −0.5, AB: 1}."""
    words = [word.strip() for word in stoichiometry.strip(", ").split(",")]
    if len(words) == 1:
        words = stoichiometry.replace(";", " ").split()
    terms: defaultdict[str, float] = defaultdict(float)
    try:
        for coefficient, species in zip(words[::2] or [""], words[1::2], strict=True):
            numerator, _, denominator = coefficient.partition("/")
            terms[species] += number(numerator) / number(denominator or "1")
    except (ValueError, ZeroDivisionError):
        example = "'-2,H2,-1,O2,2,H2O'"
        raise InputError(f"the stoichiometry {stoichiometry!r:.80} should be pairs, such as {example}") from None
    return dict(terms)


def balanced(task: Task, structures: dict[str, Structure]) -> Task:
    """Tables leave out electrons and bare protons. A lone species is a total energy, unless H is ionised."""
    excess = excess_atoms(task.terms, structures)
    if len(task.terms) == 1:
        ionised = excess == {"H": -1} and all(structures[name].electrons == 1 for name in task.terms)
        return with_protons(task, 1, structures) if ionised else task
    if protons := omitted_protons(task.terms, structures):
        return with_protons(task, protons, structures)
    if excess:
        atoms = ", ".join(f"{count:+g} {symbol}" for symbol, count in excess.items())
        hint = "; bare protons are added only where they balance the charge too" if excess.keys() == {"H"} else ""
        raise InputError(f"reaction {task.name!r} does not balance: products less reactants leave {atoms}{hint}")
    return task


def _doubt_about_charges(tasks: list[Task], structures: dict[str, Structure]) -> str | None:
    """Between two species of one formula, a change of charge is plainly an ionisation or an electron affinity."""
    changes = [
        f"{task.name!r} ({change:+g})"
        for task in tasks
        if (change := excess_charge(task.terms, structures))
        and len({structures[name].formula for name in task.terms}) > 1
    ]
    if not changes:
        return None
    more = f" and {len(changes) - _MOST_NAMED:,} more" if len(changes) > _MOST_NAMED else ""
    return (
        f"the charge does not balance in {', '.join(changes[:_MOST_NAMED])}{more}. Are electrons meant to come or go? "
        "If not, a species' file lacks its charge"
    )
