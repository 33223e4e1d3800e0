"""Two users, two servers and one database, through kills, deletions, retries, backups and a broken node."""

import contextlib
import math
import os
import random
import shutil
import signal
import socket
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from benchmarks.processes import QCASSAY
from benchmarks.throughput import bare_energy, geometries
from qcassay.client import Client
from qcassay.core.errors import NotFoundError, UnavailableError
from qcassay.store import DatabaseError, Store
from qcassay.store.backup import back_up, restore
from qcassay.store.mongod import Mongod
from tests.conftest import new_database
from tests.released.stored import FILES

LEASE_SECONDS = 6
STRUCTURES = 120
EVENTS = {
    "kill_worker": 18,
    "kill_server": 8,
    "kill_mongod": 6,
    "suspend_worker": 26,
    "delete": 40,
    "retry": 60,
    "back_up_and_restore": 20,
    "break_or_mend_node": 7,
    "clean_scratch": 16,
}


def patiently(act, seconds=240):
    """What `act` gives, once the service answers and it gives something."""
    deadline = time.monotonic() + seconds
    while True:
        with contextlib.suppress(UnavailableError, DatabaseError):
            if (found := act()) is not None:
                return found
        assert time.monotonic() < deadline, "the service hangs"
        time.sleep(0.1)


