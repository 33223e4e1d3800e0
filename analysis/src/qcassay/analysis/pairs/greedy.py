"""The search for a pair potential: pairs of elements are added greedily (Section II.4), each at its best degree."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from qcassay.analysis.pairs.distances import PairDistances, pair_distances
from qcassay.analysis.pairs.linear_correction import Correction
from qcassay.analysis.pairs.options import PairOptions
from qcassay.analysis.pairs.potential import PairCurve, PairPotential
from qcassay.analysis.pairs.report import Sweep
from qcassay.analysis.pairs.sweep import CUTOFFS_TRIED, LONGEST_CUTOFF_ANGSTROM, PairModel, sweep
from qcassay.analysis.pairs.tasks import PairTasks
from qcassay.analysis.selection.error_models import ERROR_MODELS, LAPLACE, Floats
from qcassay.analysis.selection.likelihood import Indices
from qcassay.core.units import KCAL_MOL_PER_HARTREE, per_hartree

TASKS_FOR_EACH_COEFFICIENT = 10

_FALSE_ALARMS = 0.05
_CURVE_POINTS = 200

Progress = Callable[[str], None]


@dataclass(frozen=True)
class _Trial:
    """One pair's sweep. `best` is None if no degree is worth it; `steps` holds the cutoff and the changes."""

    pair: PairDistances
    best: PairModel | None
    last: PairModel
    steps: Floats


@dataclass(frozen=True)
class Found:
    """`tic` and `aic` are the charge for the potential. `limited` has the pairs whose sweep had too few tasks."""

    potential: PairPotential
    tic: float
    aic: float
    sweeps: list[Sweep]
    limited: dict[str, int]


def search(tasks: PairTasks, options: PairOptions, progress: Progress) -> Found | None:
    """None if no task depends on a distance within reach."""
    errors = replace(tasks.errors, unbiased=not options.free_mu)
    longest = options.cutoff_angstrom or LONGEST_CUTOFF_ANGSTROM
    if not (pairs := pair_distances(tasks.structures, tasks.coefficients, longest)):
        return None
    # Groups that no distance enters, such as those of ionisation, keep their score, and are left out of the sweeps.
    rows = np.flatnonzero(np.isin(errors.groups, errors.groups[_touched(pairs)]))
    rows = rows[np.argsort(errors.groups[rows], kind="stable")]
    pairs = [replace(pair, counts=pair.counts[rows]) for pair in pairs]
    errors, shape = errors.take(rows), ERROR_MODELS[options.error_model or "gaussian"]
    start = PairModel(Correction.zero(errors, shape), (), np.empty(0))
    model, trials = _select(start, pairs, options, progress)
    # A Gaussian spends the curve on a few huge errors. Laplace's shape follows the bulk, where successes are won.
    if not (options.error_model or options.free_mu) and _laplace_fits_better(model):
        start = PairModel(Correction.zero(errors, LAPLACE), (), np.empty(0))
        model, trials = _select(start, pairs, options, progress)
    potential = PairPotential(method=options.method, curves=_curves(model, options))
    return Found(
        potential=potential,
        tic=model.penalty,
        aic=model.aic,
        sweeps=[_report(trial, potential, options) for trial in trials],
        limited={pair.name: room for pair in pairs if (room := _room(start, [pair])) < options.max_degree},
    )


def _laplace_fits_better(gaussian: PairModel) -> bool:
    """With the same terms, refitted."""
    laplace = Correction.zero(gaussian.correction.errors, LAPLACE).shifted(gaussian.correction.shift)
    if gaussian.terms:
        design = np.vstack([term.pair.design(term.cutoff_angstrom, term.degree)[1:] for term in gaussian.terms])
        laplace = laplace.minimised(design, gaussian.coefficients)[0]
    return laplace.d_hat < gaussian.correction.d_hat


