"""Whether a stationary determinant is a minimum, and the way down if it is not."""

from dataclasses import replace

import numpy as np

from qcassay.engines.arrays import Array
from qcassay.engines.pyscf.fields.mean_field import MeanField
from qcassay.engines.pyscf.search.determinant import Determinant
from qcassay.engines.pyscf.search.minimise import minimise

# Following a shallower mode gains under 1e-6 hartree, and a grid bends the flat modes of atoms by about this much.
_FLAT = -5e-4
_FINITE_TURN = 1e-3
_MAX_PRODUCTS = 30
_MAX_DESCENTS = 8


def stabilised(field: MeanField, determinant: Determinant, tolerance: float) -> Determinant:
    """Follow modes of negative curvature down to a minimum."""
    for descent in range(_MAX_DESCENTS + 1):
        curvature, mode = lowest_mode(field, determinant)
        determinant = replace(determinant, curvature=curvature)
        if curvature > _FLAT or descent == _MAX_DESCENTS:
            break
        # From a closed shell the two directions are mirror images in spin.
        angles = (0.4,) if determinant.is_restricted else (0.4, -0.4)
        lower = minimise(field, [determinant.turned(angle * mode) for angle in angles], tolerance)[0]
        if lower.energy > determinant.energy - 1e-7:
            # No way down: the curvature was the noise of a grid, or of a functional where the density is thin.
            return replace(determinant, curvature=0.0)
        determinant = lower
    return determinant


def lowest_mode(field: MeanField, determinant: Determinant) -> tuple[float, Array]:
    """Davidson's method on the orbital Hessian A + B, in hartree. It stops once the eigenvalue's sign is plain.

    A closed shell is probed only with opposite rotations of α and β, which are its softest and cost half as much.
    """
    orbitals, occupied, levels = determinant.orbitals, determinant.occupied, np.asarray(determinant.levels)
    allowed = ~occupied[:, :, None] & occupied[:, None, :]
    gaps = levels[:, :, None] - levels[:, None, :]
    if not allowed.any():
        return np.inf, gaps
    restricted = determinant.is_restricted
    respond = field.response(determinant.densities)

    def hessian_times(angles: Array) -> Array:
        change = orbitals @ angles @ orbitals.mT
        moved = determinant.turned(_FINITE_TURN * angles).densities
        return allowed * (gaps * angles + orbitals.mT @ respond(change + change.mT, moved, _FINITE_TURN) @ orbitals)

    # Random weights reach every symmetry, which a start from the smallest gap would not. None is near zero.
    generator = np.random.default_rng(0)
    weights = generator.choice((-1, 1), gaps.shape) * generator.uniform(0.6, 1, gaps.shape)
    trial = allowed * weights / (0.5 + np.abs(gaps - gaps[allowed].min())) ** 3
    basis, products = np.empty((0, gaps.size)), np.empty((0, gaps.size))
    for _ in range(_MAX_PRODUCTS):
        if restricted:
            trial[1] = -(orbitals[1].T @ orbitals[0]) @ trial[0] @ (orbitals[0].T @ orbitals[1])
        vector = trial.ravel() - trial.ravel() @ basis.T @ basis
        basis = np.vstack([basis, vector / np.linalg.norm(vector)])
        products = np.vstack([products, hessian_times(basis[-1].reshape(gaps.shape)).ravel()])
        values, vectors = np.linalg.eigh(basis @ products.T)
        curvature, mode = float(values[0]), vectors[:, 0] @ basis
        residual = (vectors[:, 0] @ products - curvature * mode).reshape(gaps.shape)
        if np.linalg.norm(residual) < max(0.15 * abs(curvature), 3e-3):
            break
        trial = residual / np.maximum(gaps - curvature, 0.05)
    return curvature, mode.reshape(gaps.shape)
