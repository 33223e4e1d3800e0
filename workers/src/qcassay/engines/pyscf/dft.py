"""Kohn-Sham DFT on the paper's grids, with PySCF's integrals and libxc."""

from collections.abc import Iterator

import numpy as np

from qcassay.core.calculation import Properties
from qcassay.core.structure import Structure
from qcassay.engines.arrays import Array
from qcassay.engines.pyscf.functional import parse_functional
from qcassay.engines.pyscf.mean_field import check_against_search_basis, mean_field_solution
from qcassay.engines.pyscf.search.determinant import Determinant
from qcassay.engines.pyscf.search.fields import MeanField
from qcassay.engines.pyscf.search.ground_state import Search
from qcassay.engines.pyscf.search.minimise import Field, minimise_with_rescues
from qcassay.methods import Model
from qcassay.methods.solution import Solution

# The last descent that is accepted, in hartree. What then remains is about a twentieth of it.
_ENERGY_DESCENT = 5e-7
_GRADIENT_DESCENT = 1e-10
_MAX_CORRECTIONS = 4


def solve(structure: Structure, model: Model, properties: Properties) -> Iterator[Solution]:
    name = model.parts_of_name
    search = Search(structure, str(name.basis), parse_functional(name.level))
    determinant = _on_final_grid(search.field, search.lowest(), _GRADIENT_DESCENT if properties else _ENERGY_DESCENT)
    check_against_search_basis(search, determinant)
    yield mean_field_solution(search, determinant)


def _on_final_grid(working: MeanField, determinant: Determinant, descent: float) -> Determinant:
    """The final grid is a dozen times as costly, so it is evaluated only to correct the working one, once or twice."""
    final = MeanField(working.integrals, working.functional, "final")
    for _ in range(_MAX_CORRECTIONS):
        corrected, energy = _corrected(working, final, determinant.densities[None])
        determinant = minimise_with_rescues(corrected, determinant, descent / 500)
        if energy - determinant.energy < descent:
            return determinant
    return minimise_with_rescues(final, determinant, descent / 50)


def _corrected(working: MeanField, final: MeanField, anchor: Array) -> tuple[Field, float]:
    """The working field plus the linear term that makes it equal the final one at `anchor`, and the energy there."""
    final_energy, final_potential = final.exchange_correlation(anchor)
    working_energy, working_potential = working.exchange_correlation(anchor)
    offset, shift = final_energy - working_energy, final_potential - working_potential

    def field(densities: Array) -> tuple[Array, Array]:
        energies, focks = working(densities)
        return energies + offset + np.sum(shift * (densities - anchor), axis=(1, 2, 3)), focks + shift

    return field, float(field(anchor)[0][0])
