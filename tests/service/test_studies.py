import gzip
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from qcassay.core.errors import InputError, NotFoundError
from tests.released.stored import FILES
from tests.service.studies import counts, drain, energies, hydrogen, offer, report, scan


def test_a_study_runs_from_post_to_ranking(served):
    atom = {"name": "H", "symbols": ["H"], "coordinates_angstrom": [[0, 0, 0]]}
    lengths = (0.7, 0.8, 0.9, 1.0)
    study = {
        "name": "bond",
        "methods": ["GFN2", "pm7", "hf/sto-3g"],
        "reference": "ccsd/sto-3g",
        "structures": [atom, *map(hydrogen, lengths)],
        "tasks": [{"name": f"at {r}", "terms": {"H": 2, f"H2-{r}": -1}} for r in lengths],
    }
    response = served.http.post("/v1/studies", json=study)
    assert response.status_code == 202
    receipt = response.json()
    assert (receipt["calculations"], receipt["reused"]) == (20, 0)
    assert served.client.studies.wait(receipt["id"]).state == "finished"

    path = f"/v1/studies/{receipt['id']}"
    assert served.http.get(path).json()["counts"] == {"waiting": 0, "running": 0, "done": 20, "failed": 0}
    lines = [json.loads(line) for line in served.http.get(f"{path}/calculations").text.splitlines()]
    by_name = {(line["structure"], line["method"]): line for line in lines}
    assert len(by_name) == 20
    assert by_name["H", "hf/sto-3g"]["energy_hartree"] == pytest.approx(-0.46658185, abs=1e-8)
    assert by_name["H", "hf/sto-3g"]["multiplicity"] == 2
    ranking = served.http.get(f"{path}/ranking").json()
    assert {method["method"] for method in ranking["methods"]} >= {"gfn2", "pm7", "hf/sto-3g"}

    short = list(served.client.studies.calculations(receipt["id"], flag="short_distance"))
    assert {calculation.structure for calculation in short} == {"H2-0.7"}
    assert sum(served.client.studies.flags(receipt["id"]).flags["short_distance"].values()) == len(short)
    assert len(served.client.studies.structure(receipt["id"], "H2-0.8").calculations) == 4

    again = served.http.post("/v1/studies", json=study).json()
    assert again["reused"] == 20
    assert served.client.studies.status(again["id"]).state == "finished"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"methods": ["gfn2", "gfn9"]}, "gfn9"),
        ({"methods": ["hf/no-such-basis"]}, "no-such-basis"),
        ({"methods": ["pip:0123456789abcdef"]}, "no finished surface"),
        ({"structures": [hydrogen(0.8), hydrogen(0.0, "bad")]}, "'bad': atoms 1 and 2 coincide"),
        ({"structures": [hydrogen(0.8, "bad", multiplicity=2)]}, "'bad': multiplicity 2"),
        ({"structures": [hydrogen(float("nan"), "bad")]}, "'bad'"),
        ({"structures": [hydrogen(0.8, "bad", symbols=["H", "Xx"])]}, "'bad': unknown element 'Xx'"),
        ({"tasks": [{"name": "t", "terms": {"ghost": 1}, "reference_kcal_mol": 1}]}, "'ghost'"),
    ],
)
def test_bad_input_names_its_cause_and_queues_nothing(served, change, cause):
    def stored():
        return [served.store.database[name].count_documents({}) for name in ("studies", "structures", "fireworks")]

    before = stored()
    response = served.http.post("/v1/studies", content=json.dumps(scan() | change))
    assert response.status_code == 422
    assert cause in response.json()["detail"]
    assert stored() == before


def test_concurrent_studies_compute_each_calculation_once(serve):
    client = serve().client
    studies = [scan(40, start=10 * shift) for shift in range(6)]
    with ThreadPoolExecutor(6) as threads:
        receipts = list(threads.map(lambda study: client.studies.submit(study), studies))
    assert sum(receipt.calculations - receipt.reused for receipt in receipts) == 90

    def work(_):
        count = 0
        while any(client.studies.status(receipt.id).state != "finished" for receipt in receipts):
            count += drain(client.queue)
            time.sleep(0.05)
        return count

    with ThreadPoolExecutor(4) as threads:
        assert sum(threads.map(work, range(4))) == 90
    assert all(counts(client, receipt.id) == (0, 0, 40, 0) for receipt in receipts)


def test_equal_structures_under_two_names_are_computed_once(serve):
    client = serve().client
    receipt = client.studies.submit(scan() | {"structures": [hydrogen(0.8, "a"), hydrogen(0.8, "b")]})
    assert (receipt.calculations, receipt.reused, drain(client.queue)) == (2, 1, 1)
    assert counts(client, receipt.id) == (0, 0, 2, 0)


def test_cancel_and_delete_spare_what_another_study_shares(serve):
    running = serve()
    client = running.client
    first, second = (client.studies.submit(scan(4, start=start)).id for start in (0, 2))
    assert client.studies.cancel(first).state == "cancelled"
    assert drain(client.queue) == 4
    assert client.studies.status(second).state == "finished"

    assert client.studies.submit(scan(4)).id == first
    assert drain(client.queue) == 2
    client.studies.delete(first)
    with pytest.raises(NotFoundError):
        client.studies.status(first)
    assert len(energies(client, second)) == running.store.database.structures.count_documents({}) == 4


