"""Backup and restore of a whole store, as a zip of BSON files. The queue is left out and made anew on restore,
so a backup taken while workers run is still consistent."""

import zipfile
from contextlib import ExitStack
from dataclasses import asdict
from itertools import islice
from pathlib import Path

import bson
from bson.raw_bson import DEFAULT_RAW_BSON_OPTIONS

from qcassay.core.drafts import replacing
from qcassay.core.errors import ConflictError, InputError
from qcassay.core.readers.npz import ZIP_FAULTS
from qcassay.store.migrations import CURRENT, Format
from qcassay.store.store import Store

# For each format version. A collection comes before what it refers to, which is written earlier and so is there
# when its turn comes.
_COLLECTIONS = {
    1: ("loops", "studies", "jobs", "tokens", "structures", "files.files", "files.chunks"),
    2: ("campaigns", "studies", "artifacts", "tokens", "engines", "structures", "files.files", "files.chunks"),
}
_QUEUE = ("bundles", "leases", "fireworks", "workflows", "launches")
_VERSION_FILE = "qcassay-store-version"
_MIGRATIONS_FILE = "qcassay-store-migrations"
_DOCUMENTS_AT_ONCE = 200


def back_up(store: Store, path: Path) -> None:
    store.require_whole()
    database = store.database.with_options(DEFAULT_RAW_BSON_OPTIONS)
    with ExitStack() as stack:
        # Campaigns pause, since a step deletes the jobs that the campaign's earlier state refers to.
        for key in sorted({campaign.key for campaign in store.campaigns.unsettled()}):
            stack.enter_context(store.locks.hold(key))
        draft = stack.enter_context(replacing(path, 0o600))
        archive = stack.enter_context(zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1))
        archive.writestr(_VERSION_FILE, str(CURRENT.format_version))
        archive.writestr(_MIGRATIONS_FILE, "\n".join(CURRENT.migrations))
        for name in _COLLECTIONS[CURRENT.format_version]:
            with archive.open(f"{name}.bson", "w", force_zip64=True) as member:
                member.writelines(document.raw for document in database[name].find())


def restore(store: Store, path: Path) -> None:
    """Into a store with no studies and no artifacts, so that nothing is overwritten. An older backup is migrated.

    Until the last write the store is marked as `restoring`: no server starts on it, and a restore may be run again.
    """
    database = store.database
    if store.is_whole() and (database.studies.find_one() or database.artifacts.find_one()):
        raise ConflictError("this store already holds studies or surfaces; restore into a new folder or database")
    stored_format = _checked_format(path)
    database.meta.update_one({"_id": "store"}, {"$set": {"restoring": True, **asdict(CURRENT)}})
    for name in set(_QUEUE).union(*_COLLECTIONS.values()):
        database.drop_collection(name)
    with zipfile.ZipFile(path) as archive:
        for name in _COLLECTIONS[stored_format.format_version]:
            with archive.open(f"{name}.bson") as member:
                documents = bson.decode_file_iter(member, DEFAULT_RAW_BSON_OPTIONS)
                while batch := list(islice(documents, _DOCUMENTS_AT_ONCE)):
                    database[name].insert_many(batch)
    database.meta.update_one({"_id": "store"}, {"$set": asdict(stored_format)})
    store.prepare()
    for study in list(database.studies.find({"live": True})):
        store.studies.reschedule(study["_id"])
        if study["cancelled"]:
            store.studies.cancel(study["_id"])
    store.jobs.requeue_open()
    database.meta.update_one({"_id": "store"}, {"$unset": {"restoring": ""}})


def _checked_format(path: Path) -> Format:
    not_a_backup = InputError(f"{path} is not a backup of a qcassay store, or is damaged or cut short")
    try:
        with zipfile.ZipFile(path) as archive:
            version, members = int(archive.read(_VERSION_FILE)), set(archive.namelist())
            migrations = archive.read(_MIGRATIONS_FILE).decode().split() if _MIGRATIONS_FILE in members else []
            damaged = archive.testzip()
    except (*ZIP_FAULTS, KeyError, ValueError):
        raise not_a_backup from None
    stored_format = Format(version, migrations)
    stored_format.pending(str(path))
    if damaged:
        raise InputError(f"{path} is damaged, in {damaged}")
    if version not in _COLLECTIONS or not members.issuperset(f"{name}.bson" for name in _COLLECTIONS[version]):
        raise not_a_backup
    return stored_format
