"""A ranking's answer in words: what to use, and then what that rests on."""

from qcassay.analysis.selection.choice import (
    LEAST_USEFUL_CHANCE,
    cheaper_ties,
    cheapest,
    is_cheaper,
    success_of_a_guess,
)
from qcassay.analysis.selection.comparison import dropped_notes, listed
from qcassay.analysis.selection.options import RankingOptions
from qcassay.analysis.selection.wording import chance_with_range, cpu_time, percent, roughly, three_digits
from qcassay.core.ranking import Driver, MethodChance, MethodScore, Race, Ranking, Want, WhatIf

# A group is named as a weak spot if it has so many tasks, and falls so far below the method's chance.
_FEWEST_TASKS_OF_A_WEAK_GROUP = 10
_WEAK_GROUP_GAP = 0.25
# Few tasks leave even a far worse method tied. It is worth trying only with this share of the advised one's chance.
_SHARE_WORTH_TRYING = 0.5


def recommend(ranking: Ranking, contenders: list[MethodScore], options: RankingOptions) -> str:
    """`contenders` are the methods that may be advised, with the highest chance first."""
    best, want = contenders[0], ranking.want
    named = ranking.recommended or (want.candidate if want else None)
    entry = next((each for each in contenders if each.method == named), best)
    if want:
        verdict, alternatives = _verdict_on_want(want, entry), _on_settling(ranking, want, entry)
    else:
        opening = "Use" if ranking.recommended else "No method here will do as it stands. The closest is"
        verdict, alternatives = f"{opening} {entry.method}", _on_ties(entry, contenders)
    facts = f"its chance of {_goal(options)} is {_chance(entry)}{_price(ranking, entry)}"
    sentences = [f"{verdict}: {facts}.", *_on_errors(ranking, entry), *alternatives]
    if ranking.recommended and best.chance < 0.5 and not want:
        sentences.append("Even the best method here misses more often than it succeeds.")
    if ranking.criterion == "error" and success_of_a_guess(ranking.baselines) >= best.observed_success > 0:
        sentences.append("Answering 0 to every task succeeds as often.")
    sentences += _on_shifts(ranking, entry)
    if ranking.methods[0] is not entry and ranking.rank_by == "score":
        sentences.append(f"The paper's score, which removes each group's bias, puts {ranking.methods[0].method} first.")
    return " ".join(sentences)


def standing(ranking: Ranking, entry: MethodChance) -> str:
    """A few words beside a method's row."""
    if not isinstance(entry, MethodScore):
        return "shifted"
    words = {
        "recommended": entry.method == ranking.recommended,
        "tied": ranking.recommended in entry.tied_with,
        "stopped": ranking.race is not None and _was_stopped(ranking.race, entry.method),
        "no calculation": any(entry is baseline for baseline in ranking.baselines),
        entry.correction: bool(entry.correction),
        "does not help": not entry.advisable,
    }
    return "; ".join(str(word) for word, true in words.items() if true)


def evidence(ranking: Ranking) -> list[str]:
    """The hull, what ε and the flags would change, and the groups that give the lead."""
    lines, baselines = [], {entry.method for entry in ranking.baselines}
    if len(hull := [name for name in ranking.hull if name not in baselines]) > 1:
        lines.append(f"Best for their cost, cheapest first: {', '.join(hull)}.")
    if ranking.epsilon_sweep:
        leaders = (f"{_leader(ranking, case)} within {three_digits(case.epsilon)}" for case in ranking.epsilon_sweep)
        lines.append(f"The best at each tolerance: {', '.join(leaders)} {ranking.unit}.")
    if case := ranking.without_flagged:
        lines.append(f"On the {case.tasks:,} tasks with no flag, the best is {_leader(ranking, case)}.")
    if len(ranking.driving_groups) > 1 and ranking.methods[0].success_by_group:
        lines.append(_on_lead(ranking, "groups", ranking.driving_groups))
    return lines


def remarks(ranking: Ranking) -> list[str]:
    """All that was left out or changed."""
    return dropped_notes(ranking.dropped) + ranking.notes


def details(ranking: Ranking) -> list[str]:
    """For those who ask: the tasks that give the lead, and how the paper's score was made."""
    lead = [_on_lead(ranking, "tasks", ranking.driving_tasks)] if ranking.driving_tasks else []
    return lead + ranking.score_notes


def _was_stopped(race: Race, method: str) -> bool:
    is_behind = race.tasks_run.get(method, race.tasks) < max(race.tasks_run.values())
    return is_behind and method not in (race.winner, *race.running)


def _verdict_on_want(want: Want, entry: MethodScore) -> str:
    wanted = f"a chance of {100 * want.chance:g}%"
    superlative = "best" if entry.cpu_seconds is None else "cheapest"
    return {
        "reached": f"Use {entry.method}, the {superlative} method that is shown to reach {wanted}",
        "unsettled": f"No method is yet shown to reach {wanted}, but {entry.method} may",
        "unreached": f"No method here reaches {wanted}. The closest is {entry.method}",
    }[want.verdict]


