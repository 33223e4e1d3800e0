"""The fit from start to end: learn from the prior or subtract the base, regress, guard, and report."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from qcassay.analysis.pip.dipole.fitting import FittedDipole, fit_dipole
from qcassay.analysis.pip.fitting.base import base_method, widened
from qcassay.analysis.pip.fitting.calibration import with_tolerance
from qcassay.analysis.pip.fitting.labels import difference
from qcassay.analysis.pip.fitting.problems import CorrectedBase, Problem, WholeSurface
from qcassay.analysis.pip.fitting.progress import Meter, Progress
from qcassay.analysis.pip.fitting.regression import Choice
from qcassay.analysis.pip.fitting.setup import Setup, set_up
from qcassay.analysis.pip.fitting.verdict import doubts_about, refuse_useless
from qcassay.analysis.pip.guard import distance_range, invariant_bonds
from qcassay.analysis.pip.kernel.definition import Definition
from qcassay.analysis.pip.kernel.evaluation import Kernel
from qcassay.analysis.pip.options import FitOptions
from qcassay.analysis.pip.report import SAMPLE_POINTS, Comparison, FitReport, Sample, compare
from qcassay.analysis.pip.surface import Surface
from qcassay.analysis.potential import Domain
from qcassay.analysis.potential.distances import pair_atoms
from qcassay.core.training import TrainingData
from qcassay.core.units import CM1_PER_HARTREE

_HISTOGRAM_BINS = 40


def fit(data: TrainingData, options: FitOptions | None = None, progress: Progress | None = None) -> Surface:
    """`progress` is called with the stage, the work done and the whole work.

    Raises `CalculationError` if a default fit turns out to be useless.
    """
    options = options or FitOptions()
    return refuse_useless(run_fit(set_up(data, options), progress), options)


def run_fit(setup: Setup, progress: Progress | None = None) -> Surface:
    meter = Meter(progress, setup.cpu_seconds)
    problem = CorrectedBase(setup, setup.base, meter) if setup.base else WholeSurface(setup, meter)
    setup, held, design = problem.setup, problem.setup.held_out, problem.regression.candidates.design
    choice = problem.regression.choose()
    coefficients = problem.refit(choice)

    meter.stage("Guarding and estimating errors")
    definition = problem.guarded(design.polynomial(coefficients), problem.targets)
    trial = estimate = None
    if held.any():
        unseeing = problem.guarded(design.polynomial(choice.coefficients), problem.targets.take(~held))
        trial, estimate = _compared(problem, unseeing, held), problem.estimate(choice)
    surface = Surface(
        symbols=setup.data.symbols,
        charge=setup.data.charge,
        multiplicity=setup.data.multiplicity,
        definition=definition,
        domain=_domain(setup),
        delta_hartree=setup.delta_hartree,
        report=_report(problem, choice, _compared(problem, definition, slice(None)), trial),
        estimate=with_tolerance(estimate, definition.variables, setup.frames) if estimate else None,
        base=base_method(setup.base),
    )
    if setup.data.has_dipole.any():
        meter.stage("Fitting the dipole")
        surface = _with_dipole(surface, fit_dipole(setup.frames, held, setup.symmetry))
    elif isinstance(setup.base, Surface):
        surface = _with_dipole(surface, FittedDipole(setup.base.dipole_surface, setup.base.report.dipole_rmse_debye))
    meter.finish()
    return surface


def _with_dipole(surface: Surface, fitted: FittedDipole) -> Surface:
    report = replace(
        surface.report,
        choices=(*surface.report.choices, *fitted.choices, *fitted.doubts),
        doubts=(*surface.report.doubts, *fitted.doubts),
        dipole_rmse_debye=fitted.rmse_debye,
    )
    return replace(surface, dipole_surface=fitted.surface, report=report)


def _compared(problem: Problem, definition: Definition, frames: NDArray[np.bool_] | slice) -> Comparison:
    """A base method's labels are the data less the targets, so it is not run again."""
    targets, data = problem.targets.take(frames), problem.setup.data.take(frames)
    found = compare(Kernel(definition).batch, targets)
    base = replace(found, data=difference(data, targets))
    return Comparison(data, found.energies + base.data.energies_hartree, found.gradients + base.reference_gradients)


def _domain(setup: Setup) -> Domain:
    data, energies = setup.data, setup.data.energies_hartree
    shortest, longest = distance_range(data.coordinates_angstrom, setup.symmetry)
    domain = Domain(
        symmetry=setup.symmetry,
        bonds=pair_atoms(len(data.symbols))[invariant_bonds(data, setup.symmetry)],
        shortest_angstrom=shortest,
        longest_angstrom=longest,
        lowest_hartree=float(energies.min()),
        highest_hartree=float(energies.max()),
        lowest_frame_angstrom=data.coordinates_angstrom[energies.argmin()].copy(),
        frames_angstrom=data.sample(SAMPLE_POINTS).coordinates_angstrom,
    )
    return widened(domain, setup.base.domain) if isinstance(setup.base, Surface) else domain


def _report(problem: Problem, choice: Choice, final: Comparison, trial: Comparison | None) -> FitReport:
    setup, candidates = problem.setup, problem.regression.candidates
    weights, lowest, terms = (
        setup.frames.energy_weights,
        float(setup.data.energies_hartree.min()),
        len(choice.coefficients),
    )
    choices = [*setup.choices, *problem.choices]
    if trial and len(candidates.sizes) * len(candidates.ridges) > 1:
        guides = f", with the guides at a weight of {choice.guide_weight:.2g}" if choice.guide_weight < 1 else ""
        choices.append(
            f"Chosen on {len(trial.data):,} held-out frames: {terms:,} terms and a ridge of {choice.ridge:.2g}{guides}."
        )
    judged, judged_weights = (trial, weights[setup.held_out]) if trial else (final, weights)
    counts, edges = np.histogram((setup.data.energies_hartree - lowest) * CM1_PER_HARTREE, bins=_HISTOGRAM_BINS)
    validation = trial.errors(judged_weights) if trial else None
    training = final.errors(weights)
    doubts = (*setup.doubts, *doubts_about(training, validation))
    return FitReport(
        terms=terms + (setup.base.report.terms if isinstance(setup.base, Surface) else 0),
        ridge=choice.ridge,
        training=training,
        validation=validation,
        choices=(*choices, *doubts),
        sample=Sample(edges.tolist(), counts.tolist(), final.points(lowest), trial.points(lowest) if trial else None),
        by_energy=judged.by_energy(judged_weights, lowest),
        doubts=doubts,
        prior=setup.prior.potential.method if setup.prior else None,
    )
