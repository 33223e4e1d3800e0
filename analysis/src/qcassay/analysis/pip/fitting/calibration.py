"""Scales an error estimate to the errors of a fit on frames that it has not seen."""

import math
from dataclasses import replace

import numpy as np

from qcassay.analysis.pip.estimate import COVERAGE, ErrorEstimate
from qcassay.analysis.pip.fitting.design import Design
from qcassay.analysis.pip.fitting.pilot import fit_pilot
from qcassay.analysis.pip.fitting.regression import Choice, Regression
from qcassay.analysis.pip.fitting.resources import count_equations
from qcassay.analysis.pip.fitting.weights import Weighted
from qcassay.analysis.pip.kernel.definition import Variables
from qcassay.analysis.pip.kernel.evaluation import Kernel
from qcassay.analysis.pip.report import compare
from qcassay.analysis.potential.distances import Floats, distances
from qcassay.core.units import CM1_PER_HARTREE

# The estimate has only the leading terms, so that it costs about as much as the surface does.
_TERMS_PER_ATOM, _MONOMIALS_PER_ATOM = 60, 600
_MOST_EQUATIONS = 100_000
# No bound is less than this share of the usual one among the data.
_LEAST_SHARE = 0.3
# A geometry is trusted if its bound is within this factor of the data's highest, or is this small in any case.
_TOLERATED_FACTOR, _TOLERATED_HARTREE = 1.5, 30 / CM1_PER_HARTREE
_LEAST_TRUSTED_WEIGHT, _MOST_TRUSTED_FRAMES = 0.2, 20_000


def estimate_design(design: Design) -> Design:
    few_monomials = int(np.searchsorted(design.basis.starts, _MONOMIALS_PER_ATOM * design.atoms))
    return design.leading(min(_TERMS_PER_ATOM * design.atoms, few_monomials))


def calibrated(design: Design, regression: Regression, choice: Choice, guide_weight: float = 1.0) -> ErrorEstimate:
    """Scaled to the errors of `choice` on the held-out data, and then for a fit that has those too."""
    kept, unseen = regression.data.kept, regression.data.held.data
    share = min(1.0, _MOST_EQUATIONS / count_equations(kept.data))
    frames = [_thinned(kept, share)]
    if regression.guides:
        frames.append(regression.guides.kept.scaled(min(choice.guide_weight, guide_weight)))
    pilot = fit_pilot(design, regression.candidates.penalty, *frames)
    found = compare(Kernel(regression.candidates.design.polynomial(choice.coefficients)).batch, unseen)
    least = _LEAST_SHARE * np.median(pilot.spread(frames[0].data.coordinates_angstrom))
    expected = np.hypot(least, pilot.spread(unseen.coordinates_angstrom))
    scale = _bound(np.abs(found.energies - unseen.energies_hartree) / expected)
    pilot = fit_pilot(design, regression.candidates.penalty, *frames, _thinned(regression.data.held, share))
    deviations = scale * pilot.deviations / np.sqrt(len(pilot.deviations))
    return ErrorEstimate(design.basis, deviations, float(scale * least), tolerance_hartree=np.inf)


def with_tolerance(estimate: ErrorEstimate, variables: Variables, frames: Weighted) -> ErrorEstimate:
    """The data are trusted, but for those that lie so high that they have little weight."""
    trusted = frames.data.take(frames.energy_weights > _LEAST_TRUSTED_WEIGHT).sample(_MOST_TRUSTED_FRAMES)
    y, _ = variables(distances(trusted.coordinates_angstrom))
    return replace(estimate, tolerance_hartree=max(_TOLERATED_FACTOR * float(estimate(y).max()), _TOLERATED_HARTREE))


def _thinned(frames: Weighted, share: float) -> Weighted:
    """Fewer frames, which weigh as much together."""
    return frames.sample(math.ceil(share * len(frames))).scaled(share**-0.5)


def _bound(ratios: Floats) -> float:
    """One more of the same kind falls below this with the chance `COVERAGE`, as far as so few can tell."""
    return float(np.quantile(ratios, COVERAGE, method="weibull"))
