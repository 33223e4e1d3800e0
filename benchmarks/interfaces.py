"""What a user waits for: commands, routes and Python entry points, on a small, a large and a tenfold input.

Each figure is CPU seconds, with start-up, child processes and the server's share. The inputs are generated.
"""

import resource
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.processes import QCASSAY, cpu_seconds, serving
from benchmarks.report import Row, main
from qcassay.client import Client
from qcassay.core.csv_export import to_csv

TABLE_ROWS = (30, 10_000, 100_000)
FRAMES = (100, 1000, 10_000)

Work = dict[str, Callable[[], object]]


def measure(data: Path | None) -> Iterator[Row]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        yield Row("`qcassay --help`", f"{_seconds(partial(_command, folder, '--help')):.2f} s")
        _write_frames(folder, FRAMES[0])
        # Compiled kernels are cached at their first use, which is left out.
        for work in _on_frames(folder, FRAMES[0]).values():
            work()
        yield from _rows(partial(_on_frames, folder), FRAMES, "frames")
        with serving(folder / "data", workers=1) as (client, server):
            yield from _rows(partial(_on_a_table, folder, client), TABLE_ROWS, "rows of 10 methods", server)
            yield from _rows(partial(_on_a_study, folder, client), FRAMES, "structures, 2 methods", server)
        for words in ("studies list --data data", "pes minimize water.pip", "energy start.xyz -m hf/def2-svp"):
            yield Row(f"`qcassay {words}`", f"{_seconds(partial(_command, folder, words)):.2f} s")


def _on_frames(folder: Path, count: int) -> Work:
    _write_frames(folder, count)
    evaluate = "from qcassay.analysis.pip import load; import numpy; load('water.pip').energy(numpy.load('water.npy'))"
    return {
        "`inspect`": partial(_command, folder, "inspect water.xyz"),
        "`pip fit --order 5`": partial(_command, folder, "pip fit water.xyz --order 5 -o water.pip"),
        "`pip test`": partial(_command, folder, "pip test water.pip water.xyz"),
        "`energy -m pip:FILE`": partial(_command, folder, "energy water.xyz -m pip:water.pip"),
        "Python: `load` and `energy`": partial(_python, folder, evaluate),
    }


def _on_a_table(folder: Path, client: Client, count: int) -> Work:
    rng = np.random.default_rng(count)
    values = rng.normal(0, 30, (count, 1)) + rng.standard_t(4, (count, 11)) * np.arange(11)
    table = folder / "table.csv"
    table.write_bytes(to_csv(["reference", *(f"m{number}" for number in range(10))], values.round(3).tolist()))
    rank = "from qcassay.analysis.selection import rank_table; rank_table('table.csv', reference='reference')"
    return {
        "`rank`": partial(_command, folder, "rank table.csv --reference reference"),
        "`rank --report`": partial(_command, folder, "rank table.csv --reference reference --report report.html"),
        "REST: upload a table and rank it": lambda: client.tables.rank(
            client.tables.upload(table).id, reference="reference"
        ),
        "Python: `rank_table`": partial(_python, folder, rank),
    }


def _on_a_study(folder: Path, client: Client, count: int) -> Work:
    _write_frames(folder, count)
    (folder / "study.toml").write_text('methods = ["gfn1", "gfn2"]\nstructures = "water.xyz"\n')

    def study() -> str:
        return client.studies.latest()[0].id

    def on_the_study(words: str) -> Callable[[], None]:
        return lambda: _command(folder, f"{words} {study()} --data data")

    return {
        "`run`, with the calculations": partial(_command, folder, "run study.toml --data data"),
        "`run` again": partial(_command, folder, "run study.toml --data data"),
        "`ranking --epsilon`": on_the_study("ranking --epsilon 2"),
        "`studies calculations`": on_the_study("studies calculations"),
        "`studies export`": on_the_study("studies export -o study.jsonl.gz"),
        "`studies import`": partial(_command, folder, "studies import study.jsonl.gz --data data"),
        "REST: calculations": lambda: list(client.studies.calculations(study())),
        "REST: report": lambda: client.rankings.report(study()),
    }


def _write_frames(folder: Path, count: int) -> None:
    """Distorted water, with the energy of three springs."""
    start = np.array([[0, 0, 0.12], [0, 0.76, -0.47], [0, -0.76, -0.47]])
    frames = np.array([start, *(start + np.random.default_rng(count).normal(0, 0.06, (count - 1, 3, 3)))])
    distances = np.linalg.norm(frames - np.roll(frames, 1, axis=1), axis=2)
    energies = -76.4 + (distances - distances[0]) ** 2 @ [0.9, 0.9, 0.2]
    texts = [
        f"3\n{energy:.9f}\n"
        + "".join(f"{atom} {x:.7f} {y:.7f} {z:.7f}\n" for atom, (x, y, z) in zip("OHH", xyz, strict=True))
        for energy, xyz in zip(energies, frames, strict=True)
    ]
    (folder / "water.xyz").write_text("".join(texts))
    (folder / "start.xyz").write_text(texts[0])
    np.save(folder / "water.npy", frames)


def _rows(
    prepare: Callable[[int], Work], sizes: tuple[int, ...], unit: str, server: psutil.Process | None = None
) -> Iterator[Row]:
    times = [{name: _seconds(work, server) for name, work in prepare(size).items()} for size in sizes]
    for name in times[0]:
        figures = " / ".join(f"{each[name]:.2f}" for each in times)
        growth = f"{times[-1][name] / times[-2][name]:.1f}× for ten times the input"
        yield Row(f"{name}, {' / '.join(f'{size:,}' for size in sizes)} {unit}", f"{figures} s", ratio=growth)


def _seconds(work: Callable[[], object], server: psutil.Process | None = None) -> float:
    def spent() -> float:
        ours = sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return ours + (cpu_seconds(server) if server else 0)

    before = spent()
    work()
    return spent() - before


def _command(folder: Path, words: str) -> None:
    subprocess.run([*QCASSAY, *words.split()], cwd=folder, check=True, capture_output=True)


def _python(folder: Path, code: str) -> None:
    subprocess.run([sys.executable, "-c", code], cwd=folder, check=True)


if __name__ == "__main__":
    main(measure)
