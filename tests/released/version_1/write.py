"""Wrote the files beside it. It runs only under the release, commit 01101b7, from the top of that checkout."""

import gzip
import json
import socket
import tempfile
import threading
import time
import zipfile
from pathlib import Path
from unittest.mock import patch

import bson
import numpy as np

from qcassay.analysis import pip
from qcassay.analysis.selection.pair_potential import load_pair_potential
from qcassay.analysis.service.loops import advance_loops
from qcassay.client import Client
from qcassay.core.data_folder import DataFolder
from qcassay.core.queue import Offer
from qcassay.core.readers.study_file import read_study
from qcassay.core.readers.training import read_training_data
from qcassay.server.service import run_service
from qcassay.store.backup import back_up
from qcassay.workers.daemon import pool
from qcassay.workers.settings import WorkerSettings

HERE, EXAMPLES = Path(__file__).parent, Path("examples")
HF = {"symbols": ["H", "F"], "coordinates_angstrom": [[0, 0, 0], [0, 0, 0.92]]}
STRETCHED_H2 = {"name": "flagged", "symbols": ["H", "H"], "coordinates_angstrom": [[0, 0, 0], [0, 0, 2.2]]}
QUEUE = ("meta", "bundles", "leases", "workers", "fireworks", "workflows", "launches", "fw_id_assigner")


def example(file, **changes):
    return read_study(EXAMPLES / file).model_dump(mode="json", exclude_defaults=True) | changes


def clusters(name, methods, sequences, seed):
    options = {"distributions": ["dense"], "sequences": sequences, "max_atoms": 2, "seed": seed}
    return {"name": name, "methods": methods, "reference": "gfn1-0k", "clusters": options}


def fill(client, store, workers):
    ids, bodies = {}, {}

    def submit(name, body):
        ids[name], bodies[name] = client.studies.submit(body).id, body
        return ids[name]

    def run_until(loop_id, is_there):
        while not is_there(loop := client.loops.get(loop_id)):
            advance_loops(store)
            time.sleep(0.2)
        return loop

    reactions = example("reactions.toml", methods=["gfn2", "hf/sto-3g"], gradients=True)
    reactions["structures"].append(STRETCHED_H2)
    submit("finished", reactions)
    bundle = store.database.bundles.find_one({"methods": "gfn2"})
    for _ in range(3):
        store.bundles.blame(store.bundles.get(bundle["_id"]), "node", bundle["structures"][:16])
    torsion = example("torsion.toml", methods=["gfn2", "pm7"])
    frames = read_training_data(EXAMPLES / "water_test_frames.xyz").coordinates_angstrom[:3].tolist()
    water = [{"symbols": ["O", "H", "H"], "coordinates_angstrom": xyz} for xyz in frames]

    with workers():
        client.studies.wait(submit("clusters", clusters("clusters", ["am1", "gfn2-0k"], 25, seed=1)))
        ids["surface"] = client.surfaces.wait(client.surfaces.fit(EXAMPLES / "water_frames.xyz", "water").id).id
        ids["pair_fit"] = client.pair_potentials.wait(client.pair_potentials.fit(ids["clusters"], "am1").id).id
        fitted = [f"pip:{ids['surface']}", f"am1+pp:{ids['pair_fit']}"]
        submit("fitted_methods", {"name": "fitted methods", "methods": fitted, "structures": water})
        ids["table"] = client.tables.upload(EXAMPLES / "table.csv").id
        ids["quote"] = client.quotes.start(example("torsion.toml", methods=["gfn1", "am1"])).id
        ids["plan"] = client.plans.run(ids["clusters"], clusters("new", ["am1", "gfn2-0k"], 2, seed=2), 1e4).id
        half = client.studies.submit(torsion | {"structures": torsion["structures"][:3], "tasks": []}).id
        ids["finished_loop"] = client.loops.start(HF, "gfn2", target_cm1=50).id
        run_until(ids["finished_loop"], lambda loop: loop.state == "finished")
        for study in client.studies.latest():
            client.studies.wait(study.id)

    # One loop waits for its second round's labels, and another for its first fit.
    ids["labelling_loop"] = client.loops.start(HF, "gfn2", target_cm1=50, seed=1).id
    with workers():
        loop = run_until(ids["labelling_loop"], lambda loop: loop.result["fitting"])
        while store.jobs.get("learning_round", loop.result["fitting"]).state != "finished":
            time.sleep(0.2)
        ids["fitting_loop"] = client.loops.start(HF, "gfn2", target_cm1=50, seed=2).id
        with patch.object(store.loops, "running", lambda: [store.loops.get(ids["fitting_loop"])]):
            loop = run_until(ids["fitting_loop"], lambda loop: len(loop.result["studies"]) == 2)
        client.studies.wait(loop.result["studies"][-1])
    failed = client.loops.start(HF, "gfn1")
    client.studies.cancel(failed.result["studies"][0])
    ids["failed_loop"] = failed.id
    advance_loops(store)

    submit("half_done", torsion)
    client.studies.delete(half)
    client.studies.cancel(submit("cancelled", example("torsion.toml", name="cancelled", methods=["gfn2", "gfn1-0k"])))
    ids["waiting_quote"] = client.quotes.start(example("torsion.toml", methods=["gfn2-0k"])).id
    # A worker that was killed with the server leaves its lease.
    assert client.queue.claim(Offer(worker="node", categories=["mopac"], memory_mb=4000))
    return ids, bodies


