"""Backup and restore of a whole store, as a zip of BSON files.

A backup is taken while the store changes. It holds what was there from its start to its end, whose files and
structures were therefore there when their turn came. A restore clears away the pieces of all else, and makes the
queue anew.
"""

import logging
import zipfile
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import asdict
from itertools import islice
from pathlib import Path

import bson
from bson.raw_bson import DEFAULT_RAW_BSON_OPTIONS, RawBSONDocument

from qcassay.core.drafts import replacing
from qcassay.core.errors import ConflictError, InputError
from qcassay.core.readers.npz import ZIP_FAULTS
from qcassay.store.documents import Document
from qcassay.store.migrations import CURRENT, Format
from qcassay.store.store import Store

log = logging.getLogger(__name__)

# For each format version.
_COLLECTIONS = {
    1: ("loops", "studies", "jobs", "tokens", "structures", "files.files", "files.chunks"),
    2: ("campaigns", "studies", "artifacts", "tokens", "engines", "structures", "files.files", "files.chunks"),
}
# What users can delete, with the filter for those that stand. Each comes before what it may refer to.
_STANDING: dict[str, Document] = {"campaigns": {"live": True}, "studies": {"live": True}, "artifacts": {}}
_QUEUE = ("bundles", "leases", "fireworks", "workflows", "launches")
_VERSION_FILE = "qcassay-store-version"
_MIGRATIONS_FILE = "qcassay-store-migrations"
_DOCUMENTS_AT_ONCE = 200


def back_up(store: Store, path: Path) -> None:
    store.require_whole()
    database = store.database.with_options(DEFAULT_RAW_BSON_OPTIONS)
    with ExitStack() as stack:
        # Campaigns pause, since a step deletes the jobs that the campaign's earlier state refers to.
        paused = sorted({campaign.key for campaign in store.campaigns.unsettled()})
        for key in paused:
            stack.enter_context(store.locks.hold(key))
        at_rest = {"campaigns": {"$or": [{"settled": True}, {"key": {"$in": paused}}]}}
        at_start = {name: list(database[name].find(each | at_rest.get(name, {}))) for name, each in _STANDING.items()}
        draft = stack.enter_context(replacing(path, 0o600))
        archive = stack.enter_context(zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1))
        archive.writestr(_VERSION_FILE, str(CURRENT.format_version))
        archive.writestr(_MIGRATIONS_FILE, "\n".join(CURRENT.migrations))

        def write(name: str, documents: Iterable[RawBSONDocument]) -> None:
            with archive.open(f"{name}.bson", "w", force_zip64=True) as member:
                member.writelines(document.raw for document in documents)

        for name in _COLLECTIONS[CURRENT.format_version]:
            if name not in _STANDING:
                write(name, database[name].find())
        for name, wanted in _STANDING.items():
            at_end = {each["_id"]: each for each in database[name].find(wanted)}
            lasting = ((each, at_end[each["_id"]]) for each in at_start[name] if each["_id"] in at_end)
            # A deleted artifact stays while a study needs it, and otherwise may already have lost its file.
            write(name, (last if "deleted" in last else first for first, last in lasting))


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
    _drop_torn(store)
    _drop_strays(store)
    for study in list(database.studies.find({"live": True})):
        store.studies.reschedule(study["_id"])
        if study["cancelled"]:
            store.studies.cancel(study["_id"])
    store.jobs.requeue_open()
    database.meta.update_one({"_id": "store"}, {"$unset": {"restoring": ""}})


def _drop_torn(store: Store) -> None:
    """Studies that lack their file or structures, as a backup of format version 1 could hold them."""
    database = store.database
    store.files.drop_torn()
    stored = set(store.files.ids())
    sizes = database.structures.aggregate([{"$unwind": "$studies"}, {"$sortByCount": "$studies"}])
    structure_counts = {each["_id"]: each["count"] for each in sizes}
    database.studies.delete_many({"live": False})
    for study_id in database.studies.distinct("_id"):
        is_whole = study_id in stored and structure_counts.get(study_id) == len(
            set(store.studies.file(study_id).identities())
        )
        if not is_whole:
            log.warning("Study %s was deleted while the backup was taken, and is left out", study_id)
            database.studies.delete_one({"_id": study_id})


def _drop_strays(store: Store) -> None:
    """The structures and files of what the backup does not hold."""
    database = store.database
    studies = database.studies.distinct("_id")
    others = {"studies": {"$elemMatch": {"$nin": studies}}}
    database.structures.update_many(others, {"$pull": {"studies": {"$nin": studies}}})
    database.structures.delete_many({"studies": []})
    wanted = [*studies, *database.campaigns.distinct("_id")]
    for artifact in database.artifacts.find({}, ["inputs"]):
        wanted += [artifact["_id"], *dict(artifact["inputs"]).values()]
    for file_id in set(store.files.ids()).difference(wanted):
        store.files.delete(file_id)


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
