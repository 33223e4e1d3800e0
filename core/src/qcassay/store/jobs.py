"""Jobs: long analyses that run as Fireworks, files in and an artifact out. A job has its artifact's id."""

import json
from collections.abc import Mapping

from qcassay.core.errors import NotFoundError
from qcassay.core.jsonable import to_json
from qcassay.core.queue import JOBS, MOST_ATTEMPTS, JobWork, Needs, Report
from qcassay.core.status import CANCELLED, Artifact
from qcassay.store import owners
from qcassay.store.artifacts import Artifacts, as_artifact, shown
from qcassay.store.documents import Database, Document, new_id
from qcassay.store.files import Files
from qcassay.store.launchpad import Fireworks, Ticket
from qcassay.store.shares import share_of
from qcassay.store.workers import Workers

# Someone is waiting for a job, so it goes before the bundles of its user's studies of ordinary priority.
_PRIORITY = 0.9
_DEATHS_BEFORE_FAILING = 3
_OPEN = {"state": {"$in": ["waiting", "running"]}, "deleted": None}


class Jobs:
    def __init__(
        self, database: Database, fireworks: Fireworks, files: Files, artifacts: Artifacts, workers: Workers
    ) -> None:
        self._workers = workers
        self._jobs = database.artifacts
        self._artifacts = artifacts
        self._fireworks = fireworks
        self._files = files

    def submit(
        self,
        kind: str,
        name: str,
        options: object,
        inputs: Mapping[str, bytes],
        job_id: str | None = None,
        campaign: str | None = None,
        study: str | None = None,
    ) -> Artifact:
        """Queue `qcassay.workers.jobs.<kind>.run`. The inputs' names become file names on the worker.

        With the `job_id` of an earlier attempt, only what that left undone is done. With a `study`, the artifact is a
        part of that study's answer.
        """
        job_id = job_id or new_id()

        def make(fields: Document) -> Artifact:
            input_ids = {input_name: f"{job_id}{number:02x}" for number, input_name in enumerate(inputs)}
            for input_name, content in inputs.items():
                self._files.write(input_ids[input_name], content)
            waiting = {"state": "waiting", "inputs": list(input_ids.items()), "campaign": campaign, "study": study}
            return self._artifacts.insert(job_id, kind, name, options, **waiting, **fields)

        made_from = [to_json([kind, name, options, study]), *inputs.values()]
        artifact = self._artifacts.find(job_id) or self._artifacts.make_once(made_from, make)
        self._enqueue(artifact.id, artifact.owner)
        return artifact

    def with_workers(self, artifact: Artifact) -> Artifact:
        """One that has not ended says how many workers could run it."""
        is_open = artifact.state in ("waiting", "running")
        return artifact.model_copy(update={"workers": self._workers.count(JOBS)}) if is_open else artifact

    def open(self, offset: int = 0, limit: int = 100) -> list[Artifact]:
        """Those of every kind that wait or run, newest first."""
        found = self._jobs.find(_OPEN | shown(), sort=[("created", -1)], skip=offset, limit=limit)
        return list(map(as_artifact, found))

    def cancel(self, job_id: str) -> Artifact:
        """It fails with that reason, unless it has ended."""
        if not (job := self._jobs.find_one({"_id": job_id} | shown())):
            raise NotFoundError(f"there is no job {job_id!r}")
        owners.require_owner(job, job["kind"])
        self._jobs.update_one({"_id": job_id, **_OPEN}, {"$set": _failed(CANCELLED)})
        self._artifacts.take_off_queue(job_id)
        return self._artifacts.get(job["kind"], job_id)

    def requeue_open(self) -> None:
        """Give a Firework to each open job that lacks one, after a restore or an interrupted submission."""
        for job in self._jobs.find(_OPEN, ["owner"]):
            self._enqueue(job["_id"], job.get("owner"))

    def start(self, job_id: str) -> JobWork | None:
        job = self._jobs.find_one_and_update({"_id": job_id, **_OPEN}, {"$set": {"state": "running"}})
        if job is None:
            return None
        return JobWork(kind=job["kind"], options=json.loads(job["options"]), inputs=dict(job["inputs"]))

    def write_output(self, job_id: str, content: bytes) -> None:
        """A late worker must not replace a file that calculations may already have used."""
        if self._jobs.count_documents({"_id": job_id, **_OPEN}):
            self._files.write(job_id, content)

    def record_progress(self, report: Report) -> None:
        self._jobs.update_one(
            {"_id": report.work_id, **_OPEN}, {"$set": {"state": "running", "message": report.message}}
        )

    def end_claim(self, report: Report) -> Needs | None:
        """Keep the result or the failure. If the job is still open, returns what its next worker needs."""
        if not (job := self._jobs.find_one(still_open := {"_id": report.work_id, **_OPEN})):
            return None
        failed_attempts = [Needs(**each) for each in job.get("needs", ())]
        needs = Needs.of_all([*failed_attempts, report.needs or Needs()])
        has_attempts_left = report.needs is not None and len(failed_attempts) + 1 < MOST_ATTEMPTS
        change: Document = {"$set": {"state": "waiting", "message": report.message}}
        if report.failure is None and report.result is not None:
            change = {"$set": {"state": "finished", "result": to_json(report.result), "message": ""}}
        elif report.failure is not None and has_attempts_left and self._workers.can_run(JOBS, needs):
            change["$set"]["message"] = f"{report.failure}; waiting for a {needs}"
            change["$addToSet"] = {"needs": needs.model_dump()}
        elif report.failure is not None:
            change = {"$set": _failed(report.failure)}
        self._jobs.update_one(still_open, change)
        return needs if change["$set"]["state"] == "waiting" else None

    def fail_waiting(self, reason: str) -> None:
        for job_id in self._jobs.distinct("_id", {"state": "waiting"}):
            self._jobs.update_one({"_id": job_id, "state": "waiting"}, {"$set": _failed(reason)})
            self._artifacts.take_off_queue(job_id)

    def blame(self, job_id: str, worker: str) -> None:
        """A worker died on this job."""
        self._jobs.update_one({"_id": job_id, **_OPEN}, {"$inc": {"deaths": 1}, "$set": {"state": "waiting"}})
        reason = f"{_DEATHS_BEFORE_FAILING} workers died while running it, the last being {worker}"
        self._jobs.update_one(
            {"_id": job_id, **_OPEN, "deaths": {"$gte": _DEATHS_BEFORE_FAILING}},
            {"$set": _failed(reason)},
        )

    def _enqueue(self, job_id: str, owner: str | None) -> None:
        if not self._fireworks.exist(job_id):
            self._fireworks.add([Ticket(job_id, job_id, share_of(owner), JOBS, _PRIORITY)])


def _failed(reason: str) -> Document:
    return {"state": "failed", "failure": reason, "message": ""}
