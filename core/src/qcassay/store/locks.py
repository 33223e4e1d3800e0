"""Named locks that hold between processes and machines, and that a killed holder gives up by itself."""

import contextlib
import threading
import time
from collections.abc import Iterator

from pymongo.errors import DuplicateKeyError, PyMongoError

from qcassay.store.documents import Database, new_id

LAPSE_SECONDS = 20.0
_RENEWALS_PER_LAPSE = 10
_POLL_SECONDS = 0.05


class Locks:
    """A lock lapses unless it is renewed, by the database's clock alone. A holder that is suspended for that long
    loses it unawares, so whatever is done under a lock must also be safe to do twice."""

    def __init__(self, database: Database) -> None:
        self._locks = database.locks

    @contextlib.contextmanager
    def hold(self, name: str) -> Iterator[None]:
        """Waits for its turn."""
        while True:
            with self.try_hold(name) as is_held:
                if is_held:
                    yield
                    return
            time.sleep(_POLL_SECONDS)

    @contextlib.contextmanager
    def try_hold(self, name: str) -> Iterator[bool]:
        """Gives False at once if another holds it."""
        holder, released = new_id(), threading.Event()
        if not self._take(name, holder):
            yield False
            return

        def renew() -> None:
            while not released.wait(LAPSE_SECONDS / _RENEWALS_PER_LAPSE):
                with contextlib.suppress(PyMongoError):
                    self._extend(name, holder, upsert=False)

        threading.Thread(target=renew, name="lock", daemon=True).start()
        try:
            yield True
        finally:
            released.set()
            self._locks.delete_one({"_id": name, "holder": holder})

    def _take(self, name: str, holder: str) -> bool:
        self._locks.delete_one({"_id": name, "$expr": {"$lt": ["$until", "$$NOW"]}})
        try:
            self._extend(name, holder, upsert=True)
        except DuplicateKeyError:
            return False
        return True

    def _extend(self, name: str, holder: str, upsert: bool) -> None:
        until = {"$add": ["$$NOW", round(1000 * LAPSE_SECONDS)]}
        self._locks.update_one({"_id": name, "holder": holder}, [{"$set": {"until": until}}], upsert=upsert)
