"""Solving the CCSD equations: PySCF's own iteration first, then a ladder of rescues."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from pyscf import lib
from pyscf.cc import ccsd
from pyscf.scf import hf

from qcassay.core.environment import memory_limit_mb
from qcassay.engines.arrays import Array

# Each rescue is a name, a level shift in hartree, the length of the history, the longest step and a tolerance.
# One with a level shift starts again from zero amplitudes.
_RESCUES = (
    ("ccsd_anderson", 0.0, 12, 0.2, 1e-6),
    ("ccsd_long_history", 0.0, 30, 0.05, 1e-6),
    ("ccsd_level_shift", 0.5, 20, 0.05, 1e-5),
)
_MAX_STEPS = 150
_MOST_DISK_OVER_MEMORY = 2
_BLOCK_ROWS = 256


def solve_amplitudes(solver: Any, integrals: Any) -> tuple[bool, list[str]]:
    """Leave the amplitudes and energy in PySCF's CCSD `solver`. Returns whether they converged, and the rescues."""
    solver.set(max_cycle=30, diis_space=12, conv_tol=1e-8).kernel(eris=integrals)

    def residual(vector: Array) -> Array:
        return (
            solver.amplitudes_to_vector(*solver.update_amps(*solver.vector_to_amplitudes(vector), integrals)) - vector
        )

    rescues: list[str] = []
    for name, shift, history, longest, tolerance in _RESCUES:
        if _is_solved(solver):
            break
        rescues.append(name)
        start = solver.amplitudes_to_vector(solver.t1, solver.t2)
        if shift or not solver.e_corr <= 0:
            start[:] = 0
        solver.level_shift = shift
        solver.converged, vector = _anderson(residual, start, history, longest, tolerance)
        solver.t1, solver.t2 = solver.vector_to_amplitudes(vector)
        solver.e_corr = solver.energy(solver.t1, solver.t2, integrals)
    return _is_solved(solver), rescues


def store_ladder_integrals(integrals: Any) -> None:
    """Put a closed shell's fitted (ab|cd) on disk, unless they are huge. PySCF would build them anew at each step."""
    pairs, memory_bytes = len(integrals.vvL), memory_limit_mb() * 2**20
    if 8 * pairs**2 > _MOST_DISK_OVER_MEMORY * memory_bytes:
        return
    factors = np.asarray(integrals.vvL)
    integrals.vvvv = integrals.feri.create_dataset("vvvv", (pairs, pairs), float)
    for first, last in lib.prange(0, pairs, _BLOCK_ROWS):
        integrals.vvvv[first:last] = factors[first:last] @ factors.T
    # As the integrals of exact CCSD, they contract what is stored.
    integrals.__class__ = ccsd._ChemistsERIs


def particle_ladder(repulsion: Array, _: None, taus: tuple[Array, Array, Array], integrals: Any) -> list[Array]:
    """Σ (ac|bd) τ_ij^cd for the αα, αβ and ββ pairs, in place of PySCF's `_add_vvvv`.

    It is one exchange matrix for each pair of electrons. With few pairs that is far cheaper than PySCF's way, which
    works out every integral again at each step.
    """
    alpha, beta = (orbitals[:, count:] for orbitals, count in zip(integrals.mo_coeff, integrals.nocc, strict=True))
    ladders = []
    for tau, left, right in zip(taus, (alpha, alpha, beta), (alpha, beta, beta), strict=True):
        same_spin = left is right
        pairs = np.tri(len(tau), k=-1, dtype=bool) if same_spin else np.ones(tau.shape[:2], bool)
        ladder = np.zeros_like(tau)
        if pairs.any():
            exchange = hf.dot_eri_dm(repulsion, left @ tau[pairs] @ right.T, hermi=0, with_j=False)[1]
            ladder[pairs] = left.T @ exchange @ right
        ladders.append(ladder - ladder.swapaxes(0, 1) if same_spin else ladder)
    return ladders


def _is_solved(solver: Any) -> bool:
    """The equations also have roots for excited states, which show as a positive correlation energy."""
    return bool(solver.converged and solver.e_corr < 1e-9)


def _anderson(
    residual: Callable[[Array], Array], vector: Array, history: int, longest: float, tolerance: float
) -> tuple[bool, Array]:
    """Anderson mixing on normalised differences.

    Recoupling the spins of distant atoms is a mode a thousand times softer than the rest. DIIS loses it in rounding;
    the differences keep it.
    """
    earlier: deque[tuple[Array, Array]] = deque(maxlen=history)
    for _ in range(_MAX_STEPS):
        change = residual(vector)
        size = np.linalg.norm(change)
        if size < tolerance or not np.isfinite(size):
            return bool(size < tolerance), vector
        jump = np.zeros_like(vector)
        if earlier:
            moves, responses = np.array(earlier).swapaxes(0, 1) - np.array([vector, change])[:, None]
            norms = np.linalg.norm(responses, axis=1)
            overlaps = responses @ responses.T / np.outer(norms, norms)
            weights = np.linalg.lstsq(overlaps, -responses @ change / norms, rcond=1e-13)[0] / norms
            move = weights @ moves
            # A long move against the plain iteration heads for an excited root, so it is turned round.
            uphill = move @ change < 0 and np.linalg.norm(move) > 30 * size
            jump = -move if uphill else move + weights @ responses
        earlier.append((vector, change))
        vector = vector + change + jump * min(1, longest / np.abs(change + jump).max())
    return False, vector
