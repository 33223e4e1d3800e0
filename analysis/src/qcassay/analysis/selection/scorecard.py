"""The paper's measure of a comparison's methods, with all that a ranking reports of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import stdtrit

from qcassay.analysis.selection import criteria
from qcassay.analysis.selection.comparison import Comparison, is_baseline, listed
from qcassay.analysis.selection.error_models import Floats
from qcassay.analysis.selection.fitting import FEWEST_TASKS_FOR_A_BIAS
from qcassay.analysis.selection.likelihood import Indices, Mask
from qcassay.analysis.selection.options import RankingOptions
from qcassay.analysis.selection.sample import TAIL, Sample
from qcassay.analysis.selection.scoring import Score, score_methods, success_probability
from qcassay.core.errors import InputError
from qcassay.core.ranking import GroupScore, Outlier

_MOST_DROPPED = 0.2
_MOST_ERROR_MODELS = 500_000
_SHOWN = 5


@dataclass(frozen=True)
class Scorecard:
    """`common` has the tasks on which the methods are compared. `tasks` are the same as the criterion scores them."""

    common: Comparison
    tasks: Comparison
    scores: dict[str, Score]
    options: RankingOptions
    left_out: int

    @classmethod
    def of(cls, comparison: Comparison, options: RankingOptions) -> Self:
        """`comparison` must hold the baseline. The paper drops the tasks that a method lacks, and so do we if few."""
        if not options.pools and len(comparison.group_names) * len(comparison.predictions) > _MOST_ERROR_MODELS:
            raise InputError(f"groups times methods is above the limit of {_MOST_ERROR_MODELS:,}; pool the groups")
        lacking = comparison.lacking()
        drops = options.failures == "auto" and lacking.mean() <= _MOST_DROPPED
        common = comparison.drop(lacking & drops, "each lacks some method's value")
        if options.criterion != "error":
            tasks = criteria.as_margins(common, options).usable()
        else:
            tasks = common.take(~common.zeros).usable() if common.zeros.any() else common.usable()
        return cls(common, tasks, score_methods(tasks, options), options, len(comparison.rows) - len(common.rows))

    @property
    def effective_tasks(self) -> float:
        return float(self.tasks.weights.sum())

    def task_scores(self, method: str) -> Floats:
        score = self.scores[method]
        scores = score.failure_charge[self.tasks.groups]
        scores[~np.isnan(self.tasks.predictions[method])] = score.task_scores
        return scores

    def success_interval(self, method: str) -> tuple[float, float]:
        """Student's 95% interval of the mean score. One task's worth of spread stands for what the sample lacks."""
        tasks, sample = self.tasks, self._sample
        groups = tasks.groups * (not self.scores[method].pooled)
        [mean], [[variance]] = sample.moments(_unshrunk(self.task_scores(method), tasks.weights, groups)[None])
        reach = stdtrit(sample.degrees_of_freedom, 1 - TAIL) * np.sqrt(variance + sample.effective_units**-2)
        return float(np.exp(-mean - reach)), float(np.exp(min(reach - mean, 0)))

    def groups(self, method: str) -> dict[str, GroupScore]:
        tasks, score = self.tasks, self.scores[method]
        sizes = np.bincount(tasks.groups[~np.isnan(tasks.predictions[method])], minlength=len(tasks.group_names))
        names, counted = tasks.group_names, [sizes, score.d_hat, score.penalty]
        if score.pooled:
            names, counted = ["all"], [values.sum(keepdims=True) for values in counted]
        groups = map(GroupScore, *(values.tolist() for values in (score.mu, score.sigma, *counted)))
        return {name: group for name, group in zip(names, groups, strict=True) if group.tasks}

    def outliers(self, method: str) -> list[Outlier]:
        tasks, residuals = self.tasks, self.tasks.visible_errors(method)
        parts = np.where(np.isnan(residuals), 0, tasks.weights * self.task_scores(method))
        return [
            Outlier(
                task=str(tasks.names[place]),
                row=int(tasks.rows[place]),
                group=tasks.group_names[tasks.groups[place]],
                residual=float(residuals[place]),
                score=float(parts[place]),
            )
            for place in largest(parts)
        ]

    def success_probabilities(self, epsilon: float, without: Mask | None = None) -> dict[str, float]:
        """Best first, at this ε and without these of `tasks`."""
        tasks, scores = self.tasks, self.scores
        if without is not None:
            if without.all():
                return {}
            tasks = tasks.take(~without).usable()
        if tasks is not self.tasks or epsilon != self.options.tolerance:
            scores = score_methods(tasks, self.options.model_copy(update={"epsilon": epsilon}), like=scores)
        totals = sorted((score.total, name) for name, score in scores.items() if not is_baseline(name))
        return {name: success_probability(total, tasks.weights.sum()) for total, name in totals}

    def notes(self) -> list[str]:
        notes = []
        if self.left_out:
            notes.append(f"The score, MAE and RMSD leave out the {self.left_out:,} tasks that some method lacks.")
        if floored := sorted(
            name for name, each in self.scores.items() if each.floored.any() and not is_baseline(name)
        ):
            notes.append(
                f"The penalty of {listed(floored)} is at least the AIC count in each group where the TIC cannot be "
                "estimated: it has too few tasks, or all succeed after one shift (then sigma is 0)."
            )
        sizes = np.bincount(self.tasks.groups)
        tiny = np.flatnonzero((sizes > 0) & (sizes < FEWEST_TASKS_FOR_A_BIAS))
        if len(tiny) and not self.options.pools and self.options.criterion == "error":
            names = listed(self.tasks.group_names[group] for group in tiny)
            notes.append(f"One or two tasks cannot show a bias, so mu is held at 0 in {names}.")
        return notes

    @cached_property
    def _sample(self) -> Sample:
        return Sample.of(self.tasks.weights, self.tasks.units)


def largest(values: Floats) -> Indices:
    """The places of the few largest values that are above zero, largest first."""
    top = np.sort(np.argpartition(-values, min(_SHOWN, len(values) - 1))[:_SHOWN])
    top = top[np.argsort(-values[top], kind="stable")]
    return top[values[top] > 0]


def _unshrunk(task_scores: Floats, weights: Floats, groups: Indices) -> Floats:
    """Scores spread as widely as those of fresh tasks would be. `groups` are those that share an error model.

    Fitting μ and σ to n tasks draws their scores together, by about (n − 2)/(n + 1) for Gaussian errors.
    """
    sizes = np.bincount(groups)
    means = np.bincount(groups, weights * task_scores) / np.where(sizes, np.bincount(groups, weights), 1)
    return means[groups] + (task_scores - means[groups]) * ((sizes + 1) / np.maximum(sizes - 2, 1))[groups]
