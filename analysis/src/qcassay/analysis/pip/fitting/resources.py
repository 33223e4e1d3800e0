"""The memory and time that a fit needs, and the size of basis that suits them."""

from pathlib import Path

import psutil

from qcassay.analysis.pip.fitting.design import BLOCK_BYTES, Design
from qcassay.analysis.pip.fitting.solvers import NormalEquations, Solver, StreamedQR
from qcassay.analysis.pip.fitting.triangle import PANEL
from qcassay.analysis.potential.bonds import SMALL_MOLECULE_ATOMS
from qcassay.core.errors import InputError
from qcassay.core.training import TrainingData

MOST_TERMS = 20_000
MOST_QR_TERMS = 2500
# Matrix products on one core of a recent desktop, and four minutes of them.
MULTIPLY_ADDS_PER_SECOND = 2e10
_BUDGET = 240 * MULTIPLY_ADDS_PER_SECOND


def count_equations(data: TrainingData) -> int:
    return len(data) + int(data.has_gradient.sum()) * max(1, 3 * len(data.symbols) - 6)


def most_terms(data: TrainingData, memory_gb: float) -> int:
    small = len(data.symbols) <= SMALL_MOLECULE_ATOMS
    terms = min(MOST_QR_TERMS if small else MOST_TERMS, max(10, count_equations(data) // 2))
    while terms > 100 and gigabytes(terms, 1) > memory_gb:
        terms = terms * 9 // 10
    return terms


def within_budget(design: Design, data: TrainingData, memory_gb: float) -> Design:
    """Cut to a few minutes' work, but never below what a thousand of the frames would be given."""

    def cut(design: Design, data: TrainingData) -> Design:
        while (excess := multiply_adds(NormalEquations, design, data, passes=1, solves=2) / _BUDGET) > 1:
            design = design.leading(max(2, int(0.97 * len(design.basis) / excess**0.5)))
        return design

    few = data.sample(1000)
    least = cut(design.leading(min(len(design.basis), most_terms(few, memory_gb))), few)
    return max(cut(design, data), least, key=lambda design: len(design.basis))


def choose_solver(design: Design, data: TrainingData) -> type[Solver]:
    quick = len(design.basis) <= MOST_QR_TERMS and multiply_adds(StreamedQR, design, data, 1, 0) <= _BUDGET
    return StreamedQR if quick else NormalEquations


def multiply_adds(solver: type[Solver], design: Design, data: TrainingData, passes: int, solves: int) -> float:
    terms = len(design.basis)
    one_pass = sum(solver.work(terms, width, rows) for width, rows in design.shapes(data))
    return passes * one_pass + solves * terms**3 / 6


def gigabytes(terms: int, triangles: int) -> float:
    matrices = 4 * 8 * terms**2 if terms <= MOST_QR_TERMS else triangles * 4 * terms * (terms + PANEL)
    return (matrices + min(3 * BLOCK_BYTES, 10**5 * terms) + 3e8) / 1e9


def check_memory(terms: int, memory_gb: float) -> None:
    if (needed := gigabytes(terms, 1)) > memory_gb:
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
