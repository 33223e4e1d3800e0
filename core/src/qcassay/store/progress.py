"""How far a study has come, and what it waits for."""

from datetime import timedelta

from qcassay.core.status import Counts, StudyStatus
from qcassay.store.bundles import Bundles
from qcassay.store.calculations import Calculations
from qcassay.store.documents import Database, Document, now
from qcassay.store.engines import Engines
from qcassay.store.files import Files
from qcassay.store.study_file import StudyFile
from qcassay.store.workers import Workers

# Counting a cancelled study reads all of its structures, so it waits a second for every so many before counting again.
_RECOUNTED_A_SECOND = 5000


class Progress:
    def __init__(
        self,
        database: Database,
        calculations: Calculations,
        bundles: Bundles,
        files: Files,
        engines: Engines,
        workers: Workers,
    ) -> None:
        self._studies = database.studies
        self._leases = database.leases
        self._calculations = calculations
        self._bundles = bundles
        self._files = files
        self._engines = engines
        self._workers = workers

    def status(self, study: Document) -> StudyStatus:
        schedule = study["schedule"]
        tally = self._bundles.tally(schedule["id"])
        done, failed = schedule["done"] + tally.done, schedule["failed"] + tally.failed
        if study["cancelled"]:
            done, failed = self._count_cancelled(study)
        left = study["structures"] * len(study["methods"]) - done - failed
        workers, held = self._held(study["_id"]) if left or failed else (0, 0)
        running = min(held, left)
        computed = schedule["needed"] - left
        seconds_left = left * tally.seconds / computed / workers if running and computed > 0 else None
        needs = self._bundles.needs(schedule["id"]) if (left or failed) and not workers else []
        able = self._workers.count_able(needs) if needs else None
        # A provisional failure keeps the study open for as long as a worker that is here could mend it.
        is_open = left or (failed and (workers or able))
        # Between two of its bundles it is still running, unless no worker is left to take the next.
        started = "running" if workers or (tally.seconds and able) else "waiting"
        wanted = (f"a {category} {each}" for category, each in needs if is_open)
        obstacle = self._engines.obstacle(needs) if left and needs else None
        return StudyStatus.model_validate(
            study
            | {
                "id": study["_id"],
                "state": "finished" if not is_open else "cancelled" if study["cancelled"] else started,
                "counts": Counts(waiting=left - running, running=running, done=done, failed=failed),
                "seconds_left": seconds_left,
                "waiting_for": next(wanted, None),
                "workers": able if is_open else None,
                "obstacle": obstacle,
                "stuck": obstacle is not None and self._engines.are_final,
                "gradients": "gradient" in study["properties"],
                "dipoles": "dipole" in study["properties"],
            }
        )

    def _held(self, study_id: str) -> tuple[int, int]:
        """The workers that are on the study and not gone, and the calculations that they hold."""
        sums = {"_id": None, "workers": {"$sum": 1}, "held": {"$sum": "$open"}}
        alive = {"study": study_id, "until": {"$not": {"$lte": now()}}}
        found = self._leases.aggregate([{"$match": alive}, {"$group": sums}])
        return next(((each["workers"], each["held"]) for each in found), (0, 0))

    def _count_cancelled(self, study: Document) -> tuple[int, int]:
        """The done and the failed, with those that have come since: late, or through other studies."""
        count, arrivals = study.get("count"), study.get("arrivals", 0)
        pause = timedelta(seconds=study["structures"] // _RECOUNTED_A_SECOND)
        if not count or (count["arrivals"] != arrivals and now() >= count["at"] + pause):
            known = self._calculations.summaries(StudyFile(self._files.read(study["_id"])).identities(), study["keys"])
            count = {"done": int(known.done.sum()), "failed": int(known.failed.sum()), "arrivals": arrivals}
            self._studies.update_one({"_id": study["_id"]}, {"$set": {"count": count | {"at": now()}}})
        return count["done"], count["failed"]
