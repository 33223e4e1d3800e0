"""A basis of invariant polynomials: each term is the sum of one orbit of monomials (Eq. 1 of the paper)."""

from dataclasses import dataclass
from functools import cached_property
from math import comb
from typing import Self

import numpy as np
from numpy.typing import NDArray

from qcassay.analysis.pip.kernel.definition import MAX_MONOMIALS, NO_FACTOR
from qcassay.analysis.pip.kernel.jit import jit
from qcassay.analysis.potential.distances import Floats, Integers
from qcassay.analysis.potential.symmetry import Symmetry, orbit_labels
from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_SURFACE_ATOMS, MAX_SURFACE_DEGREE

# A monomial is known by the wrapping sum of its factors' random keys, whatever their order. `NO_FACTOR` finds the zero.
# A dipole's polynomial has a variable for each atom beside those for the pairs.
FACTOR_KEYS = np.append(
    np.random.default_rng(0).integers(2**64, size=comb(MAX_SURFACE_ATOMS + 1, 2), dtype=np.uint64), np.uint64(0)
)


@dataclass(frozen=True, eq=False)
class Basis:
    """`monomials` is (monomials, degree), as in a `Definition`; `terms` gives each one's term, in rising order."""

    monomials: Integers
    terms: Integers

    def __len__(self) -> int:
        return int(self.terms[-1]) + 1 if len(self.terms) else 0

    @classmethod
    def empty(cls) -> Self:
        return cls(np.empty((0, 0), np.int64), np.empty(0, np.int64))

    @classmethod
    def constant(cls) -> Self:
        return cls(np.empty((1, 0), np.int64), np.zeros(1, np.int64))

    @classmethod
    def of_orbits(cls, monomials: Integers, symmetry: Symmetry) -> Self:
        """Gathers distinct monomials into terms. An orbit that is not all there is left out."""
        own = keys(monomials)
        by_key = np.argsort(own)
        monomials, own = monomials[by_key], own[by_key]
        images = np.empty((len(symmetry.generators), len(own)), np.int64)
        whole = np.ones(len(own), bool)
        for image, generator in zip(images, symmetry.pair_generators, strict=True):
            moved = keys(monomials, np.append(FACTOR_KEYS[generator], np.uint64(0)))
            rising = np.argsort(moved)  # A search for sorted values stays in the cache.
            image[rising] = np.searchsorted(own, moved[rising]).clip(max=len(own) - 1)
            missing = own[image] != moved
            image[missing] = np.flatnonzero(missing)
            whole &= ~missing
        labels = orbit_labels(images)
        by_term = np.argsort(labels, kind="stable")
        basis = cls(monomials[by_term], labels[by_term])
        return basis if whole.all() else basis.take(np.flatnonzero(np.bincount(labels, ~whole) == 0))

    @cached_property
    def sizes(self) -> Integers:
        """The number of monomials in each term."""
        return np.bincount(self.terms)

    @cached_property
    def starts(self) -> Integers:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def leaders(self) -> Integers:
        """One monomial of each term."""
        return self.monomials[self.starts]

    @property
    def degrees(self) -> Integers:
        return (self.leaders != NO_FACTOR).sum(axis=1)

    def take(self, terms: Integers) -> Self:
        """These terms, in this order."""
        places = np.full(len(self), -1)
        places[terms] = np.arange(len(terms))
        new = places[self.terms]
        kept = np.flatnonzero(new >= 0)
        kept = kept[np.argsort(new[kept], kind="stable")]
        return type(self)(self.monomials[kept], new[kept])

    def leading(self, size: int) -> Self:
        part = self.take(np.arange(size))
        return type(self)(np.ascontiguousarray(part.monomials[:, : part.degrees.max()]), part.terms)

    def __add__(self, other: Self) -> Self:
        monomials = np.concatenate(padded(self.monomials, other.monomials))
        return type(self)(monomials, np.concatenate([self.terms, other.terms + len(self)]))

    def values(self, y: Floats) -> Floats:
        """(terms, frames), from variables of shape (variables, frames)."""
        values = np.zeros((len(self), y.shape[1]))
        _add_products(
            np.ascontiguousarray(y), np.ascontiguousarray(self.monomials), self.terms, np.empty(y.shape[1]), values
        )
        return values


def padded(*monomials: Integers) -> list[Integers]:
    """Filled up to one width."""
    degree = max(part.shape[1] for part in monomials)
    return [np.pad(part, ((0, 0), (0, degree - part.shape[1])), constant_values=NO_FACTOR) for part in monomials]


def keys(monomials: Integers, factor_keys: NDArray[np.uint64] = FACTOR_KEYS) -> NDArray[np.uint64]:
    total = np.zeros(len(monomials), np.uint64)
    for factors in monomials.T:
        total += factor_keys[factors]
    return total


def products(monomials: Integers, wanted: NDArray[np.bool_]) -> Integers:
    """The distinct products of monomials of one degree with the variables that `wanted` (monomials, pairs) marks."""
    rows, pairs = np.nonzero(wanted)
    distinct = np.unique(keys(monomials)[rows] + FACTOR_KEYS[pairs], return_index=True)[1]
    return np.column_stack([monomials[rows[distinct]], pairs[distinct]])


def full_basis(symmetry: Symmetry, order: int) -> Basis:
    """Every term up to a total degree, by rising degree; the constant comes first."""
    pairs = comb(symmetry.atoms, 2)
    if not 0 <= order <= MAX_SURFACE_DEGREE:
        raise InputError(f"order {order}; the order is 0 to {MAX_SURFACE_DEGREE}")
    if (count := comb(pairs + order, order)) > MAX_MONOMIALS:
        raise InputError(
            f"order {order} in {pairs} distances has {count:,} monomials, and the limit is {MAX_MONOMIALS:,}; "
            "augment a lower order with a number of terms instead"
        )
    basis = Basis.constant()
    monomials = basis.monomials
    for _ in range(order):
        monomials = products(monomials, np.arange(pairs) >= monomials.max(axis=1, initial=0)[:, None])
        basis += Basis.of_orbits(monomials, symmetry)
    return basis


@jit
def _add_products(y: Floats, monomials: Integers, terms: Integers, product: Floats, values: Floats) -> None:
    frames = y.shape[1]
    for m in range(len(monomials)):
        for frame in range(frames):
            product[frame] = 1.0
        for k in range(monomials.shape[1]):
            variable = monomials[m, k]
            if variable >= 0:
                for frame in range(frames):
                    product[frame] *= y[variable, frame]
        term = terms[m]
        for frame in range(frames):
            values[term, frame] += product[frame]
