"""Runs claims on one core: computes, reports as it goes, and gives back what it does not finish.

A bundle is given back after its turn. A job, which has no checkpoint, is paused after its turn and stays here.
"""

import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from qcassay.core.calculation import Calculation, Properties
from qcassay.core.drafts import replacing
from qcassay.core.errors import AccessError, InputError, NotFoundError, UnavailableError
from qcassay.core.queue import FOREVER_SECONDS, JOBS, BundleWork, Claim, Item, Needs, Offer, Outcome, Queue
from qcassay.methods import Method
from qcassay.methods.calculations import Cause, as_parts, calls_for
from qcassay.methods.parsing import stored_method
from qcassay.methods.sums import add_up
from qcassay.workers.faults import MORE, BrokenNodeError, needs_after, require_engines
from qcassay.workers.outbox import Outbox
from qcassay.workers.reporter import Interrupt, Pace, Reporter
from qcassay.workers.running_job import RunningJob
from qcassay.workers.sandbox import LimitError, Sandbox
from qcassay.workers.sandboxed import SandboxedEngines
from qcassay.workers.scratch import new_scratch, require_scratch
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
        self._engines = SandboxedEngines(self._sandbox, settings.time_limit_seconds)
        self._downloads: TemporaryDirectory[str] | None = None
        # Oldest first; and the same in the order of their next turns.
        self._jobs: list[RunningJob] = []
        self._turns: deque[RunningJob] = deque()
        self._job_is_due_at = 0.0
        self._is_crowded = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with ExitStack() as stack:
            if self._downloads:
                stack.callback(self._downloads.cleanup)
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
        properties = frozenset(work.properties)
        methods = {name: self._method(name, key, properties) for name, key in work.keys.items()}
        part_keys = {name: key for each in methods.values() for name, key in each.part_keys(properties).items()}
        if work.careful:
            # A death while the engine starts says nothing about the first calculation.
            self._require_engines(methods.values())
        turn_ends = time.monotonic() + self._turn_seconds(_JOB_TURN_SECONDS if self._jobs else _TURN_SECONDS)
        start, size = 0, 1
        while start < len(work.items) and (started := time.monotonic()) < turn_ends:
            batch = work.items[start : start + size]
            self._pulse(starting=batch[0].structure_id if work.careful else None)
            self._batch, self._batch_began = batch, self._sandbox.awake_seconds
            results, needs = self._calculate(batch, methods, properties)
            self._batch = ()
            for item, calculations in zip(batch, results, strict=True):
                for each in calculations:
                    key = work.keys[each.method] if each.method in item.methods else part_keys[each.method]
                    # The failure of a sum ends with that of its part.
                    lacked = (needs[text] for text in needs if each.failure and each.failure.endswith(text))
                    self._reporter.outcomes.append(Outcome(item.structure_id, key, each, next(lacked, None)))
            start += size
            if not work.careful:
                size = max(1, min(4 * size, int(size * _BATCH_SECONDS / (time.monotonic() - started))))

    def _batch_seconds(self) -> float:
        return self._sandbox.awake_seconds - self._batch_began if self._batch else 0.0

    def _method(self, name: str, key: str, properties: Properties) -> Method:
        try:
            method = stored_method(name, key, properties)
        except (InputError, ImportError) as error:
            raise BrokenNodeError(self._reporter.claim.category, error) from error
        if method.key(properties) != key:
            raise BrokenNodeError(method.engine, f"its settings for {name} are not the study's; compare the releases")
        return method

    def _calculate(
        self, items: Sequence[Item], methods: Mapping[str, Method], properties: Properties
    ) -> tuple[list[list[Calculation]], dict[str, Needs]]:
        """For each item its methods' calculations, and then the new parts of their sums, which others may share.

        With them, for the text of each failure that came from the node or a limit, what another attempt needs.
        """
        files, lost = self._download(file_id for method in methods.values() for file_id in method.files)
        parts = {(item.structure, each.method): each for item in items for each in item.known}
        calls = []
        for item in items:
            wanted = (methods[name] for name in item.methods if lost.keys().isdisjoint(methods[name].files))
            calls += calls_for(item.structure, wanted, properties, files, parts)
        results = self._engines.run(calls, together=len(items) > 1)
        causes = {each.failure: each.provenance.get("cause") for result in results for each in result if each.failure}
        needs = {text: self._needs_after(cause) for text, cause in causes.items() if cause}
        if set(causes.values()) - {"memory", "time"}:
            # A failure is stored for every study to share, so it counts only if this node still works.
            require_scratch([*files.values(), *self._sandbox.scratch_files()])
            self._require_engines(methods.values())
        fresh = as_parts(calls, results)
        parts |= fresh

        def outcomes(item: Item) -> list[Calculation]:
            done, structure = {}, item.structure
            for method in map(methods.__getitem__, item.methods):
                if failure := next((lost[file_id] for file_id in method.files if file_id in lost), None):
                    done[method.name] = Calculation.failed(method.name, structure, failure)
                    continue
                done[method.name] = add_up(method, structure, parts)
                for model in method.models if method.is_sum else ():
                    if (part := fresh.get((structure, model.name))) and not part.failure:
                        done[part.method] = part
            return list(done.values())

        return [outcomes(item) for item in items], needs

    def _needs_after(self, cause: Cause) -> Needs:
        seconds = self._settings.time_limit_seconds
        if self.is_past_walltime:
            seconds = min(seconds, self._batch_seconds())
        return needs_after(cause, self._offer, self._settings.memory_mb, seconds)

    def _require_engines(self, methods: Iterable[Method]) -> None:
        engines = dict.fromkeys(model.engine for method in methods for model in method.models)
        require_engines(self._sandbox, engines, self._reporter.claim.category)

    def _download(self, file_ids: Iterable[str]) -> tuple[dict[str, Path], dict[str, str]]:
        """The path of each file, and the message for each that is gone."""
        paths, lost = {}, {}
        for file_id in file_ids:
            if not (self._downloads and Path(self._downloads.name).is_dir()):
                self._downloads = new_scratch()
            try:
                if not (path := Path(self._downloads.name, file_id)).exists():
                    with replacing(path) as draft:
                        draft.write_bytes(self._queue.read_file(file_id))
                paths[file_id] = path
            except NotFoundError as error:
                lost[file_id] = str(error)
        return paths, lost

    def _pulse(self, message: str = "", starting: str | None = None) -> None:
        if self._must_stop() or self.is_past_walltime:
            # In a batch of several, there is no telling which is the long one.
            if len(self._batch) == 1 and (failure := self._stopped(self._batch_seconds()).get("failure")):
                raise LimitError("time", failure)
            raise Interrupt("stopped")
        self._reporter.beat(message, starting)
        self._keep_paused_jobs()
