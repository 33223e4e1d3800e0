"""Puts back the work of dead workers, and whatever a crash left half done."""

import logging
import time
from collections.abc import Callable, Hashable
from functools import partial

from qcassay.store.documents import Document
from qcassay.store.store import Store

log = logging.getLogger(__name__)


class Reaper:
    """Acts on what it has itself watched stand still for a whole lease. So no clocks need agree between machines,
    and an outage, during which no worker could have been heard, counts against none of them."""

    def __init__(self, store: Store, lease_seconds: float) -> None:
        self._store = store
        self._leases = store.database.leases
        self._lease_seconds = lease_seconds
        self._still_since: dict[Hashable, float] = {}
        store.database.meta.update_one({"_id": "store"}, {"$set": {"lease_seconds": lease_seconds}})

    def sweep(self) -> None:
        # Left empty if this sweep fails, which restarts every count.
        still_since, self._still_since = self._still_since, {}
        leases = list(self._leases.find({}, {"structures": False}))
        remedies: dict[Hashable, Callable[[], None]] = {
            (lease["_id"], lease["beats"]): partial(self._reap, lease) for lease in leases
        }
        leased = {lease["fw_id"] for lease in leases}
        for fw_id, launches in self._store.fireworks.checked_out():
            if fw_id not in leased:
                remedies[fw_id, launches] = partial(self._store.fireworks.requeue, fw_id)
        remedies["leftovers"] = self._clear_leftovers

        now, watched = time.monotonic(), {}
        for state, remedy in remedies.items():
            since = still_since.get(state, now)
            if now - since >= self._lease_seconds:
                remedy()
            else:
                watched[state] = since
        self._still_since = watched

    def reap_workers(self, prefix: str) -> None:
        """Put back at once the work of workers that are known to be dead."""
        for lease in self._leases.find({}, {"structures": False}):
            if lease["worker"].startswith(prefix):
                self._reap(lease)

    def _reap(self, lease: Document) -> None:
        if not self._leases.delete_one({"_id": lease["_id"], "beats": lease["beats"]}).deleted_count:
            return
        log.warning("Worker %r is silent; its work %s goes back to the queue", lease["worker"], lease["work"])
        if bundle := self._store.bundles.get(lease["work"]):
            self._store.bundles.blame(bundle, lease["worker"], lease.get("suspect"))
        else:
            self._store.jobs.blame(lease["work"], lease["worker"])
        if not self._leases.count_documents({"fw_id": lease["fw_id"]}):
            self._store.fireworks.requeue(lease["fw_id"])

    def _clear_leftovers(self) -> None:
        self._store.studies.purge_abandoned()
        self._store.artifacts.purge_deleted()
        self._store.jobs.requeue_open()
