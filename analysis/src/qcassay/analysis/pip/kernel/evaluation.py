"""Energy and gradient by reverse-mode differentiation, driven by `tables`, so one compilation serves every surface."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import overload

from qcassay.analysis.pip.kernel import polynomial
from qcassay.analysis.pip.kernel.definition import NO_FACTOR, Definition
from qcassay.analysis.pip.kernel.geometry import SLOPE, WORK_ROWS, Y, constants, to_gradient, to_variables
from qcassay.analysis.pip.kernel.jit import OPTIONS, jit
from qcassay.analysis.pip.kernel.lanes import LANES, aligned_vectors
from qcassay.analysis.pip.kernel.tables import BATCH_ROWS, Tables, factorise, lay_out
from qcassay.analysis.potential.distances import Floats

# Threads pay for themselves from about a millisecond of work each.
_MULTIPLY_ADDS_PER_THREAD = 20_000_000
# A batch costs as much for one geometry as for a whole vector of them.
_FEWEST_IN_A_BATCH = 4


class OneWorkspace(NamedTuple):
    table: Floats
    work: Floats
    vectors: tuple[Floats, ...]
    tables: tuple[Any, ...]


class BatchWorkspace(NamedTuple):
    table: Floats
    work: Floats
    vectors: tuple[Floats, ...]
    tables: tuple[Any, ...]


class Kernel:
    """Takes C-contiguous geometries of doubles with the right number of atoms, and checks nothing."""

    def __init__(self, definition: Definition) -> None:
        monomials, coefficients = definition.monomials, definition.coefficients
        self.offset = float(coefficients[(monomials == NO_FACTOR).all(axis=1)].sum())
        self._constants = constants(definition.variables, definition.guard, self.offset)
        self._atoms, self._pairs = definition.guard.sides.shape[1], self._constants.shape[1]
        self.shape = self._atoms, 3
        self._steps, self._matrix = factorise(monomials, coefficients, self._pairs)

    @property
    def multiply_adds(self) -> int:
        """Those that the polynomial needs for one energy and gradient."""
        return 2 * self._matrix.nnz + 3 * len(self._steps)

    @cached_property
    def one(self) -> Callable[[Floats], tuple[float, Floats]]:
        """The energy and gradient of one geometry. A closure, since a call takes only microseconds."""
        offset, shape, empty = self.offset, self.shape, np.empty
        spare: list[tuple[Any, ...]] = []

        def arguments() -> tuple[Any, ...]:
            return tuple(self._one_workspace())

        # The compiled function itself, without Numba's search for it by the arguments' types.
        evaluate = _evaluate_one.compile(tuple(map(numba.typeof, (empty(shape), empty(shape), arguments()))))

        def energy_and_gradient(xyz: Floats) -> tuple[float, Floats]:
            try:
                own = spare.pop()  # Work space is reused, but never by two threads at once.
            except IndexError:
                own = arguments()
            gradient = empty(shape)
            energy = evaluate(xyz, gradient, own)
            spare.append(own)
            return energy + offset, gradient

        return energy_and_gradient

    def batch(self, xyz: Floats, with_gradients: bool) -> tuple[Floats, Floats]:
        """For geometries (n, atoms, 3). Without gradients, theirs is (n, 0, 3)."""
        count, atoms = len(xyz), self._atoms
        energies, gradients = np.empty(count), np.empty((count, atoms * with_gradients, 3))
        flat = xyz.reshape(count, 3 * atoms), energies, gradients.reshape(count, 3 * atoms * with_gradients)

        def evaluate(share: tuple[Floats, ...]) -> None:
            _evaluate_batch(*share, *self._batch_workspace())

        work = count * (self.multiply_adds + 100 * atoms**2)
        threads = min(numba.config.NUMBA_NUM_THREADS, work // _MULTIPLY_ADDS_PER_THREAD)  # type: ignore[attr-defined]
        if threads > 1:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(evaluate, zip(*(np.array_split(array, threads) for array in flat), strict=True)))
        else:
            evaluate(flat)
        return energies + self.offset, gradients

    def workspace(self, geometries: int) -> OneWorkspace | BatchWorkspace:
        """With which one thread's compiled loop can `evaluate` this many geometries at a time."""
        return self._one_workspace() if geometries < _FEWEST_IN_A_BATCH else self._batch_workspace()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "one"}

    @cached_property
    def one_tables(self) -> Tables:
        return lay_out(self._steps, self._matrix, LANES)

    @cached_property
    def _batch_tables(self) -> Tables:
        return lay_out(self._steps, self._matrix, BATCH_ROWS)

    def _work(self, geometries: int) -> Floats:
        return np.empty((geometries, WORK_ROWS, max(self._pairs, 3 * self._atoms)))

    def _one_workspace(self) -> OneWorkspace:
        bands = len(self.one_tables.band_ends)
        vectors = aligned_vectors(self._pairs, bands, bands)
        return OneWorkspace(self._constants, self._work(1)[0], vectors, tuple(self.one_tables))

    def _batch_workspace(self) -> BatchWorkspace:
        rows = BATCH_ROWS * len(self._batch_tables.band_ends)
        vectors = aligned_vectors(self._pairs, self._pairs, rows, rows, 1)
        return BatchWorkspace(self._constants, self._work(LANES), vectors, tuple(self._batch_tables))


