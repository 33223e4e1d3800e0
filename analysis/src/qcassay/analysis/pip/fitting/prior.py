"""The prior: a cheap method that guides a fit beyond its data.

It explores, a correction lifts its labels to the level of the data, and the polynomial learns from both.
"""

import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from qcassay.analysis.pip.fitting import resources, sizing
from qcassay.analysis.pip.fitting.checks import check_energy_scale
from qcassay.analysis.pip.fitting.correction import GUIDES, Correction
from qcassay.analysis.pip.fitting.design import Design
from qcassay.analysis.pip.fitting.exploration import Explorer, exploring_work
from qcassay.analysis.pip.fitting.labels import difference, label, shifted
from qcassay.analysis.pip.fitting.moves import Moves, is_cluster
from qcassay.analysis.pip.fitting.pilot import fit_pilot, pilot_design
from qcassay.analysis.pip.fitting.probing import probing_seconds
from qcassay.analysis.pip.fitting.progress import Advance, Meter
from qcassay.analysis.pip.fitting.regression import Candidates, Choice, Split, local_candidates
from qcassay.analysis.pip.fitting.resources import count_equations
from qcassay.analysis.pip.fitting.sizing import Load
from qcassay.analysis.pip.fitting.weights import Weighted
from qcassay.analysis.potential.distances import Floats
from qcassay.analysis.potential.method import MethodPotential
from qcassay.analysis.potential.symmetry import Symmetry
from qcassay.core.errors import InputError, QcassayError
from qcassay.core.training import TrainingData
from qcassay.methods import parse_method

# The correction learns from a sample of large data, and the exploration starts from a smaller one.
_MOST_TAUGHT_FRAMES, _MOST_STARTS = 8000, 600
_TAUGHT_EQUATIONS_PER_TERM, _FEWEST_TERMS = 4, 5000
_HELD_GUIDES = 0.06
# A cluster has false wells more often than not, and is searched again after each mending.
_SEARCHES_OF_CLUSTER = 4
_TRIAL_FRAMES, _TRIAL_FRAMES_WITHOUT_GRADIENTS = 100, 300
_MOST_FAILURES = 0.2
# A method in the wrong state misses most of the data's forces, in hartree/Å, or of their energies, in hartree.
_MOST_MISSED, _LEAST_FORCE, _LEAST_ENERGY = 0.7, 0.02, 0.01
# Or it is so rough that a small fit leaves twice as much of the difference as of the data, and more than this share.
_ROUGH, _LEAST_LEFT = 2.0, 0.02


class PriorError(QcassayError):
    """The method cannot guide this fit, and the message says why."""


@dataclass(frozen=True, eq=False)
class Lesson:
    """The explored frames at the level of the data, and the correction that lifted them."""

    guides: Split
    correction: Correction
    choice: Choice
    potential: MethodPotential

    def label(self, xyz: Floats, advance: Advance) -> TrainingData:
        """By the corrected prior. Geometries on which it fails are left out."""
        own = label(self.potential, xyz, True, advance).data
        return shifted(own, *self.correction.labels(self.choice, own.coordinates_angstrom))


