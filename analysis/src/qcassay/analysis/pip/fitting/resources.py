"""The memory and time that a fit needs. Work is counted in multiply-adds."""

import time
from functools import cache
from pathlib import Path

import numpy as np
import psutil

from qcassay.analysis.pip.fitting.design import BLOCK_BYTES, Design
from qcassay.analysis.pip.fitting.solvers import Solver
from qcassay.core.errors import InputError
from qcassay.core.training import TrainingData

MOST_QR_TERMS = 2500
# Making, copying and scattering one number of a row takes as long as this many multiply-adds in a matrix product.
_HANDLING = 150
_PROCESS_BYTES = 4e8


def count_equations(data: TrainingData) -> int:
    return len(data) + int(data.has_gradient.sum()) * max(1, 3 * len(data.symbols) - 6)


def block_work(solver: type[Solver], terms: int, touched: int, rows: int) -> float:
    return solver.adding_work(terms, touched, rows) + _HANDLING * touched * rows


def adding_work(solver: type[Solver], design: Design, frames: int, gradient_frames: int) -> float:
    shapes = design.shapes(frames, gradient_frames, solver.dense)
    return sum(block_work(solver, len(design.basis), *shape) for shape in shapes)


@cache
def seconds_per_work() -> float:
    """Measured, since cores differ fivefold in the speed of a matrix product."""
    rows, times = np.ones((512, 512)), []
    for _ in range(3):
        start = time.process_time()
        np.matmul(rows, rows.T.copy())
        times.append(time.process_time() - start)
    return max(min(times), 1e-3) / 512**3


def gigabytes(solver: type[Solver], terms: int, copies: int) -> float:
    return (copies * solver.size_bytes(terms) + min(3 * BLOCK_BYTES, 10**5 * terms) + _PROCESS_BYTES) / 1e9


def check_memory(solver: type[Solver], terms: int, memory_gb: float) -> None:
    if (needed := gigabytes(solver, terms, 1)) > memory_gb:
        raise InputError(
            f"a fit of {terms:,} terms needs {needed:,.1f} GB of memory, and {memory_gb:,.1f} GB can be used; "
            "ask for fewer terms"
        )


def free_gigabytes() -> float:
    """A container's limit counts too."""
    free, limit = psutil.virtual_memory().available, Path("/sys/fs/cgroup/memory.max")
    if limit.exists() and (text := limit.read_text().strip()).isdecimal():
        free = min(free, int(text))
    return 0.9 * free / 1e9
