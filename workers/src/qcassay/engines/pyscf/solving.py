"""The methods of one structure and one basis, in turn, on one workspace."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from qcassay.core.calculation import Properties
from qcassay.core.structure import Structure, as_vectors
from qcassay.engines.arrays import Array
from qcassay.engines.pyscf import dft, wavefunction
from qcassay.engines.pyscf.specification import Specification
from qcassay.engines.pyscf.workspace import Workspace
from qcassay.methods import Solution

_STEP_ANGSTROM = 0.005


def solve_each(structure: Structure, wanted: Sequence[Specification], properties: Properties) -> Iterator[Solution]:
    """They have the same basis and modifiers."""
    with Workspace(wanted[0].is_fitted, wanted[0].solvent) as work:
        for each in wanted:
            started = time.process_time()
            with work.shared.account() as account:
                solution = _solve(work, structure, each, needs_derivatives=bool(properties))
            solution = replace(solution, extra_seconds=account.seconds_alone - (time.process_time() - started))
            yield _with_derivatives(structure, each, solution) if properties else solution


def _solve_alone(structure: Structure, wanted: Specification, needs_derivatives: bool) -> Solution:
    with Workspace(wanted.is_fitted, wanted.solvent) as work:
        return _solve(work, structure, wanted, needs_derivatives)


def _solve(work: Workspace, structure: Structure, wanted: Specification, needs_derivatives: bool) -> Solution:
    solve = dft.solve if wanted.level.functional else wavefunction.solve
    return solve(work, structure, wanted.basis, wanted.level, needs_derivatives)


def _with_derivatives(structure: Structure, wanted: Specification, solution: Solution) -> Solution:
    """What PySCF cannot differentiate as it was computed.

    MP2 and coupled cluster on fitted integrals take the derivatives of their exact twins, which differ by the slope of
    the fit's error. Any other energy is differentiated numerically.
    """
    if solution.gradient:
        return solution
    structure = replace(structure, multiplicity=solution.multiplicity)
    if wanted.is_fitted and wanted.level.name in ("mp2", "ccsd", "ccsd(t)") and not wanted.solvent:
        twin = _solve_alone(structure, replace(wanted, is_fitted=False), needs_derivatives=True)
        if twin.gradient:
            return replace(solution, gradient=twin.gradient, dipole=twin.dipole)
    return replace(solution, gradient=partial(_central_differences, structure, wanted))


def _central_differences(structure: Structure, wanted: Specification) -> Array:
    def energy(xyz: Array) -> float:
        moved = replace(structure, coordinates_angstrom=as_vectors(xyz))
        return _solve_alone(moved, wanted, needs_derivatives=False).energy_hartree

    xyz = structure.xyz
    steps = _STEP_ANGSTROM * np.eye(xyz.size).reshape(-1, *xyz.shape)
    return np.array([energy(xyz + step) - energy(xyz - step) for step in steps]) / (2 * _STEP_ANGSTROM)
