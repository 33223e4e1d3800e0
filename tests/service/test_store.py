import stat
from urllib.parse import quote

import psutil
import pymongo
import pytest

from qcassay.core.data_folder import DataFolder
from qcassay.core.errors import ConflictError, InputError
from qcassay.core.submission import Submission, build_study
from qcassay.store.backup import back_up, restore
from qcassay.store.folder import hold, visit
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
