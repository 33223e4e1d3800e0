"""Gives claims their turns on one core, reports as it goes, and gives back what it does not finish.

A bundle is given back after its turn. A job, which has no checkpoint, is paused after its turn and stays here.
"""

import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, Self

from qcassay.core.errors import AccessError, UnavailableError
from qcassay.core.queue import FOREVER_SECONDS, JOBS, BundleWork, Claim, Item, Needs, Offer, Queue
from qcassay.methods.calculations import Cause
from qcassay.workers.bundle import Bundle
from qcassay.workers.downloads import Downloads
from qcassay.workers.faults import MORE, needs_after
from qcassay.workers.outbox import Outbox
from qcassay.workers.reporter import Interrupt, Pace, Reporter
from qcassay.workers.running_job import RunningJob
from qcassay.workers.sandbox import LimitError, Sandbox
from qcassay.workers.settings import WorkerSettings

# After this long the rest of a bundle is given back, so that more urgent work need not wait for it.
_TURN_SECONDS = 60.0
# A job has the core for this long, and then other work has it for as long.
_JOB_TURN_SECONDS = 10.0
# A claim costs the server as much as several reports.
REPORTS_IN_A_TURN = 4
_MOST_JOBS = 4
# A trip to the engine's process costs as much as a small GFN calculation, so quick ones travel together.
_BATCH_SECONDS = 0.05
# What has had this share of a worker's whole walltime has failed; what has had a tenth is left to fresher workers.
_FAIR_SHARE_OF_WALLTIME = 0.7
_NOTABLE_SHARE_OF_WALLTIME = 0.1

# A file is refused once the lease has lapsed. If the token is at fault, the report that follows says so.
_ENDS_A_CLAIM = (Interrupt, UnavailableError, AccessError)


