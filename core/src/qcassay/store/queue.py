"""The queue that workers see, served from the LaunchPad.

A claim is a checked-out Firework and a lease. Results are written before the Firework is closed and the lease goes
last, so a crash at any point leaves something that the reaper can put back.
"""

import functools
import random
from collections.abc import Callable
from typing import Literal, ParamSpec, TypeVar

from pymongo.errors import PyMongoError

from qcassay.core.errors import AccessError, UnavailableError
from qcassay.core.queue import JOBS, BundleWork, Claim, Demand, EngineOffer, JobWork, Offer, Report
from qcassay.store import owners
from qcassay.store.bundles import Bundles
from qcassay.store.documents import Database, Document, new_id
from qcassay.store.engines import Engines
from qcassay.store.files import Files
from qcassay.store.jobs import Jobs
from qcassay.store.launchpad import Checkout, Fireworks
from qcassay.store.study_file import split_identities
from qcassay.store.workers import Workers

P = ParamSpec("P")
T = TypeVar("T")


def _repeatable(method: Callable[P, T]) -> Callable[P, T]:
    @functools.wraps(method)
    def wrapper(*arguments: P.args, **keywords: P.kwargs) -> T:
        try:
            return method(*arguments, **keywords)
        except PyMongoError as error:
            raise UnavailableError(f"the database does not answer ({type(error).__name__})") from error

    return wrapper


