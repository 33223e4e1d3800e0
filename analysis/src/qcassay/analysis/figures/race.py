"""A race as it runs: each method's interval as its tasks grow, who has dropped out, and what that has saved."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle

from qcassay.analysis.figures import Axis, Figure, Series, chart
from qcassay.analysis.figures.labels import short_names
from qcassay.analysis.figures.table import Table, table
from qcassay.analysis.figures.theme import COLOURS, GREY, INK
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
    colours, ribbons, lines, ends = cycle(COLOURS), [], [], []
    for name, course in ranked.items():
        colour = next(colours) if name == race.winner or name in race.running else GREY
        counts, last = list(course), course[max(course)]
        lows, highs = ([100 * entry.chance_interval[end] for entry in course.values()] for end in (0, 1))
        tip = f"{name}: {chance_with_range(last.chance, last.chance_interval)} after {counts[-1]:,} tasks"
        ribbons.append(Series("", counts, lows, "ribbon", colour, y_end=highs))
        lines.append(Series("", counts, [100 * entry.chance for entry in course.values()], colour=colour))
        ends.append(Series("", counts[-1:], [100 * last.chance], "points", colour, tips=[tip]))
    labels = Series(
        "",
        [max(course) for course in ranked.values()],
        [100 * course[max(course)].chance for course in ranked.values()],
        "labels",
        tips=short_names(list(ranked)),
    )
    wanted = [Series("", y=[100 * want], mark="level", colour=INK)] if want else []
    first, most = min(map(min, ranked.values())), max(map(max, ranked.values()))
    return chart(
        "Chances as the tasks come in",
        "Each shade is a 95% interval. A grey method has dropped out, at the end of its line."
        + (" The dashed line is the wanted chance." if want else ""),
        # With room for the names beyond the last points.
        Axis("Tasks run", (first, 2 * most), log=True, integers=True),
        Axis("Chance of success (%)", (0, 100)),
        [*reversed(ribbons), *wanted, *reversed(lines), *reversed(ends), labels],
        height=300,
    )


def _standings(race: Race, courses: dict[str, _Course]) -> Table:
    lasts = [course[max(course)] if course else None for course in courses.values()]
    return table(
        "How far each method ran",
        "A method stops as soon as it can no longer change the answer.",
        {
            "Method": ("", list(courses)),
            "Tasks": (",", [race.tasks_run[name] for name in courses]),
            "Chance": ("", [last and chance_with_range(last.chance, last.chance_interval) for last in lasts]),
            "Standing": ("", [_standing(race, name) for name in courses]),
        },
        [{"method": name} if race.tasks_run[name] else {} for name in courses],
    )


def _standing(race: Race, method: str) -> str:
    if method == race.winner:
        return "winner" if race.state == "settled" else "leader"
    if method in race.running:
        return "running" if race.state == "running" else "not settled"
    return "dropped out" if race.tasks_run[method] else "not tried"
