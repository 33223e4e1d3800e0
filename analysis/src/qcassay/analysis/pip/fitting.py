"""The fit: choose a size and a ridge on held-out frames, then fit all frames and guard the result."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from qcassay.analysis.pip.definition import Definition, Floats
from qcassay.analysis.pip.design import Design
from qcassay.analysis.pip.guard import guarded, open_guard
from qcassay.analysis.pip.kernel import Kernel
from qcassay.analysis.pip.options import FitOptions
from qcassay.analysis.pip.patching import patched
from qcassay.analysis.pip.plan import Plan, distance_range, make_plan
from qcassay.analysis.pip.report import SAMPLE_POINTS, FitReport, Sample
from qcassay.analysis.pip.solvers import NormalEquations, Solver, StreamedQR
from qcassay.analysis.pip.surface import Surface, TrainingRange, compare
from qcassay.core.training import TrainingData
from qcassay.core.units import CM1_PER_HARTREE

Progress = Callable[[str, int, int], None]

# A smaller, and so faster, basis is preferred if its validation error is within this factor of the best.
_TOLERANCE = 1.01


def fit(data: TrainingData, options: FitOptions | None = None, progress: Progress | None = None) -> Surface:
    """`progress` is called with the stage, the work done and the whole work."""
    return carry_out(make_plan(data, options or FitOptions()), progress)


def carry_out(plan: Plan, progress: Progress | None = None) -> Surface:
    data, meter = plan.data, _Meter(progress, plan.multiply_adds)
    kept, held = data.take(~plan.held_out), data.take(plan.held_out)
    design = _with_atom_weights(plan, kept)
    size, ridge, trial, choices = plan.sizes[-1], plan.ridges[0], None, list(plan.choices)
    solver = _accumulate(plan.solver(len(design.basis)), design, kept, meter)
    if len(held):
        saved = deepcopy(solver) if plan.room_for_copy else None
        solutions = solver.solve(plan.penalty, plan.ridges, plan.sizes, meter.stage("Validating"))
        row, column = _best(_losses(design, held, solutions))
        size, ridge = plan.sizes[row], plan.ridges[column]
        trial = compare(Kernel(_finish(plan, kept, solver, solutions[row, column, :size], ridge)[0]), held)
        if len(plan.sizes) * len(plan.ridges) > 1:
            choices.append(f"Chosen on {len(held):,} held-out frames: {size:,} terms and a ridge of {ridge:.2g}.")
        del solver
        solver = _accumulate(saved or plan.solver(len(design.basis)), design, held if saved else data, meter)
    coefficients = solver.solve(plan.penalty, [ridge], [size], meter.stage("Solving"))[0, 0, :size]
    meter.stage("Guarding against holes")(0)
    definition, notes = _finish(plan, data, solver, coefficients, ridge)

    final, energies, lowest = compare(Kernel(definition), data), data.energies_hartree, design.weights.lowest_hartree
    counts, edges = np.histogram((energies - lowest) * CM1_PER_HARTREE, bins=40)
    report = FitReport(
        size,
        ridge,
        final.errors(design.weights.of_frames(energies)),
        trial.errors(design.weights.of_frames(held.energies_hartree)) if trial else None,
        (*choices, *notes, *plan.doubts),
        Sample(edges.tolist(), counts.tolist(), final.points(lowest), trial.points(lowest) if trial else None),
    )
    lowest_frame = data.coordinates_angstrom[energies.argmin()].copy()
    frames = data.sample(SAMPLE_POINTS).coordinates_angstrom
    seen = TrainingRange(*distance_range(data, plan.symmetry), lowest, float(energies.max()), lowest_frame, frames)
    meter.stage("Done")(plan.multiply_adds)
    delta = design.weights.delta_hartree
    return Surface(data.symbols, data.charge, data.multiplicity, plan.symmetry, definition, seen, delta, report)


@dataclass
class _Meter:
    progress: Progress | None
    total: float
    done: float = 0.0

    def stage(self, name: str) -> Callable[[float], None]:
        def advance(multiply_adds: float) -> None:
            self.done = min(self.total, self.done + multiply_adds)
            if self.progress:
                self.progress(name, round(100 * self.done / self.total), 100)

        return advance


def _accumulate(solver: Solver, design: Design, data: TrainingData, meter: _Meter) -> Solver:
    advance = meter.stage("Adding frames")
    for block in design.blocks(data):
        solver.add(block)
        advance(solver.work(solver.terms, *block.values.shape))
    return solver


def _losses(design: Design, data: TrainingData, solutions: Floats) -> Floats:
    """The mean size of the weighted residuals, for every size and ridge."""
    total = np.zeros(solutions.shape[:2])
    for block in design.blocks(data):
        total += np.abs(solutions[..., block.terms] @ block.values - block.targets).sum(axis=-1)
    return total


def _best(losses: Floats) -> tuple[int, int]:
    """The smallest size that does well, and the strongest ridge that does well with it."""
    row = int(np.argmax(losses.min(axis=1) <= _TOLERANCE * losses.min()))
    return row, int(np.flatnonzero(losses[row] <= 1.002 * losses[row].min())[-1])


def _with_atom_weights(plan: Plan, data: TrainingData) -> Design:
    """Each atom's forces count inversely to their error in a small pilot fit, as least squares assumes."""
    design, weighted = plan.design, plan.options.order or plan.options.gradient_weight is not None
    if weighted or plan.solver is StreamedQR or not data.has_gradient.any():
        return design
    size, ridge, silent = len(design.basis) // 5 + 1, plan.ridges[len(plan.ridges) // 2], _Meter(None, 1)
    pilot, sample = design.leading(size), data.take(data.has_gradient).sample(1000)
    solver = _accumulate(NormalEquations(size), pilot, sample, silent)
    coefficients = solver.solve(plan.penalty[:size], [ridge], [size], silent.stage(""))[0, 0]
    found = compare(Kernel(_bare(pilot, coefficients)), sample)
    errors = np.abs(found.gradients - found.reference_gradients).mean(axis=(0, 2))
    shares = np.clip(errors.mean() / (errors + 1e-30), 1 / 3, 3)
    return replace(design, weights=replace(design.weights, gradient_angstrom=design.weights.gradient_angstrom * shares))


def _finish(
    plan: Plan, data: TrainingData, solver: Solver, coefficients: Floats, ridge: float
) -> tuple[Definition, list[str]]:
    """The guarded definition, and notes on its patches. The paper's fit is left as least squares gives it."""
    design = plan.design.leading(len(coefficients))
    definition = guarded(_bare(design, coefficients), data, plan.symmetry, *distance_range(data, plan.symmetry))
    if plan.options.order:
        return definition, []
    return patched(definition, design.basis, solver.factor(plan.penalty, ridge), data)


def _bare(design: Design, coefficients: Floats) -> Definition:
    folded = coefficients[design.basis.terms]
    folded[0] += design.weights.lowest_hartree
    return Definition(design.variables, open_guard(design.atoms), design.basis.monomials, folded)
