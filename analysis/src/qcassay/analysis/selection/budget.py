"""Cost against success: the convex hull (Fig. 8), and the best method or mixture for a budget (Eq. 19 to 21)."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise, permutations
from typing import NamedTuple

import numpy as np

from qcassay.analysis.selection.options import Budget
from qcassay.analysis.selection.scoring import success_probability
from qcassay.analysis.selection.wording import chance_with_range, cpu_time, percent
from qcassay.core.errors import InputError
from qcassay.core.ranking import MethodScore, Plan, Ranking


class Candidate(NamedTuple):
    """A mixture has its methods' mean `loss`, which is D̂ or the chance of a miss, and pays each one's `penalty`."""

    method: str
    cpu_seconds: float
    loss: float
    penalty: float = 0.0

    @property
    def total(self) -> float:
        return self.loss + self.penalty


class Mixture(NamedTuple):
    shares: dict[str, float]
    cpu_seconds: float
    total: float


# For a cheap and a costly method and a budget between their costs: the costly one's share, and the mixture's cost.
Divider = Callable[[Candidate, Candidate, float], tuple[float, float]]


def candidates(entries: Iterable[MethodScore], rank_by: str) -> list[Candidate]:
    """The methods whose cost is known. By chance, a correction that does not help is none of them."""
    return [
        Candidate(entry.method, entry.cpu_seconds, entry.d_hat, entry.penalty)
        if rank_by == "score"
        else Candidate(entry.method, entry.cpu_seconds, 1 - entry.chance)
        for entry in entries
        if entry.cpu_seconds is not None and (entry.advisable or rank_by == "score")
    ]


def convex_hull(points: Iterable[Candidate]) -> list[Candidate]:
    """The methods that no other method or mixture beats at their cost, cheapest first."""
    hull: list[Candidate] = []
    for point in sorted(points, key=lambda point: (point.cpu_seconds, point.total)):
        if hull and point.total >= hull[-1].total:
            continue
        while len(hull) > 1 and _gain_per_second(hull[-2], hull[-1]) < _gain_per_second(hull[-1], point):
            hull.pop()
        hull.append(point)
    return hull


def divide_linearly(cheap: Candidate, costly: Candidate, budget: float) -> tuple[float, float]:
    """Eq. 19."""
    return (budget - cheap.cpu_seconds) / (costly.cpu_seconds - cheap.cpu_seconds), budget


def best_mixture(points: Sequence[Candidate], budget: float, divide: Divider = divide_linearly) -> Mixture:
    """Eq. 20. Where it is no worse, one method wins, and leaves some of the budget unspent."""
    choices = [Mixture({p.method: 1.0}, p.cpu_seconds, p.total) for p in points if p.cpu_seconds <= budget]
    for cheap, costly in permutations(points, 2):
        if cheap.cpu_seconds < budget < costly.cpu_seconds and costly.loss < cheap.loss:
            share, cost = divide(cheap, costly, budget)
            total = (1 - share) * cheap.loss + share * costly.loss + cheap.penalty + costly.penalty
            choices.append(Mixture({cheap.method: 1 - share, costly.method: share}, cost, total))
    return min(choices, key=lambda choice: (choice.total, choice.cpu_seconds))


def plan_budget(ranking: Ranking, cpu_seconds: float, tasks: int | None = None) -> Plan:
    """The best use of this CPU time on so many tasks like the ranked ones. A plan holds only methods that can run."""
    tasks = tasks or ranking.costed_tasks
    scale = tasks / ranking.costed_tasks
    costs = {entry.method: scale * entry.cpu_seconds for entry in ranking.methods if entry.cpu_seconds is not None}
    return plan_among(costs, ranking, cpu_seconds, tasks)


def plan_among(
    costs: Mapping[str, float], ranking: Ranking, budget: float, tasks: int, divide: Divider = divide_linearly
) -> Plan:
    """`costs` has the CPU seconds that each method to choose from would take for all the planned tasks."""
    entries = {
        each.method: replace(each, cpu_seconds=costs[each.method]) for each in ranking.methods if each.method in costs
    }
    if not entries:
        raise InputError("a budget needs the methods' costs, and none is known")
    if not (points := candidates(entries.values(), ranking.rank_by)):
        raise InputError(f"{next(iter(entries))} does not help on held-out tasks, so no plan will use it")
    if budget < (cheapest := convex_hull(points)[0]).cpu_seconds:
        raise InputError(
            f"{cpu_time(budget)} is too little for {tasks:,} tasks: "
            f"the cheapest method, {cheapest.method}, needs {cpu_time(cheapest.cpu_seconds)}"
        )
    shares, spent, _ = best_mixture(points, budget, divide)
    used, weights = [entries[name] for name in shares], np.array(list(shares.values()))
    # The methods' errors go together, so the ends of their intervals are mixed as the chances are.
    chance, low, high = (weights @ [(entry.chance, *entry.chance_interval) for entry in used]).tolist()
    score = sum(shares[entry.method] * entry.d_hat + entry.penalty for entry in used)
    scored = candidates(entries.values(), "score")
    gamma = next(
        (_gain_per_second(*edge) for edge in pairwise(convex_hull(scored)) if budget < edge[1].cpu_seconds), 0.0
    )
    use = " and ".join(f"{name} on {percent(share) if share < 1 else 'all'}" for name, share in shares.items())
    return Plan(
        budget_cpu_seconds=budget,
        tasks=tasks,
        shares=shares,
        cpu_seconds=spent,
        chance=chance,
        chance_interval=(low, high),
        score=score,
        success_probability=success_probability(score, ranking.effective_tasks),
        gamma=gamma,
        budget_scores={point.method: point.total + gamma * (point.cpu_seconds - budget) for point in scored},
        recommendation=f"With {cpu_time(budget)} for {tasks:,} tasks, use {use} of them: "
        f"the chance of success is {chance_with_range(chance, (low, high))}, and it takes {cpu_time(spent)}.",
    )


def with_plan(ranking: Ranking, budget: Budget) -> Ranking:
    if budget.budget_cpu_seconds is None:
        return ranking
    return replace(ranking, plan=plan_budget(ranking, budget.budget_cpu_seconds, budget.budget_tasks))


def _gain_per_second(cheap: Candidate, costly: Candidate) -> float:
    return (cheap.total - costly.total) / (costly.cpu_seconds - cheap.cpu_seconds)
