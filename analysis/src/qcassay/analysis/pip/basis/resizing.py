"""The paper's pruning and augmenting (Section 2.2): keep the terms that reach the largest values on the data."""

import numpy as np

from qcassay.analysis.pip.basis.terms import Basis, products
from qcassay.analysis.potential.distances import Floats
from qcassay.analysis.potential.symmetry import Symmetry
from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_SURFACE_DEGREE

_FRAMES = 1000
_PRODUCTS_PER_MONOMIAL = 20


def pruned(basis: Basis, y: Floats, size: int) -> Basis:
    """The largest terms, in falling order after the constant. `y` (frames, pairs) holds uncentred variables."""
    return basis.take(_ranking(largest_values(basis, y))[:size])


def augmented(basis: Basis, symmetry: Symmetry, y: Floats, size: int) -> Basis:
    """A full basis, and then the largest products of its terms, degree by degree for as long as any is kept."""
    peaks, order = symmetry.pooled(lambda values: values.sum(axis=1).max(), y), basis.monomials.shape[1]
    parents = basis.take(np.flatnonzero(basis.degrees == order))
    added, values, room = Basis.empty(), np.empty(0), size - len(basis)
    for degree in range(order + 1, MAX_SURFACE_DEGREE + 1):
        # A new term is part of the product of a parent and a term of degree 1, so their largest values bound its own.
        bounds = largest_values(parents, y)[parents.terms, None] * peaks
        tried = min(bounds.size, _PRODUCTS_PER_MONOMIAL * int(room * parents.sizes.mean() + 1))
        least = max(np.partition(bounds.ravel(), -tried)[-tried], values[-1] if len(values) == room else 0.0)
        if least > bounds.max():
            break
        new = Basis.of_orbits(products(parents.monomials[:, : degree - 1], bounds >= least), symmetry)
        added, values = added + new, np.append(values, largest_values(new, y))
        kept = np.argsort(-values, kind="stable")[:room]
        added, values = added.take(kept), values[kept]
        if not len(parents := added.take(np.flatnonzero(added.degrees == degree))):
            break
    if len(added) < room:
        raise InputError(
            f"there are only {len(basis) + len(added):,} terms up to degree {MAX_SURFACE_DEGREE}, not {size:,}"
        )
    return basis + added


def largest_values(basis: Basis, y: Floats) -> Floats:
    """Over a sample of the frames, and every frame in which some variable peaks."""
    spread = np.linspace(0, len(y) - 1, min(len(y), _FRAMES)).astype(np.int64)
    frames = np.union1d(spread, y.argmax(axis=0))
    largest = np.zeros(len(basis))
    for part in np.array_split(frames, -(-len(frames) // 64)):
        np.maximum(largest, basis.values(y[part].T).max(axis=1), out=largest)
    return largest


def _ranking(values: Floats) -> np.ndarray:
    return np.append(0, 1 + np.argsort(-values[1:], kind="stable"))
