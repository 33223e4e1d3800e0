"""The fit: choose a size and a ridge on held-out frames, then fit all frames and guard the result."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from qcassay.analysis.pip.fitting.design import Design
from qcassay.analysis.pip.fitting.patching import patched
from qcassay.analysis.pip.fitting.setup import Setup, distance_range, set_up
from qcassay.analysis.pip.fitting.solvers import NormalEquations, Solver, StreamedQR
from qcassay.analysis.pip.guard import guarded, open_guard
from qcassay.analysis.pip.kernel.definition import Definition
from qcassay.analysis.pip.kernel.evaluation import Kernel
from qcassay.analysis.pip.options import FitOptions
from qcassay.analysis.pip.report import SAMPLE_POINTS, FitReport, Sample
from qcassay.analysis.pip.surface import Surface, compare
from qcassay.analysis.potential import Domain
from qcassay.analysis.potential.distances import Floats
from qcassay.core.training import TrainingData
from qcassay.core.units import CM1_PER_HARTREE

Progress = Callable[[str, int, int], None]

# A smaller, and so faster, basis is preferred if its validation error is within this factor of the best.
_TOLERANCE = 1.01


def fit(data: TrainingData, options: FitOptions | None = None, progress: Progress | None = None) -> Surface:
    """`progress` is called with the stage, the work done and the whole work."""
    return run_fit(set_up(data, options or FitOptions()), progress)


def run_fit(setup: Setup, progress: Progress | None = None) -> Surface:
    data, meter = setup.data, _Meter(progress, setup.multiply_adds)
    kept, held = data.take(~setup.held_out), data.take(setup.held_out)
    design = _with_atom_weights(setup, kept)
    size, ridge, trial, choices = setup.sizes[-1], setup.ridges[0], None, list(setup.choices)
    solver = _accumulate(setup.solver(len(design.basis)), design, kept, meter)
    if len(held):
        saved = deepcopy(solver) if setup.room_for_copy else None
        solutions = solver.solve(setup.penalty, setup.ridges, setup.sizes, meter.stage("Validating"))
        row, column = _best(_losses(design, held, solutions))
        size, ridge = setup.sizes[row], setup.ridges[column]
        trial = compare(Kernel(_finish(setup, kept, solver, solutions[row, column, :size], ridge)[0]), held)
        if len(setup.sizes) * len(setup.ridges) > 1:
            choices.append(f"Chosen on {len(held):,} held-out frames: {size:,} terms and a ridge of {ridge:.2g}.")
        del solver
        solver = _accumulate(saved or setup.solver(len(design.basis)), design, held if saved else data, meter)
    coefficients = solver.solve(setup.penalty, [ridge], [size], meter.stage("Solving"))[0, 0, :size]
    meter.stage("Guarding against holes")(0)
    definition, notes = _finish(setup, data, solver, coefficients, ridge)

    final, energies, lowest = compare(Kernel(definition), data), data.energies_hartree, design.weights.lowest_hartree
    counts, edges = np.histogram((energies - lowest) * CM1_PER_HARTREE, bins=40)
    report = FitReport(
        size,
        ridge,
        final.errors(design.weights.of_frames(energies)),
        trial.errors(design.weights.of_frames(held.energies_hartree)) if trial else None,
        (*choices, *notes, *setup.doubts),
        Sample(edges.tolist(), counts.tolist(), final.points(lowest), trial.points(lowest) if trial else None),
    )
    lowest_frame = data.coordinates_angstrom[energies.argmin()].copy()
    frames = data.sample(SAMPLE_POINTS).coordinates_angstrom
    seen = Domain(
        setup.symmetry,
        definition.guard.bonds,
        *distance_range(data, setup.symmetry),
        lowest,
        float(energies.max()),
        lowest_frame,
        frames,
    )
    meter.stage("Done")(setup.multiply_adds)
    delta = design.weights.delta_hartree
    return Surface(data.symbols, data.charge, data.multiplicity, definition, seen, delta, report)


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


def _with_atom_weights(setup: Setup, data: TrainingData) -> Design:
    """Each atom's forces count inversely to their error in a small pilot fit, as least squares assumes."""
    design, weighted = setup.design, setup.options.order or setup.options.gradient_weight is not None
    if weighted or setup.solver is StreamedQR or not data.has_gradient.any():
        return design
    size, ridge, silent = len(design.basis) // 5 + 1, setup.ridges[len(setup.ridges) // 2], _Meter(None, 1)
    pilot, sample = design.leading(size), data.take(data.has_gradient).sample(1000)
    solver = _accumulate(NormalEquations(size), pilot, sample, silent)
    coefficients = solver.solve(setup.penalty[:size], [ridge], [size], silent.stage(""))[0, 0]
    found = compare(Kernel(_bare(pilot, coefficients)), sample)
    errors = np.abs(found.gradients - found.reference_gradients).mean(axis=(0, 2))
    shares = np.clip(errors.mean() / (errors + 1e-30), 1 / 3, 3)
    return replace(design, weights=replace(design.weights, gradient_angstrom=design.weights.gradient_angstrom * shares))


def _finish(
    setup: Setup, data: TrainingData, solver: Solver, coefficients: Floats, ridge: float
) -> tuple[Definition, list[str]]:
    """The guarded definition, and notes on its patches. The paper's fit is left as least squares gives it."""
    design = setup.design.leading(len(coefficients))
    definition = guarded(_bare(design, coefficients), data, setup.symmetry, *distance_range(data, setup.symmetry))
    if setup.options.order:
        return definition, []
    return patched(definition, design.basis, solver.factor(setup.penalty, ridge), data)


def _bare(design: Design, coefficients: Floats) -> Definition:
    folded = coefficients[design.basis.terms]
    folded[0] += design.weights.lowest_hartree
    return Definition(design.variables, open_guard(design.atoms), design.basis.monomials, folded)
