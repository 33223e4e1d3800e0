"""The default basis: the terms over few, close atoms and of low degree, whatever the size of the molecule.

    cost = length of the atoms' minimum spanning tree + `DEGREE` · degree + `ATOM` · atoms + `LENGTH` · Σ pair lengths

A term's cost decides whether it is kept, and also how strongly the ridge holds its coefficient to zero.
"""

import numpy as np
from numpy.typing import NDArray

from qcassay.analysis.pip.basis import Basis, products
from qcassay.analysis.pip.definition import MAX_DEGREE, Floats, Integers, pair_atoms, pair_matrix
from qcassay.analysis.pip.symmetry import Symmetry

DEGREE, ATOM, LENGTH = 1.5, 0.4, 0.1
MOST_MONOMIALS = 400_000


def local_basis(symmetry: Symmetry, r: Floats, size: int) -> tuple[Basis, Floats]:
    """The cheapest terms and their costs, in rising order, from the training distances (frames, pairs)."""
    lengths = symmetry.pooled(lambda values: np.quantile(values, 0.1), r)
    atom_bits = np.bitwise_or.reduce(np.uint64(1) << pair_atoms(symmetry.atoms).astype(np.uint64), axis=1)
    apart = pair_matrix(lengths, symmetry.atoms)
    basis, costs, dearest = Basis.constant(), np.zeros(1), np.inf
    for degree in range(1, MAX_DEGREE + 1):
        growing = (basis.degrees == degree - 1) & (costs + DEGREE <= dearest)
        parents = basis.monomials[growing[basis.terms], : degree - 1]
        if not len(parents):
            break
        sets, which = np.unique(np.bitwise_or.reduce(atom_bits[parents], axis=1), return_inverse=True)
        spans = _set_costs(sets[:, None] | atom_bits, apart)
        price = spans[which] + LENGTH * (lengths[parents].sum(axis=1)[:, None] + lengths) + DEGREE * degree
        if price.size > (most := 2 * degree * min(MOST_MONOMIALS, size * symmetry.order)):
            dearest = min(dearest, np.partition(price.ravel(), most)[most])
        new = Basis.of_orbits(products(parents, price <= dearest + 1e-9), symmetry)
        if not len(new):
            break
        own = _set_costs(np.bitwise_or.reduce(atom_bits[new.leaders], axis=1), apart)
        own += LENGTH * lengths[new.leaders].sum(axis=1) + DEGREE * degree
        basis, costs = basis + new, np.append(costs, own)
        kept = np.argsort(costs.round(9), kind="stable")[:size]
        kept = kept[np.cumsum(basis.sizes[kept]) <= MOST_MONOMIALS]
        if len(kept) < len(costs):
            dearest = costs[kept[-1]]
        basis, costs = basis.take(kept), costs[kept]
    return Basis(basis.monomials[:, : basis.degrees.max()], basis.terms), costs


def _set_costs(sets: NDArray[np.uint64], apart: Floats) -> Floats:
    """For sets of atoms given as bits, the part of the cost that depends on the set alone."""
    distinct, which = np.unique(sets, return_inverse=True)
    costs, counts = np.zeros(len(distinct)), np.bitwise_count(distinct)
    for count in np.unique(counts):
        bits = np.unpackbits(distinct[counts == count].astype("<u8").view(np.uint8), bitorder="little")
        atoms = np.flatnonzero(bits).reshape(-1, count) % 64
        costs[counts == count] = spanning_lengths(atoms, apart) + ATOM * count
    return costs[which].reshape(sets.shape)


def spanning_lengths(atoms: Integers, apart: Floats) -> Floats:
    """Prim's algorithm on every row of atoms at once."""
    rows, total = np.arange(len(atoms)), np.zeros(len(atoms))
    reach, joined = np.full(atoms.shape, np.inf), np.zeros(atoms.shape, bool)
    nearest = np.zeros(len(atoms), np.int64)
    for _ in range(atoms.shape[1] - 1):
        joined[rows, nearest] = True
        reach = np.where(joined, np.inf, np.minimum(reach, apart[atoms[rows, nearest][:, None], atoms]))
        nearest = reach.argmin(axis=1)
        total += reach[rows, nearest]
    return total
