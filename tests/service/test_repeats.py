"""Requests that are sent twice, and names that are changed and searched for."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.conftest import ROOT
from tests.service.studies import scan

TABLE = b"a,b\n1,2\n"


def upload(running, content=TABLE, key="one press"):
    headers = {"Idempotency-Key": key} if key else {}
    return running.http.post("/v1/tables", files={"file": ("t.csv", content)}, headers=headers).json()["id"]


def test_an_upload_is_made_once_for_one_key_and_one_content(served):
    with ThreadPoolExecutor(4) as threads:
        (first,) = set(threads.map(upload, [served] * 4))
    others = [upload(served, key="another press"), upload(served, key=None), upload(served, TABLE + b"3,4\n")]
    assert len({first, *others}) == 4
    served.client.tables.delete(first)
    assert upload(served) != first


def test_a_job_is_started_once_for_one_key_unless_it_was_cancelled(serve):
    running = serve()
    frames = (ROOT / "examples" / "water_frames.xyz").read_bytes()
    request = {"files": {"file": frames}, "headers": {"Idempotency-Key": "k"}}
    first, again = (running.http.post("/v1/surfaces", **request).json()["id"] for _ in range(2))
    assert (again, running.store.queue.waiting()["jobs"]) == (first, 1)
    running.client.jobs.cancel(first)
    assert running.http.post("/v1/surfaces", **request).json()["id"] != first


@pytest.mark.parametrize(("words", "is_found"), [("(T) ccsd", True), ("ccsd gfn", False), (".*", False), ("\0", True)])
def test_a_renamed_study_is_found_by_the_words_of_its_name(served, cli, words, is_found):
    study = served.client.studies.submit(scan(1)).id
    assert cli("studies", "rename", study, "CCSD(T) on H2", "--data", served.data).exit_code == 0
    assert [each.id for each in served.client.studies.latest(search=words)] == [study] * is_found


def test_a_race_is_renamed_and_cancelled_and_the_same_request_starts_it_again(serve):
    races = serve().client.races
    study = scan(1, tasks=[{"name": "bond", "terms": {"H2-0.75": 1}, "reference_kcal_mol": 0}])
    race = races.start(study)
    assert races.rename(race.id, "first try").name == "first try"
    assert races.cancel(race.id).failure == "it was cancelled"
    assert races.start(study).state == "running"
    assert [each.id for each in races.latest(search="try")] == [race.id]
