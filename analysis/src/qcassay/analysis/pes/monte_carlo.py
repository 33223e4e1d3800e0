"""Diffusion Monte Carlo, whose walkers seek out holes and whose growth gives the exact zero-point energy."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from qcassay.analysis.pes.molecule import Molecule
from qcassay.analysis.pip.definition import Floats

POPULATIONS = 8
# In atomic units. The splitting is symmetric, so a mode of frequency ω is too low by a share (ω·step)²/24.
TIME_STEP = 10.0

_BLOCKS = 4


class Generation(NamedTuple):
    """The walkers of all populations, and each population's estimate of the ground state's energy at this step."""

    xyz: Floats
    potential_hartree: Floats
    growth_hartree: Floats


class Estimate(NamedTuple):
    energy_hartree: float
    error_hartree: float


def diffuse(molecule: Molecule, walkers: int, steps: int, random: np.random.Generator) -> Iterator[Generation]:
    """Independent populations of a fixed size. Each step diffuses, weighs by exp(−V·step), and resamples."""
    size = -(-walkers // POPULATIONS)
    xyz = np.broadcast_to(molecule.xyz, (POPULATIONS * size, *molecule.xyz.shape))
    spread, offsets = np.sqrt(TIME_STEP / molecule.inertia), np.arange(POPULATIONS)[:, None]
    before = molecule.energy(xyz)
    for _ in range(steps):
        xyz = xyz + spread * random.standard_normal(xyz.shape)
        potential = molecule.energy(xyz)
        mean = np.nan_to_num((before + potential) / 2, nan=np.inf).reshape(POPULATIONS, size)
        lowest = mean.min(axis=1, keepdims=True)
        totals = np.exp(-TIME_STEP * (mean - lowest)).cumsum(axis=1)
        yield Generation(xyz, potential, lowest[:, 0] - np.log(totals[:, -1] / size) / TIME_STEP)
        # Systematic resampling: evenly spaced teeth over the weights, which disturbs a population the least.
        teeth = (np.arange(size) + random.random((POPULATIONS, 1))) / size + offsets
        chosen = np.searchsorted((totals / totals[:, -1:] + offsets).ravel(), teeth.ravel())
        xyz, before = xyz[chosen], potential[chosen]


def ground_state(growth_hartree: Floats) -> Estimate:
    """From the growth of (steps, populations), less the first fifth.

    A finite population's mean weight is unbiased, so its logarithm is not: over a time T the energy comes out too
    high by T·variance/2. That is taken off, and added to the standard error since it is only the leading term.
    """
    length = len(growth_hartree) * 4 // 5 // _BLOCKS
    blocks = growth_hartree[-length * _BLOCKS :].reshape(_BLOCKS, length, -1).mean(axis=1)
    bias = length * TIME_STEP * blocks.var(ddof=1) / 2
    error = blocks.std(ddof=1) / np.sqrt(blocks.size)
    return Estimate(float(blocks.mean() - bias), float(np.hypot(error, bias)))
