"""Pulay's DIIS, for a start that is near its solution.

It takes fewer steps than a minimiser. It also stays on a saddle, which is what a closed shell such as ozone is among
unrestricted determinants, so that a radical beside it does not break its symmetry.
"""

from dataclasses import replace

import numpy as np
from pyscf import lib

from qcassay.engines.arrays import Array
from qcassay.engines.pyscf.search.determinant import Determinant, densities
from qcassay.engines.pyscf.search.minimise import SMALLEST_GAP, Field, minimise_with_rescues

_MAX_STEPS = 60
_HISTORY = 12
# So many steps with no gain mean that a rough field's noise has been reached, or that it will not converge.
_PATIENCE = 8
_NOISE_PATIENCE, _NOISE_HARTREE = 2, 1e-7


def iterate(field: Field, start: Determinant, tolerance: float, keep_occupation: bool = True) -> Determinant:
    """Until the energy is within about `tolerance` of a stationary one, or else the nearest that it came.

    With `keep_occupation` the orbitals that overlap most with the start's stay occupied, and not the lowest.
    """
    spins = slice(1 if start.is_restricted else 2)
    orbitals, occupied, first = start.orbitals[spins], start.occupied[spins], start.densities[spins]
    extrapolation = lib.diis.DIIS(incore=True)
    extrapolation.space, extrapolation.verbose = _HISTORY, 0
    best_descent, best_step, best = np.inf, 0, (orbitals, np.inf, first)
    for step in range(_MAX_STEPS):
        density = densities(orbitals, occupied)
        energies, focks = field(_both_spins(density)[None])
        fock = focks[0, spins]
        descent = _descent(orbitals.mT @ fock @ orbitals, occupied) * 2 / len(fock)
        if descent < best_descent:
            best_step = step if descent < best_descent / 1.5 else best_step
            best_descent, best = descent, (orbitals, float(energies[0]), fock)
        if descent < tolerance or step - best_step >= (_NOISE_PATIENCE if best_descent < _NOISE_HARTREE else _PATIENCE):
            break
        # PySCF's DIIS takes errors below 1e-7 for linear dependence.
        error = 1e3 * (fock @ density - density @ fock)
        orbitals = np.linalg.eigh(extrapolation.update(fock, error))[1]
        if keep_occupation:
            overlaps = np.einsum("smi,smi->si", orbitals, first @ orbitals)
            orbitals = np.take_along_axis(orbitals, np.argsort(-overlaps, axis=1)[:, None], axis=2)
    return _canonical(start, *best, converged=best_descent < tolerance)


def converge(field: Field, start: Determinant, tolerance: float, keep_occupation: bool = True) -> Determinant:
    """By DIIS, and where that fails by the minimiser."""
    reached = iterate(field, start, tolerance, keep_occupation)
    return reached if reached.converged else minimise_with_rescues(field, reached, tolerance)


def _descent(fock: Array, occupied: np.ndarray) -> float:
    """Σ F_ai² / (ε_a − ε_i), by which the energy would still fall."""
    levels = np.diagonal(fock, axis1=1, axis2=2)
    gaps = np.maximum(levels[:, :, None] - levels[:, None], SMALLEST_GAP)
    return float(np.sum(fock**2 / gaps, where=~occupied[:, :, None] & occupied[:, None]))


def _canonical(start: Determinant, orbitals: Array, energy: float, fock: Array, converged: bool) -> Determinant:
    turned, levels = np.empty_like(orbitals), np.empty(orbitals.shape[:2])
    for spin, count in enumerate(start.electrons[: len(orbitals)]):
        for block in (slice(count), slice(count, None)):
            part = orbitals[spin, :, block]
            levels[spin, block], vectors = np.linalg.eigh(part.T @ fock[spin] @ part)
            turned[spin, :, block] = part @ vectors
    return replace(start, orbitals=_both_spins(turned), levels=_both_spins(levels), energy=energy, converged=converged)


def _both_spins(values: Array) -> Array:
    return np.concatenate([values, values]) if len(values) == 1 else values