class Group:
    """Each event is a method. `seen` has every energy that each study has shown, none of which may ever change."""

    def __init__(self, folder, stack):
        self.folder, self.random = folder, random.Random(0)
        self.log = stack.enter_context((folder / "log").open("ab"))
        self.mongod = Mongod(folder / "mongod")
        stack.callback(self.mongod.stop)
        self.mongod.keep_running()
        self.store = stack.enter_context(Store.connect(self.mongod.uri))
        self.spare = stack.enter_context(Store.connect(new_database(self.mongod)))
        with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
            self.ports = [probe.getsockname()[1] for probe in (first, second)]
        tokens = {user: self.store.tokens.create(user, ["submit"]).token for user in ("ada", "bob")}
        self.clients = {user: [Client(self.url(n), token) for n in (0, 1)] for user, token in tokens.items()}
        self.work_token = self.store.tokens.create("nodes", ["work"]).token
        (folder / "broken").mkdir()
        self.servers, self.workers = [], []
        stack.callback(self.stop)
        self.servers += map(self.start_server, (0, 1))
        self.workers += map(self.start_worker, range(3))
        self.surface = patiently(lambda: self.client("ada").surfaces.upload(FILES / "water.pip").id)
        self.owners, self.seen, self.geometries = {}, {}, {}

    def url(self, number):
        return f"http://127.0.0.1:{self.ports[number % 2]}"

    def client(self, user):
        return self.random.choice(self.clients[user])

    def start(self, *arguments, **environment):
        command = [*QCASSAY, *map(str, arguments)]
        return psutil.Popen(
            command, env=os.environ | environment, stdout=self.log, stderr=subprocess.STDOUT, start_new_session=True
        )

    def start_server(self, number):
        options = ("--port", self.ports[number], "--workers", 0, "--lease-seconds", LEASE_SECONDS)
        data = self.folder / f"server{number}"
        return self.start("serve", "--data", data, *options, QCASSAY_MONGODB_URI=self.mongod.uri)

    def start_worker(self, number):
        (scratch := self.folder / f"scratch{number}").mkdir(exist_ok=True)
        environment = {"PYTHONPATH": str(self.folder / "broken")} if number == 0 else {}
        options = ("--server", self.url(number), "--cores", 1, "--spool", self.folder / "spool")
        return self.start("worker", *options, QCASSAY_TOKEN=self.work_token, TMPDIR=str(scratch), **environment)

    def end(self, process, number=signal.SIGKILL):
        assert process.poll() is None, "it had ended by itself"
        process.send_signal(number)
        process.resume()
        process.wait(120)

    def stop(self):
        for process in (*self.workers, *self.servers):
            if process.poll() is None:
                self.end(process, signal.SIGTERM)

    def unfinished(self):
        return [study.id for study in self.store.studies.latest(limit=0) if study.state != "finished"]

    def keep_busy(self):
        """Each study shares half of its structures with the one before."""
        while len(self.unfinished()) < 2:
            number = len(self.geometries)
            user = ("ada", "bob")[number % 2]
            shapes = geometries(STRUCTURES // 2, number) + geometries(STRUCTURES // 2, number + 1)
            waters = [{"symbols": ["O", "H", "H"], "coordinates_angstrom": xyz, "multiplicity": 1} for xyz in shapes]
            body = {"name": str(number), "methods": ["gfn2", "pm7", f"pip:{self.surface}"], "structures": waters}
            study = patiently(lambda user=user, body=body: self.client(user).studies.submit(body).id)
            self.owners[study], self.geometries[study] = user, shapes
        return self.store.database.leases.find_one()

    def look(self, store, study):
        results = store.studies.results(study)
        assert not results.failed.any(), [records for *_, records in store.studies.records(study)]
        before = self.seen.get(study, np.full((STRUCTURES, 3), math.nan))
        np.testing.assert_array_equal(results.energies_hartree[~np.isnan(before)], before[~np.isnan(before)])
        return results.energies_hartree

    def look_at_all(self):
        self.seen = {study: self.look(self.store, study) for study in self.owners}
        return True

    def kill_worker(self):
        self.end(self.workers[number := self.random.randrange(3)], self.random.choice([signal.SIGKILL, signal.SIGTERM]))
        self.workers[number] = self.start_worker(number)

    def kill_server(self):
        self.end(self.servers[number := self.random.randrange(2)], self.random.choice([signal.SIGKILL, signal.SIGTERM]))
        self.servers[number] = self.start_server(number)

    def kill_mongod(self):
        # A server that finds no database as it starts exits, for its supervisor to start it again.
        patiently(lambda: [client.jobs.latest() for client in self.clients["ada"]])
        self.mongod._process.kill()
        self.mongod._process.wait()
        self.mongod.keep_running()

    def suspend_worker(self):
        """With its engine, and past its lease."""
        worker = self.random.choice(self.workers)
        for process in [worker, *worker.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.suspend()
                threading.Timer(1.5 * LEASE_SECONDS, self.resume, [process]).start()

    def resume(self, process):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.resume()

    def delete(self, study=None):
        user = self.owners.pop(study := study or self.random.choice(list(self.owners)))
        with contextlib.suppress(NotFoundError):
            patiently(lambda: self.client(user).studies.delete(study) or True)

    def retry(self):
        study = self.random.choice(self.unfinished() or list(self.owners))
        patiently(lambda: self.client(self.owners[study]).studies.retry(study))

    def back_up_and_restore(self):
        """While a study is deleted."""
        with ThreadPoolExecutor(1) as threads:
            deleting = threads.submit(self.delete, doomed := self.random.choice(list(self.owners)))
            time.sleep(self.random.uniform(0, 0.05))
            back_up(self.store, self.folder / "backup.zip")
            deleting.result()
        for name in ("studies", "artifacts"):
            self.spare.database[name].delete_many({})
        restore(self.spare, self.folder / "backup.zip")
        restored = {study.id for study in self.spare.studies.latest(limit=0)}
        assert restored - {doomed} == set(self.owners)
        for study in restored:
            self.look(self.spare, study)

    def break_or_mend_node(self):
        if (numba := self.folder / "broken" / "numba.py").exists():
            self.end(self.workers[0])
            numba.unlink()
            (self.folder / "broken" / "tblite.py").unlink()
            self.workers[0] = self.start_worker(0)
        else:
            for module in (numba, numba.with_stem("tblite")):
                module.write_text("raise ImportError('a library is missing on this node')")
            for engine in self.workers[0].children():
                with contextlib.suppress(psutil.NoSuchProcess):
                    engine.kill()

    def clean_scratch(self):
        shutil.rmtree(self.folder / f"scratch{self.random.randrange(3)}", ignore_errors=True)


@pytest.mark.slow
def test_a_group_loses_nothing_and_stores_no_failure_of_a_node(tmp_path):
    events = list(Counter(EVENTS).elements())
    random.Random(0).shuffle(events)
    with contextlib.ExitStack() as stack:
        group = Group(tmp_path, stack)
        for number, event in enumerate(events, 1):
            print(number, event, flush=True)
            # Every event falls while work is under way.
            patiently(group.keep_busy)
            patiently(group.look_at_all)
            getattr(group, event)()
        patiently(lambda: not group.unfinished() or None)
        group.look_at_all()
        assert all(process.poll() is None for process in (*group.workers, *group.servers))
        assert {study.id for study in group.store.studies.latest(limit=0)} == set(group.owners)
        for study, energies in group.seen.items():
            assert not np.isnan(energies).any()
            assert energies[::20, 0] == pytest.approx(list(map(bare_energy, group.geometries[study][::20])), abs=1e-6)
    log = (tmp_path / "log").read_text()
    assert "a library is missing on this node" in log
    print(f"{len(events)} events over {len(group.geometries)} studies; {log.count('is silent')} leases were reaped")
