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

from qcassay.analysis.pip.basis.terms import FACTOR_KEYS, keys
from qcassay.analysis.pip.kernel.definition import NO_FACTOR
from qcassay.analysis.pip.kernel.lanes import aligned_empty
from qcassay.analysis.potential.distances import Floats, Integers
from qcassay.core.limits import MAX_SURFACE_DEGREE

Indices = NDArray[np.uint32]

# The rows of C that the kernel for batches holds in registers at once.
BATCH_ROWS = 4


class Tables(NamedTuple):
    """The steps come in runs, parents first: `runs` is (factors, ends), and `steps` is (prefixes, parents).

    C comes in bands of like rows. A band has one tile of values for each column in which any of its rows has one:
    `band_ends` counts tiles, and `columns` gives each tile's column.
    """

    runs: Indices
    steps: Indices
    band_ends: Indices
    columns: Indices
    values: Floats


def factorise(monomials: Integers, coefficients: Floats, pairs: int) -> tuple[Integers, csr_array]:
    """The steps (prefix, parent, factor), parents first, and the matrix C. The constant is left out."""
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

    The commonest variable goes last, which leaves the rows of C long and alike. A dense basis needs only half the
    prefixes if the variables are dealt into two sets, and each prefix is left an even number from the second.
    """
    ranks, own = rarity[factors], keys(factors)
    second = ranks % 2
    best = None
    for order in ranks, ranks + len(rarity) * (second != second.sum(axis=1, keepdims=True) % 2):
        chosen = np.take_along_axis(factors, np.argsort(order, axis=1), axis=1)
        _, first, parents = np.unique(own - FACTOR_KEYS[chosen[:, 0]], return_index=True, return_inverse=True)
        if best is None or len(first) < 0.8 * len(best[0]):
            best = chosen[first, 1:], parents, chosen[:, 0]
    assert best is not None
    return best


def lay_out(steps: Integers, matrix: csr_array, height: int) -> Tables:
    """In bands of `height` rows. Prefixes are renumbered so that like rows lie together, the empty one first."""
    prefixes, pairs = matrix.shape
    entries = matrix.tocoo()
    rank = np.argsort(np.argsort(np.bincount(entries.col, minlength=pairs), kind="stable"))[entries.col]
    patterns = np.zeros((prefixes, pairs // 8 + 1), np.uint8)
    np.bitwise_or.at(patterns, (entries.row, rank // 8), (128 >> rank % 8).astype(np.uint8))
    places = np.argsort(np.append(0, 1 + np.lexsort(patterns[1:].T[::-1])))

    bands, lanes = np.divmod(places[entries.row], height)
    tiles, which = np.unique(bands * pairs + entries.col, return_inverse=True)
    values = aligned_empty(len(tiles) * height)
    values[:] = 0.0
    values[which * height + lanes] = entries.data
    band_ends = np.searchsorted(tiles, np.arange(1, -(-prefixes // height) + 1) * pairs)

    degrees = np.zeros(prefixes, np.int64)
    for _ in range(MAX_SURFACE_DEGREE):
        degrees[steps[:, 0]] = degrees[steps[:, 1]] + 1
    groups, links = degrees[steps[:, 0]] * pairs + steps[:, 2], places[steps[:, :2]]
    distinct, counts = np.unique(groups, return_counts=True)
    indices = np.array([distinct % pairs, counts.cumsum()]), links[np.lexsort([links[:, 0], groups])].T
    return Tables._make([*(np.ascontiguousarray(t, np.uint32) for t in (*indices, band_ends, tiles % pairs)), values])
