"""The workers that have been heard from lately."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from pymongo import WriteConcern

from qcassay.core.queue import Needs, Offer
from qcassay.core.status import WorkerStatus
from qcassay.store.documents import Database, Document, now

_GONE_AFTER_SECONDS = 60.0
_GONE_AFTER_REPORTS = 3
_FORGOTTEN_AFTER = timedelta(days=1)
# From the whole fleet: a small share of what one server process can answer.
REPORTS_A_SECOND = 40
_SLOWEST_PACE_SECONDS = 3600.0


class Workers:
    """One is present `until` it has missed several reports."""

    def __init__(self, database: Database) -> None:
        # Written at every poll, and nothing depends on it, so it does not wait for the journal.
        self._workers = database.workers.with_options(write_concern=WriteConcern(j=False))
        self._leases = database.leases

    def prepare(self) -> None:
        self._workers.create_index("seen", expireAfterSeconds=int(_FORGOTTEN_AFTER.total_seconds()))
        self._workers.create_index("until")

    def greet(self, offer: Offer) -> None:
        fields = {
            "node": offer.node,
            "categories": offer.categories,
            "broken": list(offer.broken.items()),
            "memory_mb": offer.memory_mb,
            "most_memory_mb": max(offer.memory_mb, offer.most_memory_mb),
            "most_seconds": max(offer.seconds, offer.most_seconds),
        }
        self._workers.update_one({"_id": offer.worker}, {"$set": fields | _heard(offer.report_seconds)}, upsert=True)

    def hear(self, name: str, message: str, report_seconds: float) -> None:
        self._workers.update_one({"_id": name}, {"$set": {"message": message} | _heard(report_seconds)})

    def pace(self) -> float:
        return min(self.count() / REPORTS_A_SECOND, _SLOWEST_PACE_SECONDS)

    def count(self, category: str | None = None) -> int:
        """Of those that are present."""
        return self._workers.count_documents(_present() | ({"categories": category} if category else {}))

    def census(self) -> dict[str, int]:
        """How many are in each state."""
        present = self.count()
        working = self._workers.count_documents(_present() | {"_id": {"$in": self._leases.distinct("worker")}})
        return {"working": working, "idle": present - working, "gone": self._workers.count_documents({}) - present}

    def can_run(self, category: str, needs: Needs) -> bool:
        """Whether one that is present could, at its best."""
        return self._workers.find_one(_present() | _suited(category, needs), ["_id"]) is not None

    def count_able(self, wanted: Sequence[tuple[str, Needs]]) -> int:
        """Those that are present and could run any of this work."""
        return self._workers.count_documents(_present() | {"$or": [_suited(*each) for each in wanted]})

    def fault(self, category: str) -> str | None:
        """Why one that is present cannot run this category, though it has it."""
        worker = self._workers.find_one(_present() | {"broken": {"$elemMatch": {"0": category}}})
        return dict(worker["broken"])[category] if worker else None

    def latest(self, limit: int = 1000) -> list[WorkerStatus]:
        found = list(self._workers.find(sort=[("seen", -1)], limit=limit))
        leases = self._leases.find({"worker": {"$in": [worker["_id"] for worker in found]}}, ["worker", "study"])
        studies = {lease["worker"]: lease.get("study") for lease in leases}
        workers = []
        for worker in found:
            name = worker["_id"]
            state = "gone" if now() > worker["until"] else "working" if name in studies else "idle"
            known = {"name": name, "state": state, "study": studies.get(name), "broken": dict(worker.get("broken", ()))}
            workers.append(WorkerStatus.model_validate(worker | known))
        return workers


def present_until(report_seconds: float) -> datetime:
    """When a worker that is heard from now counts as gone."""
    return now() + timedelta(seconds=max(_GONE_AFTER_SECONDS, _GONE_AFTER_REPORTS * report_seconds))


def _heard(report_seconds: float) -> Document:
    return {"seen": now(), "until": present_until(report_seconds)}


def _suited(category: str, needs: Needs) -> Document:
    return {
        "categories": category,
        "most_memory_mb": {"$gte": needs.memory_mb},
        "most_seconds": {"$gte": needs.seconds},
        "node": {"$nin": needs.other_than},
    }


def _present() -> Document:
    return {"until": {"$gt": now()}}
