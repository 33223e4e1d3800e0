"""One server under the traffic of 10,000 simulated cores, whose calculations take a minute each.

The cores keep to a real worker's pace and turns over HTTP, and report made-up energies.
"""

import os
import random
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.processes import cpu_seconds, serving
from benchmarks.report import Row, main
from benchmarks.throughput import geometries
from qcassay.client import Client
from qcassay.core.calculation import Calculation
from qcassay.core.queue import BundleWork, Claim, Offer, Outcome, Queue, Report
from qcassay.store.workers import REPORTS_A_SECOND
from qcassay.workers.runner import REPORTS_IN_A_TURN

CORES = 10_000
CALCULATION_SECONDS = 60
PACE_SECONDS = CORES / REPORTS_A_SECOND
WATCHED_SECONDS = 90
# Two users' studies, of 8,000 bundles each, with about a turn's calculations in a bundle.
STRUCTURES = 130_000
METHOD = "ccsd(t)/aug-cc-pvqz"
CONNECTIONS = 8
SATURATING_REPORTS = 1500


@dataclass
class Core:
    queue: Queue
    name: str
    reports_left: int = REPORTS_IN_A_TURN

    def claim(self) -> None:
        offer = Offer(worker=self.name, categories=["pyscf"], memory_mb=1e6, report_seconds=PACE_SECONDS)
        claim = self.queue.claim(offer)
        assert claim and isinstance(claim.work, BundleWork)
        self.held: Claim = claim
        self.key, self.items = claim.work.keys[METHOD], claim.work.items

    def report(self) -> int:
        """What it has computed in one interval, and a new claim if its turn is over. Returns the calculations."""
        count = int(PACE_SECONDS / CALCULATION_SECONDS + random.random())
        done, self.items = self.items[:count], self.items[count:]
        energy = Calculation(METHOD, 0, 1, -76.0, CALCULATION_SECONDS, provenance={"engine": "simulated " * 30})
        report = Report(
            claim_id=self.held.id,
            work_id=self.held.work_id,
            seconds=PACE_SECONDS,
            outcomes=[Outcome(item.structure_id, self.key, energy) for item in done],
            report_seconds=PACE_SECONDS,
        )
        self.reports_left -= 1
        if self.reports_left and self.items:
            assert self.queue.heartbeat(report), "a live core was reaped"
        else:
            self.queue.finish(report)
            self.reports_left = REPORTS_IN_A_TURN
            self.claim()
        return len(done)


def _timed(server: psutil.Process, act: Callable[[Any], Any], each: Sequence[Any]) -> tuple[list[Any], float, str]:
    """The results, the seconds, and what one cost the server's own process and all the rest, which is mongod."""
    started, own, whole = time.perf_counter(), sum(server.cpu_times()[:2]), cpu_seconds(server)
    with ThreadPoolExecutor(CONNECTIONS) as threads:
        results = list(threads.map(act, each))
    seconds, own = time.perf_counter() - started, sum(server.cpu_times()[:2]) - own
    database = cpu_seconds(server) - whole - own
    cost = f"{1000 * own / len(each):.1f} + {1000 * database / len(each):.1f} CPU ms each in the server and mongod"
    return results, seconds, f"{cost}; load {os.getloadavg()[0]:.1f}"


def measure(data: Path | None) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch, serving(Path(scratch), workers=0) as (admin, server):
        url, studies = Path(scratch, "url").read_text(), []
        for seed, user in enumerate(("ada", "bob")):
            waters = [{"symbols": ["O", "H", "H"], "coordinates_angstrom": x} for x in geometries(STRUCTURES, seed)]
            with Client(url, admin.tokens.create(user, ["submit"]).token) as client:
                studies.append(client.studies.submit({"name": user, "methods": [METHOD], "structures": waters}).id)
        queue = Client(url, admin.tokens.create("nodes", ["work"]).token).queue
        # As in a fleet that has run for a while, each is somewhere in its turn.
        cores = [Core(queue, f"node{n // 64}:1/{n % 64}", 1 + n % REPORTS_IN_A_TURN) for n in range(CORES)]

        _, seconds, cost = _timed(server, Core.claim, cores)
        yield Row(f"{CORES:,} cores claim at once", f"{CORES / seconds:.0f} claims a second ({cost})")
        assert queue.pace() == PACE_SECONDS

        due, started = cores[: WATCHED_SECONDS * REPORTS_A_SECOND], time.perf_counter()

        def report_when_due(number: int) -> tuple[int, float]:
            at = started + number / REPORTS_A_SECOND
            time.sleep(max(at - time.perf_counter(), 0))
            return due[number].report(), time.perf_counter() - at

        results, seconds, cost = _timed(server, report_when_due, range(len(due)))
        counts, delays = np.transpose(results)
        assert sum(admin.studies.status(study).counts.done for study in studies) == counts.sum()
        rates = f"{counts.sum() / seconds:.0f} calculations and {len(due) / seconds:.0f} reports a second"
        delay = f"answered {1000 * np.percentile(delays, 95):,.0f} ms after they were due at p95"
        yield Row("their steady traffic", f"{rates}, {delay} ({cost})", f"{CORES / CALCULATION_SECONDS:.0f} are needed")

        counts, seconds, cost = _timed(server, Core.report, cores[-SATURATING_REPORTS:])
        yield Row("the same mix with no pause", f"{sum(counts) / seconds:.0f} calculations a second ({cost})")


if __name__ == "__main__":
    main(measure)
