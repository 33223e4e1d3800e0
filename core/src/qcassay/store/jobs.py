"""Jobs: long analyses that run as Fireworks, files in and a result out. An upload is a job that is born finished."""

import json
from collections.abc import Mapping

from qcassay.core.errors import ConflictError, NotFoundError
from qcassay.core.jsonable import to_json
from qcassay.core.queue import JobWork, Report
from qcassay.core.status import Job
from qcassay.store.documents import Database, Document, new_id, now
from qcassay.store.files import Files
from qcassay.store.launchpad import Fireworks, Ticket

# Someone is waiting for a job, so it goes before the bundles of any study of ordinary priority.
_PRIORITY = 0.9
_DEATHS_BEFORE_FAILING = 3
_OPEN = {"state": {"$in": ["waiting", "running"]}}


class Jobs:
    def __init__(self, database: Database, fireworks: Fireworks, files: Files) -> None:
        self._jobs = database.jobs
        self._leases = database.leases
        self._fireworks = fireworks
        self._files = files

    def submit(self, kind: str, name: str, options: object, inputs: Mapping[str, bytes]) -> Job:
        """Queue `qcassay.workers.jobs.<kind>.run`. The inputs' names become file names on the worker."""
        job_id, input_ids = new_id(), {input_name: new_id() for input_name in inputs}
        for input_name, content in inputs.items():
            self._files.write(input_ids[input_name], content)
        job = self._insert(job_id, kind, name, options, state="waiting", inputs=list(input_ids.items()))
        self._enqueue(job_id)
        return job

    def keep(self, kind: str, name: str, output: bytes, result: object = None, options: object = None) -> Job:
        """Store an upload, with what is known about it as its result."""
        job_id = new_id()
        self._files.write(job_id, output)
        return self._insert(job_id, kind, name, options or {}, state="finished", inputs=[], result=to_json(result))

    def get(self, kind: str, job_id: str) -> Job:
        return as_job(self._get(kind, job_id))

    def is_finished(self, kind: str, job_id: str) -> bool:
        return bool(self._jobs.count_documents({"_id": job_id, "kind": kind, "state": "finished"}))

    def latest(self, kind: str, offset: int = 0, limit: int = 100, name: str | None = None) -> list[Job]:
        wanted = {"kind": kind} | ({} if name is None else {"name": name})
        return [as_job(job) for job in self._jobs.find(wanted, sort=[("created", -1)], skip=offset, limit=limit)]

    def output(self, kind: str, job_id: str) -> bytes:
        job = self._get(kind, job_id)
        if job["state"] == "failed":
            raise ConflictError(f"{kind} {job_id} failed: {job['failure']}")
        if job["state"] != "finished":
            raise ConflictError(f"{kind} {job_id} is still {job['state']}")
        return self._files.read(job_id)

    def delete(self, kind: str, job_id: str) -> None:
        """A running job is stopped at its worker's next heartbeat."""
        job = self._get(kind, job_id)
        self._fireworks.remove(job_id)
        self._leases.delete_many({"work": job_id})
        self._jobs.delete_one({"_id": job_id})
        for file_id in (job_id, *dict(job["inputs"]).values()):
            self._files.delete(file_id)

    def requeue_open(self) -> None:
        """Give a Firework to each open job that lacks one, after a restore or an interrupted submission."""
        for job_id in self._jobs.distinct("_id", _OPEN):
            if not self._fireworks.exist(job_id):
                self._enqueue(job_id)

    def start(self, job_id: str) -> JobWork | None:
        job = self._jobs.find_one_and_update({"_id": job_id, **_OPEN}, {"$set": {"state": "running"}})
        if job is None:
            return None
        return JobWork(kind=job["kind"], options=json.loads(job["options"]), inputs=dict(job["inputs"]))

    def write_output(self, job_id: str, content: bytes) -> None:
        """A late worker must not replace a file that calculations may already have used."""
        if self._jobs.count_documents({"_id": job_id, **_OPEN}):
            self._files.write(job_id, content)

    def report(self, report: Report, state_if_open: str) -> bool:
        """Keep the result, failure or progress. Returns whether the job is still open."""
        if report.failure is not None:
            fields: Document = {"state": "failed", "failure": report.failure, "message": ""}
        elif report.result is not None:
            fields = {"state": "finished", "result": to_json(report.result), "message": ""}
        else:
            fields = {"state": state_if_open, "message": report.message}
        was_open = self._jobs.update_one({"_id": report.work_id, **_OPEN}, {"$set": fields}).matched_count
        return bool(was_open) and fields["state"] == state_if_open

    def blame(self, job_id: str, worker: str) -> None:
        """A worker died on this job."""
        self._jobs.update_one({"_id": job_id, **_OPEN}, {"$inc": {"deaths": 1}, "$set": {"state": "waiting"}})
        reason = f"{_DEATHS_BEFORE_FAILING} workers died while running it, the last being {worker}"
        self._jobs.update_one(
            {"_id": job_id, **_OPEN, "deaths": {"$gte": _DEATHS_BEFORE_FAILING}},
            {"$set": {"state": "failed", "failure": reason}},
        )

    def _enqueue(self, job_id: str) -> None:
        self._fireworks.add([Ticket(job_id, job_id, "jobs", _PRIORITY)])

    def _insert(self, job_id: str, kind: str, name: str, options: object, **fields: object) -> Job:
        # Options and results are kept as JSON text, so that no key of a user's can mean anything to MongoDB.
        job = {"_id": job_id, "kind": kind, "name": name, "created": now(), "options": to_json(options), **fields}
        self._jobs.insert_one(job)
        return as_job(job)

    def _get(self, kind: str, job_id: str) -> Document:
        if job := self._jobs.find_one({"_id": job_id, "kind": kind}):
            return job
        raise NotFoundError(f"there is no {kind.replace('_', ' ')} {job_id!r}")


def as_job(job: Document) -> Job:
    parsed = {field: json.loads(job[field]) for field in ("options", "result") if field in job}
    return Job.model_validate(job | parsed | {"id": job["_id"]})
