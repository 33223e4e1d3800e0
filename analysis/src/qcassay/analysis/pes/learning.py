"""One round of the loop that grows a surface from a single structure: fit, probe, and choose what to label next.

A round depends only on its data and the seed, so a loop that is run again asks for the same geometries.
"""

from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from qcassay.analysis.pes import dynamics, monte_carlo
from qcassay.analysis.pes.holes import distorted, find_holes
from qcassay.analysis.pes.molecule import Molecule, place
from qcassay.analysis.pes.options import HoleOptions, LearningOptions
from qcassay.analysis.pes.rounds import Round
from qcassay.analysis.pes.trust import FAR_ANGSTROM, bottom
from qcassay.analysis.pes.vibrations import harmonic_analysis
from qcassay.analysis.pip import FitOptions, Surface, fit
from qcassay.analysis.potential.distances import Floats, distances
from qcassay.core.training import TrainingData
from qcassay.core.units import CM1_PER_HARTREE

_FIRST_DISTORTIONS_ANGSTROM = 0.01, 0.07
_LABELS_PER_ATOM, _MOST_COORDINATES = 15, 60_000
_TRAJECTORIES, _LOOKS, _STEPS_PER_LOOK = 64, 100, 50
_WALKERS, _WALKER_STEPS = 128, 400
# Labels further above the lowest than this many ceilings would only spoil the fit.
_HIGHEST = 3
# No engine should be asked about atoms closer than this.
_CLOSEST_ANGSTROM = 0.45


@dataclass(frozen=True, eq=False)
class Before:
    """The round before, and the labels that it asked for."""

    surface: Surface
    round: Round
    labels: TrainingData


def first_geometries(xyz: Floats, options: LearningOptions) -> Floats:
    """To label after the structure itself."""
    count = min(_LABELS_PER_ATOM * len(xyz), _MOST_COORDINATES // xyz.size, options.budget - 1)
    return distorted(xyz, count, _FIRST_DISTORTIONS_ANGSTROM, np.random.default_rng(options.seed))


def next_round(
    data: TrainingData, labelled: int, before: Before | None, options: LearningOptions
) -> tuple[Surface, Round, Floats]:
    """The surface through all `data`, and the geometries to label. `labelled` counts failures too."""
    random = np.random.default_rng([options.seed, labelled])
    lowest, fitting, error = data.energies_hartree.min(), FitOptions(), None
    if before:
        ceiling = before.round.ceiling_cm1 / CM1_PER_HARTREE
        data = data.take(data.energies_hartree < lowest + _HIGHEST * ceiling)
        fitting = FitOptions(delta_hartree=ceiling / 2)
        if len(new := before.labels.take(before.labels.energies_hartree < lowest + ceiling)) >= 10:
            error = before.surface.errors(new).energy_rmse_cm1
    surface = fit(data, fitting)
    molecule, has_minimum = place(surface), bottom(surface).is_minimum
    harmonic = harmonic_analysis(molecule, molecule.xyz, molecule.masses_amu)
    ceiling_cm1 = options.ceiling_cm1 or max(2 * harmonic.zero_point_energy_cm1, 1000)
    target = options.target_cm1 or float(len(harmonic.modes))
    kelvin = min(ceiling_cm1 / CM1_PER_HARTREE / len(harmonic.modes) / dynamics.HARTREE_PER_KELVIN, 20_000)
    search = HoleOptions(picoseconds=2, kelvin=kelvin, walkers=512, steps=500, seed=int(random.integers(2**31)))
    holes = sorted(find_holes(molecule, search).holes, key=lambda hole: hole.outside_angstrom)

    sound = has_minimum and not holes and error is not None and error <= target
    ended: Literal["target", "budget"] | None = "target" if sound else "budget" if labelled >= options.budget else None
    frequencies = harmonic.frequencies_cm1.tolist() if has_minimum else None
    record = Round(
        labelled, len(data), surface.report.terms, error, target, ceiling_cm1, len(holes), frequencies, ended
    )
    if ended:
        return surface, record, np.empty((0, *molecule.xyz.shape))

    atoms = len(molecule.xyz)
    count = min(
        max(_LABELS_PER_ATOM * atoms, labelled // 2), _MOST_COORDINATES // (3 * atoms), options.budget - labelled
    )
    in_holes = _sensible(np.array([hole.coordinates_angstrom for hole in holes]).reshape(-1, atoms, 3))[: count // 4]
    pool = random.permutation(_sensible(_explore(molecule, ceiling_cm1 / CM1_PER_HARTREE, random)))[: 10 * count]
    fair, rest = np.split(pool, [count // 2])
    doubtful = rest[np.argsort(-_doubt(data, fitting, rest, random))]
    return surface, record, np.concatenate([in_holes, fair, doubtful])[:count]


def _explore(molecule: Molecule, ceiling_hartree: float, random: np.random.Generator) -> Floats:
    """Geometries of trajectories with energies up to the ceiling, and of the ground state's walkers."""
    found = [distorted(molecule.xyz, 1000, _FIRST_DISTORTIONS_ANGSTROM, random)]
    velocities = dynamics.random_velocities(molecule, ceiling_hartree * random.random(_TRAJECTORIES), random)
    going = np.ones(_TRAJECTORIES, bool)
    for now in dynamics.run_trajectories(molecule, velocities, _LOOKS, _STEPS_PER_LOOK):
        # A trajectory's first step into the unknown is worth a label, and what follows is not.
        found.append(now.xyz[going])
        going &= (molecule.outside(now.xyz) < FAR_ANGSTROM) & ~molecule.in_hole(now.xyz, now.potential_hartree)
    for generation in islice(monte_carlo.diffuse(molecule, _WALKERS, _WALKER_STEPS, random), 0, None, 20):
        found.append(generation.xyz[molecule.outside(generation.xyz) < FAR_ANGSTROM])
    geometries = np.concatenate(found)
    return geometries[molecule.energy(geometries) < molecule.energy(molecule.xyz) + 1.5 * ceiling_hartree]


def _sensible(geometries: Floats) -> Floats:
    return geometries[distances(geometries).min(axis=1) > _CLOSEST_ANGSTROM]


def _doubt(data: TrainingData, fitting: FitOptions, geometries: Floats, random: np.random.Generator) -> Floats:
    """How far apart the fits to two halves of the data lie."""
    half = random.permutation(len(data)) % 2 == 0
    first, second = (fit(data.take(part), fitting).energy(geometries) for part in (half, ~half))
    return np.abs(first - second)
