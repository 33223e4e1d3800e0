"""A folder of outputs as a table of energies and a table of timings, which are then ranked as any others are."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from os.path import commonpath
from pathlib import Path

from qcassay.core.csv_export import to_csv
from qcassay.core.errors import InputError
from qcassay.core.readers.archives import Unpacker
from qcassay.core.readers.outputs.columns import Column, read_columns, species
from qcassay.core.readers.reactions import read_stoichiometries
from qcassay.core.readers.study_file import scratch_folder
from qcassay.core.units import per_hartree

GROUP_COLUMN = "formula"

Terms = Mapping[str, float]


@dataclass(frozen=True)
class OutputTables:
    """CSV files. `costs` has each method's CPU seconds for a row, if any gave them.

    Without reactions a row is a total energy, which means something only within its `GROUP_COLUMN`.
    """

    energies: bytes
    costs: bytes | None
    methods: dict[str, str]

    def column(self, word: str) -> str:
        """The column that a user means by a folder's name, a method, or a part of only one of these."""
        for fits in (str.__eq__, str.__contains__):
            found = [name for name, method in self.methods.items() if any(_fit(word, (name, method), fits))]
            if len(found) == 1:
                return found[0]
        known = ", ".join(name if name == method else f"{name} ({method})" for name, method in self.methods.items())
        raise InputError(f"{word!r} names {'several' if found else 'none'} of the outputs' methods: {known}")


def tabulate_outputs(
    path: Path, note: Callable[[str], None], reactions: Path | None = None, unit: str = "kcal/mol"
) -> OutputTables:
    """`path` is a folder or a zip archive. `reactions` is a reaction table whose species are the outputs' names."""
    with scratch_folder(note) as (scratch, note):
        if not path.is_dir():
            # An archive often holds one folder, which holds the rest.
            members = Unpacker().unpack(path, scratch / path.name)
            path = Path(commonpath([member.parent for member in members] or [scratch]))
        columns = read_columns(path, note)
    if len(columns) < 2:
        raise InputError(f"all the outputs are {columns[0].method}, and a ranking needs a reference and another method")
    if named := [f"{column.name} is {column.method}" for column in columns if column.name != column.method]:
        note(f"By their outputs, {'; '.join(named)}.")
    rows = _reaction_rows(reactions, columns) if reactions else _structure_rows(columns)
    header = ["task", GROUP_COLUMN, *(column.name for column in columns)]
    table = (
        [name, group, *(_energy(column, terms, unit) for column in columns)] for name, (group, terms) in rows.items()
    )
    costs = [(column.name, seconds / len(rows)) for column in columns if (seconds := _seconds(column))]
    return OutputTables(
        energies=to_csv(header, table),
        costs=to_csv(["method", "cpu_seconds"], costs) if costs else None,
        methods={column.name: column.method for column in columns},
    )


def _fit(word: str, names: tuple[str, str], fits: Callable[[str, str], bool]) -> list[bool]:
    name, method = names
    return [fits(each.lower(), word.lower()) for each in (name, method, method.partition(":")[2])]


def _structure_rows(columns: list[Column]) -> dict[str, tuple[str, Terms]]:
    seen: dict[str, tuple[str, Column]] = {}
    for column in columns:
        for name, output in column.outputs.items():
            kind, first = seen.setdefault(name, (species(output), column)) if output.symbols else ("", column)
            if output.symbols and kind != species(output):
                raise InputError(
                    f"{first.files[name]} and {column.files[name]} are named alike, but one is {kind} and the other "
                    f"{species(output)}"
                )
    shared = Counter(kind for name, (kind, _) in seen.items() if sum(name in each.outputs for each in columns) > 1)
    if max(shared.values(), default=0) < 2:
        raise InputError(
            "no two structures of one formula and charge were both computed by two methods, so there are no relative "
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


def _energy(column: Column, terms: Terms, unit: str) -> float | None:
    total = 0.0
    for name, coefficient in terms.items():
        if name not in column.outputs or (energy := column.outputs[name].energy_hartree) is None:
            return None
        total += coefficient * energy
    return total * per_hartree(unit)


def _seconds(column: Column) -> float | None:
    """Jobs that give no time are taken to be like the others."""
    times = [output.cpu_seconds for output in column.outputs.values() if output.cpu_seconds]
    return sum(times) / len(times) * len(column.outputs) if times else None
