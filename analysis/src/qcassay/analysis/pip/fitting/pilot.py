"""A small, quick fit of the leading terms, which tells where a large one will be good and where poor."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qcassay.analysis.pip.fitting.design import Design
from qcassay.analysis.pip.fitting.regression import first_ridge, leading_penalty
from qcassay.analysis.pip.fitting.resources import count_equations
from qcassay.analysis.pip.fitting.solvers import NormalEquations
from qcassay.analysis.pip.fitting.weights import Weighted
from qcassay.analysis.pip.kernel.evaluation import Kernel
from qcassay.analysis.pip.report import Comparison, Evaluate, compare
from qcassay.analysis.potential.distances import Floats
from qcassay.core.training import TrainingData

_TERMS_PER_ATOM, _MOST_MONOMIALS_PER_ATOM = 100, 3000
_MOST_TERMS_PER_EQUATION = 0.25
_DEVIATIONS = 24
# A frame has its whole weight up to this many times the misfit that nine frames in ten stay under.
_TAME = 1.2
_FRAMES_AT_ONCE = 1000


@dataclass(frozen=True, eq=False)
class Pilot:
    """`deviations` (members, terms) are random changes of the coefficients, each as large as its frames allow."""

    design: Design
    coefficients: Floats
    deviations: Floats

    @cached_property
    def kernel(self) -> Kernel:
        return Kernel(self.design.polynomial(self.coefficients))

    def on(self, data: TrainingData) -> Comparison:
        return compare(self.kernel.batch, data)

    def spread(self, xyz: Floats) -> Floats:
        """The root of each geometry's leverage: how far its energy could move, in units of a row's error."""
        parts = np.array_split(xyz, len(xyz) // _FRAMES_AT_ONCE + 1)
        return np.sqrt(np.concatenate([np.square(self.deviations @ self.design.values(p)).mean(axis=0) for p in parts]))


def misfit(evaluate: Evaluate, frames: Weighted) -> float:
    """The mean size of the weighted residuals."""
    found = compare(evaluate, frames.data)
    energies = (found.energies - frames.data.energies_hartree) * frames.energy_weights
    weights = frames.gradient_weights[frames.data.has_gradient, :, None]
    return float(np.abs(np.append(energies, (found.gradients - found.reference_gradients) * weights)).mean())


def pilot_terms(atoms: int, equations: int) -> int:
    return max(2, min(_TERMS_PER_ATOM * atoms, int(_MOST_TERMS_PER_EQUATION * equations)))


def pilot_design(design: Design, equations: int) -> Design:
    few_monomials = int(np.searchsorted(design.basis.starts, _MOST_MONOMIALS_PER_ATOM * design.atoms))
    return design.leading(min(pilot_terms(design.atoms, equations), few_monomials))


def fit_pilot(design: Design, penalty: Floats, *frames: Weighted) -> Pilot:
    """`penalty` may be that of a larger basis, of which the design's is the leading part."""
    terms = len(design.basis)
    equations = NormalEquations(terms)
    for each in frames:
        for block in design.blocks(each):
            equations.add(block)
    ridge = first_ridge(terms, sum(count_equations(each.data) for each in frames))
    coefficients = equations.solve(leading_penalty(penalty, terms), [ridge], [terms], lambda _: None)[0, 0]
    noise = np.random.default_rng(0).normal(size=(terms, _DEVIATIONS))
    return Pilot(design, coefficients, equations.deviations(noise).T)


def tamed(frames: Weighted, pilot: Pilot) -> Weighted:
    """A frame whose forces the pilot misses far more widely than the others' counts less, so it cannot rule the fit."""
    if not (has := frames.data.has_gradient).any():
        return frames
    found, factors = pilot.on(frames.data.take(has)), np.ones(len(frames))
    misses = np.linalg.norm(
        (found.gradients - found.reference_gradients) * frames.gradient_weights[has, :, None], axis=(1, 2)
    )
    factors[has] = np.minimum(1, _TAME * np.quantile(misses, 0.9) / (misses + 1e-30))
    return frames.scaled(factors)


def with_atom_weights(frames: Weighted, kept: Weighted, design: Design, penalty: Floats) -> Weighted:
    """Each atom's forces count inversely to their error in a pilot fit to `kept`, as least squares assumes."""
    sample = kept.take(kept.data.has_gradient).sample(_FRAMES_AT_ONCE)
    if not len(sample):
        return frames
    pilot = fit_pilot(pilot_design(design, count_equations(sample.data)), penalty, sample)
    found, frames = pilot.on(sample.data), tamed(frames, pilot)
    errors = np.abs(found.gradients - found.reference_gradients).mean(axis=(0, 2))
    shares = np.clip(errors.mean() / (errors + 1e-30), 1 / 3, 3)
    return replace(frames, gradient_weights=frames.gradient_weights * shares)
