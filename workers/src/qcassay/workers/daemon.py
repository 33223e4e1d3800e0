"""The worker's loop, and a pool of them with one core each."""

import contextlib
import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from qcassay.core.errors import QcassayError, UnavailableError
from qcassay.core.queue import JOBS, Claim, Offer, Queue
from qcassay.methods.registry import installed
from qcassay.workers.runner import BrokenNodeError, Runner
from qcassay.workers.settings import WorkerSettings

log = logging.getLogger(__name__)

_OUTAGE_POLL_SECONDS = 2.0


@dataclass
class Activity:
    """Shared by a pool, which holds its cores until all are idle and so may as well keep them all ready.

    `broken` maps each engine that has failed its self-test on this node to the cause.
    """

    cores: int = 1
    last_busy: float = field(default_factory=time.monotonic)
    announced: bool = False
    broken: dict[str, str] = field(default_factory=dict)

    @property
    def idle_seconds(self) -> float:
        return time.monotonic() - self.last_busy


def work(queue: Queue, settings: WorkerSettings, stop: threading.Event, activity: Activity | None = None) -> None:
    """Claim and run until stopped, out of walltime or idle for too long."""
    shared = activity or Activity()
    busy_until = time.monotonic()
    deadline = busy_until + settings.walltime_seconds
    registry = installed()
    engines = [category for category in settings.categories if category != JOBS]

    def must_stop() -> bool:
        return stop.is_set() or time.monotonic() > deadline

    def must_stop_claim() -> bool:
        shared.last_busy = time.monotonic()
        return must_stop()

    def claim_for(memory_mb: float) -> Claim | None:
        broken = dict(shared.broken)
        if not (categories := [category for category in settings.categories if category not in broken]):
            raise QcassayError(next(iter(broken.values())))
        return queue.claim(Offer(worker=settings.name, categories=categories, memory_mb=memory_mb, broken=broken))

    with Runner(queue, settings, must_stop_claim) as runner:
        while not must_stop():
            try:
                if not shared.announced:
                    queue.announce(registry.offers(engines))
                    shared.announced = True
                runner.outbox.flush()
                if claim := claim_for(settings.memory_mb):
                    runner.run(claim)
                elif (whole := settings.whole_memory_mb) and shared.idle_seconds > 1 and (claim := claim_for(whole)):
                    with Runner(queue, replace(settings, memory_mb=whole), must_stop_claim) as large:
                        large.run(claim)
                if claim:
                    busy_until = shared.last_busy = time.monotonic()
                    continue
                # A large node asks no more often than a small one.
                pause = min(0.05 + (time.monotonic() - busy_until) / 20, 1.0) * max(1, shared.cores / 4)
            except UnavailableError as error:
                log.warning("%s: %s", settings.name, error)
                pause = _OUTAGE_POLL_SECONDS
            except BrokenNodeError as error:
                shared.broken[error.category] = str(error)
                # Engines that have no self-test are no reason to hold a node.
                if not any(registry.engines[name].probe for name in engines if name not in shared.broken):
                    raise
                log.error("%s claims no more of this work: %s", settings.name, error)
                continue
            if shared.idle_seconds > settings.idle_seconds:
                return
            stop.wait(pause)


@contextlib.contextmanager
def pool(queue: Queue, settings: WorkerSettings, cores: int, stop: threading.Event) -> Iterator[list[Future[None]]]:
    """Workers run while the block lasts, and then give back their work. Threads suffice: engines are processes."""
    activity = Activity(cores)
    with ThreadPoolExecutor(max(cores, 1), "worker") as threads:
        try:
            others = replace(settings, whole_memory_mb=None)
            named = (replace(others if i else settings, name=f"{settings.name}/{i + 1}") for i in range(cores))
            yield [threads.submit(work, queue, each, stop, activity) for each in named]
        finally:
            stop.set()
