"""The collection `jobs`, which also held uploads, becomes `artifacts`."""

from qcassay.store.documents import Database


def migrate(database: Database) -> None:
    if "jobs" in database.list_collection_names():
        database.jobs.rename("artifacts")
