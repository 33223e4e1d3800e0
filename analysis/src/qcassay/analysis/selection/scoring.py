"""Each method's penalised success measure D̂ + Δ, with its failures counted against it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from qcassay.analysis.selection.comparison import BASELINE, Comparison
from qcassay.analysis.selection.error_models import ERROR_MODELS, ErrorModel, Floats
from qcassay.analysis.selection.fitting import BIN_ABOVE_TASKS, fit_errors
from qcassay.analysis.selection.likelihood import Errors, Mask
from qcassay.analysis.selection.options import RankingOptions


@dataclass(frozen=True)
class Score:
    """`mu`, `sigma` and `floored` have one entry if `pooled`. The other arrays have one for each group.

    `d_hat` includes the failures, each of which costs its group's `failure_charge`. `task_scores` is
    −log p plus a share of the penalty, for each task that has a value. `by_error_model` has each one's score.
    """

    model: ErrorModel
    pooled: bool
    mu: Floats
    sigma: Floats
    floored: Mask
    d_hat: Floats
    penalty: Floats
    tic: float
    aic: float
    task_scores: Floats
    failure_charge: Floats
    by_error_model: dict[str, float]

    @property
    def total(self) -> float:
        return float(self.d_hat.sum() + self.penalty.sum())

    @property
    def label(self) -> str:
        return f"{self.model.name}, pooled" if self.pooled else self.model.name


def score_methods(tasks: Comparison, options: RankingOptions, like: dict[str, Score] | None = None) -> dict[str, Score]:
    """The score of every method; `tasks` must hold the baseline.

    Given the scores of `like` tasks, it keeps their error models and bins large data, which suits a what-if.
    """
    scores: dict[str, Score] = {}
    for name in sorted(tasks.predictions, key=lambda name: name != BASELINE):
        errors = replace(
            tasks.errors(tasks.predictions[name], options.tolerance), unbiased=options.criterion != "error"
        )
        missing = np.isnan(errors.residuals)
        failed = errors.total(missing.astype(float))
        errors = errors.take(~missing) if missing.any() else errors
        if like and len(errors.residuals) > BIN_ABOVE_TASKS:
            errors = errors.binned()
        models = [(like[name].model, like[name].pooled)] if like else _error_models(options, errors)
        fitted_penalty = tasks.fitted[name].penalty if name in tasks.fitted else 0.0
        fits = [_score(errors, *model, options, fitted_penalty) for model in models]
        score = min(fits, key=lambda fit: fit.total)
        if failed.any():
            score = _with_failures(score, errors, failed, scores[BASELINE])
        scores[name] = replace(score, by_error_model={fit.label: fit.total for fit in fits})
    return scores


def success_probability(score: float, effective_tasks: float) -> float:
    """exp(−(D̂ + Δ)/m), the geometric mean of p over fresh tasks (Section IV.2)."""
    return math.exp(-score / effective_tasks)


def _error_models(options: RankingOptions, errors: Errors) -> list[tuple[ErrorModel, bool]]:
    if options.error_model != "auto":
        return [(ERROR_MODELS[options.error_model], options.pools)]
    settled = options.pools or options.pooled is not None or errors.group_count == 1
    poolings = [options.pools] if settled else [False, True]
    return [(model, pooled) for model in ERROR_MODELS.values() for pooled in poolings]


def _score(errors: Errors, model: ErrorModel, pooled: bool, options: RankingOptions, fitted_penalty: float) -> Score:
    modelled = errors.pooled() if pooled else errors
    fit = fit_errors(modelled, model)
    penalty = fit.tic if options.penalty == "tic" else fit.aic
    shares = penalty[modelled.groups] / modelled.total()[modelled.groups] + fitted_penalty / errors.weights.sum()
    return Score(
        model,
        pooled,
        fit.mu,
        fit.sigma,
        fit.floored,
        d_hat=errors.total(fit.terms.loss),
        penalty=errors.total(shares),
        tic=float(fit.tic.sum()) + fitted_penalty,
        aic=float(fit.aic.sum()) + fitted_penalty,
        task_scores=fit.terms.loss + shares,
        failure_charge=np.zeros(errors.group_count),
        by_error_model={},
    )


def _with_failures(score: Score, errors: Errors, failed: Floats, baseline: Score) -> Score:
    """Section III.2: a method that fails falls back on a guess, which is the baseline's.

    A failure must never pay, so it is also no better than the method's usual task, nor than the toss of a coin.
    """
    done = errors.total()
    guess = (baseline.d_hat + baseline.penalty) / np.maximum(done + failed, np.finfo(float).tiny)
    usual = np.where(done > 0, errors.mean(score.task_scores), score.total / done.sum())
    charge = np.maximum(np.maximum(guess, usual), math.log(2))
    return replace(score, d_hat=score.d_hat + failed * charge, failure_charge=charge)
