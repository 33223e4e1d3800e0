"""The paper's study of four million calculations on one server. Its workers are simulated, with made-up energies."""

import random
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.processes import cpu_seconds, peak_memory_gb, serving
from benchmarks.report import Row, main
from qcassay.client import Client
from qcassay.client.studies import study_path
from qcassay.core.calculation import Calculation
from qcassay.core.clusters import Clusters
from qcassay.core.data_folder import DataFolder
from qcassay.core.jsonable import to_json
from qcassay.core.queue import BundleWork, Item, Offer, Outcome, Report
from qcassay.core.structure import Structure
from qcassay.core.submission import SubmittedStructure
from qcassay.store.folder import visit
from qcassay.workers.settings import offered_categories

LEVELS = ["hf", "mp2", "ccsd", "ccsd(t)", "pbe", "b3lyp", "wb97m-v"]
METHODS = ["am1", "pm7", "gfn1-0k", "gfn2-0k", *(f"{level}/def2-qzvpp" for level in LEVELS)]
SEQUENCES = 10_000
WORKERS = 200
PROVENANCE = {"engine": "simulated", "settings": "x" * 200}


def study_body() -> bytes:
    """Every structure and task written out, which is harder on the server than `clusters`."""
    structures, tasks = Clusters(distributions=["dense", "sparse"], sequences=SEQUENCES, max_atoms=7, seed=1).expand()
    named = [SubmittedStructure(s.symbols, s.coordinates_angstrom, name, s.charge) for name, s in structures.items()]
    reference = "ccsd(t)/def2-qzvpp"
    return to_json({"name": "paper", "methods": METHODS, "reference": reference, "structures": named, "tasks": tasks})


def made_up(method: str, structure: Structure) -> Calculation:
    place = METHODS.index(method)
    error = 0.0 if method.startswith("ccsd(t)") else random.gauss(0, 0.03 / (1 + place))
    energy = -0.55 * len(structure.symbols) + 0.5 * max(structure.charge, 0) + error
    return Calculation(method, structure.charge, 1 + structure.electrons % 2, energy, 2.0**place, provenance=PROVENANCE)


class Simulation:
    """Each worker claims, reports a few structures at a time and hands back the rest, as real ones do."""

    def __init__(self, client: Client) -> None:
        self._queue = client.queue
        self.stop = threading.Event()
        self.reported: list[tuple[str, str]] = []
        self.claim_seconds: list[float] = []

    def work(self, number: int, structures_per_report: int, pause_seconds: float) -> None:
        offer = Offer(worker=f"simulated/{number}", categories=list(offered_categories()), memory_mb=1e6)
        self.stop.wait(random.uniform(0, 10 * pause_seconds))
        while not self.stop.is_set():
            started = time.perf_counter()
            claim = self._queue.claim(offer)
            self.claim_seconds.append(time.perf_counter() - started)
            assert claim and isinstance(claim.work, BundleWork)
            for start in range(0, len(claim.work.items), structures_per_report)[:10]:
                if self.stop.wait(pause_seconds):
                    break
                outcomes = self._outcomes(claim.work, claim.work.items[start : start + structures_per_report])
                self._queue.heartbeat(Report(claim_id=claim.id, work_id=claim.work_id, outcomes=outcomes))
            self._queue.finish(Report(claim_id=claim.id, work_id=claim.work_id))

    def run(
        self, workers: int, structures_per_report: int, pause_seconds: float, meanwhile: Callable[[], None]
    ) -> None:
        self.stop.clear()
        with ThreadPoolExecutor(workers) as threads:
            running = [threads.submit(self.work, n, structures_per_report, pause_seconds) for n in range(workers)]
            try:
                meanwhile()
            finally:
                self.stop.set()
        for worker in running:
            worker.result()

    def _outcomes(self, work: BundleWork, items: list[Item]) -> list[Outcome]:
        outcomes = [Outcome(i.structure_id, work.keys[m], made_up(m, i.structure)) for i in items for m in i.methods]
        self.reported += [(outcome.structure_id, outcome.key) for outcome in outcomes]
        return outcomes


def _timed(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def _fill(folder: Path, study_id: str) -> None:
    """Made-up energies for all that is left, straight into the store."""
    with visit(DataFolder(folder)) as store:
        keys = dict(zip(METHODS, store.studies.keys(study_id), strict=True))
        structures = ((s.identity.hex(), s) for _, s, _ in store.studies.records(study_id))
        outcomes = (Outcome(identity, key, made_up(m, s)) for identity, s in structures for m, key in keys.items())
        store.calculations.record(outcomes, study_id)
        store.studies.replan(study_id)


def queueing(folder: Path) -> Iterator[Row]:
    body = study_body()
    with serving(folder, workers=0) as (client, server):
        started = time.perf_counter()
        receipt = client.connection.send_json("POST", "/v1/studies", body).json()
        accepted = f"{time.perf_counter() - started:.0f} s, {peak_memory_gb(server):.2f} GB"
        yield Row(f"accepting {receipt['calculations']:,} calculations ({len(body) / 1e6:.0f} MB of JSON)", accepted)

        simulation, status_seconds = Simulation(client), []

        def poll() -> None:
            for _ in range(200):
                status_seconds.append(_timed(lambda: client.studies.status(receipt["id"])))
                time.sleep(0.3)

        simulation.run(WORKERS, 1, 5.0, poll)
        for what, seconds in (("status", status_seconds), ("claim", simulation.claim_seconds)):
            median, tail = 1000 * np.percentile(seconds, [50, 95])
            yield Row(f"{what}, while {WORKERS} workers report every 5 s", f"median {median:.0f} ms, p95 {tail:.0f} ms")

        for size in (1, 100):
            before, cpu = len(simulation.reported), cpu_seconds(server)
            seconds = _timed(lambda size=size: simulation.run(8, size, 0.0, lambda: time.sleep(10)))
            count = len(simulation.reported) - before
            rate = f"{count / seconds:,.0f} a second ({1000 * (cpu_seconds(server) - cpu) / count:.2f} CPU ms each)"
            yield Row(f"results over HTTP, {size} structure{'s' * (size > 1)} to a report", rate)

        reported, done = simulation.reported, client.studies.status(receipt["id"]).counts.done
        twice = len(reported) - len(set(reported))
        yield Row(f"of those {len(reported):,} results", f"{len(set(reported)) - done} lost, {twice} computed twice")
        _fill(folder, receipt["id"])


def ranking(folder: Path) -> Iterator[Row]:
    with serving(folder, workers=0) as (client, server):
        study = client.studies.latest()[0]
        first, again = (
            _timed(lambda: client.connection.request("GET", f"{study_path(study.id)}/ranking")) for _ in "12"
        )
        figures = f"{first:.1f} s, {peak_memory_gb(server):.2f} GB; again {again:.2f} s"
        yield Row(f"ranking {study.counts.done:,} stored energies through REST, on a fresh server", figures)


def measure(data: Path | None) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        yield from queueing(Path(folder))
        yield from ranking(Path(folder))


if __name__ == "__main__":
    main(measure)
