"""A race on a finished table, which sees each value only once it has paid for it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qcassay.analysis.selection.budget import with_plan
from qcassay.analysis.selection.comparison import Comparison, listed
from qcassay.analysis.selection.error_models import Floats
from qcassay.analysis.selection.likelihood import Indices
from qcassay.analysis.selection.options import Budget, RaceRules, RankingOptions, check_raceable
from qcassay.analysis.selection.race.outcome import race_ranking, summary
from qcassay.analysis.selection.race.rounds import next_round
from qcassay.analysis.selection.race.standings import Standings
from qcassay.analysis.selection.ranker import rank
from qcassay.core.limits import MAX_RACE_TASKS
from qcassay.core.ranking import Race, Ranking
from qcassay.core.sampling import random_task_order


def rank_or_replay(
    comparison: Comparison, options: RankingOptions, rules: RaceRules, budget: Budget
) -> tuple[Ranking, Comparison]:
    """A table's ranking, with the tasks that it rests on. The budget is that of a race, or else of a plan."""
    if not rules.race:
        return with_plan(rank(comparison, options), budget), comparison
    check_raceable(options, budget)
    replay = Replay(comparison.usable(), options, rules)
    ranking, tasks = race_ranking(replay.run(budget.budget_cpu_seconds), replay.first_tasks, replay.weights, options)
    return replace(ranking, notes=[*ranking.notes, *replay.notes]), tasks


@dataclass(frozen=True)
class Replay:
    """With no costs, a value of each method costs 1 and the reference's nothing. A zero is paid for as a task is."""

    table: Comparison
    options: RankingOptions
    rules: RaceRules

    @cached_property
    def methods(self) -> list[str]:
        """In the order of their names, so that nothing depends on the order of the columns."""
        return sorted(self.table.predictions)

    @cached_property
    def order(self) -> Indices:
        tasks = np.flatnonzero(~self.table.zeros)
        return tasks[random_task_order(self.table.weights[tasks], self.rules.seed)]

    @property
    def weights(self) -> Floats:
        return self.table.weights[self.order]

    @property
    def notes(self) -> list[str]:
        unknown = [name for name in self.methods if name not in self._known_costs] if self._known_costs else []
        return [f"In the race, {listed(unknown)} cost as much as the costliest method."] if unknown else []

    def run(self, budget: float | None = None) -> Race:
        known, reference_cost = self._known_costs, self.table.reference_seconds
        costs = np.array([known.get(name, max(known.values(), default=1.0)) for name in self.methods])
        first_of_group = np.zeros(len(self.order), bool)
        first_of_group[np.unique(self.table.groups[self.order], return_index=True)[1]] = self.table.zeros.any()
        rows = np.append(0, np.cumsum(1 + first_of_group))

        def spending(counts: Indices) -> float:
            return float(rows[counts] @ costs + rows[counts.max()] * reference_cost)

        counts = np.zeros(len(costs), np.intp)
        drawn = self.table.take(self.order[:MAX_RACE_TASKS])
        standings = Standings.of(
            drawn, self.methods, self.options.tolerance, counts, self.weights, costs, reference_cost
        )
        while (decision := next_round(standings, self.rules, self.options.want, budget, spending)).counts is not None:
            standings = replace(standings, counts=(counts := decision.counts))
        tasks = len(self.order)
        whole = spending(np.full(len(costs), tasks))
        return summary(self.methods, counts.tolist(), decision, self.rules.margin, tasks, spending(counts), whole)

    def first_tasks(self, count: int) -> Comparison:
        drawn = np.zeros(len(self.table.rows), bool)
        drawn[self.order[:count]] = True
        return self.table.take(drawn | (self.table.zeros & np.isin(self.table.groups, self.table.groups[drawn])))

    @cached_property
    def _known_costs(self) -> dict[str, float]:
        return self.table.cost_of(self.table.rows[:1])
