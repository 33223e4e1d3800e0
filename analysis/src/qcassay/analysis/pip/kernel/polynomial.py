"""The polynomial and its slopes in reverse mode, from `tables`. Its value ends as the empty prefix's adjoint.

For a batch, a vector's lanes are geometries. For one geometry they are the rows of a band. Nothing checks bounds.
"""

import numpy as np

from qcassay.analysis.pip.kernel.jit import inner
from qcassay.analysis.pip.kernel.lanes import LANES, add_lanes, load, multiply_add, spread, store
from qcassay.analysis.pip.kernel.tables import BATCH_ROWS, Indices, Tables
from qcassay.analysis.potential.distances import Floats


@inner
def of_one(y: Floats, slopes: Floats, lanes: Floats, prefixes: Floats, adjoints: Floats, tables: Tables) -> None:
    """`lanes` is room for one vector for each variable."""
    runs, steps, band_ends, columns, values = tables
    store(prefixes, len(band_ends) - 1, spread(0.0))
    prefixes[0] = 1.0
    for run in range(runs.shape[1]):
        factor = y[runs[0, run]]
        for k in range(_start(runs, run), runs[1, run]):
            prefixes[steps[0, k]] = prefixes[steps[1, k]] * factor

    pairs, start = len(lanes) // LANES, np.uint32(0)
    for p in range(pairs):
        store(lanes, p, spread(0.0))
    for band in range(len(band_ends)):
        prefix, total = load(prefixes, band), spread(0.0)
        for tile in range(start, band_ends[band]):
            column, value = columns[tile], load(values, tile)
            total = multiply_add(value, spread(y[column]), total)
            store(lanes, column, multiply_add(value, prefix, load(lanes, column)))
        store(adjoints, band, total)
        start = band_ends[band]
    for p in range(pairs):
        slopes[p] = add_lanes(load(lanes, p))

    for run in range(runs.shape[1] - 1, -1, -1):
        factor, slope = y[runs[0, run]], 0.0
        for k in range(_start(runs, run), runs[1, run]):
            adjoint, parent = adjoints[steps[0, k]], steps[1, k]
            adjoints[parent] += adjoint * factor
            slope += adjoint * prefixes[parent]
        slopes[runs[0, run]] += slope


@inner
def of_batch(y: Floats, slopes: Floats, prefixes: Floats, adjoints: Floats, tables: Tables, with_slopes: bool) -> None:
    runs, steps, band_ends, columns, values = tables
    zero = spread(0.0)
    if with_slopes:
        for p in range(len(slopes) // LANES):
            store(slopes, p, zero)
        for row in range(BATCH_ROWS):
            store(prefixes, BATCH_ROWS * len(band_ends) - 1 - row, zero)
        store(prefixes, 0, spread(1.0))
        for run in range(runs.shape[1]):
            factor = load(y, runs[0, run])
            for k in range(_start(runs, run), runs[1, run]):
                store(prefixes, steps[0, k], multiply_add(load(prefixes, steps[1, k]), factor, zero))

    start = np.uint32(0)
    for band in range(len(band_ends)):
        row, a, b, c, d = BATCH_ROWS * band, zero, zero, zero, zero
        s = t = u = v = zero
        if with_slopes:
            s, t, u, v = load(prefixes, row), load(prefixes, row + 1), load(prefixes, row + 2), load(prefixes, row + 3)
        for tile in range(start, band_ends[band]):
            column, variable = columns[tile], load(y, columns[tile])
            e, f = _coefficient(values, tile, 0), _coefficient(values, tile, 1)
            g, h = _coefficient(values, tile, 2), _coefficient(values, tile, 3)
            a, b = multiply_add(e, variable, a), multiply_add(f, variable, b)
            c, d = multiply_add(g, variable, c), multiply_add(h, variable, d)
            if with_slopes:
                slope = multiply_add(f, t, multiply_add(e, s, load(slopes, column)))
                store(slopes, column, multiply_add(h, v, multiply_add(g, u, slope)))
        store(adjoints, row, a)
        store(adjoints, row + 1, b)
        store(adjoints, row + 2, c)
        store(adjoints, row + 3, d)
        start = band_ends[band]

    for run in range(runs.shape[1] - 1, -1, -1):
        factor, slope = load(y, runs[0, run]), load(slopes, runs[0, run])
        for k in range(_start(runs, run), runs[1, run]):
            adjoint, parent = load(adjoints, steps[0, k]), steps[1, k]
            store(adjoints, parent, multiply_add(adjoint, factor, load(adjoints, parent)))
            if with_slopes:
                slope = multiply_add(adjoint, load(prefixes, parent), slope)
        store(slopes, runs[0, run], slope)


@inner
def _start(runs: Indices, run: int) -> np.uint32:
    return runs[1, run - 1] if run else np.uint32(0)


@inner
def _coefficient(values: Floats, tile: int, row: int) -> object:
    return spread(values[np.uint64(BATCH_ROWS * np.int64(tile) + row)])
