"""The cores, memory and time that this process has been granted: the least of what each authority allows."""

import contextlib
import math
import os
import signal
import threading
from collections.abc import Iterator

import proclimits
import psutil

from qcassay.workers.batch.grant import job_grant

# The rest is for the worker itself and for the system.
ENGINE_SHARE_OF_MEMORY = 0.9
# LSF and SGE announce the end of a job with the user signals.
_ENDINGS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)


def granted_cores() -> int:
    machine = os.cpu_count() or 1
    affinity = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else machine
    return max(1, int(min(affinity, proclimits.get_cpu_limit() or machine, job_grant().cores)))


def granted_memory_mb() -> float:
    """For the engines of all cores together."""
    machine, job = psutil.virtual_memory().total / 2**20, job_grant()
    cgroup = proclimits.get_memory_budget()
    stated = min(job.memory_mb, cgroup.limit / 2**20 if cgroup else math.inf)
    # A batch job with no stated memory still shares its node.
    fair_share = machine * min(1, job.cores / (os.cpu_count() or 1))
    return ENGINE_SHARE_OF_MEMORY * (min(stated, machine) if stated < math.inf else fair_share)


def usable_seconds(walltime_seconds: float | None = None) -> float:
    """The time left for work, less a margin in which to hand it back."""
    left = max(0, min(walltime_seconds or math.inf, job_grant().seconds_left()))
    return left - min(max(0.1 * left, 5), 60, 0.5 * left)


@contextlib.contextmanager
def stop_on_signals(stop: threading.Event) -> Iterator[None]:
    """Set the event when the process is told to end. Under `nohup` a closed terminal does not count."""
    heeded = (number for number in _ENDINGS if (number, signal.getsignal(number)) != (signal.SIGHUP, signal.SIG_IGN))
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
