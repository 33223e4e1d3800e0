"""Kohn-Sham DFT: converged on a coarse grid, with the energy taken on the paper's."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from qcassay.core.structure import Structure
from qcassay.engines.arrays import Array
from qcassay.engines.pyscf.basis import BasisSet
from qcassay.engines.pyscf.correlation import second_order
from qcassay.engines.pyscf.fields.mean_field import MeanField
from qcassay.engines.pyscf.functional import Functional
from qcassay.engines.pyscf.references import References, find_references
from qcassay.engines.pyscf.restricted_open_shell import restricted_open_shell
from qcassay.engines.pyscf.search.determinant import Determinant
from qcassay.engines.pyscf.search.diis import converge
from qcassay.engines.pyscf.search.minimise import Field, minimise_with_rescues
from qcassay.engines.pyscf.solvers import check_against_search_basis, mean_field_solution
from qcassay.engines.pyscf.specification import Level
from qcassay.engines.pyscf.workspace import Workspace
from qcassay.methods import Solution

# Each is the last descent that is accepted, in hartree. What then remains is about a twentieth of it.
_WORKING_DESCENT = 3e-8
_ENERGY_DESCENT = 5e-7
_ORBITAL_DESCENT = 1e-10
_MAX_CORRECTIONS = 4
_SMOOTH_META_GGAS = re.compile(r"TPSS|R2SCAN|^M06_?(2X|L)?$|B97M|^MN15|B95")


def solve(work: Workspace, structure: Structure, basis: BasisSet, level: Level, needs_derivatives: bool) -> Solution:
    assert level.functional
    references = find_references(work, structure, basis, level, _WORKING_DESCENT)
    working, determinant, mp2 = references.field, references.determinants[0], level.functional.mp2
    if needs_derivatives or mp2:
        # These err to first order in the orbitals, and an energy only to second.
        determinant = _on_final_grid(
            references, determinant, _ORBITAL_DESCENT if needs_derivatives else _ENERGY_DESCENT
        )
    elif level.reference == "paper" or determinant.is_spin_pure or not _is_smooth(level.functional):
        determinant = _on_final_grid(references, determinant, _ENERGY_DESCENT)
    else:
        final = MeanField(working.integrals, level.functional, "final")
        determinant = replace(determinant, energy=final.energy(determinant.densities))
    check_against_search_basis(references, determinant)
    solution = mean_field_solution(references, determinant)
    if not mp2:
        return solution
    parts = second_order(structure, references, determinant)
    energy = solution.energy_hartree + mp2.opposite_spin * parts.opposite_spin + mp2.same_spin * parts.same_spin
    return replace(solution, energy_hartree=energy, gradient=None, dipole=None)


def _is_smooth(functional: Functional) -> bool:
    """Whether its density on the working grid gives the final grid's energy, to 0.001 kcal/mol for each atom."""
    return functional.kind != "MGGA" or bool(_SMOOTH_META_GGAS.search(functional.xc))


def _on_final_grid(references: References, determinant: Determinant, descent: float) -> Determinant:
    """The final grid is a dozen times as costly, so it is evaluated only to correct the working one, once or twice."""
    relax: Callable[[Field, Determinant, float], Determinant] = minimise_with_rescues if references.search else converge
    if determinant.is_spin_pure:
        relax = restricted_open_shell
    working = references.field
    final = MeanField(working.integrals, working.functional, "final")
    for _ in range(_MAX_CORRECTIONS):
        corrected, energy = _corrected(working, final, determinant.densities[None])
        determinant = relax(corrected, determinant, descent / 500)
        if abs(energy - determinant.energy) < descent:
            return determinant
    return relax(final, determinant, descent / 50)


def _corrected(working: MeanField, final: MeanField, anchor: Array) -> tuple[Field, float]:
    """The working field plus the linear term that makes it equal the final one at `anchor`, and the energy there."""
    final_energy, final_potential = final.exchange_correlation(anchor)
    working_energy, working_potential = working.exchange_correlation(anchor)
    offset, shift = final_energy - working_energy, final_potential - working_potential

    def field(densities: Array) -> tuple[Array, Array]:
        energies, focks = working(densities)
        return energies + offset + np.sum(shift * (densities - anchor), axis=(1, 2, 3)), focks + shift

    return field, float(field(anchor)[0][0])
