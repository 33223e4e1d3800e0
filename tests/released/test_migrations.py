import importlib
import itertools
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pymongo
import pytest

from qcassay.core.errors import ConflictError, InputError
from qcassay.store import Store, locks, migrations
from qcassay.store.backup import back_up, restore
from tests.conftest import new_database, running_service
from tests.kills import was_killed
from tests.released.stored import FILES, live_database

BACKUP = FILES / "backup.zip"


def contents(uri):
    with Store.connect(uri) as store:
        # MongoDB forgets the release's long-silent worker at a moment of its own choosing.
        names = set(store.database.list_collection_names()) - {"locks", "workers"}
        return {name: found for name in names if (found := list(store.database[name].find(sort=["_id"])))}


def outline(uri):
    """What two restores have in common: each makes its own queue, with new ids."""
    with Store.connect(uri) as store:
        studies = store.studies.latest()
    found = contents(uri)
    queue = {name: len(found.pop(name)) for name in ("studies", "bundles", "fireworks", "workflows", "fw_id_assigner")}
    return studies, queue, found


def stored_version(uri):
    with pymongo.MongoClient(uri) as client:
        return client.get_default_database().meta.find_one()["format_version"]


@pytest.fixture(scope="module")
def migrated(mongod):
    return contents(live_database(mongod))


@pytest.fixture
def steps_taken(monkeypatch):
    taken = []
    for step in migrations.STEPS:
        module = importlib.import_module(f"{migrations.__name__}.{step}")

        def slowly(database, step=step, migrate=module.migrate):
            taken.append(step)
            time.sleep(0.2)
            migrate(database)

        monkeypatch.setattr(module, "migrate", slowly)
    return taken


def test_each_step_runs_once_however_many_open_the_database(mongod, migrated, steps_taken, monkeypatch):
    # The steps outlast a lock that is not renewed.
    monkeypatch.setattr(locks, "LAPSE_SECONDS", 0.3)
    uri = live_database(mongod)
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(contents, [uri] * 4)) == [migrated] * 4
    assert (tuple(steps_taken), stored_version(uri)) == (migrations.STEPS, 2)


def test_a_new_store_and_its_backup_need_no_step(mongod, steps_taken, tmp_path):
    with Store.connect(new_database(mongod)) as source, Store.connect(new_database(mongod)) as target:
        back_up(source, tmp_path / "backup.zip")
        restore(target, tmp_path / "backup.zip")
    assert steps_taken == []


def test_a_migration_survives_a_kill_after_every_write(mongod, migrated):
    for writes in itertools.count(1):
        uri = live_database(mongod)
        killed = was_killed(uri, writes)
        assert contents(uri) == migrated, f"after write {writes}"
        if not killed:
            break
    assert writes > 3 * len(migrations.STEPS)


def test_the_old_release_is_shut_out_before_anything_is_changed(mongod, monkeypatch):
    uri, first = live_database(mongod), importlib.import_module(f"{migrations.__name__}.{migrations.STEPS[0]}")
    monkeypatch.setattr(first, "migrate", lambda database: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        Store.connect(uri)
    assert stored_version(uri) == 2


def test_a_visitor_does_not_migrate_under_a_running_server(mongod):
    uri = live_database(mongod)
    with pytest.raises(ConflictError, match="restart its server"):
        Store.connect(uri, may_migrate=False)
    assert stored_version(uri) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [({"$inc": {"format_version": 1}}, "format version 3"), ({"$push": {"migrations": "v2_99_more"}}, "v2_99_more")],
)
def test_a_database_of_a_later_release_is_refused(mongod, change, message):
    with Store.connect(uri := new_database(mongod)) as store:
        store.database.meta.update_one({"_id": "store"}, change)
    with pytest.raises(InputError, match=f"{message}.*upgrade qcassay"):
        Store.connect(uri)


@pytest.mark.parametrize(
    ("version", "message"), [("3", "version 3.*upgrade"), ("1", "cut short"), ("x", "not a backup")]
)
def test_a_later_or_partial_backup_is_refused_before_anything_is_touched(mongod, tmp_path, version, message):
    with zipfile.ZipFile(path := tmp_path / "backup.zip", "w") as archive:
        archive.writestr("qcassay-store-version", version)
    with Store.connect(new_database(mongod)) as store:
        with pytest.raises(InputError, match=message):
            restore(store, path)
        assert store.is_whole()


@pytest.mark.parametrize("stride", [60, pytest.param(7, marks=pytest.mark.slow)])
def test_a_killed_restore_is_not_served_and_can_be_run_again(mongod, tmp_path, stride):
    with Store.connect(uri := new_database(mongod)) as store:
        restore(store, BACKUP)
    whole, refused = outline(uri), 0
    for writes in itertools.count(1 + stride // 3, stride):
        if not was_killed(uri := new_database(mongod), writes, restore, BACKUP):
            break
        with Store.connect(uri) as store:
            if not store.is_whole():
                refused += 1
                with pytest.raises(ConflictError, match="run it again"), running_service(mongod, tmp_path, 0, uri):
                    pass
            if not (store.is_whole() and store.studies.latest()):
                restore(store, BACKUP)
        assert outline(uri) == whole, f"after write {writes}"
        with Store.connect(uri) as store:
            store.database.client.drop_database(store.database)
    assert refused > 1
