"""Walks to a minimum or a saddle point by trust-region Newton steps, since a surface's Hessian is cheap.

For a saddle point it minimises the image of the surface, which is turned upside down along the followed mode.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from qcassay.analysis.pes.vibrations import Differentiable, hessian, principal_curvatures
from qcassay.analysis.potential.distances import Floats

_MOST_STEPS = 300
_FIRST_RADIUS, _LARGEST_RADIUS = 0.1, 0.3
# In hartree and ångström.
_SLOPE_TOLERANCE, _FLAT, _STIFF, _ROUNDING = 2e-8, 1e-6, 0.05, 1e-10


class End(NamedTuple):
    xyz: Floats
    energy_hartree: float
    converged: bool


def walk(
    potential: Differentiable, xyz: Floats, lost: Callable[[Floats, float], bool], uphill: Floats | None = None
) -> End:
    """To a minimum or, along the mode most like `uphill`, to a saddle point. It stops where it is `lost`."""
    energy, gradient = potential.energy_and_gradient(xyz)
    radius, noise = _FIRST_RADIUS, potential.gradient_noise
    tolerance, flat, rounding = _SLOPE_TOLERANCE + noise, _FLAT + 10 * noise, _ROUNDING + noise / 1000
    for _ in range(_MOST_STEPS):
        if not np.isfinite(energy) or lost(xyz, energy):
            break
        curvatures, modes = principal_curvatures(hessian(potential, xyz), xyz, np.ones(len(xyz)))
        slopes, signs = gradient.ravel() @ modes, np.ones(len(curvatures))
        if uphill is not None:
            followed = np.abs(uphill.ravel() @ modes).argmax()
            uphill, signs[followed] = modes[:, followed], -1
        if np.abs(slopes).max() < tolerance and (signs * curvatures).min() > -flat:
            return End(xyz, float(energy), True)
        while True:
            step = _bounded_step(signs * curvatures, signs * slopes, radius)
            trial = xyz + (modes @ step).reshape(xyz.shape)
            # A straight step along a torsion stretches bonds. Taking that back lets the step be long.
            surprise = potential.energy_and_gradient(trial)[1].ravel() @ modes - slopes - curvatures * step
            mend = -surprise * (signs * curvatures > _STIFF) * (signs > 0) / np.maximum(curvatures, _STIFF)
            trial += (modes @ mend).reshape(xyz.shape) * min(1, radius / (np.linalg.norm(mend) + 1e-300))
            trial_energy, trial_gradient = potential.energy_and_gradient(trial)
            gains = slopes * step + curvatures * step**2 / 2
            excess = (trial_energy - energy - gains.sum()) / (np.abs(gains).sum() + rounding)
            miss = excess if uphill is None else abs(excess)
            if miss < 0.75 or radius < 1e-5:
                break
            radius = min(radius, float(np.linalg.norm(step))) / 3
        radius = min(2 * radius, _LARGEST_RADIUS) if miss < 0.25 else radius
        xyz, energy, gradient = trial, trial_energy, trial_gradient
    return End(xyz, float(energy), False)


def _bounded_step(curvatures: Floats, slopes: Floats, radius: float) -> Floats:
    """The lowest point of a diagonal quadratic within the radius: −slope/(curvature + shift), for the least shift."""
    # On a ridge with no slope, such as a symmetric start, a nudge decides the side.
    slopes = np.where((curvatures < -_FLAT) & (np.abs(slopes) < _SLOPE_TOLERANCE), _SLOPE_TOLERANCE, slopes)
    shifted = curvatures - min(curvatures.min(), 0) + 1e-10
    for _ in range(50):
        step = -slopes / shifted
        if (length := np.linalg.norm(step)) < 1.01 * radius:
            break
        shifted += (length / radius - 1) * length**2 / (step**2 / shifted).sum()
    return step
