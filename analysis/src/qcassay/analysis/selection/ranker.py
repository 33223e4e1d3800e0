"""From a comparison to its ranking."""

from dataclasses import replace

import numpy as np

from qcassay.analysis.selection import bootstrap, criteria
from qcassay.analysis.selection.advice import recommend
from qcassay.analysis.selection.budget import candidates, convex_hull
from qcassay.analysis.selection.comparison import BASELINE, Comparison, listed
from qcassay.analysis.selection.error_models import Floats
from qcassay.analysis.selection.fitting import FEWEST_TASKS_FOR_A_BIAS
from qcassay.analysis.selection.likelihood import Indices, Mask
from qcassay.analysis.selection.options import RankingOptions
from qcassay.analysis.selection.scoring import Score, score_methods, success_probability
from qcassay.core.errors import InputError
from qcassay.core.ranking import Driver, GroupScore, MethodScore, Outlier, Ranking, WhatIf

_EPSILON_FACTORS = (0.1, 0.3, 1, 3, 10)
_MOST_DROPPED = 0.2
_MOST_ERROR_MODELS = 500_000
_SHOWN = 5


def rank(comparison: Comparison, options: RankingOptions | None = None) -> Ranking:
    options = options or RankingOptions()
    comparison = comparison.usable()
    if not options.pools and len(comparison.group_names) * len(comparison.predictions) > _MOST_ERROR_MODELS:
        raise InputError(f"groups times methods is above the limit of {_MOST_ERROR_MODELS:,}; pool the groups")
    failures = {name: int(np.isnan(values).sum()) for name, values in comparison.predictions.items()}
    comparison = _on_the_same_tasks(comparison, failures, options)
    comparison = replace(comparison, predictions=comparison.predictions | {BASELINE: np.zeros(len(comparison.rows))})
    tasks = _scored_tasks(comparison, options)
    scores = dict(sorted(score_methods(tasks, options).items(), key=lambda item: item[1].total))
    task_scores = {name: _task_scores(tasks, name, score) for name, score in scores.items()}

    entries = _entries(comparison, tasks, scores, task_scores, failures, options)
    methods = [entry for entry in entries.values() if not _is_baseline(entry.method)]
    if not methods:
        raise InputError(f"no method has the values that the {options.criterion} criterion compares")
    costed = int(np.sum(~comparison.zeros))
    best, second = methods[0].method, methods[min(1, len(methods) - 1)].method
    leads = tasks.weights * (task_scores[second] - task_scores[best])
    flagged = np.any([np.zeros(len(tasks.rows), bool), *tasks.flagged.values()], axis=0)
    epsilons = [options.tolerance * factor for factor in _EPSILON_FACTORS if options.criterion == "error"]
    return Ranking(
        tasks=len(tasks.rows),
        methods=methods,
        baselines=[entry for entry in entries.values() if _is_baseline(entry.method)],
        recommendation=recommend(methods, entries[BASELINE], costed, options),
        effective_tasks=float(tasks.weights.sum()),
        costed_tasks=costed,
        unit=options.unit,
        epsilon=options.tolerance,
        criterion=options.criterion,
        hull=[point.method for point in convex_hull(candidates(entries.values()))],
        epsilon_sweep=[_at_epsilon(tasks, scores, options, epsilon) for epsilon in epsilons],
        without_flagged=_without(tasks, flagged, scores, options),
        driving_groups=_drivers(tasks.group_names, np.bincount(tasks.groups, leads).astype(float)),
        driving_tasks=_drivers(tasks.names, leads),
        dropped=comparison.dropped,
        notes=[*tasks.notes, *_small_group_notes(tasks, scores, options)],
    )


def _is_baseline(name: str) -> bool:
    return name == BASELINE or name.startswith(f"{BASELINE}+")


def _on_the_same_tasks(comparison: Comparison, failures: dict[str, int], options: RankingOptions) -> Comparison:
    lacking = np.any([np.isnan(values) for values in comparison.predictions.values()], axis=0)
    if not lacking.any():
        return comparison
    culprits = listed(f"{name} ({count:,})" for name, count in sorted(failures.items(), key=lambda f: -f[1]) if count)
    if options.failures == "drop" or (options.failures == "auto" and lacking.mean() <= _MOST_DROPPED):
        return comparison.drop(lacking, f"no value from {culprits}")
    return comparison.noting(
        f"Missing values count as failures of {culprits}. Only {np.sum(~lacking):,} of {len(lacking):,} tasks have "
        "a value from every method; to rank on those alone, set failures to drop."
    )


def _scored_tasks(comparison: Comparison, options: RankingOptions) -> Comparison:
    if options.criterion != "error":
        return criteria.as_margins(comparison, options).usable()
    return comparison.take(~comparison.zeros).usable() if comparison.zeros.any() else comparison.usable()


def _task_scores(tasks: Comparison, name: str, score: Score) -> Floats:
    scores = score.failure_charge[tasks.groups]
    scores[~np.isnan(tasks.predictions[name])] = score.task_scores
    return scores


