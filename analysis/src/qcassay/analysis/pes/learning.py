"""One round of the loop that grows a surface from a single structure: fit, probe, and choose what to label next.

A round depends only on its data and the seed, so a loop that is run again asks for the same geometries.
"""

from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np

from qcassay.analysis.pes import dynamics, monte_carlo
from qcassay.analysis.pes.holes import Progress, distorted, find_holes
from qcassay.analysis.pes.molecule import Molecule, place
from qcassay.analysis.pes.options import HoleOptions, LearningOptions
from qcassay.analysis.pes.rounds import Round
from qcassay.analysis.pes.trust import FAR_ANGSTROM, bottom
from qcassay.analysis.pes.vibrations import harmonic_analysis
from qcassay.analysis.pip import FitOptions, Surface, fit
from qcassay.analysis.pip.fitting.setup import set_up
from qcassay.analysis.pip.fitting.steps import run_fit
from qcassay.analysis.pip.options import NO_PRIOR
from qcassay.analysis.potential.distances import Floats, distances
from qcassay.analysis.potential.method import MethodPotential
from qcassay.core.errors import CalculationError, InputError
from qcassay.core.training import TrainingData
from qcassay.core.units import CM1_PER_HARTREE, HARTREE_PER_KELVIN

_FIRST_DISTORTIONS_ANGSTROM = 0.01, 0.07
_FIRST_LABELS_PER_ATOM, _FEWEST_LABELS_PER_ATOM, _MOST_COORDINATES = 15, 10, 60_000
_PRIOR_TERMS_PER_ATOM = 150
# The error falls about as this power of the number of labels, and a round aims this far under the target.
_LEARNING_RATE, _AIM = 1.0, 0.85
# A normal error stays under this many standard deviations nine times in ten.
_BOUND_IN_DEVIATIONS = 1.645
_POOL = 3000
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


