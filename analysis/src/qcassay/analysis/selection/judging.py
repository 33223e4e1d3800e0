"""A comparison's methods, judged as they will run by the criterion that was asked for."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qcassay.analysis.selection import criteria
from qcassay.analysis.selection.chance import Chances, estimate_chances, tolerance_met
from qcassay.analysis.selection.comparison import Comparison
from qcassay.analysis.selection.error_models import Floats
from qcassay.analysis.selection.options import RankingOptions
from qcassay.analysis.selection.outcomes import Outcomes
from qcassay.analysis.selection.sample import Sample, shuffled
from qcassay.analysis.selection.ties import difference_errors
from qcassay.core.errors import InputError
from qcassay.core.ranking import GroupCount, MethodChance

# With so many groups, the spread among them measures the uncertainty of an order or a screen.
_MANY_GROUPS = 20
_MOST_GROUPS_COUNTED = 1000


@dataclass(frozen=True)
class Judgement:
    """`outcomes` has a row for each of `methods`, and a column for each of `tasks`."""

    methods: list[str]
    tasks: Comparison
    outcomes: Outcomes

    @cached_property
    def chances(self) -> Chances:
        return estimate_chances(self.outcomes)

    def order(self, costs: Mapping[str, float] | None = None) -> list[int]:
        """The places of the methods, best first. Where all tasks succeed or all miss, smaller errors decide."""
        estimates = self.outcomes.estimates.tolist()

        def merit(place: int) -> tuple[float, float, float]:
            name, shared = self.methods[place], estimates.count(estimates[place]) > 1
            error = mean_size(self.tasks.fresh_errors(name), self.outcomes.sample) if shared else 0.0
            return -estimates[place], error, (costs or {}).get(name, math.inf)

        return sorted(range(len(self.methods)), key=merit)

    def best_first(self) -> dict[str, float]:
        return {self.methods[place]: float(self.chances.chance[place]) for place in self.order()}

    def row(self, method: str, mae: float, cpu_seconds: float | None) -> MethodChance:
        place, chances, outcomes = self.methods.index(method), self.chances, self.outcomes
        by_errors = outcomes.sizes is not None
        return MethodChance(
            method=method,
            chance=float(chances.chance[place]),
            chance_interval=(float(chances.low[place]), float(chances.high[place])),
            independent_tasks=float(chances.independent_tasks[place]),
            observed_success=float(outcomes.observed[place]),
            tolerance_90=tolerance_met(self.tasks.fresh_errors(method), outcomes.sample) if by_errors else None,
            mae=mae,
            cpu_seconds=cpu_seconds,
        )

    def by_group(self, method: str) -> dict[str, GroupCount]:
        """Empty with one group, or where each group is but one draw, such as a molecule."""
        groups, outcomes, place = self.tasks.groups, self.outcomes, self.methods.index(method)
        sizes, weights = np.bincount(groups), outcomes.sample.weights
        filled = np.flatnonzero(sizes)
        if not 1 < len(filled) < min(len(outcomes.sample.unit_weights), _MOST_GROUPS_COUNTED):
            return {}
        hits = outcomes.values[place] if outcomes.sizes is None else outcomes.sizes[place] <= 1
        shares = np.bincount(groups, weights * hits)[filled] / np.bincount(groups, weights)[filled]
        return {
            self.tasks.group_names[group]: GroupCount(int(sizes[group]), share)
            for group, share in zip(filled, np.clip(shares, 0, 1).tolist(), strict=True)
        }


def judge(comparison: Comparison, methods: list[str], options: RankingOptions) -> Judgement:
    if options.criterion == "error":
        tasks = comparison.take(~comparison.zeros) if comparison.zeros.any() else comparison
        errors = np.array([tasks.fresh_errors(method) for method in methods])
        return Judgement(methods, tasks, Outcomes.of_errors(errors, options.tolerance, tasks.sample()))

    predictions = [comparison.fresh_predictions(method) for method in methods]
    if options.criterion == "order":
        values = np.array(list(map(criteria.Orders(comparison).ordered_partners, predictions)))
        counted = ~np.isnan(values[0])
    else:
        values = np.nan_to_num([criteria.screen_keeps(comparison, each, options) for each in predictions])
        counted = criteria.screen_hits(comparison, options)
    if not counted.any():
        raise InputError(f"the {options.criterion} criterion needs a group with different reference values")
    tasks, values = comparison.take(counted), values[:, counted]
    if len(np.unique(tasks.groups)) >= min(_MANY_GROUPS, len(np.unique(tasks.units))):
        tasks = replace(tasks, units=tasks.groups)
    elif options.criterion == "order":
        tasks, values = _as_halves_of_pairs(tasks, values)
    return Judgement(methods, tasks, Outcomes.of_counts(values, tasks.sample()))


def correction_helps(before: Floats, fitted: Floats, held_out: Floats, tolerance: float, sample: Sample) -> bool:
    """Whether the mean error falls, with no loss of held-out chance beyond its standard error.

    It must fall both on held-out tasks and with the correction that will run, which may be unlike those of the folds.
    """
    outcomes = Outcomes.of_errors(np.array([before, held_out]), tolerance, sample)
    loss = outcomes.estimates[0] - outcomes.estimates[1]
    smaller = max(mean_size(fitted, sample), mean_size(held_out, sample)) < mean_size(before, sample)
    return bool(smaller and loss < difference_errors(outcomes)[0, 1])


def mean_size(errors: Floats, sample: Sample) -> float:
    """The mean absolute error, over the tasks that have one."""
    known = ~np.isnan(errors)
    return float(np.average(np.abs(errors[known]), weights=sample.weights[known])) if known.any() else 0.0


def _as_halves_of_pairs(tasks: Comparison, values: Floats) -> tuple[Comparison, Floats]:
    """A task also sways its partners' shares, so it counts twice in the variance, and n tasks are worth n/2 pairs."""
    weights = tasks.sample().weights
    totals = np.bincount(tasks.groups, weights)[tasks.groups]
    group_means = np.array([np.bincount(tasks.groups, weights * row)[tasks.groups] / totals for row in values])
    return replace(tasks, units=shuffled(tasks.units) // 2), 2 * values - group_means
