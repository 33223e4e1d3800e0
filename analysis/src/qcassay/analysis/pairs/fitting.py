"""A pair-potential correction to a method (Section III.3): fitted as it will run, and judged on held-out tasks."""

from dataclasses import replace

import numpy as np

from qcassay.analysis.pairs.distances import held_out_energies_hartree, task_energies_hartree
from qcassay.analysis.pairs.greedy import TASKS_FOR_EACH_COEFFICIENT, Progress, search
from qcassay.analysis.pairs.options import PairOptions
from qcassay.analysis.pairs.potential import PairPotential
from qcassay.analysis.pairs.report import HeldOut, PairFit, describe
from qcassay.analysis.pairs.sweep import LONGEST_CUTOFF_ANGSTROM
from qcassay.analysis.pairs.tasks import PairTasks
from qcassay.analysis.selection.chance import estimate_chances
from qcassay.analysis.selection.comparison import listed
from qcassay.analysis.selection.error_models import ERROR_MODELS, Floats
from qcassay.analysis.selection.fitting import fit_errors
from qcassay.analysis.selection.judging import correction_helps, mean_size
from qcassay.analysis.selection.outcomes import Outcomes
from qcassay.analysis.selection.sample import FOLDS, Sample
from qcassay.analysis.selection.scoring import success_probability
from qcassay.analysis.selection.wording import chance_with_range, percent
from qcassay.core.errors import InputError
from qcassay.core.units import per_hartree

# A fold's fit to more tasks would be hardly better, and to fewer it errs on the cautious side.
_MOST_TASKS_OF_A_FOLDS_FIT = 30_000


def fit_pairs(tasks: PairTasks, options: PairOptions, progress: Progress = lambda message: None) -> PairFit:
    if (found := search(tasks, options, progress)) is None:
        longest = options.cutoff_angstrom or LONGEST_CUTOFF_ANGSTROM
        raise InputError(f"no task changes a distance below {longest:g} Å, so a pair potential has nothing to correct")
    potential, notes = found.potential, list(tasks.notes)
    if found.limited:
        notes.append(
            f"The degree is limited for {listed((f'{pair} ({room})' for pair, room in found.limited.items()), 20)}: "
            f"a coefficient needs {TASKS_FOR_EACH_COEFFICIENT} tasks and a distance of its own."
        )
    [added] = task_energies_hartree([potential], tasks.structures, tasks.coefficients) * per_hartree(options.unit)
    held_out = (
        _judged(tasks, added, _fold_fits(tasks, potential, options, progress), options) if potential.curves else None
    )
    return PairFit(
        potential=potential,
        tasks=len(tasks.folds),
        tic=found.tic,
        aic=found.aic,
        success_before=_papers_measure(tasks, 0.0, 0.0, options),
        success_after=_papers_measure(tasks, added, found.tic, options),
        sweeps=found.sweeps,
        recommendation=_advice(potential, held_out, options),
        notes=notes,
        free_mu=options.free_mu,
        held_out=held_out,
    )


def _fold_fits(
    tasks: PairTasks, potential: PairPotential, options: PairOptions, progress: Progress
) -> list[PairPotential]:
    """Each fold repeats the whole search, since the choice of pairs, degrees and cutoffs is part of the fit."""
    # Degrees far beyond the one that was chosen cost the most, and are seldom chosen.
    highest = 2 * max(len(curve.coefficients_hartree) for curve in potential.curves) + 2
    shorter = options.model_copy(update={"max_degree": min(options.max_degree, highest)})
    order, potentials = np.random.default_rng(0).permutation(len(tasks.folds)), []
    for fold in range(FOLDS):
        progress(f"testing on held-out tasks: fold {fold + 1} of {FOLDS}")
        rows = np.sort(order[tasks.folds[order] != fold][:_MOST_TASKS_OF_A_FOLDS_FIT])
        found = search(tasks.take(rows), shorter, lambda message: None) if len(rows) else None
        potentials.append(found.potential if found else PairPotential(method=options.method, curves=[]))
    return potentials


def _judged(tasks: PairTasks, added: Floats, potentials: list[PairPotential], options: PairOptions) -> HeldOut:
    """`added` is what the potential that will run adds to each task."""
    [energies] = held_out_energies_hartree([potentials], tasks.folds, tasks.structures, tasks.coefficients)
    before, after = tasks.visible_errors(0.0), tasks.visible_errors(energies * per_hartree(options.unit))
    sample = Sample.of(tasks.errors.weights, tasks.units)
    chances = estimate_chances(Outcomes.of_errors(np.array([before, after]), options.tolerance, sample))
    return HeldOut(
        chance_before=float(chances.chance[0]),
        chance_after=float(chances.chance[1]),
        chance_interval=(float(chances.low[1]), float(chances.high[1])),
        mae_before=mean_size(before, sample),
        mae_after=mean_size(after, sample),
        helps=correction_helps(before, tasks.visible_errors(added), after, options.tolerance, sample),
        potentials=potentials,
    )


def _papers_measure(tasks: PairTasks, added: Floats | float, penalty: float, options: PairOptions) -> float:
    """As a ranking with the same options has it."""
    errors = replace(tasks.errors, residuals=tasks.errors.residuals - added)
    fit = fit_errors(errors, ERROR_MODELS[options.error_model or "gaussian"])
    return success_probability(float(fit.d_hat.sum() + fit.tic.sum()) + penalty, errors.weights.sum())


def _advice(potential: PairPotential, held_out: HeldOut | None, options: PairOptions) -> str:
    if held_out is None:
        return f"No pair potential is worth its parameters for {options.method} on these tasks."
    verdict = "This pair potential helps" if held_out.helps else "Do not use this pair potential"
    unsteady = not held_out.helps and held_out.mae_after < held_out.mae_before
    proviso = " But it raises the error on its own tasks, or lowers the chance." if unsteady else ""
    return (
        f"{verdict} ({describe(potential)}). On held-out tasks it takes the mean error of {options.method} from "
        f"{held_out.mae_before:.3g} to {held_out.mae_after:.3g} {options.unit}, and the chance of being within "
        f"{options.tolerance:.3g} {options.unit} from {percent(held_out.chance_before)} to "
        f"{chance_with_range(held_out.chance_after, held_out.chance_interval)}.{proviso}"
    )