def first_geometries(start: TrainingData, options: LearningOptions, progress: Progress | None = None) -> Floats:
    """To label after the structure itself: a fair sample of a surface of the prior, or else small distortions."""
    random, xyz = np.random.default_rng(options.seed), start.coordinates_angstrom[0]
    count = min(_FIRST_LABELS_PER_ATOM * len(xyz), _MOST_COORDINATES // xyz.size, options.budget - 1)
    near = distorted(xyz, _FIRST_LABELS_PER_ATOM * len(xyz), _FIRST_DISTORTIONS_ANGSTROM, random)
    if options.prior != NO_PRIOR:
        with suppress(InputError, CalculationError):  # The first fit says why the prior is of no use.
            labels = MethodPotential.for_data(options.prior, start).energy_and_gradient(near)
            data = TrainingData(start.symbols, near, *labels, start.charge, start.multiplicity)
            fitting = FitOptions(prior=options.prior, terms=_PRIOR_TERMS_PER_ATOM * len(xyz), seed=options.seed)
            molecule = place(fit(data, fitting, progress))
            return _pool(molecule, _ceiling_cm1(molecule, options), random)[:count]
    return near[:count]


def next_round(
    data: TrainingData, labelled: int, before: Before | None, options: LearningOptions, progress: Progress | None = None
) -> tuple[Surface, Round, Floats]:
    """The surface through all `data`, and the geometries to label. `labelled` counts failures too.

    With no new labels, the round before is taken up again under these options, and nothing is fitted.
    """
    random = np.random.default_rng([options.seed, labelled])
    if before and not len(before.labels):
        surface, frames, error = before.surface, before.round.frames, before.round.error_cm1
    else:
        surface, frames, error = _fitted(data, before, options, progress)
    molecule, has_minimum = place(surface), bottom(surface).is_minimum
    harmonic = harmonic_analysis(molecule, molecule.xyz, molecule.masses_amu)
    ceiling_cm1, target = _ceiling_cm1(molecule, options), options.target_cm1 or float(len(harmonic.modes))
    kelvin = min(ceiling_cm1 / CM1_PER_HARTREE / len(harmonic.modes) / HARTREE_PER_KELVIN, 20_000)
    search = HoleOptions(picoseconds=2, kelvin=kelvin, walkers=512, steps=500, seed=int(random.integers(2**31)))
    holes = sorted(find_holes(molecule, search, progress).holes, key=lambda hole: hole.outside_angstrom)

    sound = has_minimum and not holes and error is not None and error <= target
    record = Round(
        labelled=labelled,
        frames=frames,
        terms=surface.report.terms,
        error_cm1=error,
        target_cm1=target,
        ceiling_cm1=ceiling_cm1,
        holes=len(holes),
        frequencies_cm1=harmonic.frequencies_cm1.tolist() if has_minimum else None,
        ended="target" if sound else "budget" if labelled >= options.budget else None,
    )
    if record.ended:
        return surface, record, np.empty((0, *molecule.xyz.shape))
    in_holes = np.array([hole.coordinates_angstrom for hole in holes]).reshape(-1, *molecule.xyz.shape)
    return surface, record, _to_label(surface, record, _sensible(in_holes), options.budget, random)


def _fitted(
    data: TrainingData, before: Before | None, options: LearningOptions, progress: Progress | None
) -> tuple[Surface, int, float | None]:
    """The new surface, the number of its frames, and the error of the surface before on the new labels."""
    lowest, delta, error = data.energies_hartree.min(), None, None
    if before:
        ceiling = before.round.ceiling_cm1 / CM1_PER_HARTREE
        data, delta = data.take(data.energies_hartree < lowest + _HIGHEST * ceiling), ceiling / 2
        if len(new := before.labels.take(before.labels.energies_hartree < lowest + ceiling)) >= 10:
            error = before.surface.errors(new).energy_rmse_cm1
    # Shuffled, so that the held-out blocks are like all the rounds. A poor surface is still a step of the loop.
    data = data.take(np.random.default_rng(options.seed).permutation(len(data)))
    setup = set_up(data, FitOptions(prior=options.prior, delta_hartree=delta, seed=options.seed))
    return run_fit(setup, progress), len(data), error


def _to_label(surface: Surface, record: Round, in_holes: Floats, budget: int, random: np.random.Generator) -> Floats:
    """As many as the error estimate says are needed: the holes, a fair sample, and the most doubtful geometries.

    A surface that seems to be at its target gets only a small fair sample, which is its test.
    """
    atoms, pool = len(surface.symbols), _pool(place(surface), record.ceiling_cm1, random)
    # A surface from before error estimates is taken as far from its target, and doubted most where it is farthest out.
    bounds = surface.error_bound(pool) if surface.estimate else 1 + surface.outside(pool)
    expected_cm1 = np.sqrt(np.square(bounds).mean()) / _BOUND_IN_DEVIATIONS * CM1_PER_HARTREE
    needed = record.labelled * ((expected_cm1 / (_AIM * record.target_cm1)) ** (1 / _LEARNING_RATE) - 1)
    fewest = max(_FEWEST_LABELS_PER_ATOM * atoms, record.labelled // 8)
    count = int(
        min(max(min(needed, record.labelled), fewest), _MOST_COORDINATES // (3 * atoms), budget - record.labelled)
    )
    fair = count if expected_cm1 <= record.target_cm1 else count // 2
    doubtful = pool[fair:][np.argsort(-bounds[fair : 10 * count])]
    return np.concatenate([in_holes[: count // 4], pool[:fair], doubtful])[:count]


def _ceiling_cm1(molecule: Molecule, options: LearningOptions) -> float:
    zero_point = harmonic_analysis(molecule, molecule.xyz, molecule.masses_amu).zero_point_energy_cm1
    return options.ceiling_cm1 or max(2 * zero_point, 1000)


def _pool(molecule: Molecule, ceiling_cm1: float, random: np.random.Generator) -> Floats:
    return random.permutation(_sensible(_explore(molecule, ceiling_cm1 / CM1_PER_HARTREE, random)))[:_POOL]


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
