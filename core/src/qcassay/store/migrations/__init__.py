"""Brings an older store up to this release's format.

A step is a file here named `v<format version>_<two digits>_<what>.py`, with one function, `migrate(database)`. Steps
run in that order, and the store records each by name as it ends. A step that is killed runs again from its start, so
it must be safe to repeat from any point. It spells out both formats itself, since the store's own code moves on.
"""

import importlib
import logging
import pkgutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from qcassay.core.errors import InputError
from qcassay.store.documents import Database
from qcassay.store.locks import Locks

log = logging.getLogger(__name__)


def _version_of(step: str) -> int:
    return int(step.partition("_")[0].removeprefix("v"))


STEPS = tuple(sorted((file.name for file in pkgutil.iter_modules(__path__)), key=lambda s: (_version_of(s), s)))


@dataclass(frozen=True)
class Format:
    """What a database or a backup says of itself. `migrations` are the steps that it has no need of."""

    format_version: int
    migrations: Sequence[str] = ()

    def pending(self, subject: str) -> list[str]:
        """The steps still to take, or an `InputError` about the `subject` if a later release wrote it."""
        if self.format_version > CURRENT.format_version:
            raise InputError(
                f"{subject} has format version {self.format_version}, and this release of qcassay reads up to "
                f"version {CURRENT.format_version}; upgrade qcassay"
            )
        if unknown := [step for step in self.migrations if step not in STEPS]:
            raise InputError(f"{subject} has been migrated by a later qcassay ({unknown[0]}); upgrade qcassay")
        return [step for step in STEPS if step not in self.migrations]


CURRENT = Format(_version_of(STEPS[-1]), STEPS)


def format_of(database: Database) -> Format:
    meta = database.meta.find_one({"_id": "store"}) or asdict(CURRENT)
    return Format(meta["format_version"], meta.get("migrations", ()))


def migrate(database: Database) -> None:
    """Take the steps that the database lacks. Of two processes, one takes them while the other waits."""
    if not format_of(database).pending("this database"):
        return
    log.info("Migrating the database to format version %d", CURRENT.format_version)
    with Locks(database).hold("migration"):
        for step in format_of(database).pending("this database"):
            # First, so that no older release opens a database that is half-way.
            database.meta.update_one({"_id": "store"}, {"$max": {"format_version": _version_of(step)}})
            importlib.import_module(f"{__name__}.{step}").migrate(database)
            database.meta.update_one({"_id": "store"}, {"$addToSet": {"migrations": step}})
