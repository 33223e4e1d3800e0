"""Energy and gradient on one core, from Python, beside jaxpip where that is installed.

The coefficients do not change the time, so the surfaces here are rough fits with the full number of terms.
"""

import importlib.util
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numba
import numpy as np

from benchmarks.pip_fits import ASPIRIN_PAPER, rmd17
from benchmarks.report import Row, main
from qcassay.analysis.pip import FitOptions, Surface, fit
from qcassay.analysis.pip.fitting.setup import Setup, set_up
from qcassay.analysis.pip.kernel.lanes import LANES, load, multiply_add, spread, store
from qcassay.core.training import TrainingData

ETHANOL_CUBIC = FitOptions(symmetry="3 2 1 1 1 1", atom_order=(6, 7, 8, 4, 5, 1, 2, 3, 9), order=3)


def microseconds(*calls: Callable[[], object]) -> list[float]:
    """CPU time of each call: the best of 15 rounds of about 20 ms, taken in turn."""

    def timed(call: Callable[[], object], repeats: int) -> float:
        start = time.process_time()
        for _ in range(repeats):
            call()
        return (time.process_time() - start) / repeats

    for call in calls:
        call()
    repeats = [max(1, int(0.02 / timed(call, 3))) for call in calls]
    rounds = [[timed(call, count) for call, count in zip(calls, repeats, strict=True)] for _ in range(15)]
    return (1e6 * np.min(rounds, axis=0)).tolist()


@numba.njit
def _multiply_adds(memory: np.ndarray, rounds: int) -> None:
    a, b, c = load(memory, 0), load(memory, 1), load(memory, 2)
    d, e, f = load(memory, 3), load(memory, 4), load(memory, 5)
    for _ in range(rounds):
        half = spread(0.5)
        a, b, c = multiply_add(a, half, half), multiply_add(b, half, half), multiply_add(c, half, half)
        d, e, f = multiply_add(d, half, half), multiply_add(e, half, half), multiply_add(f, half, half)
    store(memory, 0, multiply_add(multiply_add(a, b, c), d, multiply_add(e, f, f)))


def peak_per_microsecond() -> float:
    """Multiply-adds, with every operand in a register."""
    memory = np.ones(6 * LANES)
    return 6 * LANES * 100_000 / microseconds(lambda: _multiply_adds(memory, 100_000))[0]


def with_terms_of(setup: Setup) -> Surface:
    small = fit(setup.data, FitOptions(terms=50, prior="none", validation_fraction=0))
    basis = setup.candidates.design.basis
    coefficients = np.random.default_rng(0).normal(scale=1e-6, size=len(basis))[basis.terms]
    changes = {
        "variables": setup.candidates.design.variables,
        "monomials": basis.monomials,
        "coefficients": coefficients,
    }
    return replace(small, definition=replace(small.definition, **changes))


def jaxpip_calls(setup: Setup, xyz: np.ndarray) -> list[Callable[[], object]]:
    """Compiled, in double precision, with the geometries already on its device."""
    import jax

    jax.config.update("jax_enable_x64", True)
    from jaxpip.descriptor import PolynomialDescriptor
    from jaxpip.model import PolynomialLinearModel

    basis, pairs = setup.candidates.design.basis, len(setup.candidates.design.variables.centre)
    exponents = (basis.monomials[..., None] == np.arange(pairs)).sum(axis=1)
    terms = [part.tolist() for part in np.split(exponents, basis.starts[1:])]
    descriptor = PolynomialDescriptor(terms, alpha=setup.candidates.design.variables.range_angstrom)
    model = PolynomialLinearModel(descriptor, np.random.default_rng(0).normal(size=len(basis)))
    one = jax.jit(lambda x: model.get_energy_and_forces(x))
    batch = jax.jit(jax.vmap(lambda x: model.get_energy_and_forces(x)))
    first, many = jax.numpy.asarray(xyz[0]), jax.numpy.asarray(xyz)
    return [lambda: jax.block_until_ready(one(first)), lambda: jax.block_until_ready(batch(many))]


def rows(name: str, data: TrainingData, options: FitOptions, peak: float, peer: bool = False) -> Iterator[Row]:
    setup = set_up(data, options)
    surface, xyz = with_terms_of(setup), data.coordinates_angstrom[:256]
    first = xyz[0]
    calls = [lambda: surface.energy_and_gradient(first), lambda: surface.energy_and_gradient(xyz)]
    times = np.reshape(microseconds(*calls, *(jaxpip_calls(setup, xyz) if peer else [])), (-1, 2)) / [1, len(xyz)]
    bound = surface.kernel.multiply_adds / peak
    for how, (ours, *theirs) in zip(("one geometry", "batched"), times.T, strict=True):
        yield Row(
            f"{name}, {len(setup.candidates.design.basis):,} terms, energy and gradient, {how}",
            f"{ours:.3g} µs, {bound / ours:.0%} of the multiply-add bound",
            *([f"jaxpip {theirs[0]:.0f} µs", f"{theirs[0] / ours:.0f}×"] if theirs else []),
        )


def measure(data: Path | None) -> Iterator[Row]:
    if data is None:
        return
    cores, threads = os.sched_getaffinity(0), numba.config.NUMBA_NUM_THREADS
    os.sched_setaffinity(0, {min(cores)})
    numba.config.NUMBA_NUM_THREADS = 1
    try:
        peak, aspirin = peak_per_microsecond(), rmd17(data, "aspirin", "train")
        yield Row("the multiply-add bound of one core", f"{peak / 1000:.0f} a nanosecond")
        has_peer = importlib.util.find_spec("jaxpip") is not None
        yield from rows("ethanol", rmd17(data, "ethanol", "train"), ETHANOL_CUBIC, peak, has_peer)
        yield from rows("aspirin, the paper's basis", aspirin, ASPIRIN_PAPER, peak)
        yield from rows("aspirin, the default basis", aspirin, FitOptions(), peak)
    finally:
        os.sched_setaffinity(0, cores)
        numba.config.NUMBA_NUM_THREADS = threads


if __name__ == "__main__":
    main(measure)
