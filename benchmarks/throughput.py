"""Small calculations through the whole service, beside bare tblite loops and beside stock FireWorks."""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.processes import cpu_seconds, serving
from benchmarks.report import Row, main
from qcassay.core.units import ANGSTROM_PER_BOHR

CALCULATIONS = 20_000
# Stock FireWorks is timed on fewer, which favours it: its checkout slows as the queue grows.
STOCK_CALCULATIONS = 1000
WATER = np.array([[0, 0, 0], [0.757, 0.587, 0], [-0.757, 0.587, 0]])


def geometries(count: int, seed: int) -> list[list[list[float]]]:
    return (WATER + np.random.default_rng(seed).normal(0, 0.03, (count, 3, 3))).tolist()


def bare_energy(xyz: list[list[float]]) -> float:
    from tblite.interface import Calculator

    calculator = Calculator("GFN2-xTB", np.array([8, 1, 1]), np.array(xyz) / ANGSTROM_PER_BOHR)
    calculator.set("verbosity", 0)
    return float(calculator.singlepoint().get("energy"))


def _in_two_processes(code: str, folder: Path) -> float:
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": str(Path.cwd())}
    started = time.perf_counter()
    command = [sys.executable, "-c", code]
    for process in [subprocess.Popen(command, env=environment, cwd=folder, stdout=subprocess.DEVNULL) for _ in "12"]:
        assert process.wait() == 0
    return time.perf_counter() - started


def _bare_rate(folder: Path) -> float:
    loop = "from benchmarks.throughput import *; [bare_energy(xyz) for xyz in geometries({}, 1)]"
    start_up = _in_two_processes(loop.format(1), folder)
    return CALCULATIONS / (_in_two_processes(loop.format(CALCULATIONS // 2), folder) - start_up)


def _stock_rate(folder: Path) -> float:
    from fireworks import Firework, LaunchPad, PyTask

    from qcassay.store.mongod import Mongod

    mongod = Mongod(folder)
    try:
        mongod.keep_running()
        pad = LaunchPad(mongod.uri, name="stock", uri_mode=True, strm_lvl="ERROR")
        pad.reset("", require_password=False)
        pad.to_file(str(folder / "pad.yaml"))
        loop = (
            "import benchmarks.throughput, fireworks; from fireworks.core.rocket_launcher import rapidfire; "
            "rapidfire(fireworks.LaunchPad.from_file('pad.yaml'), strm_lvl='ERROR')"
        )
        start_up = _in_two_processes(loop.partition("rapidfire(")[0], folder)
        started = time.perf_counter()
        task = {"func": "benchmarks.throughput.bare_energy", "stored_data_varname": "energy"}
        with contextlib.redirect_stderr(io.StringIO()):
            pad.bulk_add_wfs([Firework(PyTask(args=[xyz], **task)) for xyz in geometries(STOCK_CALCULATIONS, 1)])
        _in_two_processes(loop, folder)
        seconds = time.perf_counter() - started - start_up
        assert pad.fireworks.count_documents({"state": "COMPLETED"}) == STOCK_CALCULATIONS
        return STOCK_CALCULATIONS / seconds
    finally:
        mongod.stop()


def _our_rate(folder: Path) -> tuple[float, float]:
    """Calculations a second from POST to finished, and the CPU milliseconds that all processes spend on each."""
    warm_up, study = (
        {
            "name": "water",
            "methods": ["gfn2"],
            "structures": [
                {"symbols": ["O", "H", "H"], "coordinates_angstrom": xyz} for xyz in geometries(count, seed)
            ],
        }
        for count, seed in ((2000, 2), (CALCULATIONS, 1))
    )
    with serving(folder, workers=2) as (client, server):
        # Start-up is left out, as it is for the other two: the workers have loaded their engine.
        client.studies.wait(client.studies.submit(warm_up).id)
        started, cpu_before = time.perf_counter(), cpu_seconds(server)
        receipt = client.studies.submit(study)
        assert client.studies.wait(receipt.id).counts.done == CALCULATIONS
        seconds = time.perf_counter() - started
        return CALCULATIONS / seconds, 1000 * (cpu_seconds(server) - cpu_before) / CALCULATIONS


def measure(data: Path | None) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        ours, milliseconds = _our_rate(Path(scratch, "ours"))
        bare, stock = _bare_rate(Path(scratch)), _stock_rate(Path(scratch, "stock"))
    what = f"{CALCULATIONS:,} gfn2 waters, POST to finished, two workers"
    rate = f"{ours:,.0f} a second ({milliseconds:.2f} CPU ms each)"
    yield Row(what, rate, f"stock `rapidfire`, twice: {stock:,.0f} a second", f"{ours / stock:.1f}×")
    yield Row("the same", rate, f"two bare tblite loops: {bare:,.0f} a second", f"{ours / bare:.2f}×")


if __name__ == "__main__":
    main(measure)