def _select(
    start: PairModel, pairs: list[PairDistances], options: PairOptions, progress: Progress
) -> tuple[PairModel, list[_Trial]]:
    """Each pair is scored alone. Those that help are then added, the best first, each if it still helps."""
    # Noise alone gains x in score with a chance of about exp(−x) for each pair and cutoff that is tried.
    least_gain = math.log(len(pairs) * (1 if options.cutoff_angstrom else CUTOFFS_TRIED) / _FALSE_ALARMS)

    def try_adding(base: PairModel, pair: PairDistances) -> _Trial | None:
        degree = min(options.max_degree, _room(base, [pair]), _room(base, pairs) - len(base.coefficients))
        if degree < 1:
            return None
        best, steps = base, []
        for last in sweep(base, pair, degree, options.cutoff_angstrom):
            best = min(best, last, key=lambda each: each.score)
            steps.append([last.terms[-1].cutoff_angstrom, *(_totals(last) - _totals(base))])
            progress(f"{pair.name}: degree {len(steps)} of {degree}")
        return _Trial(pair, best if best.score < base.score - least_gain else None, last, np.array(steps))

    model, trials = start, []
    alone = filter(None, (try_adding(start, pair) for pair in pairs))
    for trial in sorted(alone, key=lambda trial: (trial.best or start).score):
        if trial.best and model.terms:
            trial = try_adding(model, trial.pair) or replace(trial, best=None)
        model = trial.best or model
        trials.append(trial)
    return model, trials


def _touched(pairs: list[PairDistances]) -> Indices:
    return np.unique(np.concatenate([pair.counts.indices for pair in pairs]))


def _room(model: PairModel, pairs: list[PairDistances]) -> int:
    """How many coefficients the tasks that depend on these pairs can carry."""
    tasks = model.correction.errors.weights[_touched(pairs)].sum()
    return min(int(tasks / TASKS_FOR_EACH_COEFFICIENT), sum(len(pair.distances_angstrom) for pair in pairs))


def _totals(model: PairModel) -> Floats:
    """D̂ with no penalty, with ours, with the plain TIC, and with the AIC."""
    tic, aic = model.correction.fit.tic.sum(), model.correction.fit.aic.sum()
    return model.correction.d_hat + np.array([0, tic + model.penalty, tic + model.tic, aic + model.aic])


def _report(trial: _Trial, potential: PairPotential, options: PairOptions) -> Sweep:
    cutoffs, d_hat, tic, plain_tic, aic = trial.steps.T.tolist()
    distances = np.linspace(trial.pair.distances_angstrom[0], max(cutoffs), _CURVE_POINTS)
    chosen = next((curve for curve in potential.curves if curve.elements == trial.pair.elements), None)

    def sampled(curve: PairCurve | None) -> list[float]:
        return (curve.value_and_slope(distances)[0] * KCAL_MOL_PER_HARTREE).tolist() if curve else []

    return Sweep(
        elements=trial.pair.elements,
        degree=len(chosen.coefficients_hartree) if chosen else 0,
        aic_degree=int(np.argmin([0, *aic])),
        cutoffs_angstrom=cutoffs,
        d_hat_change=d_hat,
        tic_change=tic,
        plain_tic_change=plain_tic,
        aic_change=aic,
        distances_angstrom=distances.tolist(),
        curve_kcal_mol=sampled(chosen),
        last_curve_kcal_mol=sampled(_curves(trial.last, options)[-1]),
    )


def _curves(model: PairModel, options: PairOptions) -> list[PairCurve]:
    ends = np.cumsum([term.degree for term in model.terms], dtype=int)
    return [
        PairCurve(
            elements=term.pair.elements,
            shortest_angstrom=term.pair.distances_angstrom[0],
            cutoff_angstrom=term.cutoff_angstrom,
            coefficients_hartree=(model.coefficients[end - term.degree : end] / per_hartree(options.unit)).tolist(),
        )
        for term, end in zip(model.terms, ends, strict=True)
    ]
