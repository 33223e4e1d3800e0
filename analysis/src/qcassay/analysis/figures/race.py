"""A race as it runs: each method's interval as its tasks grow, who has dropped out, and what that has saved."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from qcassay.analysis.figures import Axis, Figure, Series, chart
from qcassay.analysis.figures.labels import short_names
from qcassay.analysis.figures.table import Table, table
from qcassay.analysis.figures.theme import COLOURS, GREY, INK, PALE_GREY
from qcassay.analysis.selection.wording import chance_with_range, cpu_time, percent
from qcassay.core.ranking import MethodScore, Race, Ranking

# A method's entry after each count of tasks.
_Course = dict[int, MethodScore]


@dataclass(frozen=True)
class RaceView:
    """`figure` is None until a task has been ranked."""

    headline: dict[str, str]
    figure: Figure | None
    standings: Table


def describe_race(race: Race, history: Mapping[int, Ranking], want: float | None) -> RaceView:
    """`history` has the ranking after each of some counts of tasks, in rising order."""
    methods = sorted(race.tasks_run, key=lambda name: (name != race.winner, -race.tasks_run[name]))
    courses: dict[str, _Course] = {name: {} for name in methods}
    for count, ranking in history.items():
        for entry in ranking.methods:
            courses[entry.method][count] = entry
    return RaceView(_headline(race), _figure(race, courses, want) if history else None, _standings(race, courses))


def _headline(race: Race) -> dict[str, str]:
    facts = {"Tasks drawn": f"{max(race.tasks_run.values()):,} of {race.tasks:,}"}
    if race.state == "running":
        facts["Methods still running"] = f"{len(race.running)} of {len(race.tasks_run)}"
    if race.cost:
        facts["Spent"] = cpu_time(race.cost)
        facts["The whole study"] = cpu_time(race.whole_cost)
        facts["Still unspent" if race.state == "running" else "Saved"] = percent(1 - race.cost_share)
    return facts


def _figure(race: Race, courses: dict[str, _Course], want: float | None) -> Figure:
    ranked = {name: course for name, course in courses.items() if course}
    colours, series = cycle(COLOURS), list[Series]()
    for name, course in ranked.items():
        is_in = name == race.winner or name in race.running
        series = _course_series(course, next(colours) if is_in else None) + series
    ends = [(name, max(course), course[max(course)]) for name, course in ranked.items()]
    places = [count for _, count, _ in ends], [100 * last.chance for *_, last in ends]
    tips = [
        f"{name}: {chance_with_range(last.chance, last.chance_interval)} after {count:,}" for name, count, last in ends
    ]
    wanted = [Series("", y=[100 * want], mark="level", colour=INK)] if want else []
    first, most = min(map(min, ranked.values())), max(map(max, ranked.values()))
    return chart(
        "Chances, task by task",
        "A shade is a 95% interval. A grey method has dropped out, and the bar at its end is its last interval."
        + (" The dashed line is the wanted chance." if want else ""),
        # With room for the names beyond the last points.
        Axis("Tasks run", (first, 2 * most), log=True, integers=True),
        Axis("Chance of success (%)", (0, 100)),
        [
            *series,
            *wanted,
            Series("", *places, "points", INK, tips=tips),
            Series("", *places, "labels", tips=short_names(list(ranked))),
        ],
        height=300,
    )


def _course_series(course: _Course, colour: str | None) -> list[Series]:
    """One with no colour has dropped out. Many shades would hide each other, so it keeps only its last interval."""
    counts, chances = list(course), [100 * entry.chance for entry in course.values()]
    lows, highs = 100 * np.transpose([entry.chance_interval for entry in course.values()])
    if colour:
        return [Series("", counts, lows, "ribbon", colour, y_end=highs), Series("", counts, chances, colour=colour)]
    last_interval = Series("", [counts[-1]] * 2, [lows[-1], highs[-1]], colour=PALE_GREY)
    return [last_interval, Series("", counts, chances, colour=GREY)]


def _standings(race: Race, courses: dict[str, _Course]) -> Table:
    lasts = [course[max(course)] if course else None for course in courses.values()]
    return table(
        "How far each method ran",
        "A method stops as soon as it can no longer change the answer.",
        {
            "Method": ("", list(courses)),
            "Standing": ("", [_standing(race, name) for name in courses]),
            "Tasks": (",", [race.tasks_run[name] for name in courses]),
            "Chance": ("", [last and chance_with_range(last.chance, last.chance_interval) for last in lasts]),
        },
        [{"method": name} if race.tasks_run[name] else {} for name in courses],
    )


def _standing(race: Race, method: str) -> str:
    if method == race.winner:
        return "winner" if race.state == "settled" else "leader"
    if method in race.running:
        return "running" if race.state == "running" else "not settled"
    return "dropped out" if race.tasks_run[method] else "not tried"
