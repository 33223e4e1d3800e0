"""The store: one database, its format version, and a part for each kind of thing in it."""

from contextlib import ExitStack
from dataclasses import asdict
from typing import Self

from dns.exception import DNSException
from pymongo import MongoClient
from pymongo.errors import ConfigurationError, PyMongoError

from qcassay.core.errors import ConflictError, InputError, UnavailableError
from qcassay.store import migrations
from qcassay.store.artifacts import Artifacts
from qcassay.store.bundles import Bundles
from qcassay.store.calculations import Calculations
from qcassay.store.campaigns import Campaigns
from qcassay.store.documents import Database
from qcassay.store.engines import Engines
from qcassay.store.files import Files
from qcassay.store.jobs import Jobs
from qcassay.store.launchpad import Fireworks
from qcassay.store.locks import Locks
from qcassay.store.progress import Progress
from qcassay.store.queue import StoreQueue
from qcassay.store.studies import Studies
from qcassay.store.tokens import Tokens
from qcassay.store.workers import Workers

DEFAULT_LEASE_SECONDS = 90.0


class Store:
    """Safe to share between threads."""

    def __init__(self, database: Database, uri: str = "") -> None:
        self.uri = uri
        self.database = database
        self.files = Files(database)
        self.fireworks = Fireworks(database)
        self.calculations = Calculations(database)
        self.bundles = Bundles(database, self.calculations, self.fireworks)
        self.artifacts = Artifacts(database, self.fireworks, self.files)
        self.workers = Workers(database)
        self.jobs = Jobs(database, self.fireworks, self.files, self.artifacts, self.workers)
        self.engines = Engines(database, self.workers)
        progress = Progress(database, self.calculations, self.bundles, self.files, self.engines, self.workers)
        self.studies = Studies(
            database, self.calculations, self.bundles, self.files, self.artifacts, self.engines, progress
        )
        self.campaigns = Campaigns(database)
        self.locks = Locks(database)
        self.tokens = Tokens(database)
        self.queue = StoreQueue(
            database, self.files, self.fireworks, self.bundles, self.jobs, self.workers, self.engines
        )

    @classmethod
    def attach(cls, uri: str) -> Self:
        """To a database that another process has set up. It need not answer yet."""
        try:
            client: MongoClient = MongoClient(uri, journal=True, tz_aware=True, serverSelectionTimeoutMS=5000)
        except (ConfigurationError, ValueError) as error:
            if isinstance(cause := error.__context__, DNSException):
                raise UnavailableError(f"the name of the MongoDB server cannot be looked up: {cause}") from None
            # The library's message may quote the password.
            raise InputError("the MongoDB URI is not valid; it reads mongodb://user:password@host/database") from None
        return cls(client.get_default_database("qcassay"), uri)

    @classmethod
    def connect(cls, uri: str, may_migrate: bool = True) -> Self:
        """Open the URI's database (`qcassay` if it names none), and set it up if it is new.

        Whoever may be beside a running server must not migrate, since an older server would go on in the old format.
        """
        store = cls.attach(uri)
        with ExitStack() as on_failure:
            on_failure.enter_context(store)
            try:
                store.prepare(may_migrate)
            except PyMongoError as error:
                raise UnavailableError(f"MongoDB cannot be used: {error}") from error
            on_failure.pop_all()
        return store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.client.close()

    def ping(self) -> None:
        self.database.command("ping")

    def is_whole(self) -> bool:
        """False from the start of a restore to its end."""
        return not self.database.meta.count_documents({"restoring": True})

    def require_whole(self) -> None:
        if not self.is_whole():
            raise ConflictError("a restore of this store has not ended; if it was interrupted, run it again")

    def prepare(self, may_migrate: bool = True) -> None:
        defaults = asdict(migrations.CURRENT) | {"lease_seconds": DEFAULT_LEASE_SECONDS, "retries": 0}
        self.database.meta.update_one({"_id": "store"}, {"$setOnInsert": defaults}, upsert=True)
        if may_migrate:
            migrations.migrate(self.database)
        elif migrations.format_of(self.database).pending("this database"):
            raise ConflictError("this database has an older format; restart its server with this release first")
        stored = (self.files, self.studies, self.artifacts, self.campaigns, self.tokens)
        for part in (*stored, self.fireworks, self.bundles, self.workers, self.queue):
            part.prepare()