class StoreQueue:
    """Implements `qcassay.core.queue.Queue`."""

    def __init__(
        self,
        database: Database,
        files: Files,
        fireworks: Fireworks,
        bundles: Bundles,
        jobs: Jobs,
        workers: Workers,
        engines: Engines,
    ) -> None:
        self._leases = database.leases
        self._meta = database.meta
        self._files = files
        self._fireworks = fireworks
        self._bundles = bundles
        self._jobs = jobs
        self._workers = workers
        self._engines = engines

    def waiting(self) -> dict[str, int]:
        """The Fireworks that wait, for each category."""
        categories = [*self._engines.registry().engines, JOBS]
        return {category: self._fireworks.count_waiting(category) for category in categories}

    @_repeatable
    def announce(self, engines: list[EngineOffer]) -> None:
        self._engines.announce(engines)

    @_repeatable
    def demand(self, offer: Offer) -> Demand:
        return self._fireworks.demand(offer)

    @_repeatable
    def claim(self, offer: Offer) -> Claim | None:
        self._workers.greet(offer)
        while checkout := self._fireworks.checkout(offer):
            if isinstance(claim := self.lease(checkout, offer.worker), Claim):
                return claim
        return None

    @_repeatable
    def lease(self, checkout: Checkout, worker: str) -> Claim | Literal["held", "closed"]:
        """The work of a checked-out Firework, unless all that is left of it is `held` by others, or nothing is."""
        lease: Document = {
            "_id": new_id(),
            "worker": worker,
            "token": owners.actor().token_id,
            "work": checkout.spec["work"],
            "fw_id": checkout.fw_id,
            "launch_id": checkout.launch_id,
            "beats": 0,
        }
        work: BundleWork | JobWork | None
        if bundle := self._bundles.get(lease["work"]):
            work = self._lease_bundle(lease, bundle)
        else:
            self._leases.insert_one(lease)
            if work := self._jobs.start(lease["work"]):
                self._leases.update_one({"_id": lease["_id"]}, {"$set": {"files": list(work.inputs.values())}})
        if work is None:
            is_open = bool(lease.get("open"))
            # The delays differ, or two bundles could keep blocking each other.
            self._end(lease, is_open, delay_seconds=random.uniform(0.5, 2))
            return "held" if is_open else "closed"
        lease_seconds = self._meta.distinct("lease_seconds", {"_id": "store"})[0]
        category = checkout.spec["_category"]
        return Claim(id=lease["_id"], work_id=lease["work"], category=category, work=work, lease_seconds=lease_seconds)

    @_repeatable
    def heartbeat(self, report: Report) -> bool:
        lease = self._take(report)
        if lease and "schedule" not in lease:
            self._jobs.report(report, "running")
        return lease is not None

    @_repeatable
    def finish(self, report: Report) -> None:
        lease = self._take(report)
        is_complete = lease is not None and "open" in lease and lease["done"] + lease["failed"] == lease["size"]
        is_open = not is_complete and (self._bundles.recount(report.work_id) or self._jobs.report(report, "waiting"))
        if lease:
            if is_open and report.outcomes:
                self._bundles.clear_suspicion(report.work_id)
            self._end(lease, is_open)

    @_repeatable
    def read_file(self, file_id: str) -> bytes:
        self._require_claim({"files": file_id})
        return self._files.read(file_id)

    @_repeatable
    def write_file(self, job_id: str, content: bytes) -> None:
        self._require_claim({"work": job_id})
        self._jobs.write_output(job_id, content)

    def _require_claim(self, wanted: Document) -> None:
        actor = owners.actor()
        if not (actor.is_admin or self._leases.count_documents(wanted | {"token": actor.token_id}, limit=1)):
            raise AccessError("the file belongs to no claim that this token holds")

    def _lease_bundle(self, lease: Document, bundle: Document) -> BundleWork | None:
        """Announce, look at the others, then read the results: in this order no two studies compute the same thing."""
        identities = split_identities(bundle["structures"])
        lease |= {
            "study": bundle["study"],
            "schedule": bundle["schedule"],
            "keys": bundle["keys"],
            "files": bundle["files"],
            "structures": identities,
        }
        lease["size"] = len(identities) * len(bundle["keys"])
        self._leases.insert_one(lease)
        overlapping = {
            "schedule": {"$ne": bundle["schedule"]},
            "keys": {"$in": bundle["keys"]},
            "structures": {"$in": identities},
        }
        held = {
            identity for other in self._leases.find(overlapping, ["structures"]) for identity in other["structures"]
        }
        work, survey = self._bundles.work(bundle, held)
        lease["open"] = sum(len(methods) for _, methods in survey.lacking)
        counts = {"open": lease["open"], "done": survey.done, "failed": survey.failed}
        taken = [bytes.fromhex(item.structure_id) for item in work.items]
        self._leases.update_one({"_id": lease["_id"]}, {"$set": counts | {"structures": taken}})
        return work if work.items else None

    def _take(self, report: Report) -> Document | None:
        """Keep the results, then renew the lease and count them on it. Returns the lease, unless it is lost."""
        self._bundles.record(report)
        reported = [bytes.fromhex(outcome.structure_id) for outcome in report.outcomes]
        renewal: Document = {"$inc": {"beats": 1}, "$pull": {"structures": {"$in": reported}}}
        if report.starting:
            renewal["$set"] = {"suspect": bytes.fromhex(report.starting)}
        if lease := self._leases.find_one_and_update({"_id": report.claim_id}, renewal):
            self._workers.hear(lease["worker"], report.message)
            if "open" in lease:
                self._count(lease, report)
        return lease

    def _count(self, lease: Document, report: Report) -> None:
        """Progress without reading the bundle's structures. One that the lease no longer lists has been counted."""
        uncounted = {identity.hex() for identity in lease["structures"]}
        wanted = set(lease["keys"])
        fresh = [each.calculation for each in report.outcomes if each.structure_id in uncounted and each.key in wanted]
        failed = sum(calculation.energy_hartree is None for calculation in fresh)
        change = {"open": -len(fresh), "done": len(fresh) - failed, "failed": failed}
        lease |= {field: lease[field] + step for field, step in change.items()}
        self._bundles.advance(lease["work"], lease["done"], lease["failed"], report.seconds)
        if fresh:
            self._leases.update_one({"_id": lease["_id"]}, {"$inc": change})

    def _end(self, lease: Document, is_open: bool, delay_seconds: float = 0.0) -> None:
        if lease["launch_id"] is not None:
            if is_open:
                self._fireworks.requeue(lease["fw_id"], delay_seconds)
            else:
                self._fireworks.complete(lease["launch_id"])
        self._leases.delete_one({"_id": lease["_id"]})
