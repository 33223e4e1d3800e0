"""Direct minimisation of many determinants at once, by L-BFGS on orbital rotations.

Every accepted step lowers the energy, so unlike DIIS it cannot oscillate or climb to an excited state. The
determinants advance together as one array; those that meet another, or fall hopelessly behind, are dropped.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from qcassay.engines.arrays import Array, Indices
from qcassay.engines.pyscf.search.determinant import Determinant, densities, rotated

# Densities (batch, 2, m, m) -> energies (batch,) and Fock matrices (batch, 2, m, m).
Field = Callable[[Array], tuple[Array, Array]]

_MAX_STEPS = 200
_HISTORY = 12
_LONGEST_STEP = 0.5
SMALLEST_GAP = 0.15
# A determinant is given up when it would stay too high after this many times the descent that L-BFGS predicts.
# The factor is large because a charge that is about to spread over distant atoms first lingers on a plateau.
_OPTIMISM = 300
_SAME_DENSITY = 0.02
# The first attempt and then the rescues: each a name, a random turn of the orbitals in radians, and a least tolerance.
_LADDER = (("", 0, 0), ("scf_restart", 0, 0), ("scf_perturbed", 0.02, 0), ("scf_loose", 0, 1e-8))


@dataclass
class _Batch:
    """The first axis runs over the determinants that are still descending. `focks` are in the orbital basis."""

    index: Indices
    occupied: NDArray[np.bool_]
    orbitals: Array
    energies: Array
    focks: Array
    steps: Array
    changes: Array
    radii: Array
    boosts: Array

    def __getitem__(self, keep: NDArray[np.bool_]) -> Self:
        return self if keep.all() else type(self)(*(getattr(self, field.name)[keep] for field in fields(self)))

    def gradients(self, focks: Array) -> Array:
        """∂E/∂κ = 2 F in the virtual-occupied block; only as many columns as any determinant has electrons."""
        width = self.steps.shape[-1]
        return 2 * focks[..., :width] * (~self.occupied[..., :, None] & self.occupied[..., None, :width])


def minimise(
    field: Field,
    starts: Sequence[Determinant],
    tolerance: float,
    margin: float = 0.0,
    spin_window: float = np.inf,
    ceiling: float = np.inf,
) -> list[Determinant]:
    """The distinct minima, lowest first, each within about `tolerance` of its energy unless marked as not converged.

    A start is dropped once it is bound to end `margin` above another of its multiplicity, `spin_window` above any
    other, or above `ceiling`. All are in hartree.
    """
    batch = _start(field, starts)
    multiplicities = np.array([start.multiplicity for start in starts])
    finished: list[Determinant] = []
    for step in range(_MAX_STEPS + 1):
        levels, canonical = _canonical(batch)
        gradients = batch.gradients(batch.focks)
        directions = _lbfgs_directions(batch, gradients, levels, canonical)
        descents = -0.5 * _dot(gradients, directions)

        spins = multiplicities[batch.index]
        lowest = np.full(multiplicities.max() + 1, np.inf)
        np.minimum.at(lowest, spins, batch.energies)
        for other in finished:
            lowest[other.multiplicity] = min(lowest[other.multiplicity], other.energy)
        bar = np.minimum(lowest[spins] + margin, min(lowest.min() + spin_window, ceiling))
        hopeful = (batch.energies - _OPTIMISM * descents <= bar) & ~_repeated(batch, finished)
        converged = descents < tolerance
        ended = converged | (step == _MAX_STEPS)
        finished += [
            replace(
                starts[batch.index[i]],
                orbitals=batch.orbitals[i] @ canonical[i],
                energy=float(batch.energies[i]),
                levels=levels[i],
                converged=bool(converged[i]),
            )
            for i in np.flatnonzero(hopeful & ended)
        ]
        if not (going := hopeful & ~ended).any():
            break
        batch = batch[going]
        _advance(field, batch, gradients[going], directions[going])
    return sorted(finished, key=lambda determinant: determinant.energy)


def minimise_with_rescues(field: Field, determinant: Determinant, tolerance: float) -> Determinant:
    for name, angle, least_tolerance in _LADDER:
        if name:
            noise = np.random.default_rng(0).normal(scale=angle, size=determinant.orbitals.shape)
            determinant = replace(determinant.turned(noise), rescues=(*determinant.rescues, name))
        determinant = minimise(field, [determinant], max(tolerance, least_tolerance))[0]
        if determinant.converged:
            break
    return determinant


def _start(field: Field, starts: Sequence[Determinant]) -> _Batch:
    orbitals = np.array([start.orbitals for start in starts])
    occupied = np.array([start.occupied for start in starts])
    energies, focks = _evaluate(field, orbitals, occupied)
    count = len(starts)
    history = np.zeros((count, 0, *occupied.shape[1:], max(1, *(start.electrons[0] for start in starts))))
    radii = np.full(count, _LONGEST_STEP)
    return _Batch(np.arange(count), occupied, orbitals, energies, focks, history, history, radii, np.ones(count))


def _evaluate(field: Field, orbitals: Array, occupied: NDArray[np.bool_]) -> tuple[Array, Array]:
    energies, focks = field(densities(orbitals, occupied))
    return energies, orbitals.mT @ focks @ orbitals


def _canonical(batch: _Batch) -> tuple[Array, Array]:
    """Diagonalise the occupied and the virtual block in one call; a shift keeps the occupied orbitals first."""
    occupied = batch.occupied
    blocks = batch.focks * (occupied[..., :, None] == occupied[..., None, :])
    shifts = 100.0 * occupied
    levels, vectors = np.linalg.eigh(blocks - shifts[..., None] * np.eye(occupied.shape[-1]))
    return levels + shifts, vectors


def _lbfgs_directions(batch: _Batch, gradients: Array, levels: Array, canonical: Array) -> Array:
    """The two-loop recursion, with the orbital energy gaps 2(εa − εi) as the first guess of the Hessian."""
    curvatures = np.einsum("bhsai,bhsai->bh", batch.steps, batch.changes)
    weights = np.divide(1, curvatures, out=np.zeros_like(curvatures), where=curvatures > 0)
    pairs = list(zip(weights.T, batch.steps.swapaxes(0, 1), batch.changes.swapaxes(0, 1), strict=True))
    vectors, projections = gradients, []
    for weight, step, change in reversed(pairs):
        projections.append(weight * _dot(step, vectors))
        vectors = vectors - _scaled(change, projections[-1])
    width = gradients.shape[-1]
    gaps = np.maximum(levels[..., :, None] - levels[..., None, :width], SMALLEST_GAP)
    columns = canonical[..., :width, :width]
    vectors = canonical @ (canonical.mT @ vectors @ columns / (2 * gaps)) @ columns.mT
    for weight, step, change in pairs:
        vectors = vectors + _scaled(step, projections.pop() - weight * _dot(change, vectors))
    return -vectors


def _advance(field: Field, batch: _Batch, gradients: Array, directions: Array) -> None:
    """Try one step each. A step that raises the energy is undone, but what it showed of the curvature is kept."""
    lengths = np.abs(directions).max(axis=(1, 2, 3))
    scales = np.minimum(batch.boosts, batch.radii / lengths)
    steps = _scaled(directions, scales)
    orbitals = rotated(batch.orbitals, steps)
    energies, focks = _evaluate(field, orbitals, batch.occupied)
    changes = batch.gradients(focks) - gradients
    lower = energies <= batch.energies + 1e-13 * (10 + np.abs(energies))
    batch.orbitals[lower], batch.energies[lower], batch.focks[lower] = orbitals[lower], energies[lower], focks[lower]
    batch.radii = np.where(lower, np.minimum(2 * batch.radii, _LONGEST_STEP), 0.4 * lengths * scales)
    # L-BFGS learns nothing from negative curvature, so longer steps have to carry it away from a saddle.
    batch.boosts = np.where(lower & (_dot(steps, changes) <= 0), 3 * batch.boosts, 1)
    batch.steps = np.concatenate([batch.steps[:, 1 - _HISTORY :], steps[:, None]], axis=1)
    batch.changes = np.concatenate([batch.changes[:, 1 - _HISTORY :], changes[:, None]], axis=1)


def _repeated(batch: _Batch, finished: list[Determinant]) -> NDArray[np.bool_]:
    """Whether a lower determinant has nearly the same densities: |ΔD|² = tr D + tr D′ − 2 tr(D D′)."""
    count = len(batch.index)
    rows = np.array([*densities(batch.orbitals, batch.occupied), *(other.densities for other in finished)])
    rows = rows.reshape(len(rows), -1)
    ranks = np.argsort(np.argsort([*batch.energies, *(other.energy for other in finished)], kind="stable"))
    distances = 2 * (batch.occupied[0].sum() - rows[:count] @ rows.T)
    return ((distances < _SAME_DENSITY) & (ranks < ranks[:count, None])).any(axis=1)


def _dot(left: Array, right: Array) -> Array:
    return np.einsum("bsai,bsai->b", left, right)


def _scaled(arrays: Array, factors: Array) -> Array:
    return arrays * factors[:, None, None, None]
