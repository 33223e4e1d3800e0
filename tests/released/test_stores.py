"""A store that the release wrote, as a live database and as a backup. Its tests run in order, on one service."""

import io
import threading

import pytest

from qcassay.analysis import pes, pip
from qcassay.store import Store
from qcassay.store.backup import restore
from qcassay.workers.daemon import pool
from qcassay.workers.settings import WorkerSettings
from tests.conftest import new_database, running_service
from tests.released.stored import FILES, IDS, SAID, TOKEN, calculations, cut_to, live_database


@pytest.fixture(scope="module", params=["database", "backup"])
def opened(request, mongod, tmp_path_factory):
    uri = live_database(mongod) if request.param == "database" else new_database(mongod)
    if request.param == "backup":
        with Store.connect(uri) as store:
            restore(store, FILES / "backup.zip")
    with running_service(mongod, tmp_path_factory.mktemp("data"), workers=0, uri=uri) as running:
        yield running


def test_every_study_has_its_settings_and_calculations(opened):
    for said in SAID["routes"]["/v1/studies"]:
        status = opened.http.get(f"/v1/studies/{said['id']}").json()
        settled = {field: said[field] for field in said.keys() - {"state", "counts", "seconds_left", "waiting_for"}}
        assert cut_to(status, settled) == settled
        assert (status["counts"]["done"], status["counts"]["failed"]) == (
            said["counts"]["done"],
            said["counts"]["failed"],
        )
        assert status["state"].replace("running", "waiting") == said["state"].replace("running", "waiting")
        stored = SAID["calculations"][said["id"]]
        assert cut_to(calculations(opened.client, said["id"]), stored) == stored


def test_the_studies_of_campaigns_are_marked_as_theirs(opened):
    own = {IDS[name] for name in SAID["submissions"]}
    assert {study.id for study in opened.client.studies.latest(campaigns=False)} == own
    pilot = opened.client.quotes.get(IDS["quote"]).result["pilot_study"]
    assert opened.client.studies.status(pilot).campaign == IDS["quote"]


def test_the_finished_study_has_gradients_flags_and_a_failure(opened):
    found = list(opened.client.studies.calculations(IDS["finished"]))
    assert [each.energy_hartree for each in found if each.failure] == [None]
    assert sum(each.gradient_hartree_per_angstrom is not None for each in found) == 31
    assert any(each.flags for each in found)


@pytest.mark.parametrize("collection", ["surfaces", "tables", "pair-potentials", "plans", "quotes", "loops"])
def test_each_collection_lists_what_it_did(opened, collection):
    # A message is only about the moment.
    said = [{field: each[field] for field in each.keys() - {"message"}} for each in SAID["routes"][f"/v1/{collection}"]]
    assert cut_to(opened.http.get(f"/v1/{collection}").json(), said) == said


def test_stored_files_and_the_token_are_there(opened):
    client = opened.client
    assert client.surfaces.download(IDS["surface"]) == (FILES / "water.pip").read_bytes()
    assert client.pair_potentials.download(IDS["pair_fit"]) == (FILES / "am1.json").read_bytes()
    assert len(client.tables.rank(IDS["table"], reference="reference")["methods"]) == 6
    ranked = {each["method"] for each in client.rankings.of_study(IDS["clusters"])["methods"]}
    assert ranked == {"am1", "gfn2-0k", f"am1+pp:{IDS['pair_fit']}"}
    as_reader = {"Authorization": f"Bearer {TOKEN}"}
    assert [opened.http.get(path, headers=as_reader).status_code for path in ("/v1/studies", "/v1/tokens")] == [
        200,
        403,
    ]


def test_a_plan_and_a_quote_give_their_answers(opened):
    said = SAID["routes"][f"/v1/plans/{IDS['plan']}/predictions"]
    assert cut_to(opened.client.plans.predictions(IDS["plan"]), said) == said
    said, estimate = SAID["routes"][f"/v1/quotes/{IDS['quote']}/estimate"], opened.client.quotes.estimate(IDS["quote"])
    for field in ("structures", "pilot_structures", "pilot_cpu_seconds"):
        assert estimate[field] == said[field]
    assert estimate["methods"].keys() == said["methods"].keys()


def test_stored_hydrogen_clusters_are_not_computed_again(opened):
    studies, body = opened.client.studies, SAID["submissions"]["clusters"]
    twin = studies.submit(body)
    assert (twin.reused, studies.status(twin.id).state) == (twin.calculations, "finished")


def test_molecules_are_computed_anew_in_the_present_revision_and_the_old_study_keeps_its_values(opened):
    studies, before = opened.client.studies, calculations(opened.client, IDS["finished"])
    again = studies.submit(SAID["submissions"]["finished"])
    assert again.id != IDS["finished"]
    assert again.reused < again.calculations
    assert calculations(opened.client, IDS["finished"]) == before
    studies.delete(again.id)


@pytest.mark.parametrize("opened", ["database", pytest.param("backup", marks=pytest.mark.slow)], indirect=True)
def test_what_was_under_way_goes_on_to_its_end(opened):
    client = opened.client
    opened.service.reaper.reap_workers("node")
    settings = WorkerSettings("test", opened.data / "spool", memory_mb=4000)
    with pool(opened.store.queue, settings, 1, threading.Event()):
        assert client.studies.wait(IDS["half_done"]).counts.done == 14
        client.studies.wait(client.quotes.get(IDS["waiting_quote"]).result["pilot_study"])
        loops = [client.loops.wait(IDS[name]) for name in ("labelling_loop", "fitting_loop", "finished_loop")]
    kept = {(each["structure"], each["method"]): each for each in calculations(client, IDS["half_done"])}
    for said in SAID["calculations"][IDS["half_done"]]:
        assert kept[said["structure"], said["method"]]["cpu_seconds"] == said["cpu_seconds"]
    assert client.quotes.estimate(IDS["waiting_quote"])["cpu_seconds"] > 0
    assert client.studies.status(IDS["cancelled"]).state == "cancelled"

    before = {loop["id"]: loop["result"]["studies"] for loop in SAID["routes"]["/v1/loops"]}
    for loop in loops:
        studies = loop.result["studies"]
        assert studies[: len(before[loop.id])] == before[loop.id]
        assert (loop.result["rounds"][-1]["ended"], len(studies)) == ("target", len(loop.result["rounds"]) + 1)
        molecule = pes.place(pip.load(io.BytesIO(client.loops.download(loop.id))))
        said = SAID["routes"]["/v1/loops"][-1]["result"]["rounds"][-1]["frequencies_cm1"]
        assert pes.minimize(molecule).frequencies_cm1 == pytest.approx(said, abs=10)


def test_the_same_request_takes_up_a_stored_loop(opened):
    hydrogen_fluoride = {"symbols": ["H", "F"], "coordinates_angstrom": [[0, 0, 0], [0, 0, 0.92]]}
    assert opened.client.loops.start(hydrogen_fluoride, "gfn2", target_cm1=50).id == IDS["finished_loop"]
