"""Which frames are held out. Neighbours in a trajectory are near copies, so they are held out together."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from qcassay.analysis.potential.distances import Floats, distances

_MOST_BLOCKS, _BLOCK_FRAMES = 10, 25
_PROBES, _MOST_COMPARED, _FAR_NEIGHBOUR = 100, 20_000, 10
# The tenth neighbour is five times as far as the first along a curve, and less than twice in a cloud.
_STRUNG_OUT = 3.0


def held_out(xyz: Floats, fraction: float, seed: int) -> NDArray[np.bool_]:
    """A frame that the file repeats is held out with its copies, unless those would be most of the data."""
    held = _blocks(xyz, fraction, seed)
    geometries = np.unique(xyz.reshape(len(xyz), -1), axis=0, return_inverse=True)[1]
    with_copies = np.isin(geometries, geometries[held])
    return with_copies if with_copies.mean() <= 0.5 else held


def _blocks(xyz: Floats, fraction: float, seed: int) -> NDArray[np.bool_]:
    """Of consecutive frames, spread over the file; or clusters, if it is a trajectory that was shuffled."""
    random, held = np.random.default_rng(seed), np.zeros(len(xyz), bool)
    count = math.ceil(fraction * len(xyz) - 1e-9)
    blocks = int(np.clip(count // _BLOCK_FRAMES, 1, _MOST_BLOCKS))
    sizes = [len(block) for block in np.array_split(np.arange(count), blocks)]
    if count and len(xyz) <= _MOST_COMPARED and _is_shuffled_trajectory(places := 1 / distances(xyz), random):
        for size in sizes:
            apart = np.linalg.norm(places - places[random.choice(np.flatnonzero(~held))], axis=1)
            held[np.argsort(np.where(held, np.inf, apart))[:size]] = True
        return held
    for part, size in zip(np.array_split(np.arange(len(xyz)), blocks), sizes, strict=True):
        held[part[random.integers(len(part) - size + 1) :][:size]] = True
    return held


def _is_shuffled_trajectory(places: Floats, random: np.random.Generator) -> bool:
    """In the one distance of a diatomic, all data lie along a curve."""
    if places.shape[1] == 1 or len(places) <= 2 * _FAR_NEIGHBOUR:
        return False
    probes = random.choice(len(places), _PROBES)
    apart = cdist(places[probes], places)
    apart[np.arange(_PROBES), probes] = np.inf
    in_file_order = np.median(np.abs(apart.argmin(axis=1) - probes)) <= 1
    apart.sort(axis=1)
    return bool(not in_file_order and np.median(apart[:, _FAR_NEIGHBOUR - 1]) > _STRUNG_OUT * np.median(apart[:, 0]))
