"""A folder of outputs as a table of energies and a table of timings, which are then ranked as any others are."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from os.path import commonpath
from pathlib import Path
from typing import NamedTuple

from qcassay.core.csv_export import to_csv
from qcassay.core.errors import InputError
from qcassay.core.readers.archives import Unpacker
from qcassay.core.readers.outputs.columns import Column, read_columns, species
from qcassay.core.readers.reactions import read_stoichiometries
from qcassay.core.readers.study_file import scratch_folder
from qcassay.core.structure import Structure
from qcassay.core.units import per_hartree

GROUP_COLUMN = "formula"
# A term for the protons that a reaction leaves out. Their energy is zero in the outputs, but not in every method.
BARE_PROTON = "bare proton"

Terms = Mapping[str, float]


class Energy(NamedTuple):
    """Of one job or calculation. A failed one has no `hartree`."""

    hartree: float | None
    cpu_seconds: float | None


@dataclass(frozen=True)
class OutputTables:
    """Outputs by their methods, with the group and the terms of each task.

    Without reactions a task is a total energy, which means something only within its `GROUP_COLUMN`. `computed` has
    further methods' energies for the `structures`.
    """

    columns: list[Column]
    tasks: dict[str, tuple[str, Terms]]
    unit: str
    computed: Mapping[str, Mapping[str, Energy]] = field(default_factory=dict)

    @property
    def energies(self) -> bytes:
        """A CSV file with a row for each task."""
        by_method = self._by_method()
        rows = (
            [name, group, *(_total(each, terms, self.unit) for each in by_method.values())]
            for name, (group, terms) in self.tasks.items()
        )
        return to_csv(["task", GROUP_COLUMN, *by_method], rows)

    @property
    def costs(self) -> bytes | None:
        """A CSV file of each method's CPU seconds for a task, if any gave them."""
        seconds = {name: _seconds(each) for name, each in self._by_method().items()}
        rows = [(name, total / len(self.tasks)) for name, total in seconds.items() if total]
        return to_csv(["method", "cpu_seconds"], rows) if rows else None

    def column(self, word: str) -> Column:
        """The one that a user means by a folder's name, a method, or a part of only one of these."""
        for fits in (str.__eq__, str.__contains__):
            found = [each for each in self.columns if any(_fit(word, (each.name, each.method), fits))]
            if len(found) == 1:
                return found[0]
        known = ", ".join(each.name + f" ({each.method})" * (each.name != each.method) for each in self.columns)
        raise InputError(f"{word!r} names {'several' if found else 'none'} of the outputs' methods: {known}")

    def structures(self, preferred: Column) -> dict[str, Structure]:
        """The tasks' structures, each from the preferred column if its job there finished and has coordinates."""
        needed = {name for _, terms in self.tasks.values() for name in terms}
        outputs = {
            name: output
            for column in (*self.columns, preferred)
            for name, output in column.outputs.items()
            if name in needed and not output.failure and output.coordinates_angstrom is not None
        }
        return {
            name: Structure.checked(
                each.symbols, each.geometry().coordinates_angstrom, each.charge or 0, each.multiplicity
            )
            for name, each in outputs.items()
        }

    def _by_method(self) -> dict[str, Mapping[str, Energy]]:
        read = {
            column.name: {name: Energy(each.energy_hartree, each.cpu_seconds) for name, each in column.outputs.items()}
            for column in self.columns
        }
        return {**read, **self.computed}


def tabulate_outputs(
    path: Path,
    note: Callable[[str], None],
    reactions: Path | None = None,
    unit: str = "kcal/mol",
    fewest_methods: int = 2,
) -> OutputTables:
    """`path` is a folder or a zip archive. `reactions` is a reaction table whose species are the outputs' names."""
    with scratch_folder(note) as (scratch, note):
        if not path.is_dir():
            # An archive often holds one folder, which holds the rest.
            members = Unpacker().unpack(path, scratch / path.name)
            path = Path(commonpath([member.parent for member in members] or [scratch]))
        columns = read_columns(path, note)
    if len(columns) < fewest_methods:
        raise InputError(
            f"all the outputs are {columns[0].method}, and a ranking needs a reference and another method; "
            "`qcassay rank --compute` can add some"
        )
    if named := [f"{column.name} is {column.method}" for column in columns if column.name != column.method]:
        note(f"By their outputs, {'; '.join(named)}.")
    tasks = _reaction_rows(reactions, columns) if reactions else _structure_rows(columns, fewest_methods)
    return OutputTables(columns, tasks, unit)


def _fit(word: str, names: tuple[str, str], fits: Callable[[str, str], bool]) -> list[bool]:
    name, method = names
    return [fits(each.lower(), word.lower()) for each in (name, method, method.partition(":")[2])]


def _structure_rows(columns: list[Column], fewest_methods: int) -> dict[str, tuple[str, Terms]]:
    seen: dict[str, tuple[str, Column]] = {}
    for column in columns:
        for name, output in column.outputs.items():
            kind, first = seen.setdefault(name, (species(output), column)) if output.symbols else ("", column)
            if output.symbols and kind != species(output):
                raise InputError(
                    f"{first.files[name]} and {column.files[name]} are named alike, but one is {kind} and the other "
                    f"{species(output)}"
                )
    shared = Counter(
        kind for name, (kind, _) in seen.items() if sum(name in each.outputs for each in columns) >= fewest_methods
    )
    if max(shared.values(), default=0) < 2:
        raise InputError(
            "no two structures of one formula and charge were both computed by the methods, so there are no relative "
            "energies to compare; for reaction energies, give a reaction table as reactions"
        )
    return {name: (kind, {name: 1.0}) for name, (kind, _) in seen.items()}


def _reaction_rows(table: Path, columns: list[Column]) -> dict[str, tuple[str, Terms]]:
    known = {name for column in columns for name in column.outputs}
    stems = {path.stem: name for column in columns for name, path in column.files.items()}
    rows: dict[str, tuple[str, Terms]] = {}
    for task in read_stoichiometries(table):
        if unknown := [name for name in task.terms if name not in known and name not in stems]:
            raise InputError(f"{table.name}: reaction {task.name!r} names {unknown[0]!r}, which has no output")
        rows[task.name] = task.group, {name if name in known else stems[name]: n for name, n in task.terms.items()}
    return rows


def _total(energies: Mapping[str, Energy], terms: Terms, unit: str) -> float | None:
    total = 0.0
    for name, coefficient in terms.items():
        if name == BARE_PROTON and name not in energies:
            continue
        if name not in energies or (hartree := energies[name].hartree) is None:
            return None
        total += coefficient * hartree
    return total * per_hartree(unit)


def _seconds(energies: Mapping[str, Energy]) -> float | None:
    """Jobs that give no time are taken to be like the others."""
    times = [each.cpu_seconds for each in energies.values() if each.cpu_seconds]
    return sum(times) / len(times) * len(energies) if times else None
