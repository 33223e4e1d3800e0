"""A race as a ranking, in which each method is judged on the tasks that it ran."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from qcassay.analysis.selection.advice import recommend
from qcassay.analysis.selection.budget import candidates, convex_hull
from qcassay.analysis.selection.choice import answer_want
from qcassay.analysis.selection.comparison import Comparison, listed
from qcassay.analysis.selection.error_models import Floats
from qcassay.analysis.selection.options import RankingOptions
from qcassay.analysis.selection.race.rounds import Decision
from qcassay.analysis.selection.ranker import rank
from qcassay.analysis.selection.wording import cpu_time, percent
from qcassay.core.errors import InputError
from qcassay.core.ranking import MethodScore, Race, Ranking, Want
from qcassay.core.sampling import inclusion_chances

# Gives the first so many tasks of the draw.
FirstTasks = Callable[[int], Comparison]


def summary(
    methods: list[str], counts: list[int], decision: Decision, margin: float, tasks: int, spent: float, whole: float
) -> Race:
    """`spent` and `whole` are the costs of the race so far and of the whole study."""
    winner = decision.verdict.winner
    return Race(
        winner=None if winner is None else methods[winner],
        state="running" if decision.counts is not None else "settled" if decision.is_settled else "spent",
        margin=margin,
        cost_share=min(spent / whole, 1.0) if whole else 0.0,
        cost=spent,
        whole_cost=whole,
        tasks=tasks,
        tasks_run=dict(zip(methods, counts, strict=True)),
        running=[name for name, runs in zip(methods, decision.verdict.running, strict=True) if runs],
    )


def rankings_after(
    counts: Iterable[int], race: Race, first_tasks: FirstTasks, weights: Floats, options: RankingOptions
) -> dict[int, Ranking]:
    """For each count of tasks that can be ranked, the ranking of the methods that ran so many."""
    plain = options.model_copy(update={"want": None})
    rankings = {}
    for count in counts:
        with suppress(InputError):
            tasks = first_tasks(count)
            ran = {name: values for name, values in tasks.predictions.items() if race.tasks_run[name] >= count}
            # A heavy task is drawn sooner, so it stands for fewer.
            stands_for = 1 / inclusion_chances(tasks.weights, weights, count)
            rankings[count] = rank(replace(tasks, predictions=ran, stands_for=stands_for), plain)
    return rankings


def race_ranking(
    race: Race, first_tasks: FirstTasks, weights: Floats, options: RankingOptions
) -> tuple[Ranking, Comparison]:
    """Also the tasks that were drawn, with the values that were paid for. `weights` are those of all tasks."""
    stages = rankings_after(
        sorted(set(race.tasks_run.values()) - {0}, reverse=True), race, first_tasks, weights, options
    )
    if not stages:
        raise InputError("no task of the race has both a reference value and a method's")
    entries = {
        entry.method: (count, entry)
        for count, ranking in stages.items()
        for entry in ranking.methods
        if race.tasks_run[entry.method] == count
    }
    by_chance = sorted(entries, key=lambda name: -entries[name][1].chance)
    first = next(name for name in [race.winner, *(race.running if options.want else ()), *by_chance] if name in entries)
    main = stages[race.tasks_run[first]]
    methods = [_beside(main, stages, race, *entries[name]) for name in by_chance]
    ranking = replace(
        main,
        methods=methods,
        hull=[point.method for point in convex_hull(candidates(methods + main.baselines, "chance"))],
        recommended=race.winner if options.want or main.recommended else None,
        want=_want(race, options.want, methods) if options.want else None,
        driving_groups=[],
        driving_tasks=[],
        epsilon_sweep=[] if len(main.methods) < len(methods) else main.epsilon_sweep,
        without_flagged=None,
        race=race,
        settings=options.settings,
    )
    if lost := [name for name, count in race.tasks_run.items() if count and name not in entries]:
        ranking = replace(ranking, notes=[*ranking.notes, f"Failed on every task that they ran: {listed(lost, 100)}."])
    contenders = sorted(methods, key=lambda entry: entry.method != first)
    advice = f"{recommend(ranking, contenders, options)} {_account(race, ranking)}"
    return replace(ranking, recommendation=advice), _as_run(race, first_tasks)


def _as_run(race: Race, first_tasks: FirstTasks) -> Comparison:
    drawn = first_tasks(max(race.tasks_run.values()))
    ran = {count: np.isin(drawn.rows, first_tasks(count).rows) for count in set(race.tasks_run.values())}
    paid_for = {name: np.where(ran[count], drawn.predictions[name], np.nan) for name, count in race.tasks_run.items()}
    return replace(drawn, predictions=paid_for)


def _beside(main: Ranking, stages: dict[int, Ranking], race: Race, count: int, entry: MethodScore) -> MethodScore:
    """With its cost for the main ranking's tasks, and tied with a method as it is on the tasks that both ran."""

    def is_tied(other: str) -> bool:
        shared = stages.get(min(count, race.tasks_run[other]))
        return (
            any(each.method == other and entry.method in each.tied_with for each in shared.methods) if shared else False
        )

    seconds = stages[count].cost_of_a_task(entry)
    return replace(
        entry,
        cpu_seconds=None if seconds is None else seconds * main.costed_tasks,
        tied_with=list(filter(is_tied, race.tasks_run)),
    )


def _want(race: Race, chance: float, methods: list[MethodScore]) -> Want:
    candidate = next((entry for entry in methods if entry.method in race.running), None)
    more = candidate and answer_want([candidate], chance, race.tasks_run[candidate.method]).more_tasks
    return Want(
        chance=chance,
        verdict="reached" if race.winner else "unsettled" if race.running else "unreached",
        method=race.winner,
        candidate=candidate.method if candidate else None,
        more_tasks=more or None,
    )


def _account(race: Race, ranking: Ranking) -> str:
    timed = any(entry.cpu_seconds is not None for entry in ranking.methods)
    cost = f"{percent(race.cost_share)} of the whole study's {cpu_time(race.whole_cost) if timed else 'cost'}"
    progress = f"after {max(race.tasks_run.values()):,} of {race.tasks:,} tasks and {cost}"
    opening = {
        "running": f"The race is still running, {progress}.",
        "settled": f"The race ended {progress}.",
        "spent": f"The race reached its budget before it was settled, {progress}.",
        "stopped": f"The race was stopped before it was settled, {progress}.",
    }[race.state]
    if ranking.want:
        untried = [name for name, count in race.tasks_run.items() if not count]
        sentences = [opening, f"It did not try {listed(untried)}." if untried else ""]
        if race.winner and ranking.row(race.winner).chance_interval[0] < ranking.want.chance:
            sentences.append("The wanted chance is shown for this study's tasks, but not for fresh ones.")
        return " ".join(filter(None, sentences))
    points = f"by more than {100 * race.margin:g} points"
    if rivals := [name for name in race.running if name != race.winner]:
        return f"{opening} {listed(rivals)} may yet beat {race.winner} {points}."
    return f"{opening} On the whole study, no method is likely to beat {race.winner} {points}."
