import contextlib
import itertools
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from qcassay.analysis.service.campaign_driver import advance_all
from qcassay.core.errors import InputError, NotFoundError
from qcassay.core.submission import Submission, build_study
from qcassay.store import Store
from qcassay.store.backup import back_up, restore
from tests.campaigns import knockout
from tests.campaigns.knockout import Knockout, run, start, work
from tests.conftest import new_database
from tests.kills import was_killed
from tests.service.studies import scan

# Two methods on two structures, then one on two more, and the job.
ALL_WORK = 4 + 2 + 1


@pytest.fixture(scope="module")
def uri(mongod):
    return new_database(mongod)


@pytest.fixture
def store(uri):
    with Store.connect(uri) as opened:
        empty(opened)
        yield opened


def empty(store):
    for name in set(store.database.list_collection_names()) - {"meta", "fw_id_assigner"}:
        store.database[name].delete_many({})


def status(store, campaign_id):
    return store.campaigns.get(Knockout.kind, campaign_id).status


def census(store):
    counts = {name: store.database[name].count_documents({}) for name in ("campaigns", "studies", "artifacts")}
    return counts | {"files": len(store.database.files.files.distinct("filename"))}


def assert_made_once(store, ended):
    assert (ended.state, ended.result["methods"]) == ("finished", ["gfn2"])
    assert {study.id for study in store.studies.latest()} == set(ended.result["studies"])
    assert store.artifacts.file("table", ended.result["trophy"]) == b"verdictx"
    # The files are the record, each study's and the product's: the job and its files are gone.
    assert census(store) == {"campaigns": 1, "studies": 2, "artifacts": 1, "files": 4}


def after_steps(store, count):
    """A campaign that has taken so many steps, and whose work is done."""
    campaign_id = start(store).id
    for _ in range(count - 1):
        work(store)
        advance_all(store)
    work(store)
    return campaign_id


def test_a_campaign_shows_its_state_as_it_runs_and_computes_nothing_twice(store):
    campaign_id, seen, done = start(store).id, [], 0
    for _ in range(3):
        advance_all(store)
        seen.append((status(store, campaign_id).message, status(store, campaign_id).result["methods"]))
        done += work(store)
        advance_all(store)
    assert seen == [
        ("racing 0 of 4, waiting for a worker; none is connected", ["gfn2", "gfn1"]),
        ("racing 2 of 4, waiting for a free worker", ["gfn2"]),
        ("judging, waiting for a free worker", ["gfn2"]),
    ]
    assert done == ALL_WORK
    assert_made_once(store, status(store, campaign_id))
    assert {study.campaign for study in store.studies.latest()} == {campaign_id}
    assert store.studies.latest(campaigns=False) == []


def test_the_same_request_takes_it_up_until_its_product_is_gone(store):
    ended = run(store)
    assert start(store).id == ended.id != start(store, name="another").id
    store.artifacts.delete("table", ended.result["trophy"])
    assert start(store).id != ended.id


def test_many_servers_at_once_make_nothing_twice(store, uri):
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(4) as threads:
        servers = [stack.enter_context(Store.connect(uri)) for _ in range(4)]
        [campaign_id] = {started.id for started in threads.map(start, servers)}
        done = 0
        while store.campaigns.unsettled():
            done += work(store)
            list(threads.map(advance_all, servers))
    assert done == ALL_WORK
    assert_made_once(store, status(store, campaign_id))


@pytest.mark.parametrize("steps", [1, 2, 3])
def test_a_server_that_lost_its_lock_changes_nothing_when_it_wakes(store, steps, monkeypatch):
    campaign_id, step = after_steps(store, steps), Knockout.step

    def overtaken(self, state, results):
        late = step(self, state, results)
        monkeypatch.undo()
        store.database.locks.delete_many({})
        run(store)
        return late

    monkeypatch.setattr(Knockout, "step", overtaken)
    advance_all(store)
    assert work(store) == 0
    assert_made_once(store, status(store, campaign_id))


