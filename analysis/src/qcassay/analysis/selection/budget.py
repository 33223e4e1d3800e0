"""Cost against success: the convex hull (Fig. 8), and the best method or mixture for a budget (Eq. 19 to 21)."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise, permutations
from typing import NamedTuple

from qcassay.analysis.selection.advice import cpu_time, percent, rests_on_bias
from qcassay.analysis.selection.options import Budget
from qcassay.analysis.selection.scoring import success_probability
from qcassay.core.errors import InputError
from qcassay.core.ranking import MethodScore, Plan, Ranking


class Candidate(NamedTuple):
    method: str
    cpu_seconds: float
    d_hat: float
    penalty: float = 0.0

    @property
    def score(self) -> float:
        return self.d_hat + self.penalty


class Mixture(NamedTuple):
    shares: dict[str, float]
    cpu_seconds: float
    score: float


# For a cheap and a dear method and a budget between their costs: the dear one's share, and the mixture's cost.
Divider = Callable[[Candidate, Candidate, float], tuple[float, float]]


def candidates(entries: Iterable[MethodScore], scale: float = 1.0) -> list[Candidate]:
    """The methods whose cost is known, with that cost scaled."""
    return [
        Candidate(e.method, scale * e.cpu_seconds, e.d_hat, e.penalty) for e in entries if e.cpu_seconds is not None
    ]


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


def divide_linearly(cheap: Candidate, dear: Candidate, budget: float) -> tuple[float, float]:
    """Eq. 19."""
    return (budget - cheap.cpu_seconds) / (dear.cpu_seconds - cheap.cpu_seconds), budget


def best_mixture(points: Sequence[Candidate], budget: float, divide: Divider = divide_linearly) -> Mixture:
    """Eq. 20. A mixture pays both penalties, so one method that leaves some of the budget unspent may win."""
    choices = [Mixture({p.method: 1.0}, p.cpu_seconds, p.score) for p in points if p.cpu_seconds <= budget]
    for cheap, dear in permutations(points, 2):
        if cheap.cpu_seconds < budget < dear.cpu_seconds and dear.d_hat < cheap.d_hat:
            share, cost = divide(cheap, dear, budget)
            score = (1 - share) * cheap.d_hat + share * dear.d_hat + cheap.penalty + dear.penalty
            choices.append(Mixture({cheap.method: 1 - share, dear.method: share}, cost, score))
    return min(choices, key=lambda choice: (choice.score, choice.cpu_seconds))


def plan_budget(ranking: Ranking, cpu_seconds: float, tasks: int | None = None) -> Plan:
    """The best use of this CPU time on so many tasks like the ranked ones. A plan holds only methods that can run."""
    tasks = tasks or ranking.costed_tasks
    return plan_among(candidates(ranking.methods, tasks / ranking.costed_tasks), ranking, cpu_seconds, tasks)


def plan_among(
    points: Sequence[Candidate], ranking: Ranking, budget: float, tasks: int, divide: Divider = divide_linearly
) -> Plan:
    """Each point has its score in the ranking, and its cost on the tasks that are planned."""
    if not (hull := convex_hull(points)):
        raise InputError("a budget needs the methods' costs, and none is known")
    if budget < hull[0].cpu_seconds:
        raise InputError(
            f"{cpu_time(budget)} is too little for {tasks:,} tasks: "
            f"the cheapest method, {hull[0].method}, needs {cpu_time(hull[0].cpu_seconds)}"
        )
    shares, spent, score = best_mixture(points, budget, divide)
    gamma = next((_gain_per_second(*edge) for edge in pairwise(hull) if budget < edge[1].cpu_seconds), 0.0)
    chance = success_probability(score, ranking.effective_tasks)
    use = " and ".join(f"{name} on {percent(share) if share < 1 else 'all'}" for name, share in shares.items())
    biased = [entry.method for entry in ranking.methods if entry.method in shares and rests_on_bias(entry)]
    proviso = f" That assumes adding mu to the results of {' and '.join(biased)}." if biased else ""
    return Plan(
        budget_cpu_seconds=budget,
        tasks=tasks,
        shares=shares,
        cpu_seconds=spent,
        score=score,
        success_probability=chance,
        gamma=gamma,
        budget_scores={point.method: point.score + gamma * (point.cpu_seconds - budget) for point in points},
        recommendation=f"With {cpu_time(budget)} for {tasks:,} tasks, use {use} of them: "
        f"the chance of success is {percent(chance)}, and it takes {cpu_time(spent)}.{proviso}",
    )


def with_plan(ranking: Ranking, budget: Budget) -> Ranking:
    if budget.budget_cpu_seconds is None:
        return ranking
    return replace(ranking, plan=plan_budget(ranking, budget.budget_cpu_seconds, budget.budget_tasks))


def _gain_per_second(cheap: Candidate, dear: Candidate) -> float:
    return (cheap.score - dear.score) / (dear.cpu_seconds - cheap.cpu_seconds)
