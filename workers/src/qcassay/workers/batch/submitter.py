"""Keeps worker jobs in the batch queue for as long as work waits that they can serve."""

import hashlib
import logging
import math
import os
import sys
import time
from pathlib import Path

from qcassay.core.errors import QcassayError, UnavailableError
from qcassay.core.queue import Demand, Queue
from qcassay.core.secrets import write_secret
from qcassay.methods.registry import installed
from qcassay.workers.batch.script import JobFiles, JobRequest, job_script
from qcassay.workers.batch.systems import SYSTEMS, Adapter
from qcassay.workers.connection import SECRET_VARIABLES, queue_address, secret_variable

log = logging.getLogger(__name__)

_FAILED_ROUNDS_BEFORE_GIVING_UP = 5


def job_files(request: JobRequest, folder: Path) -> JobFiles:
    """The same command gets the same name, and so finds its earlier jobs. SGE shows ten characters of a name."""
    digest = hashlib.sha256(repr((request, queue_address(request.server), folder.resolve())).encode()).hexdigest()
    return JobFiles(folder.resolve() / f"qca-{digest[:6]}")


class Submitter:
    """A round fails if a job was refused in it, or if all jobs that ended in it had been of no use. After
    one, jobs are tried singly and ever more rarely, until one of them works."""

    def __init__(self, queue: Queue, request: JobRequest, files: JobFiles, jobs: int, poll_seconds: float) -> None:
        self._queue, self._request, self._files = queue, request, files
        self._most_jobs, self._poll_seconds = jobs, poll_seconds
        self._adapter = Adapter(SYSTEMS[request.system])
        self._jobs: set[str] = set()
        self._on_trial: str | None = None
        self._failed_rounds = 0
        self._paused_until = 0.0
        self._said = ""
        self._announced = False

    def run(self, until_done: bool) -> None:
        """Takes the secrets out of this process's environment, since batch systems show a job's to other users."""
        script = job_script(self._request, self._files)
        secrets = {name: os.environ.pop(name, "") for name in SECRET_VARIABLES}
        self._files.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._files.script.write_text(script)
        write_secret(self._files.secret, secrets[secret_variable(self._request.server)].strip() + "\n")
        log.info("The jobs are named %s, and their logs are in %s", self._files.name, self._files.folder)
        try:
            while self._round() or not until_done:
                time.sleep(self._poll_seconds)
        finally:
            # Jobs that are still pending will need it.
            if not self._jobs:
                self._files.secret.unlink(missing_ok=True)

    def _round(self) -> bool:
        """Returns whether anything is left to wait for."""
        try:
            health = self._look_at_jobs()
            self._announce()
            demand = self._queue.demand(self._request.offer)
            whole = self._queue.demand(self._request.offer.model_copy(update={"memory_mb": sys.float_info.max}))
        except UnavailableError as error:
            self._say(str(error))
            return True
        self._submit(demand, pending=len(self._jobs - health.keys()))
        too_large = whole.waiting - demand.waiting
        self._say(
            f"Jobs in the batch queue: {len(self._jobs)}. {'Work' if demand.waiting else 'No work'} waits for them."
            + (" Some work needs more than their --memory." if too_large > 0 else "")
        )
        return bool(self._jobs or demand.waiting or demand.running)

    def _announce(self) -> None:
        """The jobs start only once work waits, so the server must hear of their plug-ins from here."""
        if not self._announced:
            registry = installed()
            self._queue.announce(registry.offers(set(self._request.offer.categories) & set(registry.found())))
            self._announced = True

    def _look_at_jobs(self) -> dict[str, str]:
        """Judge those that have ended. Returns the health of those that have started."""
        listed = self._adapter.job_ids(self._files.name)
        ended, self._jobs = self._jobs - listed, listed
        # Listing the folder makes a network file system show new files.
        health = {path.stem: path.read_text() for path in self._files.folder.glob("*.health")}
        for job in ended:
            (self._files.folder / f"{job}.health").unlink(missing_ok=True)
        useful = {job for job in ended if health.get(job) in ("idle", "delivered")}
        if useful or health.get(self._on_trial or "") == "delivered":
            self._failed_rounds, self._on_trial, self._paused_until = 0, None, 0.0
        elif ended:
            job = max(ended, key=int)
            self._back_off(f"job {job} ended without a result; see {self._files.log(job)}")
        return health

    def _submit(self, demand: Demand, pending: int) -> None:
        if time.monotonic() < self._paused_until or self._on_trial in self._jobs:
            return
        wanted = min(math.ceil(demand.waiting / self._request.cores) - pending, self._most_jobs - len(self._jobs))
        for _ in range(min(wanted, 1) if self._failed_rounds else wanted):
            job = self._adapter.submit(self._files.script)
            if job is None:
                self._back_off("the batch system refused a job, for the reason above")
                return
            log.info("Submitted job %s", job)
            self._jobs.add(job)
            self._on_trial = job if self._failed_rounds else None

    def _back_off(self, cause: str) -> None:
        self._failed_rounds += 1
        # While other jobs are in the queue, the cause may be a site's limit on jobs, or one bad node.
        if self._failed_rounds >= _FAILED_ROUNDS_BEFORE_GIVING_UP and not self._jobs:
            raise QcassayError(f"giving up after {self._failed_rounds} failed rounds in a row: {cause}")
        pause = self._poll_seconds * 2 ** min(self._failed_rounds, 8)
        self._paused_until = time.monotonic() + pause
        log.warning("No new job for %g s: %s", pause, cause)

    def _say(self, message: str) -> None:
        if message != self._said:
            log.info("%s", message)
        self._said = message
