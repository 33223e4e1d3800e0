"""The workers that have been heard from lately."""

from datetime import timedelta

from pymongo import WriteConcern

from qcassay.core.queue import Offer
from qcassay.core.status import WorkerStatus
from qcassay.store.documents import Database, now

_GONE_AFTER = timedelta(minutes=1)
_FORGOTTEN_AFTER = timedelta(days=1)


class Workers:
    def __init__(self, database: Database) -> None:
        # Written at every poll, and nothing depends on it, so it does not wait for the journal.
        self._workers = database.workers.with_options(write_concern=WriteConcern(j=False))
        self._leases = database.leases

    def prepare(self) -> None:
        self._workers.create_index("seen", expireAfterSeconds=int(_FORGOTTEN_AFTER.total_seconds()))

    def greet(self, offer: Offer) -> None:
        fields = {
            "categories": offer.categories,
            "broken": list(offer.broken.items()),
            "memory_mb": offer.memory_mb,
            "seen": now(),
        }
        self._workers.update_one({"_id": offer.worker}, {"$set": fields}, upsert=True)

    def hear(self, name: str, message: str = "") -> None:
        self._workers.update_one({"_id": name}, {"$set": {"seen": now(), "message": message}})

    def present(self) -> list[WorkerStatus]:
        return [worker for worker in self.latest() if worker.state != "gone"]

    def latest(self, limit: int = 1000) -> list[WorkerStatus]:
        """A `limit` of 0 is none."""
        studies = {lease["worker"]: lease.get("study") for lease in self._leases.find({}, ["worker", "study"])}
        workers = []
        for worker in self._workers.find(sort=[("seen", -1)], limit=limit):
            name = worker["_id"]
            state = "gone" if now() - worker["seen"] > _GONE_AFTER else "working" if name in studies else "idle"
            known = {"name": name, "state": state, "study": studies.get(name), "broken": dict(worker.get("broken", ()))}
            workers.append(WorkerStatus.model_validate(worker | known))
        return workers
