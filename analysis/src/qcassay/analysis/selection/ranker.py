"""From a comparison to its ranking."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from qcassay.analysis.selection.advice import recommend
from qcassay.analysis.selection.budget import candidates, convex_hull
from qcassay.analysis.selection.choice import answer_want, choose, success_of_a_guess
from qcassay.analysis.selection.comparison import BASELINE, Comparison, is_baseline, listed
from qcassay.analysis.selection.entries import method_entries
from qcassay.analysis.selection.error_models import Floats
from qcassay.analysis.selection.judging import Judgement, judge
from qcassay.analysis.selection.options import RankingOptions
from qcassay.analysis.selection.scorecard import Scorecard, largest
from qcassay.analysis.selection.shifts import offer_shifts
from qcassay.analysis.selection.ties import difference_errors
from qcassay.core.errors import InputError
from qcassay.core.ranking import Driver, MethodScore, Ranking, WhatIf

_EPSILON_FACTORS = (0.1, 0.3, 1, 3, 10)


def rank(comparison: Comparison, options: RankingOptions | None = None) -> Ranking:
    options = options or RankingOptions()
    comparison = comparison.usable()
    failures = {name: int(np.isnan(values).sum()) for name, values in sorted(comparison.predictions.items())}
    comparison = _with_failures_settled(comparison, failures, options)
    comparison = replace(comparison, predictions=comparison.predictions | {BASELINE: np.zeros(len(comparison.rows))})
    card = Scorecard.of(comparison, options)
    # In the order of their names, so that nothing depends on the order of the columns.
    if not (names := sorted(name for name in card.scores if not is_baseline(name))):
        raise InputError(f"no method has the values that the {options.criterion} criterion compares")
    judgement = judge(comparison, names, options)
    free = judge(comparison, sorted(filter(is_baseline, card.scores)), options)
    costs = comparison.cost_of(comparison.rows)
    methods, baselines = method_entries([judgement, free], card, costs, failures)

    contenders = [entry for entry in methods if entry.advisable]
    costed = int(np.sum(~comparison.zeros))
    want = answer_want(contenders, options.want, costed) if options.want else None
    if options.rank_by == "score":
        methods, baselines = (sorted(entries, key=lambda entry: entry.score) for entries in (methods, baselines))
    tasks, leads = _leads(methods, judgement, card)
    ranking = Ranking(
        recommendation="",
        recommended=want.method if want else _chosen(contenders, baselines, judgement),
        cautions=list(comparison.cautions),
        tasks=len(judgement.tasks.rows),
        methods=methods,
        shifted=offer_shifts(judgement, [entry.method for entry in contenders], costs, options),
        baselines=baselines,
        costed_tasks=costed,
        scored_tasks=len(card.tasks.rows),
        effective_tasks=card.effective_tasks,
        unit=options.unit,
        epsilon=options.tolerance,
        criterion=options.criterion,
        rank_by=options.rank_by,
        hull=[point.method for point in convex_hull(candidates(methods + baselines, options.rank_by))],
        epsilon_sweep=_epsilon_sweep(judgement, card),
        without_flagged=_without_flagged(comparison, names, card),
        driving_groups=_drivers(tasks.group_names, np.bincount(tasks.groups, leads).astype(float)),
        driving_tasks=_drivers(tasks.names, leads),
        dropped=comparison.dropped,
        notes=list(dict.fromkeys(card.tasks.notes)),
        score_notes=card.notes(),
        want=want,
        settings=options.settings,
    )
    return replace(ranking, recommendation=recommend(ranking, contenders, options))


def _with_failures_settled(comparison: Comparison, failures: dict[str, int], options: RankingOptions) -> Comparison:
    if not (lacking := comparison.lacking()).any():
        return comparison
    culprits = listed(f"{name} ({count:,})" for name, count in sorted(failures.items(), key=lambda f: -f[1]) if count)
    if options.failures == "drop":
        return comparison.drop(lacking, f"no value from {culprits}")
    return comparison.noting(
        f"Missing values count as misses of {culprits}. To rank on the {np.sum(~lacking):,} tasks that every method "
        "has, set failures to drop."
    )


def _chosen(contenders: list[MethodScore], baselines: list[MethodScore], judgement: Judgement) -> str | None:
    errors = difference_errors(judgement.outcomes)[judgement.methods.index(contenders[0].method)]
    chosen = choose(
        contenders, success_of_a_guess(baselines), dict(zip(judgement.methods, errors.tolist(), strict=True))
    )
    return chosen.method if chosen else None


def _leads(methods: list[MethodScore], judgement: Judgement, card: Scorecard) -> tuple[Comparison, Floats]:
    """Tasks, and what each gives to the first method's lead over the second."""
    first, second = methods[0].method, methods[min(1, len(methods) - 1)].method
    if card.options.rank_by == "score":
        return card.tasks, card.tasks.weights * (card.task_scores(second) - card.task_scores(first))
    ahead, behind = (judgement.outcomes.values[judgement.methods.index(name)] for name in (first, second))
    return judgement.tasks, judgement.outcomes.sample.weights * (ahead - behind)


def _drivers(names: Sequence[str] | NDArray[np.str_], leads: Floats) -> list[Driver]:
    return [Driver(str(names[place]), float(leads[place])) for place in largest(np.abs(leads))]


def _epsilon_sweep(judgement: Judgement, card: Scorecard) -> list[WhatIf]:
    cases, options = [], card.options
    for factor in _EPSILON_FACTORS if options.criterion == "error" else ():
        epsilon = factor * options.tolerance
        other = judgement if factor == 1 else replace(judgement, outcomes=judgement.outcomes.widened(factor))
        cases.append(WhatIf(epsilon, len(other.tasks.rows), other.best_first(), card.success_probabilities(epsilon)))
    return cases


def _without_flagged(comparison: Comparison, names: list[str], card: Scorecard) -> WhatIf | None:
    flagged, options = comparison.any_flagged(), card.options
    if not flagged.any() or (flagged | comparison.zeros).all():
        return None
    try:
        clean = judge(comparison.take(~flagged), names, options)
    except InputError:
        # What is left has no pair or hit to judge.
        return None
    scores = card.success_probabilities(options.tolerance, without=card.tasks.any_flagged())
    return WhatIf(options.tolerance, len(clean.tasks.rows), clean.best_first(), scores)
