"""A ranking's answer: its sentences, cost against success (Fig. 8 of the model-selection paper), and its table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qcassay.analysis.figures import Axis, Figure, Series, chart
from qcassay.analysis.figures.labels import short_names
from qcassay.analysis.figures.table import Table, rounded, table
from qcassay.analysis.figures.theme import BLUE, GREEN, GREY, PALE_BLUE, VERMILION
from qcassay.analysis.selection.advice import details, evidence, remarks, standing
from qcassay.analysis.selection.comparison import BASELINE
from qcassay.analysis.selection.wording import chance_with_range, cpu_time, percent
from qcassay.core.ranking import MethodChance, MethodScore, Ranking, ShiftedMethod

_CHANCE = "Chance of success (%)"
_MEASURE = "The paper's measure, exp(−score/m) (%)"


@dataclass(frozen=True)
class Costs:
    """The budgets worth trying run from the cheapest method's CPU seconds for one task to the costliest's."""

    figure: Figure
    tasks: int
    least_cpu_seconds: float
    most_cpu_seconds: float
    plan: str | None


@dataclass(frozen=True)
class Answer:
    """`headline` has a few facts about the advised method. `costs` is None if no method's cost is known.

    `scores` is the table of the paper's measure, and `details` are the notes that go with it.
    """

    recommendation: str
    cautions: list[str]
    headline: dict[str, str]
    costs: Costs | None
    chances: Figure
    ranking: Table
    evidence: list[str]
    remarks: list[str]
    scores: Table
    details: list[str]


def describe_answer(ranking: Ranking) -> Answer:
    return Answer(
        recommendation=ranking.recommendation,
        cautions=ranking.cautions,
        headline=_headline(ranking),
        costs=_costs(ranking),
        chances=_chances(ranking),
        ranking=_chance_table(ranking),
        evidence=evidence(ranking),
        remarks=remarks(ranking),
        scores=_score_table(ranking),
        details=details(ranking),
    )


def _headline(ranking: Ranking) -> dict[str, str]:
    unsettled = ranking.want and ranking.want.verdict == "unsettled"
    facts = {"Recommended": ranking.recommended or ("Not yet settled" if unsettled else "No method")}
    if ranking.recommended:
        entry = ranking.row(ranking.recommended)
        facts["Chance of success"] = chance_with_range(entry.chance, entry.chance_interval)
        if entry.tolerance_90 is not None:
            facts["9 in 10 within"] = f"{entry.tolerance_90:.3g} {ranking.unit}"
        if seconds := ranking.cost_of_a_task(entry):
            facts["Cost of a task"] = cpu_time(seconds)
    return facts | {"Tasks ranked": f"{ranking.costed_tasks:,}"}


def _costs(ranking: Ranking) -> Costs | None:
    costed = [entry for entry in ranking.methods if entry.cpu_seconds]
    if not costed:
        return None
    best = [entry for entry in costed if entry.method in ranking.hull]
    beaten = [entry for entry in costed if entry.method not in ranking.hull]

    by_score = ranking.rank_by == "score"

    def place(entries: list[MethodScore]) -> tuple[list[float], list[float]]:
        heights = [100 * (entry.success_probability if by_score else entry.chance) for entry in entries]
        return [ranking.cost_of_a_task(entry) or 0 for entry in entries], heights

    each = place(costed)[0]
    # An edge is straight in cost and in chance or score, and so is a curve on these axes.
    scored = {entry.method: entry for entry in ranking.methods + ranking.baselines}
    corners, heights = place([scored[name] for name in ranking.hull])
    seconds = np.union1d(np.geomspace(min(each), max(corners[-1], min(each)), 200), [cost for cost in corners if cost])
    edges = np.exp(np.interp(seconds, corners, np.log(heights))) if by_score else np.interp(seconds, corners, heights)
    series = [
        Series("", seconds, edges, colour=PALE_BLUE),
        Series("Best for their cost", *place(best), "points", BLUE, **_hovering(best)),
        Series("Others", *place(beaten), "points", GREY, **_hovering(beaten)),
        Series("No calculation", y=place(ranking.baselines[:1])[1], mark="level", colour=GREY),
        Series("", *place(best + beaten), "labels", tips=short_names([entry.method for entry in best + beaten])),
    ]
    if (plan := ranking.plan) and plan.chance is not None:
        spent, height = [plan.cpu_seconds / plan.tasks], [100 * (plan.success_probability if by_score else plan.chance)]
        series.append(Series("", [plan.budget_cpu_seconds / plan.tasks], mark="limit", colour=VERMILION))
        series.append(Series("Within the budget", spent, height, "points", VERMILION, tips=[plan.recommendation]))
    figure = chart(
        "Cost and success",
        "The curve is the most that a method, or a mixture of two, can reach at each cost.",
        Axis("Cost of a task (CPU seconds)", log=True),
        Axis(_MEASURE if by_score else _CHANCE, (0, 1.12 * max(place(costed + ranking.baselines)[1]))),
        series,
        height=340,
    )
    return Costs(figure, ranking.costed_tasks, min(each), max(each), plan.recommendation if plan else None)


def _chances(ranking: Ranking) -> Figure:
    entries = [*ranking.methods, *ranking.shifted]
    first = next(entry for entry in ranking.methods if entry.advisable)
    leading = {first.method, *first.tied_with}
    kinds: dict[tuple[str, str], Sequence[MethodChance]] = {
        ("First or tied", BLUE): [entry for entry in ranking.methods if entry.method in leading],
        ("Behind", GREY): [entry for entry in ranking.methods if entry.method not in leading],
        ("With a shift", GREEN): ranking.shifted,
    }
    places = {entry.method: place for place, entry in enumerate(entries)}
    lows, highs = 100 * np.array([entry.chance_interval for entry in entries]).T
    series = [Series("", lows, np.arange(len(entries)), "intervals", PALE_BLUE, x_end=highs)]
    for (label, colour), chosen in kinds.items():
        rows = [places[entry.method] for entry in chosen]
        series.append(Series(label, _percents(chosen), rows, "points", colour, **_hovering(chosen)))
    wanted = [100 * ranking.want.chance] if ranking.want else []
    series += [Series("Wanted", wanted, mark="limit", colour=VERMILION)] if wanted else []
    return chart(
        "How sure the ranking is",
        "Each bar is a 95% interval of the chance. Tied methods cannot be told apart on these tasks.",
        Axis(_CHANCE, (0, min(100, 1.08 * max([*highs, *wanted])))),
        Axis("", names=[entry.method for entry in entries]),
        series,
        height=max(min(56 * len(entries), 440), 20 * len(entries)),
    )


def _chance_table(ranking: Ranking) -> Table:
    rows, unit = ranking.rows, ranking.unit
    return table(
        "Ranking",
        "The chance is how often a method, run exactly as named, will succeed on a fresh task. A failure is a miss.",
        {
            "Method": ("", [entry.method for entry in rows]),
            **({"Tasks": (",", list(map(ranking.tasks_run, rows)))} if ranking.race else {}),
            "Chance": (percent, [entry.chance for entry in rows]),
            "95% from": (percent, [entry.chance_interval[0] for entry in rows]),
            "95% to": (percent, [entry.chance_interval[1] for entry in rows]),
            f"9 in 10 within ({unit})": (rounded, [entry.tolerance_90 for entry in rows]),
            f"MAE ({unit})": (rounded, [entry.mae for entry in rows]),
            "CPU s per task": (rounded, [ranking.cost_of_a_task(entry) or None for entry in rows]),
            "Failed": (",", [getattr(entry, "failures", 0) or None for entry in rows]),
            "Flagged": (",", [getattr(entry, "flagged_tasks", 0) or None for entry in rows]),
            "Standing": ("", [standing(ranking, entry) for entry in rows]),
        },
        list(map(_target, rows)),
        settings=ranking.written_settings(),
    )


def _score_table(ranking: Ranking) -> Table:
    entries = sorted(ranking.methods + ranking.baselines, key=lambda entry: entry.score)
    return table(
        "The paper's measure",
        "The score is D̂ plus a penalty for fitted parameters; lower is better. It removes each group's bias.",
        {
            "Method": ("", [entry.method for entry in entries]),
            "D̂": (",.1f", [entry.d_hat for entry in entries]),
            "Penalty": (",.1f", [entry.penalty for entry in entries]),
            "Score": (",.1f", [entry.score for entry in entries]),
            "exp(−score/m)": (percent, [entry.success_probability for entry in entries]),
            f"RMSD ({ranking.unit})": (rounded, [entry.rmsd for entry in entries]),
        },
        list(map(_target, entries)),
        settings=ranking.written_settings(),
    )


def _percents(entries: Sequence[MethodChance]) -> list[float]:
    return [100 * entry.chance for entry in entries]


def _hovering(entries: Sequence[MethodChance]) -> dict[str, Any]:
    return {
        "tips": [f"{entry.method}: {chance_with_range(entry.chance, entry.chance_interval)}" for entry in entries],
        "targets": list(map(_target, entries)),
    }


def _target(entry: MethodChance) -> dict[str, str]:
    """Whose errors to show. Those of a shifted method are its base's, which show the bias."""
    if isinstance(entry, ShiftedMethod):
        return {"method": entry.base}
    return {} if entry.method == BASELINE else {"method": entry.method}
