"""The cores and memory that this process has been granted."""

import os

import psutil


def granted_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def granted_memory_mb() -> float:
    return 0.9 * psutil.virtual_memory().total / 2**20


def usable_seconds(walltime_seconds: float | None = None) -> float:
    """The time left for work, less a margin in which to hand it back."""
    return walltime_seconds - min(0.1 * walltime_seconds, 60) if walltime_seconds else float("inf")
