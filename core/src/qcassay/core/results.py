"""A study's calculations as arrays: what every analysis of a study starts from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from qcassay.core.units import KCAL_MOL_PER_HARTREE


@dataclass(frozen=True)
class TaskArrays:
    """One entry for each task. `coefficients` is (tasks, structures); a missing reference value is NaN."""

    names: NDArray[np.str_]
    coefficients: csr_array
    reference_kcal_mol: NDArray[np.float64]
    groups: NDArray[np.str_]
    bounds: NDArray[np.str_]
    weights: NDArray[np.float64]


@dataclass(frozen=True)
class StructureArrays:
    """Structure `i` has atoms `offsets[i]:offsets[i + 1]` of `numbers` and `coordinates_angstrom`."""

    names: NDArray[np.str_]
    charges: NDArray[np.int64]
    offsets: NDArray[np.int64]
    numbers: NDArray[np.int64]
    coordinates_angstrom: NDArray[np.float64]


@dataclass(frozen=True)
class Results:
    """Every table here is (structures, methods). An energy is NaN where its calculation failed or is still to come.

    `flag_values` maps a flag's name to its measured value where it is raised, and NaN elsewhere; a flag with no
    value has 1. `multiplicities` is 0 where there is no energy. `shifts_kcal_mol` is what each method adds to a task.
    """

    methods: tuple[str, ...]
    reference: str | None
    structures: StructureArrays
    tasks: TaskArrays
    energies_hartree: NDArray[np.float64]
    cpu_seconds: NDArray[np.float64]
    multiplicities: NDArray[np.int16]
    failed: NDArray[np.bool_]
    flag_values: dict[str, NDArray[np.float32]]
    shifts_kcal_mol: NDArray[np.float64] | float = 0.0

    def task_energies_kcal_mol(self) -> NDArray[np.float64]:
        """(tasks, methods); NaN where a term has no energy."""
        return self.tasks.coefficients @ self.energies_hartree * KCAL_MOL_PER_HARTREE + self.shifts_kcal_mol
