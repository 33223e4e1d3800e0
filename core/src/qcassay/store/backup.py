"""Backup and restore of a whole store, as a zip of BSON files. The queue is left out and planned anew on restore,
so a backup taken while workers run is still consistent."""

import zipfile
from itertools import islice
from pathlib import Path

import bson
from bson.raw_bson import DEFAULT_RAW_BSON_OPTIONS

from qcassay.core.drafts import replacing
from qcassay.core.errors import ConflictError, InputError
from qcassay.core.readers.npz import ZIP_FAULTS
from qcassay.store.store import FORMAT_VERSION, Store

# Each comes before what it refers to, which is written earlier and so is there when its turn comes.
_COLLECTIONS = ("loops", "studies", "jobs", "tokens", "structures", "files.files", "files.chunks")
_VERSION_FILE = "qcassay-store-version"


def back_up(store: Store, path: Path) -> None:
    database = store.database.with_options(DEFAULT_RAW_BSON_OPTIONS)
    with replacing(path, 0o600) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_VERSION_FILE, str(FORMAT_VERSION))
        for name in _COLLECTIONS:
            with archive.open(f"{name}.bson", "w", force_zip64=True) as member:
                member.writelines(document.raw for document in database[name].find())


def restore(store: Store, path: Path) -> None:
    """Into a store with no studies and no jobs, so that nothing is overwritten."""
    database = store.database
    if database.studies.count_documents({}, limit=1) or database.jobs.count_documents({}, limit=1):
        raise ConflictError("this store already holds studies or surfaces; restore into a new folder or database")
    with _checked(path) as archive:
        # Studies go in last: until then an interrupted restore can simply be run again.
        for name in reversed(_COLLECTIONS):
            database[name].delete_many({})
            with archive.open(f"{name}.bson") as member:
                documents = bson.decode_file_iter(member, DEFAULT_RAW_BSON_OPTIONS)
                while batch := list(islice(documents, 200)):
                    database[name].insert_many(batch)
    for study in list(database.studies.find({"live": True})):
        store.studies.replan(study["_id"])
        if study["cancelled"]:
            store.studies.cancel(study["_id"])
    store.jobs.requeue_open()


def _checked(path: Path) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(path)
        version = archive.read(_VERSION_FILE).decode()
        damaged = archive.testzip()
    except (*ZIP_FAULTS, KeyError, UnicodeError):
        raise InputError(f"{path} is not a backup of a qcassay store, or is damaged or cut short") from None
    if version != str(FORMAT_VERSION):
        raise InputError(f"{path} has format version {version}, and this release reads {FORMAT_VERSION}")
    if damaged:
        raise InputError(f"{path} is damaged, in {damaged}")
    return archive
