"""A folder of outputs as columns: one for each method, with its jobs under the names of their structures."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath

from qcassay.core.errors import InputError
from qcassay.core.readers.archives import visible
from qcassay.core.readers.outputs.output import Output, is_output_file, parse_output
from qcassay.core.readers.structures import read_text
from qcassay.core.shapes import same_shape
from qcassay.core.structure import hill_formula

Jobs = dict[PurePath, Output]

# Programs print coordinates to five decimals or more.
_SAME_GEOMETRY_ANGSTROM = 1e-3


@dataclass(frozen=True)
class Column:
    """`name` is that of its folder, if it has one to itself, and otherwise its `method`."""

    name: str
    method: str
    outputs: dict[str, Output]
    files: dict[str, PurePath]


def read_columns(folder: Path, note: Callable[[str], None]) -> list[Column]:
    """Two columns know a structure by the same name: its path, less what all paths of the column have in common."""
    paths = sorted(filter(is_output_file, visible(list(folder.rglob("*")))))
    jobs: Jobs = {path.relative_to(folder): parse_output(read_text(path), path) for path in paths}
    for path, output in jobs.items():
        if output.failure:
            note(f"{path} counts as a failure: {output.failure}.")
    if not any(output.energy_hartree for output in jobs.values()):
        raise InputError(f"{folder.name} holds no finished output of ORCA, Gaussian, Psi4, Q-Chem or xtb")
    by_folder: defaultdict[PurePath, Jobs] = defaultdict(dict)
    for path, output in jobs.items():
        by_folder[path.parent][path] = output
    for each in by_folder.values():
        _refuse_strays(each)
    columns = [_column(name, each) for name, each in _by_method(jobs)]
    longest = max(columns, key=lambda column: len(column.outputs))
    return [column if column.outputs.keys() & longest.outputs else _matched(column, longest) for column in columns]


def species(output: Output) -> str:
    """What two structures share if their energies can be compared, such as `C2H6O` or `HO (charge -1)`."""
    return hill_formula(output.symbols) + (f" (charge {output.charge:+d})" if output.charge else "")


def _methods(jobs: Jobs) -> Counter[str]:
    return Counter(str(output.method) for output in jobs.values() if not output.failure)


def _refuse_strays(jobs: Jobs) -> None:
    """A folder may hold several methods if they are on the same structures. A few jobs of another are a mistake."""
    if len(methods := _methods(jobs).most_common()) < 2 or methods[0][1] < 2:
        return
    (usual, count), *others = methods
    own = {path: output for path, output in jobs.items() if output.method == usual}
    names = set(_structure_names(list(own)).values())
    for method, _ in others:
        theirs = {path: output for path, output in jobs.items() if output.method == method}
        words = [set(_words(path)) for path in theirs]
        is_named_alike = any(set(name.split("_")) <= each for each in words for name in names)
        if not (is_named_alike or any(_same(output, other) for output in theirs.values() for other in own.values())):
            raise InputError(
                f"the methods are mixed: {next(iter(theirs))} is {method}, but {count} other structures in its folder "
                f"are {usual}; give each method a folder of its own, or run them all with one"
            )


def _by_method(jobs: Jobs) -> Iterator[tuple[str, Jobs]]:
    by_top: defaultdict[str, Jobs] = defaultdict(dict)
    for path, output in jobs.items():
        by_top[path.parts[0] if len(path.parts) > 1 else ""][path] = output
    if "" not in by_top and all(len(_methods(each)) == 1 and len(each) > 1 for each in by_top.values()):
        # Two folders of one method are two columns only if they hold the same structures, as with two grids.
        methods = Counter(next(iter(_methods(each))) for each in by_top.values())
        if len(methods) in (1, len(by_top)):
            yield from by_top.items()
            return
    for method in _methods(jobs):
        # A job that crashed early may not have said its basis.
        yield method, {p: o for p, o in jobs.items() if o.method == method or (o.failure and _could_be(o, method))}


def _could_be(output: Output, method: str) -> bool:
    return method.startswith(f"{output.method}/")


def _column(name: str, jobs: Jobs) -> Column:
    files = {structure: path for path, structure in _structure_names(list(jobs)).items()}
    return Column(name, next(iter(_methods(jobs))), {key: jobs[path] for key, path in files.items()}, files)


def _words(path: PurePath) -> list[str]:
    return re.split(r"[/_.\s]", str(path.with_suffix("") if path.suffix else path))


def _structure_names(paths: list[PurePath]) -> dict[PurePath, str]:
    """The file's own name where that tells the paths apart, but for the words that name a method."""
    common = set.intersection(*(set(_words(path)) for path in paths)) if len(paths) > 1 else set()
    names = {path: "_".join(word for word in _words(path) if word not in common) or path.stem for path in paths}
    return names if len(set(names.values())) == len(paths) else {path: str(path) for path in paths}


def _matched(column: Column, other: Column) -> Column:
    """Under the other column's names, where the geometries are the same."""
    names = {
        name: next((twin for twin, candidate in other.outputs.items() if _same(output, candidate)), name)
        for name, output in column.outputs.items()
    }
    outputs = {names[name]: output for name, output in column.outputs.items()}
    return Column(column.name, column.method, outputs, {names[name]: path for name, path in column.files.items()})


def _same(first: Output, second: Output) -> bool:
    if first.coordinates_angstrom is None or second.coordinates_angstrom is None or species(first) != species(second):
        return False
    return same_shape(
        first.symbols, first.coordinates_angstrom, second.symbols, second.coordinates_angstrom, _SAME_GEOMETRY_ANGSTROM
    )
