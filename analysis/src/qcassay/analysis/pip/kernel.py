"""Energy and gradient by reverse-mode differentiation, driven by `tables`, so one compilation serves every surface."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numba
import numpy as np

from qcassay.analysis.pip import tables
from qcassay.analysis.pip.definition import NO_FACTOR, Definition, Floats
from qcassay.analysis.pip.geometry import SLOPE, WORK_ROWS, Y, constants, to_gradient, to_variables
from qcassay.analysis.pip.jit import jit
from qcassay.analysis.pip.lanes import LANES, load, multiply_add, spread, store
from qcassay.analysis.pip.tables import Indices

# Threads pay for themselves from about a millisecond of work each.
_MULTIPLY_ADDS_PER_THREAD = 20_000_000


class Kernel:
    def __init__(self, definition: Definition) -> None:
        self._constants = constants(definition.variables, definition.guard)
        monomials, coefficients = definition.monomials, definition.coefficients
        self._offset = float(coefficients[(monomials == NO_FACTOR).all(axis=1)].sum())
        self._steps, self._matrix = tables.factorise(monomials, coefficients, self._constants.shape[1])

    @property
    def multiply_adds(self) -> int:
        """Those of the polynomial, for one energy and gradient."""
        return 2 * self._matrix.nnz + 3 * len(self._steps)

    @cached_property
    def _one(self) -> tuple[object, ...]:
        return self._constants, *tables.for_one_geometry(self._steps, self._matrix)

    @cached_property
    def _batch(self) -> tuple[object, ...]:
        return self._constants, *tables.for_batches(self._steps, self._matrix)

    def variables(self, xyz: Floats) -> tuple[Floats, bool]:
        """The y that the polynomial sees for one geometry, and whether the guard acts on it."""
        pairs = self._constants.shape[1]
        work = np.empty((WORK_ROWS, max(pairs, xyz.size)))
        return work[Y, :pairs], to_variables(xyz.ravel(), self._constants, work) >= 0

    def one(self, xyz: Floats) -> tuple[float, Floats]:
        """For one C-contiguous geometry (atoms, 3)."""
        gradient = np.empty(xyz.shape)
        return _evaluate_one(xyz, gradient, *self._one) + self._offset, gradient

    def batch(self, xyz: Floats, with_gradients: bool) -> tuple[Floats, Floats]:
        """For C-contiguous geometries (n, atoms, 3). Without gradients, theirs is (n, 0, 3)."""
        count, atoms = xyz.shape[:2]
        energies, gradients = np.empty(count), np.empty((count, atoms * with_gradients, 3))
        flat = xyz.reshape(count, 3 * atoms), energies, gradients.reshape(count, 3 * atoms * with_gradients)
        arguments = self._batch
        work = count * (self.multiply_adds + 100 * atoms**2)
        threads = min(numba.config.NUMBA_NUM_THREADS, work // _MULTIPLY_ADDS_PER_THREAD)
        if threads > 1:
            shares = zip(*(np.array_split(array, threads) for array in flat), strict=True)
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(lambda share: _evaluate_batch(*share, *arguments), shares))
        else:
            _evaluate_batch(*flat, *arguments)
        return energies + self._offset, gradients


@jit
def _evaluate_one(
    xyz: Floats, gradient: Floats, table: Floats, steps: Indices, row_ends: Indices, columns: Indices, values: Floats
) -> float:
    x, pairs = xyz.reshape(xyz.size), table.shape[1]
    work = np.empty((WORK_ROWS, max(pairs, len(x))))
    prefixes, adjoints, slopes = _vectors(len(row_ends)), _vectors(len(row_ends)), _vectors(pairs)
    tethers = to_variables(x, table, work)

    prefixes[0] = 1.0
    for k in range(len(steps) + 1, len(prefixes)):
        prefixes[k] = 0.0
    for k in range(len(steps)):
        prefixes[steps[k, 0]] = prefixes[steps[k, 1]] * work[Y, steps[k, 2]]
    for p in range(pairs):
        store(slopes, p, spread(0.0))
    start = np.uint32(0)
    for row in range(len(row_ends)):
        prefix, total = load(prefixes, row), spread(0.0)
        for entry in range(start, row_ends[row]):
            column, value = columns[entry], load(values, entry)
            total = multiply_add(value, spread(work[Y, column]), total)
            store(slopes, column, multiply_add(value, prefix, load(slopes, column)))
        store(adjoints, row, total)
        start = row_ends[row]
    for p in range(pairs):
        slope = 0.0
        for lane in range(LANES):
            slope += slopes[p * LANES + lane]
        work[SLOPE, p] = slope
    for k in range(len(steps)):
        back = np.uint64(len(steps) - 1 - k)
        adjoint, parent, factor = adjoints[steps[back, 0]], steps[back, 1], steps[back, 2]
        adjoints[parent] += adjoint * work[Y, factor]
        work[SLOPE, factor] += adjoint * prefixes[parent]

    return adjoints[0] + to_gradient(x, table, work, tethers, gradient.reshape(gradient.size))


@jit
def _evaluate_batch(
    xs: Floats,
    energies: Floats,
    gradients: Floats,
    table: Floats,
    steps: Indices,
    row_ends: Indices,
    columns: Indices,
    values: Floats,
) -> None:
    pairs = table.shape[1]
    work, tethers = np.empty((LANES, WORK_ROWS, max(pairs, xs.shape[1]))), np.empty(LANES)
    y, slopes, prefixes, adjoints = _vectors(pairs), _vectors(pairs), _vectors(len(row_ends)), _vectors(len(row_ends))
    for p in range(pairs):
        store(y, p, spread(0.0))
    for first in range(0, len(xs), LANES):
        lanes = min(LANES, len(xs) - first)
        for lane in range(lanes):
            tethers[lane] = to_variables(xs[first + lane], table, work[lane])
            for p in range(pairs):
                y[p * LANES + lane] = work[lane, Y, p]
        if gradients.shape[1]:
            _with_slopes(y, slopes, prefixes, adjoints, steps, row_ends, columns, values)
        else:
            _without_slopes(y, adjoints, steps, row_ends, columns, values)
        for lane in range(lanes):
            for p in range(pairs if gradients.shape[1] else 0):
                work[lane, SLOPE, p] = slopes[p * LANES + lane]
            walls = to_gradient(xs[first + lane], table, work[lane], tethers[lane], gradients[first + lane])
            energies[first + lane] = adjoints[lane] + walls


@jit
def _with_slopes(
    y: Floats,
    slopes: Floats,
    prefixes: Floats,
    adjoints: Floats,
    steps: Indices,
    row_ends: Indices,
    columns: Indices,
    values: Floats,
) -> None:
    """The polynomial ends up as the adjoint of the empty prefix, by Horner's rule."""
    for p in range(len(slopes) // LANES):
        store(slopes, p, spread(0.0))
    store(prefixes, 0, spread(1.0))
    for k in range(len(steps)):
        store(prefixes, steps[k, 0], multiply_add(load(prefixes, steps[k, 1]), load(y, steps[k, 2]), spread(-0.0)))
    start = np.uint32(0)
    for row in range(len(row_ends)):
        prefix, total = load(prefixes, row), spread(0.0)
        for entry in range(start, row_ends[row]):
            column, value = columns[entry], spread(values[entry])
            total = multiply_add(value, load(y, column), total)
            store(slopes, column, multiply_add(value, prefix, load(slopes, column)))
        store(adjoints, row, total)
        start = row_ends[row]
    for k in range(len(steps)):
        back = np.uint64(len(steps) - 1 - k)
        adjoint, parent, factor = load(adjoints, steps[back, 0]), steps[back, 1], steps[back, 2]
        store(adjoints, parent, multiply_add(adjoint, load(y, factor), load(adjoints, parent)))
        store(slopes, factor, multiply_add(adjoint, load(prefixes, parent), load(slopes, factor)))


@jit
def _without_slopes(
    y: Floats, adjoints: Floats, steps: Indices, row_ends: Indices, columns: Indices, values: Floats
) -> None:
    start = np.uint32(0)
    for row in range(len(row_ends)):
        total = spread(0.0)
        for entry in range(start, row_ends[row]):
            total = multiply_add(spread(values[entry]), load(y, columns[entry]), total)
        store(adjoints, row, total)
        start = row_ends[row]
    for k in range(len(steps)):
        back = np.uint64(len(steps) - 1 - k)
        adjoint, parent, factor = load(adjoints, steps[back, 0]), steps[back, 1], steps[back, 2]
        store(adjoints, parent, multiply_add(adjoint, load(y, factor), load(adjoints, parent)))


@jit
def _vectors(count: int) -> Floats:
    """Room for this many vectors, starting on a cache line."""
    padded = np.empty(count * LANES + 8)
    skip = -np.int64(padded.ctypes.data // 8) % 8
    return padded[skip : skip + count * LANES]
