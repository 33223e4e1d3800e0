"""A rough path of least energy between two geometries, by the string method (E, Ren and Vanden-Eijnden, 2007)."""

import numpy as np

from qcassay.analysis.pes.vibrations import Differentiable, aligned
from qcassay.analysis.potential.distances import Floats, distances, pair_atoms, pair_vectors

_IMAGES, _FIRST_STEPS, _STEPS = 21, 100, 300
# Steepest descent is stable up to about the reciprocal of a stiff bond's curvature, in Å²/hartree.
_MOBILITY, _LONGEST_MOVE_ANGSTROM = 0.2, 0.03
_MOMENTUM = 0.7
_SHAKE_ANGSTROM = 0.01


def summits(potential: Differentiable, start: Floats, end: Floats) -> list[tuple[Floats, Floats]]:
    """The highest geometry of each hill on the way, in order, with the path's direction there."""
    shares = np.linspace(0, 1, _IMAGES)[:, None, None]
    images = (1 - shares) * start + shares * aligned(end, start, np.ones(len(start)))
    # A straight line keeps the ends' symmetry, which the true path may break.
    images[1:-1] += np.random.default_rng(0).normal(0, _SHAKE_ANGSTROM, images[1:-1].shape)
    images = _relaxed(_EvenDistances(start, end), images, _FIRST_STEPS)
    images = _relaxed(potential, images, _STEPS)
    energies, _ = potential.energy_and_gradient(images)
    tops = 1 + np.flatnonzero((energies[1:-1] > energies[:-2]) & (energies[1:-1] >= energies[2:]))
    return [(images[top], images[top + 1] - images[top - 1]) for top in tops]


class _EvenDistances:
    """Draws each inner image to distances between those of the ends, so that no atoms run through each other."""

    gradient_noise = 0.0

    def __init__(self, start: Floats, end: Floats) -> None:
        self._wanted = np.linspace(distances(start), distances(end), _IMAGES)[1:-1]
        first, second = np.eye(len(start))[pair_atoms(len(start)).T]
        self._incidence = (second - first).T

    def energy_and_gradient(self, xyz: Floats) -> tuple[Floats, Floats]:
        r = distances(xyz)
        tensions = (r - self._wanted) / self._wanted**4
        return (tensions * (r - self._wanted)).sum(axis=1) / 2, self._incidence @ (
            pair_vectors(xyz) * (tensions / r)[..., None]
        )


def _relaxed(potential: Differentiable, images: Floats, steps: int) -> Floats:
    """Each step moves the inner images downhill across the path, and then spaces them evenly along it."""
    moves = np.zeros(images[1:-1].shape)
    for _ in range(steps):
        along = images[2:] - images[:-2]
        along /= np.linalg.norm(along, axis=(1, 2), keepdims=True)
        moves = _MOMENTUM * moves - _MOBILITY * potential.energy_and_gradient(images[1:-1])[1]
        moves -= along * (along * moves).sum(axis=(1, 2), keepdims=True)
        moves /= np.maximum(np.abs(moves).max(axis=(1, 2), keepdims=True) / _LONGEST_MOVE_ANGSTROM, 1)
        images = _evenly_spaced(np.concatenate([images[:1], images[1:-1] + moves, images[-1:]]))
    return images


def _evenly_spaced(images: Floats) -> Floats:
    lengths = np.append(0, np.linalg.norm(np.diff(images, axis=0), axis=(1, 2)).cumsum())
    places = np.interp(np.linspace(0, lengths[-1], len(images)), lengths, np.arange(len(images)))
    before = np.minimum(places.astype(int), len(images) - 2)
    shares = (places - before)[:, None, None]
    return (1 - shares) * images[before] + shares * images[before + 1]
