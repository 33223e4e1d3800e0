"""GSCDB's sets, their tasks and their structures, kept in the user's cache folder after the first use."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import platformdirs
from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from qcassay.core.drafts import replacing
from qcassay.core.errors import InputError
from qcassay.core.readers.reactions import balanced, parse_terms
from qcassay.core.readers.spreadsheet import parse_sheet
from qcassay.core.readers.xyz import xyz_geometries
from qcassay.core.sets import source
from qcassay.core.structure import Structure
from qcassay.core.task import Task
from qcassay.core.units import KCAL_MOL_PER_HARTREE
from qcassay.core.validation import suggestion

# These are finite differences for dipoles, polarisabilities and frequencies, or energies in an electric field.
_NOT_ENERGIES = ("Electric field", "Frequency")


@dataclass(frozen=True)
class SetTask:
    """`atoms` counts those of the largest structure. `published` has the values of the catalogue's `functionals`."""

    name: str
    set: str
    terms: dict[str, float]
    reference_kcal_mol: float
    elements: list[str]
    atoms: int
    published_kcal_mol: list[float]


@dataclass(frozen=True)
class BenchmarkSet:
    """`theory` is the level of its reference values."""

    name: str
    kind: str
    description: str
    theory: str


@dataclass(frozen=True)
class Catalogue:
    """Only the sets that are plain energies. `functionals` is empty if the source lacked their values."""

    sets: dict[str, BenchmarkSet]
    tasks: list[SetTask]
    functionals: list[str]
    xyz: dict[str, str]
    left_out: list[str]

    def chosen(self, names: Iterable[str]) -> list[SetTask]:
        """The tasks of these sets, or these tasks, in any letter case."""
        found: dict[str, SetTask] = {}
        for name in names:
            if name.lower() in map(str.lower, self.left_out):
                raise InputError(f"the set {name} holds properties or electric fields, and no plain energies")
            if name.lower() not in self._named:
                hint = suggestion(name.upper(), self.sets) or "; `qcassay sets` lists them"
                raise InputError(f"there is no benchmark set or task {name!r:.80}{hint}")
            found |= {task.name: task for task in self._named[name.lower()]}
        return list(found.values())

    def structure(self, name: str) -> Structure:
        each = next(xyz_geometries(self.xyz[name]))
        return Structure.checked(each.symbols, each.coordinates_angstrom, each.charge or 0, each.multiplicity)

    def study(self, names: Iterable[str]) -> tuple[dict[str, Structure], list[Task]]:
        chosen = self.chosen(names)
        structures = {name: self.structure(name) for name in dict.fromkeys(n for task in chosen for n in task.terms)}
        tasks = [Task(task.name, task.terms, task.reference_kcal_mol, group=task.set) for task in chosen]
        return structures, [balanced(task, structures) for task in tasks]

    @cached_property
    def _named(self) -> dict[str, list[SetTask]]:
        named = defaultdict(list)
        for task in self.tasks:
            named[task.set.lower()].append(task)
            named[task.name.lower()].append(task)
        return dict(named)


def load_catalogue(note: Callable[[str], None]) -> Catalogue:
    origin, adapter = source.source(), TypeAdapter(Catalogue)
    folder = platformdirs.user_cache_path("qcassay", ensure_exists=True)
    path = folder / f"gscdb-{source.COMMIT[:7]}-{hashlib.sha256(origin.encode()).hexdigest()[:8]}.json"
    with FileLock(path.with_suffix(".lock")):
        try:
            kept = adapter.validate_json(path.read_bytes())
            # A folder may since have been given the published values.
            if kept.functionals or not Path(origin, source.PUBLISHED).is_file():
                return kept
        except (FileNotFoundError, ValidationError):
            note(f"Fetching the benchmark sets, which are then kept in {folder}.")
        catalogue = _catalogue(source.fetch(origin))
        with replacing(path) as draft:
            draft.write_bytes(adapter.dump_json(catalogue))
    return catalogue


def _catalogue(files: source.Files) -> Catalogue:
    titles = ("Name", "Datatype", "Description", "Theory level")
    described = [BenchmarkSet(*row) for row in _rows(files.descriptions, "Sheet1", titles) if row[0]]
    sets = {each.name: each for each in described if each.kind not in _NOT_ENERGIES}
    functionals, published = [], {}
    if files.published:
        sheet = parse_sheet(files.published, source.PUBLISHED)
        first = sheet.column("Reference") + 1
        functionals = sheet.header[first:]
        published = {row.cells[0]: list(map(float, row.cells[first:])) for row in sheet.rows()}

    symbols = {
        name: [line.split()[0] for line in text.split("\n")[2:] if line.strip()]
        for name, text in files.structures.items()
    }
    tasks = []
    for name, of_set, hartree, written in _rows(
        files.reactions, "new", ("Reaction", "Dataset", "Reference", "Stoichiometry")
    ):
        if of_set in sets:
            terms = parse_terms(written)
            tasks.append(
                SetTask(
                    name=name,
                    set=of_set,
                    terms=terms,
                    reference_kcal_mol=float(hartree) * KCAL_MOL_PER_HARTREE,
                    elements=sorted({symbol for species in terms for symbol in symbols[species]}),
                    atoms=max(len(symbols[species]) for species in terms),
                    published_kcal_mol=published.get(name, []),
                )
            )
    xyz = {name: files.structures[name] for task in tasks for name in task.terms}
    return Catalogue(sets, tasks, functionals, xyz, [each.name for each in described if each.name not in sets])


def _rows(workbook: bytes, sheet_name: str, titles: tuple[str, ...]) -> Iterable[tuple[str, ...]]:
    sheet = parse_sheet(workbook, "GSCDB.xlsx", sheet_name)
    return zip(*(sheet.texts(sheet.column(title)) for title in titles), strict=True)
