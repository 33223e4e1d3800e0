"""Small studies, and a worker's moves made by hand."""

import threading
import time

from qcassay.client import Client
from qcassay.core.calculation import Calculation
from qcassay.core.queue import Offer, Outcome, Report
from qcassay.workers.daemon import work
from qcassay.workers.settings import WorkerSettings, offered_categories


def hydrogen(length, name=None, **fields):
    coordinates = [[0, 0, 0], [0, 0, length]]
    return {"name": name or f"H2-{length}", "symbols": ["H", "H"], "coordinates_angstrom": coordinates, **fields}


def scan(count=4, methods=("gfn2",), start=0, name="scan", **fields):
    structures = [hydrogen(round(0.75 + 0.0001 * step, 4)) for step in range(start, start + count)]
    return {"name": name, "methods": list(methods), "structures": structures, **fields}


def offer(worker="by hand", categories=(), memory_mb=1e5, **fields):
    return Offer(worker=worker, categories=list(categories or offered_categories()), memory_mb=memory_mb, **fields)


def report(claim, items=None, energy=-1.0, needs=None):
    """An energy of None reports failures, which with `needs` are provisional."""
    outcomes = [
        Outcome(
            item.structure_id,
            claim.work.keys[method],
            Calculation(method, 0, 1, energy, 0.1) if energy else Calculation.failed(method, item.structure, "no luck"),
            needs,
        )
        for item in (claim.work.items if items is None else items)
        for method in item.methods
    ]
    return Report(claim_id=claim.id, work_id=claim.work_id, outcomes=outcomes, seconds=0.1)


def drain(queue, energy=-1.0):
    """Finish all that can be claimed now, and return how many calculations that was."""
    count = 0
    while claim := queue.claim(offer()):
        queue.finish(done := report(claim, energy=energy))
        count += len(done.outcomes)
    return count


def counts(client, study_id):
    return tuple(dict(client.studies.status(study_id).counts).values())


def energies(client, study_id):
    return {(c.structure, c.method): c.energy_hartree for c in client.studies.calculations(study_id)}


def user(running, name, role="submit", **options):
    """A client of this user."""
    return Client(running.service.url, running.client.tokens.create("a token", [role], user=name).token, **options)


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value


def work_until_idle(queue, folder, **settings):
    work(queue, WorkerSettings("test", folder, **{"memory_mb": 4000, "idle_seconds": 0} | settings), threading.Event())
