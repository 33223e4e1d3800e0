"""Puts back the work of dead workers, and whatever a crash left half done."""

import logging
import time
from collections.abc import Callable, Hashable
from functools import partial

from qcassay.store.documents import Document
from qcassay.store.store import Store

log = logging.getLogger(__name__)

_LEASE_FIELDS = ("worker", "work", "fw_id", "launch_id", "beats", "report_seconds", "suspect")
_REPORTS_IN_A_LEASE = 4
# A sweep reads every lease, so with more of them it comes less often.
_LEASES_A_SECOND = 1000
# A longer wait for the next sweep means that this process, and perhaps every worker, was suspended.
_LONGEST_DELAY_SECONDS = 2.0


class Reaper:
    """Acts on what it has itself watched stand still for a whole lease. So no clocks need agree between machines,
    and an outage, during which no worker could have been heard, counts against none of them.

    Each remedy is a compare-and-set, so the reapers of several servers do it once between them.
    """

    def __init__(self, store: Store, lease_seconds: float) -> None:
        self._store = store
        self._leases = store.database.leases
        self._lease_seconds = lease_seconds
        self._still_for: dict[Hashable, float] = {}
        self._swept = time.monotonic()
        store.database.meta.update_one({"_id": "store"}, {"$set": {"lease_seconds": lease_seconds}})

    def sweep(self) -> None:
        interval, waited = (len(self._still_for) // _LEASES_A_SECOND), time.monotonic() - self._swept
        if waited < interval:
            return
        self._swept += waited
        # Left empty if this sweep fails, which restarts every count.
        still_for, self._still_for = self._still_for, {}
        watched = {}
        for state, (patience, remedy) in self._remedies().items():
            seconds = still_for[state] + min(waited, interval + _LONGEST_DELAY_SECONDS) if state in still_for else 0.0
            if seconds >= patience:
                remedy()
            else:
                watched[state] = seconds
        self._still_for = watched

    def _remedies(self) -> dict[Hashable, tuple[float, Callable[[], None]]]:
        """For each state that must not last: how long it may, and what to do then."""
        # Workers are told the lease of the server that started last.
        patience = max(self._lease_seconds, *self._store.database.meta.distinct("lease_seconds"))
        leases = list(self._leases.find({}, _LEASE_FIELDS))
        remedies: dict[Hashable, tuple[float, Callable[[], None]]] = {"leftovers": (patience, self._clear_leftovers)}
        for lease in leases:
            allowed = max(patience, _REPORTS_IN_A_LEASE * lease["report_seconds"])
            remedies[lease["_id"], lease["beats"]] = allowed, partial(self._reap, lease)
        leased = {lease["fw_id"] for lease in leases}
        for fw_id, launches in self._store.fireworks.checked_out():
            if fw_id not in leased:
                remedies[fw_id, launches] = patience, partial(self._store.fireworks.requeue, fw_id, launches)
        return remedies

    def reap_workers(self, prefix: str) -> None:
        """Put back at once the work of workers that are known to be dead."""
        for lease in self._leases.find({}, _LEASE_FIELDS):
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
        if lease["launch_id"] is not None:
            self._store.fireworks.requeue(lease["fw_id"], [lease["launch_id"]])
        # The lease of a stock `rlaunch` does not know its launch.
        elif not self._leases.count_documents({"fw_id": lease["fw_id"]}):
            launches = dict(self._store.fireworks.checked_out()).get(lease["fw_id"], ())
            self._store.fireworks.requeue(lease["fw_id"], launches)

    def _clear_leftovers(self) -> None:
        self._store.studies.purge_abandoned()
        self._store.artifacts.purge_deleted()
        self._store.jobs.requeue_open()
