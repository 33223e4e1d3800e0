from itertools import combinations, combinations_with_replacement, permutations

import numpy as np
import pytest
from ase.build import molecule
from scipy.sparse.csgraph import minimum_spanning_tree

from qcassay.analysis.pip.basis import local
from qcassay.analysis.pip.basis.distant import Pooling
from qcassay.analysis.pip.basis.resizing import augmented, pruned
from qcassay.analysis.pip.basis.terms import full_basis
from qcassay.analysis.potential.bonds import find_symmetry
from qcassay.analysis.potential.distances import distances, pair_atoms, pair_matrix
from qcassay.analysis.potential.symmetry import from_string, of_bond_graph
from qcassay.core.errors import InputError

# By Burnside's lemma, for orders 0, 1, 2, …
COUNTS = {
    "2 1": [1, 3, 7, 13, 22, 34, 50, 70, 95],
    "4 1": [1, 3, 10, 30, 83, 208, 495, 1101, 2327],
    "5": [1, 2, 5, 12, 29, 64, 140],
    "7": [1, 2, 5, 13, 35, 95],
    "3 2 1 1 1 1": [1, 18, 208, 1898, 14752],
    "322221111111111": [1, 111, 6766, 297952],
}


def as_sets(basis):
    return [
        frozenset(tuple(sorted(row[row >= 0])) for row in basis.monomials[basis.terms == term])
        for term in range(len(basis))
    ]


def random_variables(atoms):
    random = np.random.default_rng(0)
    return np.exp(-0.5 - distances(random.normal(size=(atoms, 3)) + random.normal(0, 0.1, (30, atoms, 3))))


@pytest.mark.parametrize("symmetry", COUNTS)
def test_counts(symmetry):
    basis = full_basis(from_string(symmetry), len(COUNTS[symmetry]) - 1)
    assert np.cumsum(np.bincount(basis.degrees)).tolist() == COUNTS[symmetry]


def test_terms_are_the_orbits_under_the_whole_group():
    pairs = list(combinations(range(5), 2))
    group = [(*first, *second) for first in permutations(range(3)) for second in permutations((3, 4))]
    orbits = {
        frozenset(tuple(sorted(pairs.index(tuple(sorted((g[i], g[j])))) for i, j in monomial)) for g in group)
        for degree in range(4)
        for monomial in combinations_with_replacement(pairs, degree)
    }
    assert set(as_sets(full_basis(from_string("3 2"), 3))) == orbits


@pytest.mark.parametrize(
    ("name", "order"),
    [("C6H6", 12), ("CH3CH2OH", 12), ("isobutane", 1296), ("CH3COOH", 6), ("C60", 120), ("H2O", 2), ("CH4", 24)],
)
def test_the_symmetry_of_a_molecule(name, order):
    atoms = molecule(name)
    assert find_symmetry(list(atoms.symbols), distances(atoms.positions[None])).order == order


@pytest.mark.parametrize("seed", range(10))
def test_automorphisms_against_every_permutation(seed):
    bonded = pair_matrix(np.random.default_rng(seed).random(15) < 0.35, 6)
    expected = {p for p in permutations(range(6)) if np.array_equal(bonded[np.ix_(p, p)], bonded)}
    symmetry = of_bond_graph(["C"] * 6, bonded)
    generated = {tuple(range(6))}
    while new := {tuple(g[list(p)]) for g in symmetry.generators for p in generated} - generated:
        generated |= new
    assert generated == expected
    assert symmetry.order == len(expected)


def test_atoms_that_exchange_bring_the_symmetry_of_all_like_atoms():
    atoms = molecule("CH3OH")
    exchanged = atoms.positions[[0, 1, 3, 2, 4, 5]]
    assert find_symmetry(list(atoms.symbols), distances(np.array([atoms.positions] * 3))).order == 6
    assert find_symmetry(list(atoms.symbols), distances(np.array([atoms.positions] * 3 + [exchanged]))).order == 24


