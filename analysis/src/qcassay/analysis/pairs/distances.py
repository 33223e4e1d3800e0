"""The interatomic distances that a study's tasks depend on, and a polynomial basis summed over them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from ase.data import chemical_symbols
from scipy.sparse import csc_array, csr_array

from qcassay.analysis.pairs.potential import PairPotential
from qcassay.analysis.selection.error_models import Floats
from qcassay.analysis.selection.likelihood import Indices
from qcassay.core.results import StructureArrays

_PAIRS_AT_ONCE = 1_000_000
_DISTANCE_DECIMALS = 9


@dataclass(frozen=True)
class PairDistances:
    """The distinct distances between two elements, rising. `counts` (tasks, distances) is each one's net coefficient.

    Distances that cancel within a task, such as those that an atom's removal leaves alone, are not counted.
    """

    elements: tuple[str, str]
    distances_angstrom: Floats
    counts: csc_array

    @property
    def name(self) -> str:
        return "-".join(self.elements)

    def design(self, cutoff_angstrom: float, degree: int) -> Floats:
        """(1 + degree, tasks): the number of pairs within the cutoff, and then each basis function of `PairCurve`.

        Up to those functions, the first row is the potential's derivative by its cutoff.
        """
        within = np.searchsorted(self.distances_angstrom, cutoff_angstrom)
        shortest, counts = self.distances_angstrom[0], self.counts[:, :within]
        x = 2 * (self.distances_angstrom[:within] - shortest) / (cutoff_angstrom - shortest) - 1
        rows = np.empty((1 + degree, counts.shape[0]))
        rows[0] = counts @ np.ones(within)
        current = (1 - x) / 2
        previous = current * x
        for row in rows[1:]:
            row[:] = counts @ current
            previous, current = current, 2 * x * current - previous
        return rows


def task_energies_hartree(
    potentials: Sequence[PairPotential], structures: StructureArrays, coefficients: csr_array
) -> Floats:
    """(potentials, tasks): what each potential adds to each task."""
    longest = max((curve.cutoff_angstrom for potential in potentials for curve in potential.curves), default=0.0)
    pairs = {frozenset(pair.elements): pair for pair in pair_distances(structures, coefficients, longest)}
    energies = np.zeros((len(potentials), coefficients.shape[0]))
    for energy, potential in zip(energies, potentials, strict=True):
        for curve in potential.curves:
            if pair := pairs.get(frozenset(curve.elements)):
                energy += pair.counts @ curve.value_and_slope(pair.distances_angstrom)[0]
    return energies


def held_out_energies_hartree(
    fits: Sequence[Sequence[PairPotential]], folds: Indices, structures: StructureArrays, coefficients: csr_array
) -> Floats:
    """(fits, tasks): what each task gets from the potential fitted without its fold. A fit has one for each fold."""
    energies = np.zeros((len(fits), len(folds)))
    for fold, potentials in enumerate(zip(*fits, strict=True)):
        if len(rows := np.flatnonzero(folds == fold)):
            energies[:, rows] = task_energies_hartree(potentials, structures, coefficients[rows])
    return energies


def pair_distances(
    structures: StructureArrays, coefficients: csr_array, longest_angstrom: float
) -> list[PairDistances]:
    """One entry for each pair of elements that matters to some task. `coefficients` is (tasks, structures)."""
    owners, kinds, distances = _pairs(structures, np.unique(coefficients.indices), longest_angstrom)
    found = []
    for kind in np.unique(kinds):
        mine = kinds == kind
        distinct, places = np.unique(distances[mine], return_inverse=True)
        shape = (coefficients.shape[1], len(distinct))
        counts = csc_array(coefficients @ csr_array((np.ones(len(places)), (owners[mine], places)), shape=shape))
        counts.data[np.abs(counts.data) < 1e-9] = 0
        counts.eliminate_zeros()
        if len(used := np.flatnonzero(np.diff(counts.indptr))):
            heavier, lighter = divmod(int(kind), len(chemical_symbols))
            elements = (chemical_symbols[heavier], chemical_symbols[lighter])
            found.append(PairDistances(elements, distinct[used], counts[:, used]))
    return found


def _pairs(structures: StructureArrays, wanted: np.ndarray, longest_angstrom: float) -> list[np.ndarray]:
    """For every close pair of atoms: its structure, a code for its two elements, and its distance."""
    sizes = np.diff(structures.offsets)[wanted]
    parts = []
    for size in np.unique(sizes):
        first, second = np.triu_indices(size, 1)
        alike = wanted[sizes == size]
        for batch in np.array_split(alike, 1 + len(alike) * len(first) // _PAIRS_AT_ONCE):
            atoms = structures.offsets[batch, None] + np.arange(size)
            xyz, numbers = structures.coordinates_angstrom[atoms], structures.numbers[atoms]
            distances = np.linalg.norm(xyz[:, first] - xyz[:, second], axis=2).round(_DISTANCE_DECIMALS)
            rows, pairs = np.nonzero(distances < longest_angstrom)
            a, b = numbers[rows, first[pairs]], numbers[rows, second[pairs]]
            kinds = np.maximum(a, b) * len(chemical_symbols) + np.minimum(a, b)
            parts.append((batch[rows], kinds, distances[rows, pairs]))
    return [np.concatenate(arrays) for arrays in zip(*parts, strict=True)]