@pytest.mark.parametrize("stride", [7, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize("steps", [0, 1, 2, 3])
def test_a_step_survives_a_kill_after_any_write(store, uri, steps, stride):
    for kills, writes in enumerate(itertools.count(stride, stride)):
        empty(store)
        if steps:
            after_steps(store, steps)
        if not was_killed(uri, writes, knockout.advance if steps else knockout.start):
            assert kills >= 1
            break
        store.database.locks.delete_many({})
        assert_made_once(store, run(store))


@pytest.mark.parametrize("stride", [4, pytest.param(1, marks=pytest.mark.slow)])
def test_a_deletion_that_is_killed_is_completed(store, uri, stride):
    for writes in itertools.count(1 + stride, stride):
        empty(store)
        campaign_id = start(store).id
        killed = was_killed(uri, writes, knockout.delete, campaign_id)
        store.database.locks.delete_many({})
        advance_all(store)
        if store.campaigns.latest(Knockout.kind):
            assert work(store) == 4
        else:
            assert (work(store), census(store)) == (0, {"campaigns": 0, "studies": 1, "artifacts": 0, "files": 1})
        if not killed:
            break
    assert store.campaigns.latest(Knockout.kind) == []


@pytest.mark.parametrize("steps", [1, 2])
def test_deleting_stops_its_studies_and_jobs_but_not_a_users(store, steps):
    campaign_id = after_steps(store, steps)
    advance_all(store)
    own = store.studies.submit(build_study(Submission(**scan(5)))).id
    knockout.delete(store, campaign_id)
    with pytest.raises(NotFoundError):
        status(store, campaign_id)
    assert work(store) == {1: 3, 2: 1}[steps]
    assert (store.studies.status(own).state, census(store)["artifacts"]) == ("finished", 0)


def test_a_campaign_that_is_deleted_in_mid_step_leaves_no_work(store, monkeypatch):
    campaign_id, step = after_steps(store, 1), Knockout.step
    monkeypatch.setattr(Knockout, "step", lambda *arguments: store.campaigns.hide(campaign_id) or step(*arguments))
    advance_all(store)
    assert (work(store), census(store)["campaigns"]) == (0, 0)


def test_a_backup_that_a_step_would_overtake_restores_a_campaign_that_goes_on(store, mongod, tmp_path, monkeypatch):
    campaign_id, open_member = after_steps(store, 3), zipfile.ZipFile.open

    def step_in_between(archive, name, *arguments, **keywords):
        if name == "studies.bson":
            advance_all(store)
            assert start(store).id == campaign_id
        return open_member(archive, name, *arguments, **keywords)

    with monkeypatch.context() as patch:
        patch.setattr(zipfile.ZipFile, "open", step_in_between)
        back_up(store, tmp_path / "backup.zip")
    with Store.connect(new_database(mongod)) as restored:
        restore(restored, tmp_path / "backup.zip")
        advance_all(restored)
        assert_made_once(restored, status(restored, campaign_id))


def test_a_refused_request_leaves_nothing(store):
    with pytest.raises(InputError, match="no finished surface"):
        start(store, methods=["gfn2", "pip:abcd"])
    assert set(census(store).values()) == {0}


def test_a_cancelled_study_fails_it_and_the_same_request_starts_afresh_at_once(store):
    first = start(store)
    store.studies.cancel(first.result.studies[0])
    assert start(store).id != first.id
    advance_all(store)
    assert "was cancelled" in status(store, first.id).failure
    assert work(store) == 4


def test_a_failed_job_fails_it_with_the_reason(store):
    campaign_id = after_steps(store, 2)
    advance_all(store)
    work(store, job_failure="out of memory")
    advance_all(store)
    assert (status(store, campaign_id).failure, census(store)["artifacts"]) == ("judging failed: out of memory", 0)


@pytest.mark.parametrize(("fault", "state"), [(KeyError("secret"), "failed"), (OSError("disk full"), "running")])
def test_a_fault_in_one_campaign_holds_up_no_other(store, monkeypatch, fault, state):
    broken, sound, step = start(store, name="broken").id, start(store).id, Knockout.step

    def faulty(self, *arguments):
        if self.name == "broken":
            raise fault
        return step(self, *arguments)

    monkeypatch.setattr(Knockout, "step", faulty)
    work(store)
    advance_all(store)
    assert (status(store, broken).state, len(status(store, sound).result["studies"])) == (state, 2)
    assert "secret" not in (status(store, broken).failure or "")
