"""Studies with made-up energies, whose truth is known: for tests, and for timing at sizes that would take years."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from qcassay.core.clusters import Clusters
from qcassay.core.results import Results, StructureArrays, TaskArrays
from qcassay.core.units import KCAL_MOL_PER_HARTREE


def simulated_results(structures, tasks, errors_kcal_mol, task_noise=0.0, cpu_seconds=1.0, seed=0):
    """`errors_kcal_mol` maps each method to its error on each structure; NaN is a failure.

    `task_noise` is added to the tasks' reference values, and so is not shared by tasks that share a structure.
    Cations lie far above the neutral clusters, and about half of the anions are unbound.
    """
    rng = np.random.default_rng([seed, 1])
    true = 250.0 * (structures.charges > 0) - 30 * np.diff(structures.offsets)
    true += rng.normal(0, 12, len(true))
    energies = np.stack([true + errors for errors in errors_kcal_mol.values()], axis=1) / KCAL_MOL_PER_HARTREE
    return Results(
        methods=tuple(errors_kcal_mol),
        reference=None,
        structures=structures,
        tasks=replace(tasks, reference_kcal_mol=tasks.coefficients @ true + task_noise),
        energies_hartree=energies,
        cpu_seconds=np.broadcast_to(cpu_seconds, energies.shape),
        multiplicities=np.ones(energies.shape, np.int16),
        failed=np.isnan(energies),
        flag_values={},
    )


def hydrogen_clusters(sequences, max_atoms=7, seed=1, tasks=None):
    """The structures and the first `tasks` tasks of the paper's six groups, as arrays."""
    structures, every_task = Clusters(sequences=sequences, max_atoms=max_atoms, seed=seed).expand()
    chosen, column = every_task[:tasks], {name: index for index, name in enumerate(structures)}
    terms = [(value, row, column[name]) for row, task in enumerate(chosen) for name, value in task.terms.items()]
    values, rows, columns = map(np.array, zip(*terms, strict=True))
    offsets = np.cumsum([0, *(len(structure.symbols) for structure in structures.values())])
    return (
        StructureArrays(
            np.array(list(structures)),
            np.array([structure.charge for structure in structures.values()]),
            offsets,
            np.ones(offsets[-1], int),
            np.array([atom for structure in structures.values() for atom in structure.coordinates_angstrom]),
        ),
        TaskArrays(
            np.array([task.name for task in chosen]),
            csr_array((values, (rows, columns)), shape=(len(chosen), len(structures))),
            np.full(len(chosen), np.nan),
            np.array([task.group for task in chosen]),
            np.array([task.bound for task in chosen]),
            np.ones(len(chosen)),
        ),
    )


def pair_sums(structures, potential):
    """Each structure's sum of `potential(distances, first atomic numbers, second atomic numbers)` over its pairs."""
    sizes, sums = np.diff(structures.offsets), np.zeros(len(structures.names))
    for size in np.unique(sizes):
        atoms = structures.offsets[:-1][sizes == size, None] + np.arange(size)
        first, second = (atoms[:, pick] for pick in np.triu_indices(size, 1))
        xyz, numbers = structures.coordinates_angstrom, structures.numbers
        distances = np.linalg.norm(xyz[first] - xyz[second], axis=2)
        sums[sizes == size] = potential(distances, numbers[first], numbers[second]).sum(axis=1)
    return sums


def planted(distances, *_):
    """A pair potential of degree 4 with a cutoff at 2.5 Å, in kcal/mol."""
    return np.where(distances < 2.5, 9 * (2.5 - distances) * (distances - 0.6) * (distances - 1.2) * (distances - 3), 0)
