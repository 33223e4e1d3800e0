"""Each method's entry in a ranking: its chance, the paper's measure, and plain measures of error and order."""

import numpy as np

from qcassay.analysis.selection import criteria
from qcassay.analysis.selection.comparison import is_baseline
from qcassay.analysis.selection.judging import Judgement, correction_helps
from qcassay.analysis.selection.scorecard import Scorecard
from qcassay.analysis.selection.scoring import success_probability
from qcassay.analysis.selection.ties import find_ties
from qcassay.core.ranking import MethodScore


def method_entries(
    judgements: list[Judgement], card: Scorecard, costs: dict[str, float], failures: dict[str, int]
) -> list[list[MethodScore]]:
    """The entries of each judgement's methods, with the highest chance first."""
    common, options = card.common, card.options
    orders, hits = criteria.Orders(common), criteria.screen_hits(common, options)

    def entry(judgement: Judgement, name: str, tied_with: list[str]) -> MethodScore:
        score, prediction = card.scores[name], common.predictions[name]
        has = ~np.isnan(prediction) & ~common.zeros
        errors, weights = common.visible_errors(name)[has], common.weights[has]
        correlations = orders.spearman(prediction)[0]
        mae = float(np.average(np.abs(errors), weights=weights))
        return MethodScore(
            **vars(judgement.row(name, mae, 0.0 if costs and is_baseline(name) else costs.get(name))),
            tied_with=tied_with,
            success_by_group=judgement.by_group(name),
            correction=common.fitted[name].description if name in common.fitted else None,
            advisable=_is_advisable(judgement, name, options.tolerance),
            d_hat=float(score.d_hat.sum()),
            penalty=float(score.penalty.sum()),
            score=score.total,
            success_probability=success_probability(score.total, card.effective_tasks),
            success_interval=card.success_interval(name),
            rmsd=float(np.sqrt(np.average(errors**2, weights=weights))),
            median_spearman=float(np.median(correlations)) if len(correlations) else None,
            ordered_pairs=orders.ordered_pairs(prediction),
            false_negatives=criteria.mean_of_known(1 - criteria.screen_keeps(common, prediction, options)[hits]),
            failures=failures.get(name, 0),
            flagged_tasks=int(np.sum(common.flagged.get(name, 0))),
            error_model=score.model.name,
            error_model_scores=score.by_error_model,
            tic=score.tic,
            aic=score.aic,
            groups=card.groups(name),
            outliers=card.outliers(name),
        )

    def entries(judgement: Judgement) -> list[MethodScore]:
        names, ties = judgement.methods, find_ties(judgement.outcomes)
        order = judgement.order(costs)
        found = [entry(judgement, names[i], [names[j] for j in order if ties[i, j] and i != j]) for i in order]
        return sorted(found, key=lambda each: (-each.chance, not each.advisable))

    return list(map(entries, judgements))


def _is_advisable(judgement: Judgement, name: str, tolerance: float) -> bool:
    tasks = judgement.tasks
    if name not in tasks.fitted:
        return True
    before, fitted = tasks.visible_errors(tasks.fitted[name].base), tasks.visible_errors(name)
    return correction_helps(before, fitted, tasks.fresh_errors(name), tolerance, judgement.outcomes.sample)
