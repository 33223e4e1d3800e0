"""The environment variables that reach an engine's process. No other of ours does, since some hold secrets."""

import os

import psutil

MEMORY_VARIABLE = "QCASSAY_MEMORY_LIMIT_MB"
CORES_VARIABLE = "OMP_NUM_THREADS"
MODELS_VARIABLE = "QCASSAY_MODELS"


def cores() -> int:
    return int(os.environ.get(CORES_VARIABLE, "1").partition(",")[0] or 1)


def memory_limit_mb() -> float:
    """What this calculation or job may use: its sandbox's limit, or outside one half of the machine."""
    return float(os.environ.get(MEMORY_VARIABLE) or psutil.virtual_memory().total / 2**21)