@dataclass(frozen=True, eq=False)
class Prior:
    """`taught` are the frames of the data that the correction is fitted to, and `guides` counts those to explore."""

    potential: MethodPotential
    taught: Split
    design: Design
    penalty: Floats
    guides: int
    seconds_per_label: float

    @classmethod
    def tried(cls, name: str, data: Split, design: Design, penalty: Floats) -> Self:
        """Raises `PriorError` if, on a sample of the frames, the method does not describe the molecule."""
        if (method := parse_method(name)).files:
            raise InputError(f"the prior must be a method of its own, not {name}")
        kept, held = data.kept, data.held
        potential = MethodPotential.for_data(method.name, kept.data)
        seconds = _try_out(potential, kept, design, penalty)
        equations = _TAUGHT_EQUATIONS_PER_TERM * max(len(design.basis), _FEWEST_TERMS)
        most = min(_MOST_TAUGHT_FRAMES, equations * len(kept) // count_equations(kept.data))
        taught = Split(kept=kept.sample(most), held=held.sample(most // 8))
        guides = sizing.guide_count(design, is_cluster(kept.data))
        return cls(potential, taught, design, penalty, guides, seconds)

    @property
    def cpu_seconds(self) -> float:
        candidates = self._candidates
        work = replace(self._load, refitted=False).work(candidates.solver, candidates.design)
        labelling = (len(self.taught.kept) + len(self.taught.held)) * self.seconds_per_label
        searches = _SEARCHES_OF_CLUSTER if is_cluster(self.taught.kept.data) else 1
        labelling += searches * probing_seconds(self.design, self.seconds_per_label)
        return labelling + self.guides * self._seconds_per_guide + work * resources.seconds_per_work()

    def teach(self, symmetry: Symmetry, meter: Meter, seed: int) -> Lesson:
        """The correction never sees the held-out frames, so the guides cannot flatter the validation."""
        name, random = self.potential.method, np.random.default_rng(seed)
        advance = meter.stage(f"Computing the data with {name}", self.seconds_per_label)
        parts = self.taught.kept, self.taught.held
        labels = [label(self.potential, part.data.coordinates_angstrom, True, advance) for part in parts]
        done = [part.take(own.done) for part, own in zip(parts, labels, strict=True)]
        missed = [replace(part, data=difference(part.data, own.data)) for part, own in zip(done, labels, strict=True)]

        advance = meter.stage(f"Exploring with {name}", self._seconds_per_guide)
        moves = Moves(self.taught.kept.data, random)
        explorer = Explorer(
            self.design, self.penalty, moves, lambda xyz: label(self.potential, xyz, True, advance).data, random
        )
        explored = explorer.explore(labels[0].data.sample(_MOST_STARTS), self.guides)

        xyz = explored.data.coordinates_angstrom
        correction = Correction.of(self._candidates, Split(*missed), xyz, symmetry, meter)
        choice = correction.regression.choose(will_refit=False)
        guides = replace(explored, data=shifted(explored.data, *correction.labels(choice, xyz)))
        guides = guides.scaled(float(np.median(self.taught.kept.energy_weights)))
        held = random.random(len(guides)) < _HELD_GUIDES * bool(len(self.taught.held))
        return Lesson(Split.of(guides, held), correction, choice, self.potential)

    @property
    def _load(self) -> Load:
        return Load.of(self.taught.kept.data, guides=GUIDES, validated=bool(len(self.taught.held)))

    @cached_property
    def _candidates(self) -> Candidates:
        design = self.design.leading(sizing.teaching_terms(self.taught.kept.data, len(self.design.basis)))
        design = sizing.within(replace(self._load, refitted=False), design, np.inf, work=sizing.CORRECTION_WORK)
        return local_candidates(design, self.penalty, self._load.solver(design), count_equations(self.taught.kept.data))

    @cached_property
    def _seconds_per_guide(self) -> float:
        work = exploring_work(self.design, min(len(self.taught.kept), _MOST_STARTS), self.guides)
        return self.seconds_per_label + work * resources.seconds_per_work() / self.guides


def _try_out(prior: MethodPotential, frames: Weighted, design: Design, penalty: Floats) -> float:
    """The CPU seconds of one label."""
    has = frames.data.has_gradient
    with_gradients = bool(has.sum() >= min(_TRIAL_FRAMES, len(has) / 2))
    sample = (
        frames.take(has).sample(_TRIAL_FRAMES) if with_gradients else frames.sample(_TRIAL_FRAMES_WITHOUT_GRADIENTS)
    )
    prior.calculate(sample.data.coordinates_angstrom[0], with_gradient=True)  # Its engine is loaded off the clock.
    start = time.process_time()
    labels = label(prior, sample.data.coordinates_angstrom, True, lambda _: None)
    seconds = (time.process_time() - start) / len(sample)
    if (~labels.done).mean() > _MOST_FAILURES:
        raise PriorError(f"it fails on {(~labels.done).mean():.0%} of the frames ({labels.reason})")

    sample = sample.take(labels.done)
    check_energy_scale(sample.data.energies_hartree, prior.method, labels.data.energies_hartree)
    design = pilot_design(design, count_equations(sample.data))
    missed = replace(sample, data=difference(sample.data, labels.data))
    (whole, whole_left), (part, part_left) = (
        _sizes(each, design, penalty, with_gradients) for each in (sample, missed)
    )
    kind, least = ("forces", _LEAST_FORCE) if with_gradients else ("energies", _LEAST_ENERGY)
    far = part > max(_MOST_MISSED * whole, least) and part_left > 0.9 * whole_left
    if far or part_left > max(_ROUGH * whole_left, _LEAST_LEFT * whole):
        raise PriorError(
            f"its {kind} differ from the data's by {part / whole:.0%}, and not smoothly; "
            "check the charge and the multiplicity"
        )
    return seconds


def _sizes(frames: Weighted, design: Design, penalty: Floats, of_gradients: bool) -> tuple[float, float]:
    """The mean size of the labels, and of what a small fit leaves of them."""
    energies = frames.data.energies_hartree
    found = fit_pilot(replace(design, zero_hartree=float(np.median(energies))), penalty, frames).on(frames.data)
    if of_gradients:
        weights = np.broadcast_to(frames.energy_weights[:, None, None], found.gradients.shape)
        labels, left = found.reference_gradients, found.gradients - found.reference_gradients
    else:
        weights, labels, left = frames.energy_weights, energies - np.median(energies), found.energies - energies
    return float(np.average(np.abs(labels), weights=weights)), float(np.average(np.abs(left), weights=weights))
