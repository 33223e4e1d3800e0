"""The flags that compare calculations, for calculations that belong to no study."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from qcassay.analysis.anomalies import with_study_flags
from qcassay.core.calculation import Calculation
from qcassay.core.flags import flag
from qcassay.core.results import Results, StructureArrays, TaskArrays
from qcassay.core.structure import Structure


def with_comparison_flags(structures: Sequence[Structure], table: list[list[Calculation]]) -> list[list[Calculation]]:
    """`table` has a row for each structure and a column for each method."""
    flagged = [list(row) for row in table]
    for name, values in with_study_flags(as_results(structures, table)).flag_values.items():
        for row, column in np.argwhere(~np.isnan(values)):
            others = (each for each in flagged[row][column].flags if each.name != name)
            flags = (*others, flag(name, float(values[row, column])))
            flagged[row][column] = replace(flagged[row][column], flags=flags)
    return flagged


def as_results(structures: Sequence[Structure], table: list[list[Calculation]]) -> Results:
    energies = np.array([[calculation.energy_hartree for calculation in row] for row in table], dtype=float)
    spins = np.array([[calculation.multiplicity or 0 for calculation in row] for row in table], dtype=np.int16)
    no_text, no_numbers = np.array([], dtype=str), np.array([])
    return Results(
        methods=tuple(calculation.method for calculation in table[0]),
        reference=None,
        structures=StructureArrays(
            np.arange(len(structures)).astype(str),
            np.array([structure.charge for structure in structures]),
            np.cumsum([0, *(len(structure.symbols) for structure in structures)]),
            np.concatenate([structure.numbers for structure in structures]),
            np.concatenate([structure.xyz for structure in structures]),
        ),
        tasks=TaskArrays(no_text, csr_array((0, len(structures))), no_numbers, no_text, no_text, no_numbers),
        energies_hartree=energies,
        cpu_seconds=np.zeros_like(energies),
        multiplicities=spins * ~np.isnan(energies),
        failed=np.isnan(energies),
        flag_values={},
    )
