"""The terms of a dipole surface: a local monomial in the distances, times the variable of an atom that lies near it."""

import numpy as np

from qcassay.analysis.pip.basis.local import KEEP, SHRINK, TermCosts, local_basis
from qcassay.analysis.pip.basis.terms import Basis
from qcassay.analysis.pip.kernel.definition import NO_FACTOR
from qcassay.analysis.potential.distances import Floats, Integers, pair_atoms, pair_matrix
from qcassay.analysis.potential.symmetry import Symmetry

_MOST_MONOMIALS, _HIGHEST_DEGREE = 100_000, 10
# What a term costs more for each ångström from its atom to the nearest atom of its monomial.
_COST_PER_ANGSTROM = 1.5
# The charges vary less from term to term than the energy does, so the ridge rises more slowly with the cost.
_SHRINK_POWER = 0.75


def charge_basis(costs: TermCosts, size: int) -> tuple[Basis, Floats]:
    """The cheapest terms, in rising order, and each one's share of the ridge. A monomial's first factor is its atom."""
    symmetry, atoms = costs.symmetry, costs.symmetry.atoms
    local = local_basis(costs, size)
    monomials = local.monomials[local.degrees[local.terms] <= _HIGHEST_DEGREE][:_MOST_MONOMIALS, :_HIGHEST_DEGREE]
    remoteness = _COST_PER_ANGSTROM * _distances_to_atoms(monomials, costs.lengths, atoms)
    keep = (costs.monomial_costs(monomials, KEEP)[:, None] + remoteness).round(9)
    most = min(_MOST_MONOMIALS, size * symmetry.order, keep.size)
    rows, chosen_atoms = np.nonzero(keep <= np.partition(keep.ravel(), most - 1)[most - 1])
    factors = np.where(monomials[rows] == NO_FACTOR, NO_FACTOR, monomials[rows] + atoms)
    basis = Basis.of_orbits(np.column_stack([chosen_atoms, factors]), _with_ghost(symmetry))

    own_atoms, own = basis.leaders[:, 0], np.maximum(basis.leaders[:, 1:] - atoms, NO_FACTOR)
    remote = _COST_PER_ANGSTROM * _distances_to_atoms(own, costs.lengths, atoms)[np.arange(len(own)), own_atoms]
    order = np.argsort(costs.monomial_costs(own, KEEP) + remote, kind="stable")[:size]
    shrink = (costs.monomial_costs(own, SHRINK) + remote)[order]
    return basis.take(order), np.exp(_SHRINK_POWER * (shrink - np.quantile(shrink, 0.9)))


def _distances_to_atoms(monomials: Integers, lengths: Floats, atoms: int) -> Floats:
    """(monomials, atoms): from each atom to the monomial's nearest. The constant is at home on every atom."""
    from_pairs = np.vstack([pair_matrix(lengths, atoms)[pair_atoms(atoms)].min(axis=1), np.full(atoms, np.inf)])
    nearest = np.full((len(monomials), atoms), np.inf)
    for factors in monomials.T:
        np.minimum(nearest, from_pairs[factors], out=nearest)
    return np.nan_to_num(nearest, posinf=0.0)


def _with_ghost(symmetry: Symmetry) -> Symmetry:
    """With one more atom in front, which stays in place. Its pairs come first, and move as the atoms' variables do."""
    generators = np.pad(symmetry.generators + 1, ((0, 0), (1, 0)))
    return Symmetry(generators, symmetry.order, symmetry.description)