def _on_settling(ranking: Ranking, want: Want, entry: MethodScore) -> list[str]:
    if want.candidate is None:
        return []
    sentences = []
    if (other := ranking.row(want.candidate)) is not entry:
        sentences.append(f"{other.method} may reach the wanted chance too, at {_chance(other)}{_saving(other, entry)}.")
    if want.more_tasks is None:
        return [*sentences, "That is too close to the wanted chance for any likely number of tasks to settle it."]
    more = "one more task" if want.more_tasks == 1 else f"{want.more_tasks:,} more tasks"
    if other.chance < want.chance and other.observed_success < 1:
        return [*sentences, f"It probably falls short, and about {more} would settle that."]
    return [*sentences, f"About {more} would settle whether it does."]


def _on_ties(entry: MethodScore, contenders: list[MethodScore]) -> list[str]:
    if not (tied := [other.method for other in contenders if other.method in entry.tied_with]):
        return []
    sentences = [f"These tasks cannot tell it apart from {listed(tied)}."]
    if entry is not (best := contenders[0]):
        sentences.append(f"{best.method} comes first, with {percent(best.chance)}, but costs {_times(best, entry)}.")
    least = max(LEAST_USEFUL_CHANCE, _SHARE_WORTH_TRYING * entry.chance)
    if cheaper := [other for other in cheaper_ties(entry, contenders) if other.chance >= least]:
        other = cheapest(cheaper)
        sentences.append(
            f"The cheapest of those worth trying is {other.method}, at {_chance(other)}{_saving(other, entry)}."
        )
    return sentences


def _on_errors(ranking: Ranking, entry: MethodScore) -> list[str]:
    sentences = []
    if entry.tolerance_90 is not None:
        sentences.append(f"Nine times in ten it is within {three_digits(entry.tolerance_90)} {ranking.unit}.")
    if entry.failures:
        sentences.append(f"It has no value for {entry.failures:,} of the tasks.")
    weak = {
        name: group.observed_success
        for name, group in entry.success_by_group.items()
        if group.tasks >= _FEWEST_TASKS_OF_A_WEAK_GROUP and group.observed_success <= entry.chance - _WEAK_GROUP_GAP
    }
    if weak:
        groups = (f"{name} ({percent(weak[name])})" for name in sorted(weak, key=weak.__getitem__))
        sentences.append(f"It does much worse on {listed(groups, 4)}.")
    return sentences


def _on_shifts(ranking: Ranking, entry: MethodScore) -> list[str]:
    """A shifted method is worth a word if it beats the one named, or comes near it for less."""
    if want := ranking.want:
        worthy = [each for each in ranking.shifted if each.chance_interval[0] >= want.chance]
        worthy = [each for each in worthy if not want.method or is_cheaper(each, entry)]
    else:
        worthy = [each for each in ranking.shifted if each.chance >= entry.chance_interval[0]]
        worthy = [each for each in worthy if each.chance >= entry.chance or is_cheaper(each, entry)]
    if not worthy:
        return []
    offer = cheapest(worthy) if want else worthy[0]
    return [
        f"{offer.base} has a bias: with {offer.shift:+g} {ranking.unit} added, as the method {offer.method}, "
        f"its chance is {_chance(offer)}."
    ]


def _on_lead(ranking: Ranking, kind: str, drivers: list[Driver]) -> str:
    first, second = ranking.methods[:2]
    scale, unit = (100, "points of chance") if ranking.rank_by == "chance" else (1, "score")
    parts = ", ".join(f"{driver.name} ({scale * driver.lead:+.2g})" for driver in drivers[:3])
    return f"The {kind} that most set {first.method} apart from {second.method}, in {unit}: {parts}."


def _chance(entry: MethodChance) -> str:
    return chance_with_range(entry.chance, entry.chance_interval)


def _price(ranking: Ranking, entry: MethodChance) -> str:
    seconds = ranking.cost_of_a_task(entry)
    return "" if seconds is None else f", at {cpu_time(seconds)} a task"


def _times(costly: MethodChance, cheap: MethodChance) -> str:
    if not (cheap.cpu_seconds and costly.cpu_seconds):
        return "more"
    return f"{roughly(costly.cpu_seconds / cheap.cpu_seconds)} times as much"


def _saving(cheap: MethodChance, costly: MethodChance) -> str:
    return f"; {costly.method} costs {_times(costly, cheap)}"


def _leader(ranking: Ranking, case: WhatIf) -> str:
    advisable = {entry.method for entry in ranking.methods if entry.advisable}
    return next(f"{method} ({percent(chance)})" for method, chance in case.chance.items() if method in advisable)


def _goal(options: RankingOptions) -> str:
    return {
        "error": f"being within {three_digits(options.tolerance)} {options.unit} of the reference",
        "order": "putting two tasks of a group in the right order",
        "screen": f"keeping one of the best {options.screen_top:.0%} among its own best {options.screen_keep:.0%}",
    }[options.criterion]