def evaluate(source: Any, xs: Floats, energies: Floats, gradients: Floats) -> None:
    """Fills in the energies and gradients of flat geometries, (n, 3 atoms), for loops that are written once.

    In compiled code the source is a kernel's workspace, and the energies lack the kernel's `offset`.
    In Python it is any potential's `energy_and_gradient`.
    """
    energies[:], slopes = source(xs.reshape(len(xs), -1, 3))
    gradients[:] = slopes.reshape(xs.shape)


@overload(evaluate, jit_options=OPTIONS, strict=False)
def _compiled_evaluate(source: Any, xs: Any, energies: Any, gradients: Any) -> Callable[..., None]:
    def in_turn(source: Any, xs: Any, energies: Any, gradients: Any) -> None:
        for n in range(len(xs)):
            energies[n] = _evaluate_one(xs[n], gradients[n], source)

    def together(source: Any, xs: Any, energies: Any, gradients: Any) -> None:
        _evaluate_batch(xs, energies, gradients, source.table, source.work, source.vectors, source.tables)

    return in_turn if source.instance_class is OneWorkspace else together


@jit
def _evaluate_one(xyz: Floats, gradient: Floats, arguments: tuple[Any, ...]) -> float:
    table, work, (lanes, prefixes, adjoints), tables = arguments
    x = xyz.reshape(xyz.size)
    tethers = to_variables(x, table, work)
    polynomial.of_one(work[Y], work[SLOPE], lanes, prefixes, adjoints, tables)
    return to_gradient(x, table, work, adjoints[0], tethers, gradient.reshape(gradient.size))


@jit
def _evaluate_batch(
    xs: Floats,
    energies: Floats,
    gradients: Floats,
    table: Floats,
    work: Floats,
    vectors: tuple[Floats, ...],
    tables: Tables,
) -> None:
    y, slopes, prefixes, adjoints, tethers = vectors
    pairs, with_slopes = table.shape[1], gradients.shape[1] > 0
    for k in range(len(y)):
        y[k] = slopes[k] = 0.0
    for first in range(0, len(xs), LANES):
        lanes = min(LANES, len(xs) - first)
        for lane in range(lanes):
            tethers[lane] = to_variables(xs[first + lane], table, work[lane])
            for p in range(pairs):
                y[np.uint64(p * LANES + lane)] = work[lane, Y, p]
        polynomial.of_batch(y, slopes, prefixes, adjoints, tables, with_slopes)
        for lane in range(lanes):
            for p in range(pairs * with_slopes):
                work[lane, SLOPE, p] = slopes[np.uint64(p * LANES + lane)]
            x, gradient = xs[first + lane], gradients[first + lane]
            energies[first + lane] = to_gradient(x, table, work[lane], adjoints[lane], tethers[lane], gradient)
