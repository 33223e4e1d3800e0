"""Diffusion Monte Carlo, whose walkers seek out holes and whose growth gives the anharmonic zero-point energy."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from qcassay.analysis.pes.molecule import Molecule
from qcassay.analysis.pes.vibrations import harmonic_analysis
from qcassay.analysis.potential.distances import Floats, Integers
from qcassay.core.units import CM1_PER_HARTREE

Guiding = Callable[[Floats], tuple[Floats, Floats]]

# In atomic units.
TIME_STEP = 10.0

# Several times the 1/2ω over which the noise of a vibration lasts.
_BLOCK_STEPS = 100


class Generation(NamedTuple):
    """The walkers, and their estimate of the ground state's energy at this step.

    `parents` has each walker's place in the generation before.
    """

    xyz: Floats
    potential_hartree: Floats
    growth_hartree: float
    parents: Integers


def unguided(xyz: Floats) -> tuple[Floats, Floats]:
    """Walkers then spread like ψ, and so go further than the molecule itself, which spreads like ψ²."""
    return np.zeros(len(xyz)), np.zeros(xyz.shape)


def diffuse(
    molecule: Molecule,
    walkers: int,
    steps: int,
    random: np.random.Generator,
    guide: Guiding = unguided,
) -> Iterator[Generation]:
    """A population of a fixed size. Each step diffuses, weighs by exp(−V·step), and resamples.

    The steps drift up the guide, and the weights undo that drift exactly.
    """
    xyz, spread = np.broadcast_to(molecule.xyz, (walkers, *molecule.xyz.shape)), np.sqrt(TIME_STEP / molecule.inertia)
    (log_guide, slope), potential = guide(xyz), molecule.energy(xyz)
    chosen = np.arange(walkers)
    for _ in range(steps):
        drift, noise = spread * slope, random.standard_normal(xyz.shape)
        costs = TIME_STEP * potential / 2 + log_guide + np.einsum("nak,nak->n", drift, noise + drift / 2)
        xyz = xyz + spread * (noise + drift)
        (log_guide, slope), potential = guide(xyz), molecule.energy(xyz)
        costs = np.nan_to_num(costs + TIME_STEP * potential / 2 - log_guide, nan=np.inf)
        totals = np.exp(costs.min() - costs).cumsum()
        yield Generation(xyz, potential, (costs.min() - np.log(totals[-1] / walkers)) / TIME_STEP, chosen)
        # Systematic resampling: evenly spaced teeth over the weights, which disturbs the population the least.
        chosen = np.searchsorted(totals, (np.arange(walkers) + random.random()) / walkers * totals[-1])
        xyz, potential, log_guide, slope = xyz[chosen], potential[chosen], log_guide[chosen], slope[chosen]


def zero_point_energy(molecule: Molecule, growth_hartree: Floats) -> tuple[float, float]:
    """Above the molecule's geometry, with its error, in cm⁻¹: from each step's growth, less the first fifth.

    Two biases are taken off. The finite step turns a frequency ω into 2·asinh(ω·step/2)/step. The population's mean
    weight is unbiased, so its logarithm is not: over a time T the energy is too high by T·variance/2. That is only
    the leading term, so it is also added to the standard error.
    """
    count = len(growth_hartree) * 4 // 5 // _BLOCK_STEPS
    blocks = growth_hartree[-count * _BLOCK_STEPS :].reshape(count, _BLOCK_STEPS).mean(axis=1)
    halves = (
        np.abs(harmonic_analysis(molecule, molecule.xyz, molecule.masses_amu).frequencies_cm1) / CM1_PER_HARTREE / 2
    )
    step_bias = (np.arcsinh(halves * TIME_STEP) / TIME_STEP - halves).sum()
    population_bias = _BLOCK_STEPS * TIME_STEP * blocks.var(ddof=1) / 2
    energy = blocks.mean() - step_bias - population_bias - molecule.energy(molecule.xyz)
    error = np.hypot(blocks.std(ddof=1) / np.sqrt(blocks.size), population_bias)
    return float(energy * CM1_PER_HARTREE), float(error * CM1_PER_HARTREE)
