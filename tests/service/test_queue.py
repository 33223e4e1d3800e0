import time

import pytest

from qcassay.client.queue import HttpQueue
from qcassay.core.errors import UnavailableError
from qcassay.store.bundles import DEATHS_BEFORE_SETTING_ASIDE
from qcassay.store.reaper import Reaper
from qcassay.workers.faults import BrokenNodeError
from qcassay.workers.outbox import Outbox
from tests.service.studies import counts, drain, energies, offer, report, scan, work_until_idle


def let_leases_lapse(store):
    reaper = Reaper(store, lease_seconds=0.01)
    reaper.sweep()
    time.sleep(0.02)
    reaper.sweep()


def test_a_dead_workers_results_are_kept_and_its_late_ones_do_no_harm(serve):
    running = serve()
    client, queue = running.client, running.client.queue
    study = client.studies.submit(scan(4)).id
    first = queue.claim(offer("sleeper"))
    queue.heartbeat(report(first, first.work.items[:1], energy=-1.0))
    assert counts(client, study) == (0, 3, 1, 0)
    assert queue.claim(offer()) is None

    let_leases_lapse(running.store)
    second = queue.claim(offer())
    assert second.work.items == first.work.items[1:]
    queue.heartbeat(report(second, second.work.items[:2], energy=-2.0))
    assert not queue.heartbeat(report(first, first.work.items[:3], energy=-3.0))
    queue.finish(report(first, first.work.items[:3], energy=None))
    assert queue.claim(offer()) is None
    for _ in range(2):
        queue.finish(report(second, energy=-4.0))
    assert list(energies(client, study).values()) == [-1.0, -2.0, -2.0, -4.0]
    assert counts(client, study) == (0, 0, 4, 0)
    assert running.store.database.fireworks.distinct("state") == ["COMPLETED"]


def test_a_lease_that_is_renewed_is_not_reaped(serve):
    running = serve()
    running.client.studies.submit(scan())
    claim = running.client.queue.claim(offer())
    reaper = Reaper(running.store, lease_seconds=0.01)
    for _ in range(3):
        reaper.sweep()
        time.sleep(0.02)
        assert running.client.queue.heartbeat(report(claim, []))


def test_a_crash_between_checkout_and_lease_is_repaired(serve):
    running = serve()
    running.client.studies.submit(scan(4))
    running.store.fireworks.checkout(offer(), "user:admin")
    running.store.database.workflows.update_many({}, {"$set": {"locked": True}})
    assert drain(running.client.queue) == 0
    let_leases_lapse(running.store)
    assert drain(running.client.queue) == 4


def test_a_calculation_that_keeps_killing_workers_is_set_aside_alone(serve):
    running = serve()
    client, queue = running.client, running.client.queue
    study = client.studies.submit(scan(5)).id
    poison, deaths = None, 0
    while claim := queue.claim(offer("victim")):
        items = claim.work.items
        poison = poison or items[2]
        if poison not in items:
            queue.finish(report(claim))
            continue
        if claim.work.careful:
            so_far = report(claim, items[: items.index(poison)])
            queue.heartbeat(so_far.model_copy(update={"starting": poison.structure_id}))
        deaths += 1
        let_leases_lapse(running.store)
    assert deaths == 1 + DEATHS_BEFORE_SETTING_ASIDE
    assert counts(client, study) == (0, 0, 4, 1)
    [failed] = client.studies.calculations(study, failed=True)
    assert (failed.structure, failed.energy_hartree) == ("H2-0.7502", None)
    assert "workers in a row died" in failed.failure


def test_deaths_before_a_calculation_has_started_do_not_count_against_it(serve, tmp_path):
    running = serve()
    study = running.client.studies.submit(scan(3)).id
    for _ in range(2 * DEATHS_BEFORE_SETTING_ASIDE):
        assert running.client.queue.claim(offer("victim"))
        let_leases_lapse(running.store)

    announced = []

    class Listening(HttpQueue):
        def heartbeat(self, report):
            announced.append(report.starting)
            return super().heartbeat(report)

    work_until_idle(Listening(running.client.connection), tmp_path)
    assert counts(running.client, study) == (0, 0, 3, 0)
    assert len(set(filter(None, announced))) == 3


def test_a_worker_claims_only_the_methods_and_memory_that_it_can_serve(serve):
    client = serve().client
    study = client.studies.submit(scan(1, methods=["hf/def2-svp"])).id
    assert client.queue.claim(offer(categories=["tblite", "mopac"])) is None
    assert client.queue.claim(offer(memory_mb=10)) is None
    assert "pyscf worker" in client.studies.status(study).waiting_for
    assert client.queue.claim(offer(categories=["pyscf"]))


def test_work_too_large_for_a_share_gets_the_whole_memory_of_an_idle_pool(serve, tmp_path):
    client = serve().client
    study = client.studies.submit(scan(2)).id
    work_until_idle(client.queue, tmp_path, memory_mb=10, idle_seconds=1.5)
    assert counts(client, study) == (2, 0, 0, 0)
    work_until_idle(client.queue, tmp_path, memory_mb=10, whole_memory_mb=1000, idle_seconds=1.5)
    assert counts(client, study) == (0, 0, 2, 0)


def test_results_wait_on_disk_through_an_outage(serve, tmp_path):
    class Down:
        def finish(self, report):
            raise UnavailableError("down")

    client = serve().client
    study = client.studies.submit(scan(4)).id
    Outbox(Down(), tmp_path).send("finish", report(client.queue.claim(offer()), energy=-7.0))
    assert counts(client, study) == (0, 4, 0, 0)
    work_until_idle(client.queue, tmp_path)
    assert set(energies(client, study).values()) == {-7.0}
    assert not list(tmp_path.iterdir())


def test_a_node_whose_engine_is_broken_stores_no_failure_and_stops_claiming(serve, tmp_path, monkeypatch):
    client = serve().client
    study = client.studies.submit(scan(4)).id
    (tmp_path / "tblite.py").write_text("raise ImportError('libgfortran is missing')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(BrokenNodeError, match="libgfortran"):
        work_until_idle(client.queue, tmp_path / "spool", categories=("tblite",))
    assert counts(client, study) == (4, 0, 0, 0)
    assert "libgfortran" in client.queue.status().workers[0].message


def test_a_calculation_past_its_time_limit_fails_alone_with_that_reason(serve, tmp_path):
    client = serve().client
    ring = [[1.5 * x, 1.5 * y, 0] for x in range(3) for y in range(2)]
    large = {"name": "large", "symbols": ["C"] * 6, "coordinates_angstrom": ring}
    slow = client.studies.submit({"name": "slow", "methods": ["ccsd(t)/def2-qzvpp"], "structures": [large]}).id
    work_until_idle(client.queue, tmp_path, time_limit_seconds=0.5, memory_mb=1e5)
    [failed] = client.studies.calculations(slow)
    assert (failed.energy_hartree, failed.failure) == (None, "passed the time limit of 0.5 s")
