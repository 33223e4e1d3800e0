"""The default basis: terms of low degree over few, close atoms, whatever the size of the molecule.

A term has two costs of the same form. `KEEP` decides whether it is in the basis. `SHRINK` is minus the logarithm of
its expected variance, so the ridge on it goes as exp(cost). The weights of `SHRINK` maximise the Bayesian evidence,
rounded, on the rMD17 training frames of aspirin and malonaldehyde. `KEEP` leans further toward low degree, since
high powers largely repeat what the lower ones span.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import shortest_path

from qcassay.analysis.pip.basis.terms import Basis, products
from qcassay.analysis.pip.kernel.definition import NO_FACTOR
from qcassay.analysis.potential.bonds import lasting_bonds
from qcassay.analysis.potential.distances import Floats, Integers, pair_atoms, pair_matrix
from qcassay.analysis.potential.symmetry import Symmetry
from qcassay.core.limits import MAX_SURFACE_DEGREE

MOST_MONOMIALS = 400_000

_MOST_PRODUCTS = 2_000_000
_PAIRS_PER_ATOM = 10


@dataclass(frozen=True, kw_only=True)
class CostWeights:
    """Lengths are in ångström, a pair's being its 10th percentile in the data."""

    # For each factor of the term:
    factor: float
    length: float
    log_spread: float  # the logarithm of its distance's standard deviation over 0.1 Å
    bond_to_hydrogen: float
    # For each distinct pair among the factors:
    pair: float
    pair_length: float
    # For the set of its atoms:
    atom: float
    hydrogen: float
    tree_length: float  # of their minimum spanning tree
    tree_bonds: float  # the same, counted in bonds
    diameter: float
    # For the term as a whole:
    log_monomials: float


SHRINK = CostWeights(
    factor=2.35,
    length=0.5,
    log_spread=-0.9,
    bond_to_hydrogen=0.4,
    pair=0.7,
    pair_length=-0.4,
    atom=0.0,
    hydrogen=0.85,
    tree_length=0.5,
    tree_bonds=0.85,
    diameter=1.0,
    log_monomials=-1.4,
)
KEEP = CostWeights(
    factor=1.95,
    length=0.3,
    log_spread=-0.45,
    bond_to_hydrogen=0.2,
    pair=0.35,
    pair_length=-0.2,
    atom=0.2,
    hydrogen=0.45,
    tree_length=0.75,
    tree_bonds=0.45,
    diameter=0.5,
    log_monomials=-0.7,
)


class TermCosts:
    """What the costs need to know of the data, all of it invariant under the symmetry."""

    def __init__(self, symbols: Sequence[str], symmetry: Symmetry, r: Floats) -> None:
        atoms, ends = len(symbols), pair_atoms(len(symbols))
        bonds = symmetry.pooled(np.all, lasting_bonds(symbols, r))
        self.symmetry = symmetry
        self.lengths = symmetry.pooled(lambda values: np.quantile(values, 0.1), r)
        self.near = self.lengths <= np.sort(self.lengths)[: _PAIRS_PER_ATOM * atoms][-1]
        self._log_spreads = np.log(np.clip(symmetry.pooled(np.std, r), 0.01, 1.0) / 0.1)
        self._hydrogens = np.array(symbols) == "H"
        self._bonds_to_hydrogen = bonds * self._hydrogens[ends].any(axis=1)
        self._apart = pair_matrix(self.lengths, atoms)
        steps = shortest_path(pair_matrix(bonds, atoms))
        self._bonds_apart = np.where(np.isfinite(steps), steps, self._apart)
        self._bits = np.append(np.bitwise_or.reduce(np.uint64(1) << ends.astype(np.uint64), axis=1), np.uint64(0))

    def factor_costs(self, w: CostWeights) -> Floats:
        own = w.length * self.lengths + w.log_spread * self._log_spreads + w.bond_to_hydrogen * self._bonds_to_hydrogen
        return w.factor + own

    def monomial_costs(self, monomials: Integers, w: CostWeights) -> Floats:
        rising = np.sort(monomials, axis=1)
        distinct = np.where(np.diff(rising, axis=1, prepend=NO_FACTOR) != 0, rising, NO_FACTOR)
        costs = np.append(self.factor_costs(w), 0)[rising].sum(axis=1)
        costs += np.append(w.pair + w.pair_length * self.lengths, 0)[distinct].sum(axis=1)
        sets, which = np.unique(np.bitwise_or.reduce(self._bits[monomials], axis=1), return_inverse=True)
        return costs + self._set_costs(sets, w)[which]

    def costs(self, basis: Basis, w: CostWeights) -> Floats:
        return self.monomial_costs(basis.leaders, w) + w.log_monomials * np.log(basis.sizes)

    def _set_costs(self, sets: NDArray[np.uint64], w: CostWeights) -> Floats:
        costs, counts = np.zeros(len(sets)), np.bitwise_count(sets)
        for count in np.unique(counts[counts > 0]):
            bits = np.unpackbits(sets[counts == count].astype("<u8").view(np.uint8), bitorder="little")
            atoms = np.flatnonzero(bits).reshape(-1, count) % 64
            costs[counts == count] = (
                w.atom * count
                + w.hydrogen * self._hydrogens[atoms].sum(axis=1)
                + w.tree_length * spanning_lengths(atoms, self._apart)
                + w.tree_bonds * spanning_lengths(atoms, self._bonds_apart)
                + w.diameter * self._apart[atoms[:, :, None], atoms[:, None]].max(axis=(1, 2))
            )
        return costs


def local_basis(term_costs: TermCosts, size: int) -> Basis:
    """The constant and then the cheapest terms, in rising order, grown one degree at a time."""
    symmetry = term_costs.symmetry
    # A product costs about its factor more than its parent, or less if its orbit is larger or its tree shorter.
    steps = np.where(term_costs.near, term_costs.factor_costs(KEEP) - 1.0, np.inf).astype(np.float32)
    basis, costs, highest_cost = Basis.constant(), np.array([-100.0]), 1e9
    for degree in range(1, MAX_SURFACE_DEGREE + 1):
        growing = ((basis.degrees == degree - 1) & (costs + steps.min() <= highest_cost))[basis.terms]
        bounds = costs[basis.terms[growing], None].astype(np.float32) + steps
        wanted = bounds <= min(highest_cost, _nth_lowest(bounds, _MOST_PRODUCTS))
        monomials = products(basis.monomials[growing, : degree - 1], wanted)
        if not len(monomials):
            break
        own = term_costs.monomial_costs(monomials, KEEP)
        cheap = own <= _nth_lowest(own, min(MOST_MONOMIALS, size * min(symmetry.order, 50))) + 1e-9
        if not len(new := Basis.of_orbits(monomials[cheap], symmetry)):
            break
        basis, costs = basis + new, np.append(costs, term_costs.costs(new, KEEP))
        kept = np.argsort(costs.round(9), kind="stable")[:size]
        kept = kept[np.cumsum(basis.sizes[kept]) <= MOST_MONOMIALS]
        if len(kept) < len(costs):
            highest_cost = costs[kept[-1]]
        basis, costs = basis.take(kept), costs[kept]
    return basis.leading(len(basis))


def penalties(term_costs: TermCosts, basis: Basis) -> Floats:
    """Each term's share of the ridge. The constant has none."""
    costs = term_costs.costs(basis, SHRINK)
    return np.append(0.0, np.exp(costs - np.quantile(costs, 0.9))[1:])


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


def _nth_lowest(values: NDArray[np.floating], n: int) -> float:
    return float(np.partition(values.ravel(), n)[n]) if values.size > n else np.inf
