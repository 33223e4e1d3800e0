import math

import pytest
from scipy.stats import kstest

from qcassay.core.clusters import Clusters
from qcassay.core.task import excess_atoms


def test_counts_are_the_papers():
    assert Clusters(sequences=10_000, max_atoms=7).structure_count == 360_003
    clusters = Clusters(sequences=3, max_atoms=5)
    structures, tasks = clusters.expand()
    assert (len(structures), len(tasks)) == (clusters.structure_count, clusters.task_count)


@pytest.mark.parametrize(("distribution", "reach"), [("dense", 1), ("sparse", 4)])
def test_each_cluster_is_the_last_with_one_atom_within_reach(distribution, reach):
    structures, _ = Clusters(distributions=[distribution], sequences=30, max_atoms=7).expand()
    for sequence in range(1, 31):
        smaller = structures["H"].coordinates_angstrom
        for size in range(2, 8):
            atoms = structures[f"{distribution}-{sequence}-H{size}"].coordinates_angstrom
            assert atoms[:-1] == smaller
            assert 0.3 <= min(math.dist(atoms[-1], atom) for atom in smaller) <= reach
            smaller = atoms


def test_pairs_fill_their_shell_uniformly():
    structures, _ = Clusters(distributions=["sparse"], sequences=2000, max_atoms=2).expand()
    distances = [structures[f"sparse-{sequence}-H2"].shortest_distance_angstrom for sequence in range(1, 2001)]
    assert kstest(distances, lambda r: (r**3 - 0.3**3) / (4**3 - 0.3**3)).pvalue > 0.01


def test_a_larger_study_holds_a_smaller_one():
    small, _ = Clusters(distributions=["sparse"], sequences=2, max_atoms=3).expand()
    large, _ = Clusters(sequences=4, max_atoms=5).expand()
    other, _ = Clusters(sequences=4, max_atoms=5, seed=2).expand()
    assert small.items() <= large.items()
    assert {name for name in large if large[name] == other[name]} == {"H", "H+", "H-"}


def test_the_clusters_of_a_seed_never_change():
    """Stored calculations are found by their coordinates."""
    structures, _ = Clusters(sequences=1, max_atoms=3).expand()
    assert structures["dense-1-H3"].coordinates_angstrom[2] == (0.246128, -0.312638, 0.742984)


def test_tasks_conserve_atoms_and_carry_their_bounds():
    structures, tasks = Clusters(sequences=2, max_atoms=4).expand()
    kinds = {
        "atom_removal": (0, "none"),
        "electron_removal": (1, "nonnegative"),
        "electron_addition": (-1, "nonpositive"),
    }
    assert len({task.group for task in tasks}) == 6
    for task in tasks:
        charge = sum(coefficient * structures[name].charge for name, coefficient in task.terms.items())
        assert (charge, task.bound) == kinds[task.group.partition("_")[2]]
        assert not excess_atoms(task.terms, structures)
        assert task.terms[task.name.partition("_")[0]] == -1
