"""The store: one database, its format version, and a part for each kind of thing in it."""

from typing import Self

from pymongo import MongoClient
from pymongo.errors import ConfigurationError, PyMongoError

from qcassay.core.errors import InputError, UnavailableError
from qcassay.store.artifacts import Artifacts
from qcassay.store.bundles import Bundles
from qcassay.store.calculations import Calculations
from qcassay.store.documents import Database
from qcassay.store.files import Files
from qcassay.store.jobs import Jobs
from qcassay.store.launchpad import Fireworks
from qcassay.store.loops import Loops
from qcassay.store.queue import StoreQueue
from qcassay.store.studies import Studies
from qcassay.store.tokens import Tokens
from qcassay.store.workers import Workers

FORMAT_VERSION = 1
DEFAULT_LEASE_SECONDS = 90.0


class Store:
    """Safe to share between threads."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.files = Files(database)
        self.fireworks = Fireworks(database)
        self.calculations = Calculations(database)
        self.bundles = Bundles(database, self.calculations, self.fireworks)
        self.artifacts = Artifacts(database, self.fireworks, self.files)
        self.jobs = Jobs(database, self.fireworks, self.files, self.artifacts)
        self.studies = Studies(database, self.calculations, self.bundles, self.files, self.artifacts)
        self.loops = Loops(database)
        self.tokens = Tokens(database)
        self.workers = Workers(database)
        self.queue = StoreQueue(database, self.files, self.fireworks, self.bundles, self.jobs, self.workers)

    @classmethod
    def connect(cls, uri: str) -> Self:
        """Open the URI's database (`qcassay` if it names none), and set it up if it is new."""
        try:
            client: MongoClient = MongoClient(uri, journal=True, tz_aware=True, serverSelectionTimeoutMS=5000)
        except (ConfigurationError, ValueError):
            # The library's message may quote the password.
            raise InputError("the MongoDB URI is not valid; it reads mongodb://user:password@host/database") from None
        store = cls(client.get_default_database("qcassay"))
        try:
            store._prepare()
        except PyMongoError as error:
            client.close()
            raise UnavailableError(f"MongoDB cannot be used: {error}") from error
        return store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.client.close()

    def ping(self) -> None:
        self.database.command("ping")

    def _prepare(self) -> None:
        defaults = {"format_version": FORMAT_VERSION, "lease_seconds": DEFAULT_LEASE_SECONDS, "retries": 0}
        before = self.database.meta.find_one_and_update({"_id": "store"}, {"$setOnInsert": defaults}, upsert=True)
        if before and before["format_version"] != FORMAT_VERSION:
            raise InputError(
                f"this database has format version {before['format_version']}, and this release of qcassay reads "
                f"version {FORMAT_VERSION}; upgrade qcassay"
            )
        for part in (self.fireworks, self.bundles, self.tokens, self.workers):
            part.prepare()