def _entries(
    comparison: Comparison,
    tasks: Comparison,
    scores: dict[str, Score],
    task_scores: dict[str, Floats],
    failures: dict[str, int],
    options: RankingOptions,
) -> dict[str, MethodScore]:
    # Values relative to one zero share its error, so their group is drawn as a whole, if there are enough groups.
    whole_groups = comparison.zeros.sum() >= 20
    units = tasks.groups if whole_groups else np.arange(len(tasks.rows))
    spread = [
        bootstrap.unshrunk(task_scores[n], tasks.weights, tasks.groups * (not s.pooled)) for n, s in scores.items()
    ]
    means = bootstrap.resample_means(spread, tasks.weights, units)
    orders, hits = criteria.Orders(comparison), criteria.screen_hits(comparison, options)
    costs = comparison.cost_of(comparison.rows)
    entries = {}
    for name, interval, ties in zip(scores, bootstrap.success_intervals(means), bootstrap.ties(means), strict=True):
        score, prediction = scores[name], comparison.predictions[name]
        has = ~np.isnan(prediction) & ~comparison.zeros
        residuals, weights = comparison.visible_errors(name)[has], comparison.weights[has]
        lower, upper = tasks.errors(tasks.predictions[name], options.tolerance).windows()
        correlations = orders.spearman(prediction)[0]
        entries[name] = MethodScore(
            method=name,
            d_hat=float(score.d_hat.sum()),
            penalty=float(score.penalty.sum()),
            score=score.total,
            success_probability=success_probability(score.total, tasks.weights.sum()),
            success_interval=(float(interval[0]), float(interval[1])),
            tied_with=[other for other, tied in zip(scores, ties, strict=True) if tied and other != name],
            observed_success=float(np.average((lower <= 0) & (upper >= 0), weights=tasks.weights)),
            mae=float(np.average(np.abs(residuals), weights=weights)),
            rmsd=float(np.sqrt(np.average(residuals**2, weights=weights))),
            median_spearman=float(np.median(correlations)) if len(correlations) else None,
            ordered_pairs=orders.ordered_pairs(prediction),
            false_negatives=criteria.share_positive(-criteria.screen_margins(comparison, prediction, options)[hits]),
            failures=failures.get(name, 0),
            flagged_tasks=int(np.sum(comparison.flagged.get(name, 0))),
            cpu_seconds=0.0 if costs and _is_baseline(name) else costs.get(name),
            error_model=score.model.name,
            error_model_scores=score.rivals,
            tic=score.tic,
            aic=score.aic,
            groups=_groups(tasks, name, score),
            outliers=_outliers(tasks, name, task_scores[name]),
        )
    return entries


def _groups(tasks: Comparison, name: str, score: Score) -> dict[str, GroupScore]:
    sizes = np.bincount(tasks.groups[~np.isnan(tasks.predictions[name])], minlength=len(tasks.group_names))
    names, counted = tasks.group_names, [sizes, score.d_hat, score.penalty]
    if score.pooled:
        names, counted = ["all"], [values.sum(keepdims=True) for values in counted]
    groups = map(GroupScore, *(values.tolist() for values in (score.mu, score.sigma, *counted)))
    return {group_name: group for group_name, group in zip(names, groups, strict=True) if group.tasks}


def _outliers(tasks: Comparison, name: str, task_scores: Floats) -> list[Outlier]:
    residuals = tasks.visible_errors(name)
    parts = np.where(np.isnan(residuals), 0, tasks.weights * task_scores)
    return [
        Outlier(
            str(tasks.names[i]),
            int(tasks.rows[i]),
            tasks.group_names[tasks.groups[i]],
            float(residuals[i]),
            float(parts[i]),
        )
        for i in _largest(parts)
    ]


def _drivers(names: list[str] | np.ndarray, leads: Floats) -> list[Driver]:
    return [Driver(str(names[i]), float(leads[i])) for i in _largest(np.abs(leads))]


def _largest(values: Floats) -> Indices:
    """The places of the few largest values that are above zero, largest first."""
    top = np.sort(np.argpartition(-values, min(_SHOWN, len(values) - 1))[:_SHOWN])
    top = top[np.argsort(-values[top], kind="stable")]
    return top[values[top] > 0]


def _at_epsilon(tasks: Comparison, scores: dict[str, Score], options: RankingOptions, epsilon: float) -> WhatIf:
    if epsilon != options.tolerance:
        scores = score_methods(tasks, options.model_copy(update={"epsilon": epsilon}), like=scores)
    return _what_if(tasks, scores, epsilon)


def _without(tasks: Comparison, unwanted: Mask, scores: dict[str, Score], options: RankingOptions) -> WhatIf | None:
    if unwanted.all() or not unwanted.any():
        return None
    kept = tasks.take(~unwanted).usable()
    case = _what_if(kept, score_methods(kept, options, like=scores), options.tolerance)
    return case if case.success_probability else None


def _what_if(tasks: Comparison, scores: dict[str, Score], epsilon: float) -> WhatIf:
    totals = sorted(((name, s.total) for name, s in scores.items() if not _is_baseline(name)), key=lambda t: t[1])
    chances = {name: success_probability(total, tasks.weights.sum()) for name, total in totals}
    return WhatIf(epsilon, len(tasks.rows), chances)


def _small_group_notes(tasks: Comparison, scores: dict[str, Score], options: RankingOptions) -> list[str]:
    notes = []
    if floored := [name for name, score in scores.items() if score.floored.any() and not _is_baseline(name)]:
        notes.append(
            f"The penalty of {listed(floored)} is at least the AIC count in each group where the TIC cannot be "
            "estimated: it has too few tasks, or all succeed after one shift (then sigma is 0)."
        )
    sizes = np.bincount(tasks.groups)
    tiny = [tasks.group_names[group] for group in np.flatnonzero((sizes > 0) & (sizes < FEWEST_TASKS_FOR_A_BIAS))]
    if tiny and not options.pools and options.criterion == "error":
        notes.append(f"One or two tasks cannot show a bias, so mu is held at 0 in {listed(tiny)}.")
    return notes
