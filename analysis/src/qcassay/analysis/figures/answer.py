"""A ranking's answer: its sentences, cost against success (Fig. 8 of the model-selection paper), and its table."""

import re
from dataclasses import dataclass

import numpy as np

from qcassay.analysis.figures import Axis, Figure, Series, chart
from qcassay.analysis.figures.table import Table, rounded, table
from qcassay.analysis.figures.theme import BLUE, GREY, PALE_BLUE, VERMILION
from qcassay.analysis.selection.advice import cpu_time, evidence, percent, remarks
from qcassay.analysis.selection.budget import candidates, convex_hull
from qcassay.analysis.selection.comparison import BASELINE
from qcassay.analysis.selection.scoring import success_probability
from qcassay.core.ranking import MethodScore, Ranking

_CHANCE = "Chance of success (%)"


@dataclass(frozen=True)
class Costs:
    """The budgets worth trying run from the cheapest method's CPU seconds for one task to the dearest's."""

    figure: Figure
    tasks: int
    least_cpu_seconds: float
    most_cpu_seconds: float
    plan: str | None


@dataclass(frozen=True)
class Answer:
    """`headline` has a few facts about the best method. `costs` is None if no method's cost is known."""

    recommendation: str
    headline: dict[str, str]
    costs: Costs | None
    chances: Figure
    ranking: Table
    evidence: list[str]
    remarks: list[str]


def describe_answer(ranking: Ranking) -> Answer:
    best = ranking.methods[0]
    headline = {"Best method": best.method, "Chance of success": percent(best.success_probability)}
    if best.cpu_seconds:
        headline["Cost of a task"] = cpu_time(best.cpu_seconds / ranking.costed_tasks)
    headline["Tasks ranked"] = f"{ranking.costed_tasks:,}"
    return Answer(
        ranking.recommendation,
        headline,
        _costs(ranking),
        _chances(ranking),
        _table(ranking),
        evidence(ranking),
        remarks(ranking),
    )


def _costs(ranking: Ranking) -> Costs | None:
    costed = [entry for entry in ranking.methods if entry.cpu_seconds]
    if not costed:
        return None
    best = [entry for entry in costed if entry.method in ranking.hull]
    beaten = [entry for entry in costed if entry not in best]

    def place(entries: list[MethodScore]) -> tuple[list[float], list[float]]:
        return [(e.cpu_seconds or 0) / ranking.costed_tasks for e in entries], _percents(entries)

    each = place(costed)[0]
    series = [
        _hull(ranking, min(each) * ranking.costed_tasks),
        Series("Best for their cost", *place(best), "points", BLUE, **_hovering(best)),
        Series("Others", *place(beaten), "points", GREY, **_hovering(beaten)),
        Series("No calculation", y=_percents(ranking.baselines[:1]), mark="level", colour=GREY),
        Series("", *place(best + beaten), "labels", tips=_short_names(best + beaten)),
    ]
    if plan := ranking.plan:
        spent, chance = [plan.cpu_seconds / plan.tasks], [100 * plan.success_probability]
        series.append(Series("", [plan.budget_cpu_seconds / plan.tasks], mark="limit", colour=VERMILION))
        series.append(Series("Within the budget", spent, chance, "points", VERMILION, tips=[plan.recommendation]))
    figure = chart(
        "Cost and success",
        "The curve is the convex hull: the most that a method, or a mixture of two, can reach at each cost.",
        Axis("Cost of a task (CPU seconds)", log=True),
        Axis(_CHANCE, (0, 1.12 * max(_percents(costed + ranking.baselines)) or 1)),
        series,
        height=340,
    )
    return Costs(figure, ranking.costed_tasks, min(each), max(each), plan.recommendation if plan else None)


def _hull(ranking: Ranking, least_cpu_seconds: float) -> Series:
    """An edge is straight in cost and score, and so is a curve on these axes. The first starts from a free guess."""
    hull = convex_hull(candidates(ranking.methods + ranking.baselines))
    costs, scores = [point.cpu_seconds for point in hull], [point.score for point in hull]
    seconds = np.union1d(np.geomspace(least_cpu_seconds, max(costs[-1], least_cpu_seconds), 200), costs[1:])
    chances = [100 * success_probability(score, ranking.effective_tasks) for score in np.interp(seconds, costs, scores)]
    return Series("", seconds / ranking.costed_tasks, chances, colour=PALE_BLUE)


def _chances(ranking: Ranking) -> Figure:
    entries, best = ranking.methods, ranking.methods[0]
    lows, highs = 100 * np.array([entry.success_interval for entry in entries]).T
    series = [Series("", lows, np.arange(len(entries)), "intervals", PALE_BLUE, x_end=highs)]
    for label, colour, leading in (("Best or tied", BLUE, True), ("Behind", GREY, False)):
        places = [i for i, e in enumerate(entries) if (e is best or e.method in best.tied_with) == leading]
        chosen = [entries[place] for place in places]
        series.append(Series(label, _percents(chosen), places, "points", colour, **_hovering(chosen)))
    return chart(
        "How sure the ranking is",
        "Each bar is a 95% interval, from resampling the tasks. Tied methods cannot be told apart on these tasks.",
        Axis(_CHANCE, (0, min(100, 1.08 * highs.max()) or 1)),
        Axis("", names=_short_names(entries)),
        series,
        height=max(min(56 * len(entries), 440), 20 * len(entries)),
    )


def _table(ranking: Ranking) -> Table:
    entries, unit = sorted(ranking.methods + ranking.baselines, key=lambda entry: entry.score), ranking.unit
    best = ranking.methods[0]

    def standing(entry: MethodScore) -> str:
        said = {
            "best": entry is best,
            "tied with the best": entry.method in best.tied_with,
            "no calculation": entry in ranking.baselines,
            "on the hull": entry.method in ranking.hull and entry not in ranking.baselines,
        }
        return ", ".join(words for words, true in said.items() if true)

    def cost(entry: MethodScore) -> float | None:
        return entry.cpu_seconds / ranking.costed_tasks if entry.cpu_seconds else None

    return table(
        "Ranking",
        "The score is the success measure plus the penalty for fitted parameters; lower is better.",
        {
            "Method": ("", [entry.method for entry in entries]),
            "Success": (percent, [entry.success_probability for entry in entries]),
            "95% from": (percent, [entry.success_interval[0] for entry in entries]),
            "95% to": (percent, [entry.success_interval[1] for entry in entries]),
            "Score": (",.1f", [entry.score for entry in entries]),
            f"MAE ({unit})": (rounded, [entry.mae for entry in entries]),
            f"RMSD ({unit})": (rounded, [entry.rmsd for entry in entries]),
            "CPU s per task": (rounded, list(map(cost, entries))),
            "Failed": (",", [entry.failures or None for entry in entries]),
            "Flagged": (",", [entry.flagged_tasks or None for entry in entries]),
            "Standing": ("", list(map(standing, entries))),
        },
        [{} if entry.method == BASELINE else {"method": entry.method} for entry in entries],
    )


def _short_names(entries: list[MethodScore]) -> list[str]:
    """The ids of pair potentials and surfaces would crowd a figure."""
    return [re.sub(r"(:[0-9a-f]{4})[0-9a-f]{12}", r"\1…", entry.method) for entry in entries]


def _percents(entries: list[MethodScore]) -> list[float]:
    return [100 * entry.success_probability for entry in entries]


def _hovering(entries: list[MethodScore]) -> dict:
    return {
        "tips": [f"{entry.method}: {percent(entry.success_probability)}" for entry in entries],
        "targets": [{"method": entry.method} for entry in entries],
    }
