"""A polynomial laid out for the kernels.

Each monomial is a prefix times one last variable, and each prefix is a shorter prefix times a variable:

    P = constant + Σₙ vₙ Σⱼ Cₙⱼ yⱼ,        v₀ = 1,  vₙ = v[parent(n)] · y[factor(n)]

A monomial then costs two multiply-adds for the energy and the whole gradient. The tables are derived from the
monomials whenever a surface is loaded, so no file can hand the kernels an address.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from qcassay.analysis.pip.basis import FACTOR_KEYS, keys
from qcassay.analysis.pip.definition import NO_FACTOR, Floats, Integers
from qcassay.analysis.pip.lanes import LANES

Indices = NDArray[np.uint32]


class Tables(NamedTuple):
    """`steps` (prefixes − 1, 3) holds prefix, parent and factor, parents first. C is in compressed rows."""

    steps: Indices
    row_ends: Indices
    columns: Indices
    values: Floats


def factorise(monomials: Integers, coefficients: Floats, pairs: int) -> tuple[Integers, csr_array]:
    """The steps and the matrix C of all monomials but the constant."""
    degrees = (monomials != NO_FACTOR).sum(axis=1)
    rarity = np.argsort(np.argsort(-np.bincount(monomials[monomials != NO_FACTOR], minlength=pairs), kind="stable"))
    prefixes = np.empty((0, degrees.max()), np.int64)
    steps, entries, count = [], [], 0
    for degree in range(degrees.max(), 0, -1):
        own = np.flatnonzero(degrees == degree)
        factors = np.concatenate([monomials[own, :degree], prefixes])
        shorter, parents, last = _split(factors, rarity)
        first = count - len(prefixes)
        entries.append((count + parents[: len(own)], last[: len(own)], coefficients[own]))
        steps.append(np.column_stack([np.arange(first, count), count + parents[len(own) :], last[len(own) :]]))
        prefixes, count = shorter, count + len(shorter)
    if not entries:
        return np.empty((0, 3), np.int64), csr_array((1, pairs))
    rows, columns, values = map(np.concatenate, zip(*entries, strict=True))
    chain = np.concatenate(steps)[::-1]
    chain[:, :2] = count - 1 - chain[:, :2]
    return chain, csr_array((values, (count - 1 - rows, columns)), shape=(count, pairs))


def _split(factors: Integers, rarity: Integers) -> tuple[Integers, Integers, Integers]:
    """Few distinct prefixes, and each monomial's prefix and last factor, for monomials of one degree.

    The commonest variable goes last, which leaves the rows of C long and alike.
    """
    factors = np.take_along_axis(factors, np.argsort(rarity[factors], axis=1), axis=1)
    last = factors[:, 0]
    _, first, parents = np.unique(keys(factors) - FACTOR_KEYS[last], return_index=True, return_inverse=True)
    return factors[first, 1:], parents, last


def for_batches(steps: Integers, matrix: csr_array) -> Tables:
    """Lanes are geometries. Rows of one length lie together, so that the CPU predicts where each loop ends."""
    steps, matrix = _reordered(steps, matrix, np.argsort(np.diff(matrix.indptr), kind="stable"))
    return _tables(steps, matrix.indptr, matrix.indices, matrix.data)


def for_one_geometry(steps: Integers, matrix: csr_array) -> Tables:
    """Lanes are prefixes: a row here is `LANES` like rows of C, with a vector of values in each column they use."""
    pairs = matrix.shape[1]
    used = matrix.astype(bool).toarray()
    patterns = np.packbits(used[:, np.argsort(used.sum(axis=0), kind="stable")], axis=1)
    steps, matrix = _reordered(steps, matrix, np.lexsort(patterns.T[::-1]))
    entries = matrix.tocoo()
    rows, lanes = np.divmod(entries.row.astype(np.int64), LANES)
    tiles, places = np.unique(rows * pairs + entries.col, return_inverse=True)
    values = aligned_zeros(len(tiles) * LANES)
    values[places * LANES + lanes] = entries.data
    starts = np.searchsorted(tiles, np.arange(-(-matrix.shape[0] // LANES) + 1) * pairs)
    return _tables(steps, starts, tiles % pairs, values)


def aligned_zeros(size: int) -> Floats:
    padded = np.zeros(size + 8)
    return padded[-padded.ctypes.data // 8 % 8 :][:size]


def _reordered(steps: Integers, matrix: csr_array, order: Integers) -> tuple[Integers, csr_array]:
    order = np.append(0, order[order != 0])
    return np.column_stack([np.argsort(order)[steps[:, :2]], steps[:, 2]]), matrix[order]


def _tables(steps: Integers, starts: Integers, columns: Integers, values: Floats) -> Tables:
    return Tables(*(np.ascontiguousarray(table, np.uint32) for table in (steps, starts[1:], columns)), values)
