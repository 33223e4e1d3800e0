import itertools
import shutil
import stat
import zipfile
from pathlib import Path
from urllib.parse import quote

import bson
import dns.resolver
import psutil
import pymongo
import pytest

from qcassay.core.data_folder import DataFolder
from qcassay.core.errors import ConflictError, InputError, UnavailableError
from qcassay.core.submission import Submission, build_study
from qcassay.store import Store
from qcassay.store.backup import back_up, restore
from qcassay.store.folder import hold, visit
from tests.conftest import new_database
from tests.released.stored import FILES, IDS
from tests.service.studies import counts, drain, energies, offer, report, scan


def test_the_embedded_database_is_private_held_once_and_stopped(tmp_path):
    folder = DataFolder(tmp_path / "data")
    with hold(folder) as (store, _):
        study = store.studies.submit(build_study(Submission(**scan()))).id
        mongod = psutil.Process(int((folder.path / "db" / "mongod.lock").read_text()))
        assert mongod.net_connections("inet") == []
        assert store.database.write_concern.document == {"j": True}
        [(socket, _)] = store.database.client.topology_description.server_descriptions()
        address = f"mongodb://{quote(socket, safe='')}"
        with pymongo.MongoClient(address) as stranger, pytest.raises(pymongo.errors.OperationFailure, match="auth"):
            stranger.qcassay.studies.find_one()
        for secret in (folder.launchpad, folder.path / "password"):
            assert stat.S_IMODE(secret.stat().st_mode) == 0o600

        with pytest.raises(ConflictError, match="already running"), hold(folder):
            pass
        with visit(folder) as second:
            assert second.studies.status(study).name == "scan"
    assert not mongod.is_running()
    with hold(folder) as (store, _):
        assert store.studies.status(study).counts.waiting == 4


def test_the_embedded_database_outlives_the_loss_of_its_password_and_of_its_socket(tmp_path):
    with hold(folder := DataFolder(tmp_path)) as (store, _):
        study = store.studies.submit(build_study(Submission(**scan()))).id
    (tmp_path / "password").unlink()
    with hold(folder) as (store, keep_running):
        [(socket, _)] = store.database.client.topology_description.server_descriptions()
        with (
            pymongo.MongoClient(f"mongodb://{quote(socket, safe='')}") as stranger,
            pytest.raises(pymongo.errors.OperationFailure, match="auth"),
        ):
            stranger.qcassay.studies.find_one()
        shutil.rmtree(Path(socket).parent)
        keep_running()
        with Store.connect(store.uri) as newcomer:
            assert newcomer.studies.status(study).name == "scan"


def test_a_name_that_cannot_be_looked_up_is_an_outage_and_no_invalid_uri(monkeypatch):
    def no_answer(*_, **__):
        raise dns.resolver.NXDOMAIN

    monkeypatch.setattr(dns.resolver, "resolve", no_answer)
    with pytest.raises(UnavailableError, match="cannot be looked up") as refusal:
        Store.connect("mongodb+srv://user:secret@db.group.invalid/qcassay")
    assert "secret" not in str(refusal.value)
    with pytest.raises(InputError, match="not valid"):
        Store.connect("mongo://user:secret@localhost")


def test_a_backup_restores_whenever_during_it_things_are_deleted_and_made(mongod, tmp_path, monkeypatch):
    def submit(start):
        return source.studies.submit(build_study(Submission(**scan(4, start=start)))).id

    def change_once_at_its_turn(archive, *arguments, **options):
        if next(members) == turn:
            source.studies.delete(doomed)
            source.artifacts.delete("table", table)
            source.studies.delete(submit(50))
            submit(60)
        return open_member(archive, *arguments, **options)

    open_member = zipfile.ZipFile.open
    with Store.connect(new_database(mongod)) as source, Store.connect(new_database(mongod)) as target:
        kept = submit(0)
        drain(source.queue)
        for turn in range(2, 8):
            doomed, table, members = submit(2), source.artifacts.add("table", "t", b"x").id, itertools.count()
            before = {study.id for study in source.studies.latest()} - {doomed}
            with monkeypatch.context() as patch:
                patch.setattr(zipfile.ZipFile, "open", change_once_at_its_turn)
                back_up(source, tmp_path / "backup.zip")
            target.database.studies.delete_many({})
            restore(target, tmp_path / "backup.zip")
            assert {study.id for study in target.studies.latest()} == set(target.files.ids()) == before, turn
            assert set(target.database.structures.distinct("studies")) == before
            assert (target.artifacts.latest("table"), target.studies.status(kept).counts.done) == ([], 4)


def test_a_released_backup_that_met_a_deletion_restores_all_the_rest(mongod, tmp_path):
    with zipfile.ZipFile(FILES / "backup.zip") as whole, zipfile.ZipFile(path := tmp_path / "torn.zip", "w") as torn:
        files = {file["filename"]: file["_id"] for file in bson.decode_all(whole.read("files.files.bson"))}
        chunks = bson.decode_all(whole.read("files.chunks.bson"))
        left = b"".join(bson.encode(chunk) for chunk in chunks if chunk["files_id"] != files[IDS["half_done"]])
        for name in whole.namelist():
            torn.writestr(name, left if name == "files.chunks.bson" else whole.read(name))
        studies = {study["_id"] for study in bson.decode_all(whole.read("studies.bson"))}
    with Store.connect(new_database(mongod)) as store:
        restore(store, path)
        assert {study.id for study in store.studies.latest()} == studies - {IDS["half_done"]}


def test_a_backup_taken_in_mid_study_restores_whole_and_goes_on(serve, tmp_path):
    source, target = serve(), serve()
    study = source.client.studies.submit(scan(4)).id
    claim = source.client.queue.claim(offer())
    source.client.queue.heartbeat(report(claim, claim.work.items[:3], energy=-2.0))
    upload = source.store.artifacts.add("table", "kept", b"bytes")
    back_up(source.store, path := tmp_path / "backup.zip")

    restore(target.store, path)
    target.http.headers["Authorization"] = f"Bearer {source.service.token}"
    assert target.http.get(f"/v1/studies/{study}").json()["counts"]["done"] == 3
    assert target.store.artifacts.file("table", upload.id) == b"bytes"
    assert drain(target.store.queue) == 1
    assert target.store.studies.results(study).energies_hartree.ravel().tolist() == [-2, -2, -2, -1]
    with pytest.raises(ConflictError, match="already holds"):
        restore(target.store, path)
    assert counts(source.client, study) == (0, 1, 3, 0)
    assert len(energies(source.client, study)) == 3


def test_a_backup_that_cannot_be_unpacked_is_refused_before_anything_is_touched(serve, tmp_path):
    store = serve().store
    back_up(store, path := tmp_path / "backup.zip")
    content = bytearray(path.read_bytes())
    # The first byte after a member's name and its zip64 field starts the stream; 255 is no valid block type.
    content[content.index(b"tokens.bson") + len(b"tokens.bson") + 20] = 255
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        restore(store, path)
    assert store.tokens.all()