def test_cancel_stops_a_worker_at_its_next_heartbeat_and_keeps_its_results(serve):
    client = serve().client
    study = client.studies.submit(scan(4)).id
    claim = client.queue.claim(offer())
    assert client.queue.heartbeat(report(claim, claim.work.items[:1]))
    client.studies.cancel(study)
    assert not client.queue.heartbeat(report(claim, claim.work.items[1:2]))
    client.queue.finish(report(claim, []))
    assert client.queue.claim(offer()) is None
    assert len(energies(client, study)) == 2


def test_retry_mends_failures_for_every_study_that_shares_them(serve):
    client = serve().client
    first = client.studies.submit(scan(3)).id
    drain(client.queue, energy=None)
    second = client.studies.submit(scan(4, name="another")).id
    assert drain(client.queue) == 1
    assert [c.failure for c in client.studies.calculations(second, failed=True)] == ["no luck"] * 3

    client.studies.retry(first)
    assert drain(client.queue, energy=None) == 3
    assert counts(client, first) == (0, 0, 0, 3)
    client.studies.retry(first)
    assert drain(client.queue) == 3
    assert (counts(client, first), counts(client, second)) == ((0, 0, 3, 0), (0, 0, 4, 0))
    assert set(energies(client, second).values()) == {-1.0}


def test_a_retry_leaves_the_calculations_in_progress_to_their_worker(serve):
    running = serve()
    client = running.client
    study = client.studies.submit(scan(4)).id
    claim = client.queue.claim(offer())
    client.queue.heartbeat(report(claim, claim.work.items[:1], energy=None))
    assert dict(client.studies.retry(study).counts) == {"waiting": 1, "running": 3, "done": 0, "failed": 0}
    assert drain(client.queue) == 1
    assert client.queue.heartbeat(report(claim, claim.work.items[1:2], energy=-2.0))
    client.queue.finish(report(claim, claim.work.items[2:], energy=-2.0))
    while client.studies.status(study).state != "finished":
        assert drain(client.queue) == 0
    assert sorted(energies(client, study).values()) == [-2, -2, -2, -1]


def test_a_deleted_surface_serves_its_studies_and_travels_in_their_exports(serve, tmp_path):
    source, target = serve(), serve()
    surface = source.client.surfaces.upload(FILES / "water.pip").id
    potential = source.client.pair_potentials.upload(FILES / "am1.json").id
    study = source.client.studies.submit(scan(2, methods=[f"pip:{surface}", f"am1+pp:{potential}"])).id
    source.client.surfaces.delete(surface)
    assert source.client.surfaces.latest() == []
    assert source.client.queue.read_file(surface) == (FILES / "water.pip").read_bytes()

    source.client.studies.export(study, path := tmp_path / "study.gz")
    for _ in range(2):
        target.client.studies.import_(path)
    assert target.client.surfaces.download(surface) == (FILES / "water.pip").read_bytes()
    assert target.client.surfaces.get(surface).result["formula"] == "H2O"
    assert target.client.pair_potentials.download(potential) == source.client.pair_potentials.download(potential)
    assert drain(target.client.queue) == 4

    source.client.studies.delete(study)
    assert source.store.files.ids() == [potential]


def test_a_small_study_overtakes_a_large_one_unless_priorities_say_otherwise(serve):
    client = serve().client

    def next_size():
        claim = client.queue.claim(offer())
        client.queue.finish(report(claim))
        return len(claim.work.items)

    large = client.studies.submit(scan(5000)).id
    next_size()
    client.studies.submit(scan(2, start=9000))
    assert next_size() == 2
    client.studies.submit(scan(3, start=9100))
    client.studies.prioritise(large, 1)
    assert next_size() > 3


def test_an_export_carries_a_study_to_another_store(serve, tmp_path):
    source, target = serve().client, serve().client
    tasks = [{"name": "=1+1", "terms": {"H2-0.75": 1, "H2-0.7501": -1}, "reference_kcal_mol": 0.5, "weight": 2.0}]
    study = source.studies.submit(scan(4, methods=["gfn2", "pm7"], tasks=tasks)).id
    claim = source.queue.claim(offer(categories=["tblite"]))
    source.queue.finish(report(claim, energy=-1.25))
    source.studies.export(study, first := tmp_path / "first.gz")

    receipt = target.studies.import_(first)
    assert (receipt.calculations, receipt.reused) == (8, 4)
    target.studies.export(receipt.id, second := tmp_path / "second.gz")
    assert gzip.decompress(second.read_bytes()) == gzip.decompress(first.read_bytes())
    assert drain(target.queue) == 4

    second.write_bytes(first.read_bytes()[:-30])
    with pytest.raises(InputError, match="not a whole study export"):
        target.studies.import_(second)
    assert len(target.studies.latest()) == 1
