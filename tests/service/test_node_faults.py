"""A failure that comes from a node or a limit is never final."""

import errno
import shutil
import tempfile
import threading
import time

import httpx
import pytest

from qcassay.api.service import local_service
from qcassay.core.data_folder import URI_VARIABLE
from qcassay.core.errors import QcassayError
from qcassay.core.queue import MOST_ATTEMPTS, Needs
from qcassay.workers import daemon
from qcassay.workers.faults import BrokenNodeError
from qcassay.workers.sandbox import Sandbox
from qcassay.workers.settings import WorkerSettings
from tests.conftest import new_database
from tests.released.stored import FILES
from tests.service.studies import counts, eventually, offer, report, scan, work_until_idle

RING = {"symbols": ["C"] * 6, "coordinates_angstrom": [[1.5 * x, 1.5 * y, 0] for x in range(3) for y in range(2)]}
SLOW = {"name": "slow", "methods": ["ccsd(t)/def2-qzvpp"], "structures": [RING]}


def test_a_failure_at_a_limit_is_mended_for_every_study_once_a_larger_worker_comes(serve):
    client = serve().client
    queue, small = client.queue, offer("small", memory_mb=1000)
    first = client.studies.submit(scan(2)).id
    claim = queue.claim(small)
    queue.heartbeat(report(claim, claim.work.items[:1]))
    queue.finish(report(claim, claim.work.items[1:], energy=None, needs=Needs(memory_mb=1200)))
    later = client.studies.submit(scan(2, name="later")).id
    assert queue.claim(small) is None
    assert [client.studies.status(each).state for each in (first, later)] == ["finished"] * 2
    assert counts(client, later) == (0, 0, 1, 1)

    client.studies.delete(first)
    claim = eventually(lambda: queue.claim(offer("large", memory_mb=2000)))
    assert (len(claim.work.items), client.studies.status(later).state) == (1, "running")
    queue.finish(report(claim))
    assert (counts(client, later), queue.status().waiting["tblite"]) == ((0, 0, 2, 0), 0)


def test_a_crash_is_tried_on_a_few_other_nodes_before_the_study_ends(serve):
    client = serve().client
    nodes = [offer(f"node{number}:77/1") for number in range(MOST_ATTEMPTS + 1)]
    assert not any(map(client.queue.claim, nodes))
    study = client.studies.submit(scan(1)).id
    for node in nodes[:-1]:
        assert client.studies.status(study).state != "finished"
        failure = report(client.queue.claim(node), energy=None, needs=Needs(other_than=[node.node]))
        for _ in range(2):
            client.queue.finish(failure)
        assert client.queue.claim(offer(f"{node.node}:78/2")) is None
    assert client.queue.claim(nodes[-1]) is None
    assert (client.studies.status(study).state, counts(client, study)) == ("finished", (0, 0, 0, 1))


@pytest.mark.parametrize("numba", ["raise ImportError('libLLVM is missing')", "raise RuntimeError('libLLVM is odd')"])
def test_a_node_whose_numba_is_broken_fails_no_calculation_and_no_job(serve, tmp_path, monkeypatch, numba):
    running = serve()
    client = running.client
    surface = client.surfaces.upload(FILES / "water.pip").id
    study = client.studies.submit(scan(30, methods=[f"pip:{surface}"])).id
    job = running.store.jobs.submit("surface", "fit", {}, {}).id
    (tmp_path / "numba.py").write_text(numba)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(BrokenNodeError, match="libLLVM"):
        work_until_idle(client.queue, tmp_path / "spool", categories=("pip" if "Import" in numba else "jobs",))
    assert (counts(client, study), client.surfaces.get(job).state) == ((30, 0, 0, 0), "waiting")


def test_a_command_does_not_wait_for_work_that_none_of_its_workers_can_run(serve):
    running = serve()
    running.store.engines.are_final = True
    client = running.client
    study, job = client.studies.submit(scan(1)).id, running.store.jobs.submit("surface", "fit", {}, {}).id
    assert client.queue.claim(offer(categories=["tblite"], memory_mb=10, broken={"jobs": "no numba"})) is None
    with pytest.raises(QcassayError, match=r"needs a tblite worker with \d+ MB, and none here has that much"):
        client.studies.wait(study)
    assert client.surfaces.get(job).failure == "no numba"


def test_a_calculation_longer_than_the_walltime_blocks_nothing_and_says_so(serve, tmp_path):
    client = serve().client
    slow = client.studies.submit(SLOW).id
    work_until_idle(client.queue, tmp_path, walltime_seconds=3, memory_mb=1e5)
    # On a busy machine, the first worker may have begun too late to judge it.
    if counts(client, slow) == (1, 0, 0, 0):
        work_until_idle(client.queue, tmp_path, walltime_seconds=8, memory_mb=1e5)
    [failed] = client.studies.calculations(slow)
    assert "still running at the worker's walltime" in failed.failure
    assert client.queue.claim(offer(seconds=2)) is None
    assert client.queue.claim(offer(seconds=3600))


def test_work_that_a_walltime_cut_short_goes_last_and_to_a_worker_with_more_time(serve):
    client = serve().client
    slow = client.studies.submit(SLOW).id
    claim = client.queue.claim(offer(seconds=100))
    client.queue.finish(report(claim, []).model_copy(update={"needs": Needs(seconds=120)}))
    assert "for 120 s, and none here has that much" in client.studies.status(slow).obstacle
    client.studies.submit(scan(1, methods=["hf/sto-3g"]))
    assert client.queue.claim(offer()).work_id != claim.work_id
    assert client.queue.claim(offer(seconds=100)) is None
    assert client.queue.claim(offer(seconds=200)).work_id == claim.work_id


def test_time_spent_suspended_does_not_count_against_a_limit():
    naps = iter([2.0])

    def suspend_once(message):
        if nap := next(naps, None):
            sandbox.pause()
            time.sleep(nap)
            sandbox.resume()

    with Sandbox() as sandbox:
        sandbox.call("math:sqrt", 4)
        sandbox._pulse = suspend_once
        sandbox.call("builtins:exec", "import time\nfor _ in range(4): time.sleep(0.1)", seconds=1.8)
    assert next(naps, None) is None


def test_a_worker_outlives_a_temporary_folder_that_is_cleaned_away_or_full(serve, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    running = serve()
    client = running.client
    (folder := tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setattr(daemon, "_OUTAGE_POLL_SECONDS", 0.05)
    methods = [f"am1+pp:{client.pair_potentials.upload(FILES / 'am1.json').id}"]
    with daemon.pool(client.queue, WorkerSettings("test", tmp_path / "spool", 4000), 1, threading.Event()) as (worker,):
        assert client.studies.wait(client.studies.submit(scan(2, methods)).id).counts.done == 2
        shutil.rmtree(folder)
        with monkeypatch.context() as patch:
            patch.setattr(tempfile, "mkdtemp", full)
            study = client.studies.submit(scan(2, methods, start=2)).id
            eventually(lambda: "No space" in client.queue.status().workers[0].message)
        eventually(lambda: worker.done() or client.studies.status(study).state == "finished")
    assert counts(client, study) == (0, 0, 2, 0)


def test_the_health_check_fails_once_a_local_worker_has_stopped(mongod, tmp_path, monkeypatch):
    monkeypatch.setenv(URI_VARIABLE, new_database(mongod))
    monkeypatch.setattr(daemon, "work", lambda *_: 1 / 0)
    with local_service(tmp_path, workers=1, is_shared=False) as service:
        eventually(lambda: service.faults)
        assert httpx.get(f"{service.url}/healthz", trust_env=False).status_code == 503
