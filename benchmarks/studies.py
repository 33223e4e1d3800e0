"""Reading structure files and tables, and checking a study of the model-selection paper's size."""

import random
import resource
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.processes import children_cpu_seconds, in_new_process, timed
from benchmarks.report import Row, main
from qcassay.core.clusters import Clusters
from qcassay.core.csv_export import to_csv
from qcassay.core.extxyz import format_frame
from qcassay.core.jsonable import to_json
from qcassay.core.readers.spreadsheet import read_sheet
from qcassay.core.readers.structures import read_structures
from qcassay.core.readers.table import read_table
from qcassay.core.readers.xyz import parse_xyz
from qcassay.core.submission import build_study, parse_submission

FRAMES = 35_000
PAPER_CLUSTERS = Clusters(sequences=10_000, max_atoms=7)
PAPER_TASKS = 344_513
LEVELS = ("hf", "mp2", "ccsd", "pbe", "b3lyp", "wb97m-v")
PAPER_SETTINGS = {
    "name": "paper",
    "methods": ["am1", "pm7", "gfn1-0k", "gfn2-0k", *(f"{level}/def2-qzvpp" for level in LEVELS)],
    "reference": "ccsd(t)/def2-qzvpp",
}


def measure(data: Path | None) -> Iterator[Row]:
    with TemporaryDirectory() as scratch:
        body = Path(scratch) / "body.json"
        for form, write in (("`clusters`", _write_clusters), ("explicit JSON", _write_explicit)):
            in_new_process(write, body)
            seconds, peak_gb = in_new_process(_check, body)
            yield Row(f"check 360,003 structures × 11 methods, as {form}", f"{seconds:.1f} s, {peak_gb:.2f} GB")
        # A new process starts from its parent's peak memory, so this comes last.
        yield from _reading(Path(scratch))
        yield _table(Path(scratch) / "table.csv")


def _reading(folder: Path) -> Iterator[Row]:
    import ase.io
    import numpy as np
    from ase.build import molecule

    atoms, generator = molecule("C6H6"), np.random.default_rng(0)
    shifts = generator.normal(0, 0.05, (FRAMES, len(atoms), 3))
    frames = [format_frame(atoms.get_chemical_symbols(), atoms.positions + shift, -232.1, shift) for shift in shifts]
    one, many = folder / "one.xyz", folder / "many.xyz"
    one.write_text(frames[0])
    many.write_text("".join(frames))
    peer = timed(lambda: ase.io.read(many, ":"))[0]
    parsed = timed(lambda: parse_xyz(many.read_text(), many.name))[0]
    yield _row(f"parse {FRAMES:,} frames of benzene with forces", parsed, peer)
    yield _row("the same, with every frame checked", timed(lambda: read_structures(many))[0], peer)
    ours = _process_seconds("-m", "qcassay.cli", "inspect", str(one))
    yield _row(
        "`qcassay inspect`, one frame", ours, _process_seconds("-c", f"import ase.io; ase.io.read({str(one)!r})")
    )


def _table(path: Path) -> Row:
    import numpy as np

    values = np.random.default_rng(0).normal(0, 50, (PAPER_TASKS, 12)).tolist()
    header = ["task", "group", "reference", *(f"m{method}" for method in range(11))]
    path.write_bytes(to_csv(header, ([f"t{task}", f"g{task % 6}", *row] for task, row in enumerate(values))))
    seconds = timed(lambda: read_table(read_sheet(path), "reference", [], "group"))[0]
    return Row(f"read a CSV table of {PAPER_TASKS:,} tasks × 11 methods", f"{seconds:.2f} s")


def _row(what: str, ours: float, peer: float) -> Row:
    return Row(what, f"{ours:.2f} s", f"ASE `read`: {peer:.2f} s", f"{peer / ours:.1f}×")


def _process_seconds(*arguments: str) -> float:
    """The mean CPU time of five runs of Python with these arguments."""
    start = children_cpu_seconds()
    for _ in range(5):
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return (children_cpu_seconds() - start) / 5


def _write_clusters(path: Path) -> None:
    path.write_bytes(to_json(PAPER_SETTINGS | {"clusters": PAPER_CLUSTERS}))


def _write_explicit(path: Path) -> None:
    """Every coordinate is distinct and has all its digits, as in a study that a program wrote."""
    structures, tasks = PAPER_CLUSTERS.expand()
    noise = random.Random(0).random
    items = [
        {
            "name": name,
            "symbols": structure.symbols,
            "coordinates_angstrom": [[x + 1e-6 * noise() for x in atom] for atom in structure.coordinates_angstrom],
            "charge": structure.charge,
        }
        for name, structure in structures.items()
    ]
    path.write_bytes(to_json(PAPER_SETTINGS | {"structures": items, "tasks": tasks[:PAPER_TASKS]}))


def _check(path: Path) -> tuple[float, float]:
    """CPU seconds from the body's bytes to a `Study`, and the process's peak memory in GB, the body included."""
    body = path.read_bytes()
    seconds = timed(lambda: build_study(parse_submission(body)))[0]
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e9 / 1024
    )


if __name__ == "__main__":
    main(measure)
