"""The worker's loop, and a pool of them with one core each."""

import contextlib
import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from qcassay.core.errors import QcassayError, UnavailableError
from qcassay.core.queue import JOBS, Queue
from qcassay.methods.registry import installed
from qcassay.workers.faults import BrokenNodeError
from qcassay.workers.reporter import Pace
from qcassay.workers.runner import Runner
from qcassay.workers.scratch import require_scratch
from qcassay.workers.settings import WorkerSettings

log = logging.getLogger(__name__)

_OUTAGE_POLL_SECONDS = 2.0
# A broken engine is tried again after this long, since a node may be mended.
_BROKEN_SECONDS = 300.0


@dataclass
class Activity:
    """Shared by a pool, which holds its cores until all are idle and so may as well keep them all ready.

    `broken` maps each engine that has failed its self-test on this node to the cause.
    """

    pace: Pace
    cores: int = 1
    last_busy: float = field(default_factory=time.monotonic)
    announced: bool = False
    broken: dict[str, str] = field(default_factory=dict)
    last_broken: float = 0.0

    @property
    def idle_seconds(self) -> float:
        return time.monotonic() - self.last_busy


def work(
    queue: Queue,
    settings: WorkerSettings,
    stop: threading.Event,
    activity: Activity | None = None,
    may_take_whole_memory: bool = True,
) -> None:
    """Claim and run until stopped, out of walltime or idle for too long."""
    shared = activity or Activity(Pace(queue))
    registry = installed()
    engines = [category for category in settings.categories if category != JOBS]

    def must_stop_claim() -> bool:
        shared.last_busy = time.monotonic()
        return stop.is_set()

    def take_turn() -> bool:
        """Returns whether there was anything to do."""
        if not shared.announced:
            queue.announce(registry.offers(engines))
            shared.announced = True
        runner.outbox.flush()
        if time.monotonic() > shared.last_broken + _BROKEN_SECONDS:
            shared.broken = {}
        offer = runner.offer(dict(shared.broken))
        if not (offer.categories or runner.has_jobs):
            raise QcassayError(next(iter(offer.broken.values())))
        if offer.categories and (claim := queue.claim(offer)):
            runner.run(claim, offer)
            return True
        whole = settings.whole_memory_mb if may_take_whole_memory and not runner.has_jobs else None
        offer = offer.model_copy(update={"memory_mb": whole})
        if whole and shared.idle_seconds > 1 and (claim := queue.claim(offer)):
            with Runner(queue, replace(settings, memory_mb=whole), must_stop_claim, shared.pace) as large:
                large.run_alone(claim, offer)
            return True
        return False

    busy_until = time.monotonic()
    was_busy, disk_failed = True, False
    with Runner(queue, settings, must_stop_claim, shared.pace) as runner:
        while not (stop.is_set() or runner.is_past_walltime):
            pause = _OUTAGE_POLL_SECONDS
            try:
                if runner.job_is_due or (runner.has_jobs and not was_busy):
                    runner.resume_job()
                    was_busy = True
                else:
                    was_busy = False
                    if disk_failed:
                        require_scratch()
                    disk_failed, was_busy = False, take_turn()
                if was_busy:
                    busy_until = shared.last_busy = time.monotonic()
                    continue
                # A large node asks no more often than a small one.
                pause = min(0.05 + (time.monotonic() - busy_until) / 20, 1.0) * max(1, shared.cores / 4)
                pause = max(pause, shared.pace.seconds())
            except UnavailableError as error:
                log.warning("%s: %s", settings.name, error)
            except OSError as error:
                log.warning("%s waits for its temporary folder: %s", settings.name, error)
                disk_failed = True
            except BrokenNodeError as error:
                shared.broken[error.category], shared.last_broken = str(error), time.monotonic()
                # Engines that only run users' files are no reason to hold a node.
                if not any(registry.engines[name].probe for name in engines if name not in shared.broken):
                    raise
                log.error("%s claims none of this work for now: %s", settings.name, error)
                continue
            if runner.has_jobs:
                continue
            if shared.idle_seconds > settings.idle_seconds:
                return
            stop.wait(min(pause, runner.seconds_left))


@contextlib.contextmanager
def pool(queue: Queue, settings: WorkerSettings, cores: int, stop: threading.Event) -> Iterator[list[Future[None]]]:
    """Workers run while the block lasts, and then give back their work. Threads suffice: engines are processes."""
    activity = Activity(Pace(queue), cores)
    with ThreadPoolExecutor(max(cores, 1), "worker") as threads:
        try:
            named = (replace(settings, name=f"{settings.name}/{number + 1}") for number in range(cores))
            yield [threads.submit(work, queue, each, stop, activity, not number) for number, each in enumerate(named)]
        finally:
            stop.set()
