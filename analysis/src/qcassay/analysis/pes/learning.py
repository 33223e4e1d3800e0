"""One round of the loop that grows a surface from a single structure: fit, probe, and choose what to label next.

A round depends only on its data and the seed, so a loop that is run again asks for the same geometries.
"""

from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qcassay.analysis.pes import dynamics, monte_carlo
from qcassay.analysis.pes.holes import distorted, find_holes
from qcassay.analysis.pes.molecule import Molecule, place
from qcassay.analysis.pes.options import HoleOptions, LearningOptions
from qcassay.analysis.pes.rounds import Round
from qcassay.analysis.pes.trust import FAR_ANGSTROM, bottom
from qcassay.analysis.pes.vibrations import harmonic_analysis
from qcassay.analysis.pip import FitOptions, Surface, fit
from qcassay.analysis.pip.fitting.progress import Progress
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
_LEARNING_RATE, _AIM = 0.7, 0.9
# The error is known only roughly, so a round goes only this share of the way, in the logarithm of the labels.
_STRIDE, _LEAST_GROWTH, _MOST_GROWTH = 0.5, 1.125, 2.0
# A geometry's chance of a label goes as this power of its error bound, up to so many times the data's usual bound.
_DOUBT_POWER, _MOST_DOUBT = 2.0, 5.0
_FEWEST_TESTS, _USUAL_SHARE = 10, 0.99
# Twice the usual terms lower the error by about a fifth, and labels cost more than terms.
_LAVISHNESS = 2.0
# Labels are dear, and the prior's correction never sees those that are held out.
_MOST_HELD = 30
_TRAJECTORIES, _LOOKS, _STEPS_PER_LOOK = 64, 100, 50
_WALKERS, _WALKER_STEPS = 128, 400
# Exploration goes on beyond the data while the error bound is under this share of the ceiling.
_PLAUSIBLE_SHARE = 0.25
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


class _Errors(NamedTuple):
    """RMSEs. A rare large miss is mended by its own label, so the `usual` one, which caps those, sizes a round."""

    whole: float
    usual: float