def answers(client, ids):
    """What the release's routes said."""
    paths = [f"/v1/{name}" for name in ("studies", "surfaces", "tables", "pair-potentials", "quotes", "plans", "loops")]
    paths += [f"/v1/plans/{ids['plan']}/predictions", f"/v1/quotes/{ids['quote']}/estimate", "/v1/tokens"]
    found = {path: client.connection.request("GET", path).json() for path in paths}
    calculations = {
        study.id: [each.model_dump(mode="json") for each in client.studies.calculations(study.id)]
        for study in client.studies.latest()
    }
    return {"routes": found, "calculations": calculations}


def values_of_files():
    frames = read_training_data(EXAMPLES / "water_test_frames.xyz").coordinates_angstrom[:2]
    energies, gradients = pip.load(HERE / "water.pip").energy_and_gradient(frames)
    potential = load_pair_potential(HERE / "am1.json")
    pairs = {r: potential.energy_and_gradient(["H", "H"], np.array([[0, 0, 0], [0, 0, r]])) for r in (0.2, 0.5, 0.9, 7)}
    return {
        "surface": {"frames": frames.tolist(), "energies": energies.tolist(), "gradients": gradients.tolist()},
        "pair_potential": [[r, float(energy), float(gradient[1][2])] for r, (energy, gradient) in pairs.items()],
    }


def dump_queue(database):
    """With the backup, this is the whole of the live database."""
    with zipfile.ZipFile(HERE / "queue.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in QUEUE:
            archive.writestr(f"{name}.bson", b"".join(map(bson.encode, database[name].find())))
        indexes = {name: list(database[name].list_indexes()) for name in database.list_collection_names()}
        archive.writestr("indexes.json", json.dumps(indexes))


def main(data):
    with run_service(DataFolder(data)) as service, Client(service.url, service.token) as client:
        store, settings = service.store, WorkerSettings("node", data / "spool", memory_mb=4000)
        ids, bodies = fill(client, store, lambda: pool(store.queue, settings, 1, threading.Event()))
        with patch("qcassay.store.tokens.secrets", token_hex=lambda size: "00" * size):
            store.tokens.create("example", ["read"])
        client.studies.export(ids["finished"], HERE / "study.jsonl.gz")
        (HERE / "water.pip").write_bytes(client.surfaces.download(ids["surface"]))
        (HERE / "am1.json").write_bytes(client.pair_potentials.download(ids["pair_fit"]))
        said = {"ids": ids, "submissions": bodies, **answers(client, ids)}
        store.database.tokens.delete_one({"name": "data folder"})
        back_up(store, HERE / "backup.zip")
        dump_queue(store.database)
    (HERE / "answers.json.gz").write_bytes(gzip.compress(json.dumps(said | values_of_files()).encode(), mtime=0))


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        patch("qcassay.server.service.advance_loops"),
        patch.object(socket, "gethostname", lambda: "node"),
    ):
        main(Path(folder))
