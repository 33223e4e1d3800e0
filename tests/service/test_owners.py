from concurrent.futures import ThreadPoolExecutor

import pytest

from qcassay.core.errors import AccessError, InputError, NotFoundError
from tests.conftest import running_service
from tests.released.stored import FILES, IDS, TOKEN, live_database
from tests.service.studies import drain, hydrogen, offer, report, scan, user


@pytest.fixture(scope="module")
def group(mongod, tmp_path_factory):
    with (
        running_service(mongod, tmp_path_factory.mktemp("data"), workers=0) as running,
        user(running, "ada") as running.ada,
        user(running, "bob") as running.bob,
    ):
        yield running


def test_each_user_has_a_study_of_their_own_and_they_share_its_calculations(group):
    with ThreadPoolExecutor(6) as threads:
        receipts = list(threads.map(lambda client: client.studies.submit(scan(3)), [group.ada, group.bob] * 3))
    studies = {receipt.id for receipt in receipts}
    assert sorted(group.client.studies.status(each).owner for each in studies) == ["ada", "bob"]
    assert drain(group.store.queue) == 3
    group.ada.studies.delete(receipts[0].id)
    assert group.bob.studies.status(receipts[1].id).counts.done == 3


def test_a_token_without_a_user_is_not_its_makers(group):
    assert group.client.tokens.create("summer student", ["submit"]).user == "summer student"


def test_a_campaign_and_all_that_it_makes_are_its_users(group):
    structure = {field: hydrogen(0.9)[field] for field in ("symbols", "coordinates_angstrom")}
    quotes = [client.quotes.start(scan(9, start=100)) for client in (group.ada, group.bob)]
    assert [group.client.studies.status(each.result["pilot_study"]).owner for each in quotes] == ["ada", "bob"]
    group.ada.quotes.set_private(quotes[0].id)
    with user(group, "ada", private=True) as discreet:
        loop = discreet.loops.start(structure, "gfn2")
    assert {study.owner for study in group.bob.studies.latest()} == {"bob"}
    while not (jobs := group.ada.jobs.latest()):
        if claim := group.store.queue.claim(offer(categories=["tblite"])):
            done = report(claim)
            for outcome in done.outcomes:
                object.__setattr__(outcome.calculation, "gradient_hartree_per_angstrom", ((0, 0, 0), (0, 0, 0)))
            group.store.queue.finish(done)
        assert group.ada.loops.get(loop.id).state == "running"
    assert [(job.owner, job.private) for job in jobs] == [("ada", True)]
    group.ada.loops.delete(loop.id)


def test_what_is_made_from_a_private_thing_is_private(group):
    surface = group.ada.surfaces.set_private(group.ada.surfaces.upload(FILES / "water.pip").id)
    on_surface = scan(methods=[f"pip:{surface.id}"])
    with pytest.raises(InputError, match="no finished surface"):
        group.bob.studies.submit(on_surface)
    study, search = group.ada.studies.submit(on_surface).id, group.ada.pes.holes(surface.id)
    assert group.ada.studies.status(study).private
    assert search.private
    assert not group.ada.studies.status(group.ada.studies.submit(scan(start=300)).id).private
    assert group.ada.jobs.cancel(search.id).failure == "it was cancelled"
    group.ada.studies.delete(study)


def test_a_study_can_be_private_from_its_start_and_be_shared_later(group, cli):
    study = group.ada.studies.submit(scan(start=400, private=True)).id
    with pytest.raises(NotFoundError):
        group.bob.studies.status(study)
    assert "ada (private)" in cli("studies", "list", "--data", group.data).stdout
    cli("studies", "share", study, "--data", group.data)
    assert group.bob.studies.status(study).owner == "ada"


def test_a_work_token_gets_only_the_files_of_its_claim(serve):
    running = serve()
    used, other = (running.client.surfaces.upload(FILES / "water.pip").id for _ in range(2))
    study = running.client.studies.submit(scan(methods=[f"pip:{used}"])).id
    job = running.client.pes.holes(other).id
    with user(running, "nodes", "work") as first, user(running, "nodes", "work") as second:
        bundle, search = first.queue.claim(offer(categories=["pip"])), second.queue.claim(offer(categories=["jobs"]))
        surface = search.work.inputs["surface"]
        assert first.queue.read_file(used) == second.queue.read_file(surface) == (FILES / "water.pip").read_bytes()
        second.queue.write_file(job, b"holes")
        with pytest.raises(AccessError):
            first.queue.write_file(job, b"other holes")
        first.queue.finish(report(bundle))
        for client, file_id in [(first, used), (first, surface), (second, other), (second, study)]:
            with pytest.raises(AccessError):
                client.queue.read_file(file_id)


def test_what_the_release_stored_has_no_owner_and_is_steered_as_it_was(mongod, tmp_path):
    with running_service(mongod, tmp_path, 0, live_database(mongod)) as running, user(running, "bob") as bob:
        old = running.store.tokens.verify(TOKEN)
        assert old.user == old.name
        assert bob.studies.cancel(IDS["half_done"]).owner is None
        for refused in (bob.studies.delete, bob.studies.set_private):
            with pytest.raises(AccessError, match="only an administrator"):
                refused(IDS["half_done"])
        named = {each.id for each in running.store.studies.artifacts(IDS["fitted_methods"])}
        assert len(named) == 2
        assert all(each in " ".join(bob.studies.status(IDS["fitted_methods"]).methods) for each in named)
