"""The two kinds of fit: a whole surface, and a correction to a base. They differ in guides, guard and estimate."""

from dataclasses import replace
from functools import partial

import numpy as np

from qcassay.analysis.pip.estimate import ErrorEstimate
from qcassay.analysis.pip.fitting.base import Base, base_method, base_seconds, method_labels, summed
from qcassay.analysis.pip.fitting.calibration import calibrated, estimate_design
from qcassay.analysis.pip.fitting.correction import GUIDES, Correction
from qcassay.analysis.pip.fitting.exploration import beyond_data
from qcassay.analysis.pip.fitting.labels import difference
from qcassay.analysis.pip.fitting.mending import Mending
from qcassay.analysis.pip.fitting.progress import Meter
from qcassay.analysis.pip.fitting.regression import Choice, Regression, Split
from qcassay.analysis.pip.fitting.setup import Setup
from qcassay.analysis.pip.guard import Guarding
from qcassay.analysis.pip.kernel.definition import Definition
from qcassay.analysis.pip.surface import Surface
from qcassay.analysis.potential.distances import Floats
from qcassay.core.errors import CalculationError
from qcassay.core.training import TrainingData

_MOST_FAILED_SHARE = 0.5
# Guides would pin the estimate's few terms far more tightly than they pin the surface's many.
_GUIDE_WEIGHT_IN_ESTIMATE = 0.05


class WholeSurface:
    """One polynomial for the data themselves, with the guides of the prior if there is one."""

    def __init__(self, setup: Setup, meter: Meter) -> None:
        self.setup, self.targets = setup, setup.data
        self._mending_frames = 0
        self._lesson = lesson = setup.prior.teach(setup.symmetry, meter, setup.options.seed) if setup.prior else None
        self.regression = Regression(
            setup.candidates,
            Split.of(setup.frames, setup.held_out),
            lesson.guides if lesson else None,
            meter,
            room_for_copy=setup.copies > 1,
            reweigh_guides=setup.copies > 2,
        )

    @property
    def choices(self) -> list[str]:
        if not (self._lesson and self.setup.prior):
            return []
        terms, guides = len(self._lesson.choice.coefficients), len(self._lesson.guides.kept)
        mended = f", and on {self._mending_frames:,} that fill its false wells" if self._mending_frames else ""
        return [
            f"Prior: {self.setup.prior.potential.method}, lifted by a correction of {terms:,} terms, "
            f"guides the fit on {guides:,} frames beyond the data{mended}."
        ]

    def refit(self, choice: Choice) -> Floats:
        """Mending solves the equations again, so it needs room for a copy."""
        setup = self.setup
        if not (self._lesson and setup.prior and self.regression.room_for_copy):
            return self.regression.refit(choice)
        mending = Mending(
            self.regression,
            self._lesson,
            guarded=partial(self.guarded, data=setup.data),
            guide_weight=choice.guide_weight,
            lowest_hartree=float(setup.data.energies_hartree.min()),
            seconds_per_label=setup.prior.seconds_per_label,
            seed=setup.options.seed,
        )
        coefficients = self.regression.refit(choice, mending)
        self._mending_frames = sum(mending.counts)
        return coefficients

    def guarded(self, bare: Definition, data: TrainingData) -> Definition:
        guarding = Guarding(data, self._lesson.guides.kept.data if self._lesson else None, self.setup.pooling)
        walled = guarding.walled(bare)
        return walled if self.setup.options.order else guarding.floored(walled)

    def estimate(self, choice: Choice) -> ErrorEstimate | None:
        if self.setup.options.order:
            return None
        design, lesson = estimate_design(self.setup.candidates.design), self._lesson
        own = calibrated(design, self.regression, choice, _GUIDE_WEIGHT_IN_ESTIMATE)
        if not lesson or not len(lesson.correction.regression.data.held):
            return own
        # The polynomial misses the corrected prior, and that misses the truth.
        return own + calibrated(design, lesson.correction.regression, lesson.choice)


class CorrectedBase:
    """The surface's polynomial is to give `targets`, and a base method the rest. A base surface is added to it."""

    def __init__(self, setup: Setup, base: Base, meter: Meter) -> None:
        self.setup, self.targets = setup, setup.data
        advance = meter.stage("Computing the base", base_seconds(base, setup.data))
        if labels := method_labels(base, setup.data, advance):
            self.setup = setup = _without_failures(setup, labels.done, labels.reason)
            self.targets = difference(setup.data, labels.data)
        self._surface = surface = base if isinstance(base, Surface) else None
        missed = self.targets
        if surface:
            xyz = np.ascontiguousarray(missed.coordinates_angstrom, float)
            missed = difference(missed, TrainingData(missed.symbols, xyz, *surface.kernel.batch(xyz, True)))
        around = self._unlabelled(surface.domain.frames_angstrom) if surface else setup.data
        self._beyond = beyond_data(around, 2 * GUIDES, setup.options.seed)
        split = Split.of(replace(setup.frames, data=missed), setup.held_out)
        self.regression = Correction.of(setup.candidates, split, self._beyond, setup.symmetry, meter).regression
        self.regression.room_for_copy = setup.copies > 1

    @property
    def choices(self) -> list[str]:
        described = (
            f"a surface of {self._surface.report.terms:,} terms" if self._surface else base_method(self.setup.base)
        )
        return [f"Base: {described}; the fit is a correction to it."]

    def refit(self, choice: Choice) -> Floats:
        return self.regression.refit(choice)

    def guarded(self, bare: Definition, data: TrainingData) -> Definition:
        if self._surface:
            return summed(self._surface, bare)
        return Guarding(data, self._unlabelled(self._beyond), self.setup.symmetry).held(bare)

    def estimate(self, choice: Choice) -> ErrorEstimate:
        design = estimate_design(self.setup.candidates.design)
        own = calibrated(design, self.regression, choice)
        return own + self._surface.estimate if self._surface and self._surface.estimate else own

    def _unlabelled(self, xyz: Floats) -> TrainingData:
        return TrainingData(self.targets.symbols, xyz, np.zeros(len(xyz)))


Problem = WholeSurface | CorrectedBase


def _without_failures(setup: Setup, done: np.ndarray, reason: str | None) -> Setup:
    if done.all():
        return setup
    if (~done).mean() > _MOST_FAILED_SHARE:
        raise CalculationError(f"the base fails on {(~done).sum():,} of the {len(done):,} frames: {reason}")
    doubts = *setup.doubts, f"Left out: {(~done).sum():,} frames on which the base fails ({reason})."
    return replace(setup, frames=setup.frames.take(done), held_out=setup.held_out[done], doubts=doubts)
