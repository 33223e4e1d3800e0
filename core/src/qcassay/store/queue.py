"""The queue that workers see, served from the LaunchPad.

A claim is a checked-out Firework and a lease. Results are written before the Firework is closed and the lease goes
last, so a crash at any point leaves something that the reaper can put back.
"""

import functools
import random
from collections.abc import Callable
from itertools import chain
from typing import Literal, ParamSpec, TypeVar

from pymongo import IndexModel
from pymongo.errors import PyMongoError

from qcassay.core.errors import AccessError, UnavailableError
from qcassay.core.queue import JOBS, BundleWork, Claim, Demand, EngineOffer, JobWork, Needs, Offer, Report
from qcassay.store import owners
from qcassay.store.bundles import Bundles, Survey
from qcassay.store.documents import Database, Document, new_id, now
from qcassay.store.engines import Engines
from qcassay.store.files import Files
from qcassay.store.jobs import Jobs
from qcassay.store.launchpad import Checkout, Fireworks
from qcassay.store.shares import Shares
from qcassay.store.study_file import split_identities
from qcassay.store.workers import Workers, present_until

P = ParamSpec("P")
T = TypeVar("T")

# So that one user's long jobs leave each worker room for another's.
_JOBS_OF_A_USER_ON_A_WORKER = 2
# After a retry, a large fleet holds the work of so many bundles that one claim could pass them by for ever.
_MOST_HELD = 50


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
        self._shares = Shares(database)

    def prepare(self) -> None:
        fields = ("study", "work", "worker", "share", "fw_id", "structures", "files")
        self._leases.create_indexes([IndexModel(field) for field in fields])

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
    def pace(self) -> float:
        return self._workers.pace()

    @_repeatable
    def claim(self, offer: Offer) -> Claim | None:
        self._workers.greet(offer)
        if self._engines.are_final and JOBS in offer.broken:
            self._jobs.fail_waiting(offer.broken[JOBS])
        for share in self._shares.in_turn(self._fireworks.waiting_shares()):
            narrowed, held = self._offer_to(share, offer), 0
            while held < _MOST_HELD and narrowed.categories and (checkout := self._fireworks.checkout(narrowed, share)):
                if isinstance(claim := self.lease(checkout, offer), Claim):
                    return claim
                held += claim == "held"
        return None

    @_repeatable
    def lease(self, checkout: Checkout, offer: Offer) -> Claim | Literal["held", "closed"]:
        """The work of a checked-out Firework, unless all that is left of it is `held` by others, or nothing is."""
        lease: Document = {
            "_id": new_id(),
            "worker": offer.worker,
            "token": owners.actor().token_id,
            "work": checkout.spec["work"],
            "category": checkout.spec["_category"],
            "share": checkout.spec["share"],
            "fw_id": checkout.fw_id,
            "launch_id": checkout.launch_id,
            "started": now(),
            "beats": 0,
            "report_seconds": offer.report_seconds,
            "until": present_until(offer.report_seconds),
        }
        work: BundleWork | JobWork | None
        if bundle := self._bundles.get(lease["work"]):
            work, survey = self._lease_bundle(lease, bundle, offer)
            is_held, needs = bool(survey.lacking), self._next_needs(lease, survey)
        else:
            work, is_held = self._lease_job(lease)
            needs = Needs() if is_held else None
        if work is None:
            # The delays differ, or two bundles could keep blocking each other.
            self._end(lease, needs, delay_seconds=random.uniform(0.5, 2) * max(1, offer.report_seconds))
            return "held" if is_held else "closed"
        lease_seconds = self._meta.distinct("lease_seconds", {"_id": "store"})[0]
        return Claim(
            id=lease["_id"], work_id=lease["work"], category=lease["category"], work=work, lease_seconds=lease_seconds
        )

    @_repeatable
    def heartbeat(self, report: Report) -> bool:
        lease = self._take(report)
        if lease and "schedule" not in lease:
            self._jobs.record_progress(report)
        return lease is not None

    @_repeatable
    def finish(self, report: Report) -> None:
        lease = self._take(report)
        if lease and "open" in lease and lease["done"] == lease["size"]:
            needs = None
        elif survey := self._bundles.recount(report.work_id):
            needs = (report.needs if survey.lacking else None) or (self._next_needs(lease, survey) if lease else None)
            if lease and needs and report.outcomes:
                self._bundles.clear_suspicion(report.work_id)
        elif lease or report.result is not None:
            needs = self._jobs.end_claim(report)
        if lease:
            if report.needs:
                # Or the next worker, too, would spend its life on this before all else.
                self._fireworks.put_last(lease["fw_id"])
            self._shares.charge(lease["share"], lease.get("started", now()))
            self._end(lease, needs)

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

    def _offer_to(self, share: str, offer: Offer) -> Offer:
        its_jobs = {"worker": offer.worker, "share": share, "category": JOBS}
        if offer.paused_jobs and self._leases.count_documents(its_jobs) >= _JOBS_OF_A_USER_ON_A_WORKER:
            return offer.model_copy(update={"categories": [each for each in offer.categories if each != JOBS]})
        return offer

    def _next_needs(self, lease: Document, survey: Survey) -> Needs | None:
        """What the bundle's next worker needs; None if there is nothing left to try."""
        if survey.lacking:
            return Needs()
        within_reach = (each for each in survey.provisional if self._workers.can_run(lease.get("category", ""), each))
        return next(chain(within_reach, survey.provisional), None)

    def _lease_job(self, lease: Document) -> tuple[JobWork | None, bool]:
        """With whether another holds it, as when two servers have each given it a Firework."""
        self._leases.insert_one(lease)
        if self._leases.count_documents({"work": lease["work"], "fw_id": {"$ne": lease["fw_id"]}}):
            return None, True
        if work := self._jobs.start(lease["work"]):
            self._leases.update_one({"_id": lease["_id"]}, {"$set": {"files": list(work.inputs.values())}})
        return work, False

    def _lease_bundle(self, lease: Document, bundle: Document, offer: Offer) -> tuple[BundleWork | None, Survey]:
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
        work, survey = self._bundles.work(bundle, held, offer)
        lease["open"] = sum(len(methods) for _, methods in survey.lacking)
        counts = {"open": lease["open"], "done": survey.done, "failed": survey.failed}
        taken = [bytes.fromhex(item.structure_id) for item in work.items]
        self._leases.update_one({"_id": lease["_id"]}, {"$set": counts | {"structures": taken}})
        return work if work.items else None, survey

    def _take(self, report: Report) -> Document | None:
        """Keep the results, then renew the lease and count them on it. Returns the lease, unless it is lost."""
        self._bundles.record(report)
        reported = [bytes.fromhex(outcome.structure_id) for outcome in report.outcomes]
        renewal: Document = {"$inc": {"beats": 1}, "$pull": {"structures": {"$in": reported}}}
        renewal["$set"] = {"report_seconds": report.report_seconds, "until": present_until(report.report_seconds)}
        if report.starting:
            renewal["$set"]["suspect"] = bytes.fromhex(report.starting)
        if lease := self._leases.find_one_and_update({"_id": report.claim_id}, renewal):
            self._workers.hear(lease["worker"], report.message, report.report_seconds)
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

    def _end(self, lease: Document, needs: Needs | None, delay_seconds: float = 0.0) -> None:
        """With `needs`, the Firework goes back to the queue."""
        if lease["launch_id"] is not None:
            if needs:
                self._fireworks.requeue(lease["fw_id"], [lease["launch_id"]], needs, delay_seconds)
            else:
                self._fireworks.complete(lease["launch_id"])
        self._leases.delete_one({"_id": lease["_id"]})