def test_a_proton_that_the_data_keep_on_one_side_may_still_change_sides():
    lines = np.multiply.outer([[-2.45, 2.55, -1.33, 1.43, proton] for proton in (-0.2, -0.15, 0.0)], [1, 0, 0])
    symmetry = find_symmetry(list("OOCCH"), distances(lines))
    assert symmetry.generators.tolist() == [[1, 0, 3, 2, 4]]


def test_a_long_chains_distant_pairs_share_their_terms_and_their_range():
    symbols, line = ["H", *"C" * 28, "H"], np.outer(np.r_[0.4, 1.4 * np.arange(1, 29), 40.2], [1, 0, 0])
    r = distances(line + np.random.default_rng(0).normal(scale=0.01, size=(20, 30, 3)))
    costs = local.TermCosts(symbols, symmetry := find_symmetry(symbols, r), r)
    near, pooling = local.local_basis(costs, 500), Pooling.of(symmetry, symbols, costs.near)
    basis, penalty = pooling.with_distant_terms(near, local.penalties(costs, near))
    assert len(basis) == len(penalty) == 500
    assert set(basis.monomials.ravel()) - set(near.monomials.ravel()) == set(np.flatnonzero(~costs.near))
    for move in symmetry.pair_generators:
        assert all({tuple(sorted(move[list(monomial)])) for monomial in term} == term for term in as_sets(basis))
    closest = pair_matrix(pooling.pooled(np.min, r), 30)
    assert closest[1, 28] == closest[2, 20] < 20 < r.max()
    assert closest[1, 2] != closest[2, 3]


def test_pruning_keeps_the_terms_with_the_largest_values():
    basis, y = full_basis(from_string("2 2 1"), 3), random_variables(5)
    peaks = {term: sum(y[:, list(monomial)].prod(axis=1) for monomial in term).max() for term in as_sets(basis)}
    assert set(as_sets(pruned(basis, y, 30))) == set(sorted(peaks, key=peaks.get)[-30:])


def test_augmenting_adds_the_largest_terms_of_higher_degree():
    symmetry, y = from_string("2 2 1"), random_variables(5)
    small = full_basis(symmetry, 2)
    higher = set(as_sets(full_basis(symmetry, 6))) - set(as_sets(small))
    peaks = {term: sum(y[:, list(monomial)].prod(axis=1) for monomial in term).max() for term in higher}
    assert set(as_sets(augmented(small, symmetry, y, len(small) + 12))) == {
        *as_sets(small),
        *sorted(peaks, key=peaks.get)[-12:],
    }


def test_the_local_basis_is_whole_distinct_orbits_in_order_of_cost(oxirane_data):
    r = distances(oxirane_data.coordinates_angstrom)
    symmetry = find_symmetry(oxirane_data.symbols, r)
    molecule = local.TermCosts(oxirane_data.symbols, symmetry, r)
    basis = local.local_basis(molecule, 300)
    terms = as_sets(basis)
    assert len(set(terms)) == 300
    assert (np.diff(molecule.costs(basis, local.KEEP)[1:]) > -1e-8).all()
    for move in symmetry.pair_generators:
        assert all({tuple(sorted(move[list(monomial)])) for monomial in term} == term for term in terms)


def test_spanning_trees_against_scipy():
    apart = pair_matrix(np.random.default_rng(0).uniform(1, 5, len(pair_atoms(8))), 8)
    sets = np.array(list(combinations(range(8), 5)))
    expected = [minimum_spanning_tree(apart[np.ix_(atoms, atoms)]).sum() for atoms in sets]
    np.testing.assert_allclose(local.spanning_lengths(sets, apart), expected)


@pytest.mark.parametrize(
    ("symmetry", "order", "cause"),
    [
        ("3 x", 2, "group sizes"),
        ("2 0", 2, "group sizes"),
        ("1", 2, "1 atoms"),
        ("9 9 9", 6, "monomials"),
        ("2 1", -1, "order"),
    ],
)
def test_a_basis_that_cannot_be_made(symmetry, order, cause):
    with pytest.raises(InputError, match=cause):
        full_basis(from_string(symmetry), order)
