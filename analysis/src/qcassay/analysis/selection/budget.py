"""Cost against success: the convex hull (Fig. 8), and the best method or mixture for a budget (Eq. 19 to 21)."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise, permutations
from typing import NamedTuple

import numpy as np

from qcassay.analysis.selection.advice import cpu_time, percent
from qcassay.analysis.selection.likelihood import Indices
from qcassay.analysis.selection.options import Budget
from qcassay.analysis.selection.ranking import MethodScore, Plan, Ranking
from qcassay.analysis.selection.scoring import success_probability
from qcassay.core.errors import InputError


class Candidate(NamedTuple):
    method: str
    cpu_seconds: float
    d_hat: float
    penalty: float = 0.0

    @property
    def score(self) -> float:
        return self.d_hat + self.penalty


def candidates(entries: Iterable[MethodScore]) -> list[Candidate]:
    """The methods whose cost is known."""
    return [Candidate(e.method, e.cpu_seconds, e.d_hat, e.penalty) for e in entries if e.cpu_seconds is not None]


def convex_hull(points: Iterable[Candidate]) -> list[Candidate]:
    """The methods that no other method or mixture beats at their cost, cheapest first."""
    hull: list[Candidate] = []
    for point in sorted(points, key=lambda point: (point.cpu_seconds, point.score)):
        if hull and point.score >= hull[-1].score:
            continue
        while len(hull) > 1 and _gain_per_second(hull[-2], hull[-1]) < _gain_per_second(hull[-1], point):
            hull.pop()
        hull.append(point)
    return hull


def best_mixture(points: Sequence[Candidate], budget: float) -> tuple[dict[str, float], float]:
    """Each method's share of the tasks, and the score. A mixture pays both penalties, so one method may win."""
    choices = [({point.method: 1.0}, point.score) for point in points if point.cpu_seconds <= budget]
    for cheap, dear in permutations(points, 2):
        if cheap.cpu_seconds < budget < dear.cpu_seconds:
            share = (budget - cheap.cpu_seconds) / (dear.cpu_seconds - cheap.cpu_seconds)
            score = (1 - share) * cheap.d_hat + share * dear.d_hat + cheap.penalty + dear.penalty
            choices.append(({cheap.method: 1 - share, dear.method: share}, score))
    return min(choices, key=lambda choice: choice[1])


def plan_budget(ranking: Ranking, cpu_seconds: float, tasks: int | None = None) -> Plan:
    """The best use of this CPU time on so many tasks like the ranked ones. A plan holds only methods that can run."""
    if not (points := candidates(ranking.methods)):
        raise InputError("a budget needs the methods' costs, and none is known")
    tasks = tasks or ranking.costed_tasks
    scale = tasks / ranking.costed_tasks
    budget = cpu_seconds / scale
    hull = convex_hull(points)
    if budget < hull[0].cpu_seconds:
        raise InputError(
            f"{cpu_time(cpu_seconds)} is too little for {tasks:,} tasks: "
            f"the cheapest method, {hull[0].method}, needs {cpu_time(hull[0].cpu_seconds * scale)}"
        )
    shares, score = best_mixture(points, budget)
    spent = scale * sum(point.cpu_seconds * shares.get(point.method, 0) for point in points)
    gamma = next((_gain_per_second(*edge) for edge in pairwise(hull) if budget < edge[1].cpu_seconds), 0.0)
    chance = success_probability(score, ranking.effective_tasks)
    use = " and ".join(f"{name} on {percent(share) if share < 1 else 'all'}" for name, share in shares.items())
    return Plan(
        cpu_seconds,
        tasks,
        shares,
        spent,
        score,
        chance,
        gamma,
        {point.method: point.score + gamma * (point.cpu_seconds - budget) for point in points},
        f"With {cpu_time(cpu_seconds)} for {tasks:,} tasks, use {use} of them: "
        f"the chance of success is {percent(chance)}, and it takes {cpu_time(spent)}.",
    )


def with_plan(ranking: Ranking, budget: Budget) -> Ranking:
    if budget.budget_cpu_seconds is None:
        return ranking
    return replace(ranking, plan=plan_budget(ranking, budget.budget_cpu_seconds, budget.budget_tasks))


def assign_tasks(shares: dict[str, float], tasks: int, seed: int = 0) -> dict[str, Indices]:
    """The tasks that each method gets, drawn at random. Rounding favours the first method, which is the cheaper."""
    ends = np.ceil(np.cumsum(list(shares.values())) * tasks - 1e-9).astype(int)
    parts = np.split(np.random.default_rng(seed).permutation(tasks), ends[:-1])
    return {method: np.sort(part) for method, part in zip(shares, parts, strict=True) if len(part)}


def _gain_per_second(cheap: Candidate, dear: Candidate) -> float:
    return (cheap.score - dear.score) / (dear.cpu_seconds - cheap.cpu_seconds)
