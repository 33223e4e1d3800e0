"""Turns between users, between jobs and studies, and between servers; and the pace of a large fleet."""

import threading
import time
from collections import Counter
from contextlib import contextmanager

import psutil
import pytest

from qcassay.core.queue import Report
from qcassay.store import Store, owners, workers
from qcassay.store.reaper import Reaper
from qcassay.workers import reporter, runner, running_job
from qcassay.workers.daemon import pool
from qcassay.workers.outbox import Outbox
from qcassay.workers.settings import WorkerSettings
from tests.conftest import ROOT
from tests.service.studies import eventually, offer, report, scan, user


@pytest.fixture
def jobs(monkeypatch, tmp_path):
    """Submits jobs that end once `tmp_path` has a file of their name."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setattr(running_job, "_ENTRY", "tests.service.stand_in_job:run")
    monkeypatch.setattr(runner, "_JOB_TURN_SECONDS", 0.3)

    def submit(store, name, owner="ada", **options):
        with owners.acting_as(owners.Actor(owner)):
            return store.jobs.submit("stand-in", name, {"until": str(tmp_path / name), **options}, {}).id

    return submit


@contextmanager
def one_worker(running, **settings):
    settings = WorkerSettings("node:1", running.data / "spool", **{"memory_mb": 4000} | settings)
    with pool(running.store.queue, settings, 1, threading.Event()) as (worker,):
        yield
    worker.result()


def test_cores_are_shared_between_users_whatever_their_studies_and_priorities(serve):
    running = serve()
    with user(running, "ada") as ada, user(running, "bob") as bob:
        for start in range(6):
            ada.studies.submit(scan(1, start=start, priority=1000))
        for start in range(10, 14):
            bob.studies.submit(scan(1, start=start, priority=-5))
    queue, database = running.store.queue, running.store.database

    def owner(claim):
        return database.studies.find_one({"_id": database.bundles.find_one({"_id": claim.work_id})["study"]})["owner"]

    held = [queue.claim(offer(f"core {number}")) for number in range(4)]
    assert Counter(map(owner, held)) == {"ada": 2, "bob": 2}
    held.sort(key=owner)
    for claim in held[2:]:
        queue.finish(report(claim))
    time.sleep(1)
    for claim in held[:2]:
        queue.finish(report(claim))
    # With no core held, it goes to the one who has had less.
    assert owner(queue.claim(offer())) == "bob"


def test_long_jobs_give_way_to_studies_and_to_others_jobs_and_lose_nothing(serve, jobs, tmp_path):
    running = serve(lease_seconds=4)
    store = running.store
    long = [jobs(store, f"long{number}") for number in range(5)]
    with one_worker(running):
        eventually(lambda: len(list(tmp_path.glob("long*.*"))) == 2)
        (tmp_path / "short").touch()
        short, study = jobs(store, "short", owner="bob"), running.client.studies.submit(scan(2)).id
        assert running.client.studies.wait(study).counts.done == 2
        eventually(lambda: store.artifacts.find(short).state == "finished")

        first, second = sorted(tmp_path.glob("long*.*"))
        for job in long[2:] + long[:1]:
            assert running.client.jobs.cancel(job).state == "failed"
        eventually(lambda: not psutil.pid_exists(int(first.suffix[1:])))
        second.with_suffix("").touch()
        eventually(lambda: store.artifacts.find(long[1]).state == "finished")
    assert list(tmp_path.glob("long1.*")) == [second]


def test_a_job_is_held_to_the_memory_limit_and_goes_to_a_larger_worker_if_there_is_one(serve, jobs):
    running = serve()
    store = running.store
    with one_worker(running, memory_mb=200, categories=("jobs",)):
        alone = jobs(store, "alone", megabytes=300)
        assert eventually(lambda: store.artifacts.find(alone).failure) == "passed the memory limit of 200 MB"
        store.queue.claim(offer("large"))
        helped = jobs(store, "helped", megabytes=300)
        eventually(lambda: "waiting for a worker with 240 MB" in store.artifacts.find(helped).message)
    assert store.queue.claim(offer("large")).work_id == helped


def test_jobs_that_outgrow_a_worker_together_do_not_fail(serve, jobs, tmp_path):
    running = serve()
    store = running.store
    both = [jobs(store, name, megabytes=200) for name in ("first", "second")]
    with one_worker(running, memory_mb=400, categories=("jobs",)):
        eventually(lambda: "no room" in store.artifacts.find(both[1]).message)
        for name in ("first", "second"):
            (tmp_path / name).touch()
        eventually(lambda: {store.artifacts.find(job).state for job in both} == {"finished"})
    assert len(list(tmp_path.glob("first.*"))) == 1


def test_two_servers_put_a_dead_workers_work_back_once(serve):
    running = serve()
    store = running.store
    study = running.client.studies.submit(scan(2)).id
    job = store.jobs.submit("surface", "fit", {}, {}).id
    store.queue.claim(offer("dead"))
    store.fireworks.checkout(offer("died sooner"), "user:admin")
    with Store.connect(store.uri) as other:
        first, second = (Reaper(each, 0.01)._remedies() for each in (store, other))
        for _, remedy in first.values():
            remedy()
        claims = [store.queue.claim(offer()) for _ in range(2)]
        for _, remedy in second.values():
            remedy()
    assert store.queue.claim(offer()) is None
    assert all(store.queue.heartbeat(Report(claim_id=claim.id, work_id=claim.work_id)) for claim in claims)
    assert store.database.artifacts.find_one({"_id": job})["deaths"] == 1
    assert running.client.studies.status(study).counts.running == 2


def test_a_large_fleet_reports_rarely_and_is_not_reaped_for_it(serve, monkeypatch, tmp_path):
    running = serve()
    queue = running.client.queue
    monkeypatch.setattr(workers, "REPORTS_A_SECOND", 0.1)
    for number in range(5):
        queue.claim(offer(f"core {number}"))
    pace = reporter.Pace(queue)
    assert pace.seconds() == 50

    running.client.studies.submit(scan(2))
    claim = queue.claim(offer("core 0", report_seconds=pace.seconds()))
    monkeypatch.setattr(reporter, "_QUIET_SECONDS", 0)
    reporter.Reporter(claim, Outbox(queue, tmp_path), pace, pace.seconds()).beat()
    reaper = Reaper(running.store, lease_seconds=0.01)
    for _ in range(3):
        reaper.sweep()
        time.sleep(0.02)
    assert running.store.database.leases.distinct("beats") == [0]


def test_time_that_the_server_spends_suspended_counts_against_no_worker(serve):
    running = serve()
    running.client.studies.submit(scan(2))
    claim = running.store.queue.claim(offer())
    reaper = Reaper(running.store, lease_seconds=90)
    reaper.sweep()
    reaper._swept -= 3600
    reaper.sweep()
    assert running.store.queue.heartbeat(report(claim, []))