class Runner:
    def __init__(
        self, queue: Queue, settings: WorkerSettings, must_stop: Callable[[], bool], pace: Pace | None = None
    ) -> None:
        self.outbox = Outbox(queue, settings.spool)
        self.pace = pace or Pace(queue)
        self._queue = queue
        self._settings = settings
        self._must_stop = must_stop
        self._deadline = time.monotonic() + settings.walltime_seconds
        self._sandbox = Sandbox(settings.memory_mb, self._pulse, settings.cores_per_calculation)
        self._downloads = Downloads(queue)
        # Oldest first; and the same in the order of their next turns.
        self._jobs: list[RunningJob] = []
        self._turns: deque[RunningJob] = deque()
        self._job_is_due_at = 0.0
        self._is_crowded = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with ExitStack() as stack:
            stack.callback(self._downloads.close)
            stack.callback(self._sandbox.close)
            for job in self._jobs:
                stack.callback(self._end_job, job, self._stopped(job.sandbox.awake_seconds))

    @property
    def has_jobs(self) -> bool:
        return bool(self._jobs)

    @property
    def job_is_due(self) -> bool:
        return self.has_jobs and (self._is_crowded or time.monotonic() > self._job_is_due_at)

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def is_past_walltime(self) -> bool:
        return self.seconds_left < 0

    def offer(self, broken: Mapping[str, str]) -> Offer:
        """What this core can take now, beside the jobs that it holds."""
        settings = self._settings
        declined = {*broken, *([JOBS] if len(self._jobs) >= _MOST_JOBS else [])}
        longest = min(settings.time_limit_seconds, FOREVER_SECONDS)
        # A job gives way only to calculations that are no longer than it has been itself.
        patience = max(_TURN_SECONDS, self._jobs[0].sandbox.awake_seconds) if self._jobs else FOREVER_SECONDS
        return Offer.model_construct(
            worker=settings.name,
            categories=[category for category in settings.categories if category not in declined],
            broken=dict(broken),
            memory_mb=min(settings.memory_mb, settings.job_memory_mb - self._jobs_memory_mb()),
            most_memory_mb=settings.whole_memory_mb or settings.memory_mb,
            seconds=min(longest, self.seconds_left),
            most_seconds=min(longest, settings.walltime_seconds),
            paused_jobs=len(self._jobs),
            rough_seconds=patience,
            report_seconds=self.pace.seconds(),
        )

    def run(self, claim: Claim, offer: Offer) -> None:
        """Give the claim its first turn."""
        reporter = Reporter(claim, self.outbox, self.pace, offer.report_seconds)
        if isinstance(claim.work, BundleWork):
            self._reporter, self._offer = reporter, offer
            self._run_bundle(claim.work)
        else:
            self._jobs.append(job := RunningJob(self._queue, reporter, claim.work, offer, self._settings))
            self._turns.appendleft(job)
            self.resume_job()

    def run_alone(self, claim: Claim, offer: Offer) -> None:
        """A job gives way to nothing."""
        self.run(claim, offer)
        while self._jobs:
            self.resume_job()

    def resume_job(self) -> None:
        """Give the next job a turn."""
        job, turn_ends = self._turns[0], time.monotonic() + self._turn_seconds(_JOB_TURN_SECONDS)
        self._turns.rotate(-1)
        job.sandbox.resume()
        try:
            for progress in job.steps:
                if self._must_stop() or self.is_past_walltime:
                    return self._end_job(job, self._stopped(job.sandbox.awake_seconds))
                job.reporter.beat(progress.message)
                self._keep_paused_jobs(running=job)
                if time.monotonic() > turn_ends:
                    return job.sandbox.pause()
        except _ENDS_A_CLAIM as reason:
            return self._end_job(job, {"message": str(reason)})
        except Exception as error:
            self._end_job(job, {"message": str(error)})
            raise
        finally:
            self._job_is_due_at = time.monotonic() + self._turn_seconds(_JOB_TURN_SECONDS)
        return self._end_job(job, job.ending)

    def _end_job(self, job: RunningJob, ending: dict[str, Any]) -> None:
        if job in self._jobs:
            self._jobs = [each for each in self._jobs if each is not job]
            self._turns.remove(job)
            self._is_crowded &= self.has_jobs
            job.steps.close()
            job.reporter.finish(**ending)

    def _keep_paused_jobs(self, running: RunningJob | None = None) -> None:
        """Renew their leases. If all that is here has outgrown the memory, the latest to come must go."""
        for job in self._jobs:
            try:
                if job is not running:
                    job.reporter.beat("paused while other work has its turn")
            except Interrupt as reason:
                self._end_job(job, {"message": str(reason)})
        is_shared = any(job is not running for job in self._jobs)
        bundle_mb = self._sandbox.memory_mb() if is_shared and not running else 0.0
        if is_shared and bundle_mb + self._jobs_memory_mb() > self._settings.job_memory_mb:
            self._is_crowded = True
            no_room = Interrupt("there is no room for it beside a job")
            if running in (None, self._jobs[-1]):
                raise no_room
            self._end_job(self._jobs[-1], {"message": str(no_room)})

    def _jobs_memory_mb(self) -> float:
        return sum(job.sandbox.memory_mb() for job in self._jobs)

    def _turn_seconds(self, at_least: float) -> float:
        return max(at_least, REPORTS_IN_A_TURN * self.pace.seconds())

    def _stopped(self, seconds: float) -> dict[str, Any]:
        """The last report on work that has run for so long, when the worker stops."""
        share = seconds / self._settings.walltime_seconds if self.is_past_walltime and seconds else 0.0
        ending: dict[str, Any] = {"message": "stopped"}
        if share > _NOTABLE_SHARE_OF_WALLTIME:
            ending["needs"] = Needs(seconds=MORE * seconds)
        if share > _FAIR_SHARE_OF_WALLTIME:
            ending["failure"] = f"was still running at the worker's walltime, after {seconds:,.0f} s"
        return ending

    def _run_bundle(self, work: BundleWork) -> None:
        ending: dict[str, Any] = {}
        self._batch: Sequence[Item] = ()
        try:
            self._compute(work)
        except _ENDS_A_CLAIM as reason:
            ending = {"message": str(reason), "needs": self._stopped(self._batch_seconds()).get("needs")}
        except Exception as error:
            ending = {"message": str(error)}
            raise
        finally:
            self._reporter.finish(**ending)

    def _compute(self, work: BundleWork) -> None:
        bundle = Bundle(work, self._reporter.claim.category, self._sandbox, self._downloads, self._needs_after)
        if work.careful:
            # A death while the engine starts says nothing about the first calculation.
            bundle.require_engines()
        turn_ends = time.monotonic() + self._turn_seconds(_JOB_TURN_SECONDS if self._jobs else _TURN_SECONDS)
        start, size = 0, 1
        while start < len(work.items) and (started := time.monotonic()) < turn_ends:
            batch = work.items[start : start + size]
            self._pulse(starting=batch[0].structure_id if work.careful else None)
            self._batch, self._batch_began = batch, self._sandbox.awake_seconds
            outcomes = bundle.outcomes(batch, self._settings.time_limit_seconds)
            self._batch = ()
            self._reporter.outcomes.extend(outcomes)
            start += size
            if not work.careful:
                size = max(1, min(4 * size, int(size * _BATCH_SECONDS / (time.monotonic() - started))))

    def _batch_seconds(self) -> float:
        return self._sandbox.awake_seconds - self._batch_began if self._batch else 0.0

    def _needs_after(self, cause: Cause) -> Needs:
        seconds = self._settings.time_limit_seconds
        if self.is_past_walltime:
            seconds = min(seconds, self._batch_seconds())
        return needs_after(cause, self._offer, self._settings.memory_mb, seconds)

    def _pulse(self, message: str = "", starting: str | None = None) -> None:
        if self._must_stop() or self.is_past_walltime:
            # In a batch of several, there is no telling which is the long one.
            if len(self._batch) == 1 and (failure := self._stopped(self._batch_seconds()).get("failure")):
                raise LimitError("time", failure)
            raise Interrupt("stopped")
        self._reporter.beat(message, starting)
        self._keep_paused_jobs()
