"""Kill workers, the server and mongod at random while studies run. Nothing is repaired by hand."""

import contextlib
import os
import random
import signal
import socket
import subprocess
import time

import psutil
import pytest

from benchmarks.processes import QCASSAY
from qcassay.client import Client
from qcassay.core.errors import UnavailableError

LEASE_SECONDS = 4
WORKERS = 3
STRUCTURES = 1000


class Cluster:
    """Restarts a killed server or worker, as systemd or a batch queue would. The server restarts mongod itself."""

    def __init__(self, folder):
        self.folder = folder
        self.log = (folder / "log").open("ab")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.workers = []
        self.start_server()
        while not (folder / "data" / "url").exists():
            assert self.server.poll() is None
            time.sleep(0.1)
        self.token = (folder / "data" / "token").read_text()
        self.client = Client(self.url, self.token)

    def start(self, *arguments, **environment):
        command = [*QCASSAY, *map(str, arguments)]
        environment |= {"TMPDIR": str(self.folder)}
        return psutil.Popen(command, env=os.environ | environment, stdout=self.log, stderr=subprocess.STDOUT)

    def start_server(self):
        options = ("--port", self.port, "--workers", 0, "--lease-seconds", LEASE_SECONDS)
        self.server = self.start("serve", "--data", self.folder / "data", *options)

    def start_worker(self):
        options = ("--server", self.url, "--cores", 1, "--spool", self.folder / "spool")
        self.workers.append(self.start("worker", *options, QCASSAY_TOKEN=self.token))

    def busy_worker(self, generator):
        """The index of a worker that holds a claim, or None."""
        busy = [worker.name for worker in self.client.queue.status().workers if worker.state == "working"]
        indices = [index for index, each in enumerate(self.workers) if any(f":{each.pid}/" in name for name in busy)]
        return generator.choice(indices) if indices else None

    def kill_worker(self, index, number):
        worker = self.workers.pop(index)
        worker.send_signal(number)
        worker.wait(60)
        self.start_worker()

    def kill_server(self, number, outage_seconds=0):
        self.server.send_signal(number)
        self.server.wait(60)
        time.sleep(outage_seconds)
        self.start_server()

    def kill_mongod(self, number):
        [mongod] = (child for child in self.server.children() if child.name() == "mongod")
        mongod.send_signal(number)
        mongod.wait(60)

    def freeze_past_its_lease(self, index):
        self.workers[index].suspend()
        time.sleep(2 * LEASE_SECONDS)
        self.workers[index].resume()

    def close(self):
        for process in (*self.workers, self.server):
            process.terminate()
            process.wait(60)
        self.log.close()


def waters(seed):
    generator = random.Random(seed)
    shape = [[0, 0, 0], [0.757, 0.587, 0], [-0.757, 0.587, 0]]
    geometries = ([[x + generator.gauss(0, 0.03) for x in atom] for atom in shape] for _ in range(STRUCTURES))
    structures = [{"symbols": ["O", "H", "H"], "coordinates_angstrom": xyz, "multiplicity": 1} for xyz in geometries]
    return {"name": f"waters {seed}", "methods": ["gfn2", "pm7"], "structures": structures}


def energies(client, study):
    return [(each.structure, each.method, each.energy_hartree) for each in client.studies.calculations(study)]


def eventually(cluster, look):
    """What `look` finds, once the service answers and it finds something."""
    deadline = time.monotonic() + 180
    while True:
        assert all(process.poll() is None for process in (cluster.server, *cluster.workers)), "one ended by itself"
        with contextlib.suppress(UnavailableError):
            if (found := look()) is not None:
                return found
        assert time.monotonic() < deadline, "the service hangs"
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("kills", "outage_seconds"), [(6, 2 * LEASE_SECONDS), pytest.param(100, 60, marks=pytest.mark.slow)]
)
def test_studies_under_fire_end_equal_to_undisturbed_ones(serve, tmp_path, kills, outage_seconds):
    generator = random.Random(kills)
    kinds = [
        (victim, number) for victim in ("worker", "server", "mongod") for number in (signal.SIGKILL, signal.SIGTERM)
    ]
    blows = [*kinds, *generator.choices(kinds, [4, 2, 1, 1, 2, 1], k=kills - len(kinds)), ("outage", 0), ("freeze", 0)]
    generator.shuffle(blows)
    studies = []

    def busy_worker():
        """Every blow falls while work is under way."""
        if not studies or cluster.client.studies.status(studies[-1]).state == "finished":
            studies.append(cluster.client.studies.submit(waters(len(studies))).id)
        return cluster.busy_worker(generator)

    with contextlib.closing(Cluster(tmp_path)) as cluster:
        for _ in range(WORKERS):
            cluster.start_worker()
        for victim, number in blows:
            index = eventually(cluster, busy_worker)
            match victim:
                case "worker":
                    cluster.kill_worker(index, number)
                case "server":
                    cluster.kill_server(number)
                case "mongod":
                    cluster.kill_mongod(number)
                case "outage":
                    cluster.kill_server(signal.SIGKILL, outage_seconds)
                case "freeze":
                    cluster.freeze_past_its_lease(index)
        eventually(cluster, lambda: cluster.client.studies.status(studies[-1]).state == "finished" or None)
        disturbed = [(energies(cluster.client, each), cluster.client.studies.status(each).counts) for each in studies]

    calm = serve(workers=2).client
    for seed, (found, counts) in enumerate(disturbed):
        assert dict(counts) == {"waiting": 0, "running": 0, "done": 2 * STRUCTURES, "failed": 0}
        assert len(found) == 2 * STRUCTURES
        assert found == energies(calm, calm.studies.wait(calm.studies.submit(waters(seed)).id).id)
    print(f"{kills} kills over {2 * STRUCTURES * len(studies):,} calculations")