def first_geometries(start: TrainingData, options: LearningOptions, progress: Progress | None = None) -> Floats:
    """To label after the structure itself: a sample of a surface of the prior, or else small distortions."""
    random, xyz = np.random.default_rng(options.seed), start.coordinates_angstrom[0]
    count = min(_FIRST_LABELS_PER_ATOM * len(xyz), _MOST_COORDINATES // xyz.size, options.budget - 1)
    near = distorted(xyz, _FIRST_LABELS_PER_ATOM * len(xyz), _FIRST_DISTORTIONS_ANGSTROM, random)
    if options.prior != NO_PRIOR:
        with suppress(InputError, CalculationError):  # The first fit says why the prior is of no use.
            labels = MethodPotential.for_data(options.prior, start).energy_and_gradient(near)
            data = TrainingData(start.symbols, near, *labels, start.charge, start.multiplicity)
            fitting = FitOptions(prior=options.prior, terms=_PRIOR_TERMS_PER_ATOM * len(xyz), seed=options.seed)
            surface = fit(data, fitting, progress)
            pool = _pool(surface, _ceiling_cm1(place(surface), options), random)
            # The higher a geometry lies, the more it tells.
            heights = surface.energy(pool) - surface.energy(pool).min()
            return random.choice(pool, count, replace=False, p=heights / heights.sum())
    return near[:count]


def next_round(
    data: TrainingData, labelled: int, before: Before | None, options: LearningOptions, progress: Progress | None = None
) -> tuple[Surface, Round, Floats]:
    """The surface through all `data`, and the geometries to label. `labelled` counts failures too.

    With no new labels, the round before is taken up again under these options, and nothing is fitted.
    """
    random = np.random.default_rng([options.seed, labelled])
    if before and not len(before.labels):
        surface, error, expected = before.surface, before.round.error_cm1, before.round.expected_cm1
    else:
        surface, error, expected = _fitted(data, before, options, progress), None, None
        if before and (errors := _errors_cm1(before)):
            error, expected = errors.whole, errors.usual * (before.round.labelled / labelled) ** _LEARNING_RATE
    molecule, has_minimum = place(surface), bottom(surface).is_minimum
    harmonic = harmonic_analysis(molecule, molecule.xyz, molecule.masses_amu)
    ceiling_cm1, target = _ceiling_cm1(molecule, options), options.target_cm1 or float(len(harmonic.modes))
    kelvin = min(ceiling_cm1 / CM1_PER_HARTREE / len(harmonic.modes) / HARTREE_PER_KELVIN, 20_000)
    search = HoleOptions(picoseconds=2, kelvin=kelvin, walkers=512, steps=500, seed=int(random.integers(2**31)))
    holes = sorted(find_holes(molecule, search, progress).holes, key=lambda hole: hole.outside_angstrom)

    sound = has_minimum and not holes and error is not None and error <= target
    record = Round(
        labelled=labelled,
        frames=surface.report.training.frames,
        terms=surface.report.terms,
        error_cm1=error,
        target_cm1=target,
        ceiling_cm1=ceiling_cm1,
        holes=len(holes),
        frequencies_cm1=harmonic.frequencies_cm1.tolist() if has_minimum else None,
        ended="target" if sound else "budget" if labelled >= options.budget else None,
        expected_cm1=expected,
    )
    if record.ended:
        return surface, record, np.empty((0, *molecule.xyz.shape))
    in_holes = np.array([hole.coordinates_angstrom for hole in holes]).reshape(-1, *molecule.xyz.shape)
    return surface, record, _to_label(surface, record, _sensible(in_holes), options.budget, random)


def _fitted(data: TrainingData, before: Before | None, options: LearningOptions, progress: Progress | None) -> Surface:
    """It is validated under the ceiling alone. What lies above, such as a former hole, only steers it."""
    lowest, ceiling = data.energies_hartree.min(), before.round.ceiling_cm1 / CM1_PER_HARTREE if before else np.inf
    data = data.take(data.energies_hartree < lowest + _HIGHEST * ceiling)
    # Shuffled, so that the held-out blocks are like all the rounds. A poor surface is still a step of the loop.
    data = data.take(np.random.default_rng(options.seed).permutation(len(data)))
    fitting = FitOptions(
        prior=options.prior,
        delta_hartree=ceiling / 2 if before else None,
        validation_fraction=min(_MOST_HELD / len(data), FitOptions().validation_fraction),
        seed=options.seed,
    )
    has_missed_target = before is not None and before.round.error_cm1 is not None
    lavishness = _LAVISHNESS if has_missed_target else 1
    return run_fit(set_up(data, fitting, highest_held_hartree=lowest + ceiling, lavishness=lavishness), progress)


def _errors_cm1(before: Before) -> _Errors | None:
    """Under the ceiling. Each label counts inversely to its chance of being drawn, as in importance sampling."""
    surface, labels = before.surface, before.labels
    heights_cm1 = (labels.energies_hartree - surface.domain.lowest_hartree) * CM1_PER_HARTREE
    if len(labels := labels.take(heights_cm1 < before.round.ceiling_cm1)) < _FEWEST_TESTS:
        return None
    misses = surface.energy(labels.coordinates_angstrom) - labels.energies_hartree
    weights = 1 / _doubt(surface, labels.coordinates_angstrom)
    squares = np.square(misses * CM1_PER_HARTREE)
    tamed = np.minimum(squares, np.quantile(squares, _USUAL_SHARE, method="lower"))
    return _Errors(*(float(np.sqrt(np.average(each, weights=weights))) for each in (squares, tamed)))


def _to_label(surface: Surface, record: Round, in_holes: Floats, budget: int, random: np.random.Generator) -> Floats:
    """The holes, and then explored geometries, each drawn with a chance that follows the doubt about it."""
    atoms, pool = len(surface.symbols), _pool(surface, record.ceiling_cm1, random)
    too_large = (record.expected_cm1 or np.inf) / (_AIM * record.target_cm1)
    needed = record.labelled * (min(too_large ** (_STRIDE / _LEARNING_RATE), _MOST_GROWTH) - 1)
    fewest = max(_FEWEST_LABELS_PER_ATOM * atoms, _LEAST_GROWTH * record.labelled - record.labelled)
    count = int(min(max(needed, fewest), _MOST_COORDINATES // (3 * atoms), budget - record.labelled))
    doubts = _doubt(surface, pool)
    drawn = random.choice(pool, min(count, len(pool)), replace=False, p=doubts / doubts.sum())
    return np.concatenate([in_holes[: count // 4], drawn])[:count]


def _doubt(surface: Surface, xyz: Floats) -> Floats:
    """A surface from before error estimates is doubted alike everywhere."""
    if surface.estimate is None:
        return np.ones(len(xyz))
    usual = np.median(surface.error_bound(surface.domain.frames_angstrom))
    return np.minimum(surface.error_bound(xyz) / usual, _MOST_DOUBT) ** _DOUBT_POWER


def _ceiling_cm1(molecule: Molecule, options: LearningOptions) -> float:
    zero_point = harmonic_analysis(molecule, molecule.xyz, molecule.masses_amu).zero_point_energy_cm1
    return options.ceiling_cm1 or max(2 * zero_point, 1000)


def _pool(surface: Surface, ceiling_cm1: float, random: np.random.Generator) -> Floats:
    """Geometries of trajectories with energies up to the ceiling, and of the ground state's walkers."""
    molecule, ceiling = place(surface), ceiling_cm1 / CM1_PER_HARTREE

    def is_plausible(xyz: Floats) -> NDArray[np.bool_]:
        near = surface.outside(xyz) < FAR_ANGSTROM
        return near | (surface.error_bound(xyz) < _PLAUSIBLE_SHARE * ceiling) if surface.estimate else near

    found = [distorted(molecule.xyz, 1000, _FIRST_DISTORTIONS_ANGSTROM, random)]
    velocities = dynamics.random_velocities(molecule, ceiling * random.random(_TRAJECTORIES), random)
    going = np.ones(_TRAJECTORIES, bool)
    for now in dynamics.run_trajectories(molecule, velocities, _LOOKS, _STEPS_PER_LOOK):
        # A trajectory's first step into the unknown is worth a label, and what follows is not.
        found.append(now.xyz[going])
        going &= is_plausible(now.xyz) & ~molecule.in_hole(now.xyz, now.potential_hartree)
    for generation in islice(monte_carlo.diffuse(molecule, _WALKERS, _WALKER_STEPS, random), 0, None, 20):
        found.append(generation.xyz[is_plausible(generation.xyz)])
    geometries = _sensible(np.concatenate(found))
    return random.permutation(geometries[surface.energy(geometries) < surface.energy(molecule.xyz) + 1.5 * ceiling])


def _sensible(geometries: Floats) -> Floats:
    return geometries[distances(geometries).min(axis=1) > _CLOSEST_ANGSTROM]
