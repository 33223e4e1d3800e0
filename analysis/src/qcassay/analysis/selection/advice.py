"""A ranking's answer in words."""

from qcassay.analysis.selection.comparison import dropped_notes, listed
from qcassay.analysis.selection.options import RankingOptions
from qcassay.core.ranking import Driver, MethodScore, Ranking, WhatIf

_TIME_UNITS = (("years", 365.25 * 86400), ("days", 86400), ("hours", 3600), ("minutes", 60), ("seconds", 1))


def recommend(methods: list[MethodScore], baseline: MethodScore, costed_tasks: int, options: RankingOptions) -> str:
    """`methods` is sorted best first."""
    best = methods[0]
    low, high = best.success_interval
    chance = f"its chance of {_goal(options)} is {percent(best.success_probability)}"
    if percent(low) != percent(high):
        chance += f" ({percent(low)} to {percent(high)})"
    if best.cpu_seconds is not None:
        chance += f", at {cpu_time(best.cpu_seconds / costed_tasks)} a task"
    sentences = [f"Use {best.method}: {chance}.", _as_observed(best, options)]

    if tied := [entry for entry in methods if entry.method in best.tied_with]:
        sentences.append(f"These tasks cannot tell it apart from {listed(entry.method for entry in tied)}.")
        cost, cheapest = min(
            ((entry.cpu_seconds, entry.method) for entry in tied if entry.cpu_seconds), default=(0, "")
        )
        if cost and best.cpu_seconds and best.cpu_seconds > 2 * cost:
            sentences.append(f"Of these, {cheapest} is {_rounded(best.cpu_seconds / cost)} times cheaper.")
    if best.failures:
        sentences.append(f"It has no value for {best.failures:,} of the tasks.")
    if max(best.success_probability, best.observed_success) < 0.5:
        sentences.append("Even the best method here misses more often than it succeeds.")
    if baseline.score <= best.score:
        sentences.append("No method here beats a guess from the spread of the reference values.")
    return " ".join(sentences)


def evidence(ranking: Ranking) -> list[str]:
    """The hull, what ε and the flags would change, and what drives the lead."""
    lines = []
    if ranking.hull:
        baselines = {entry.method for entry in ranking.baselines}
        hull = (f"({name})" if name in baselines else name for name in ranking.hull)
        lines.append(f"Best for their cost, cheapest first: {', '.join(hull)}.")
    if ranking.epsilon_sweep:
        leaders = (f"{case.epsilon:.3g}: {_leader(case)}" for case in ranking.epsilon_sweep)
        lines.append(f"The best at each tolerance in {ranking.unit}: {'; '.join(leaders)}.")
    if case := ranking.without_flagged:
        lines.append(f"On the {case.tasks:,} tasks with no flag, the best is {_leader(case)}.")
    if ranking.driving_tasks:
        first, second = ranking.methods[:2]
        groups = f"groups {_leads(ranking.driving_groups)}; " if len(ranking.driving_groups) > 1 else ""
        lines.append(
            f"{first.method} leads {second.method} by {second.score - first.score:.1f} in score. "
            f"The largest parts: {groups}tasks {_leads(ranking.driving_tasks)}."
        )
    return lines


def remarks(ranking: Ranking) -> list[str]:
    """All that was left out or changed."""
    return dropped_notes(ranking.dropped) + ranking.notes


def rests_on_bias(entry: MethodScore) -> bool:
    """Whether the method's results, as they are, did worse than its chance says."""
    return entry.observed_success < entry.success_probability and any(group.mu for group in entry.groups.values())


def percent(probability: float) -> str:
    value = 100 * probability
    return f"{value:.2g}%" if value < 9.9 else f"{value:.0f}%" if value < 99.5 else f"{value:.4g}%"


def cpu_time(seconds: float) -> str:
    unit, length = next((pair for pair in _TIME_UNITS if seconds >= 2 * pair[1]), _TIME_UNITS[-1])
    return f"{_rounded(seconds / length)} CPU {unit}"


def _leader(case: WhatIf) -> str:
    method, chance = next(iter(case.success_probability.items()))
    return f"{method} ({percent(chance)})"


def _leads(drivers: list[Driver]) -> str:
    return ", ".join(f"{driver.name} ({driver.lead:+.1f})" for driver in drivers[:3])


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def _goal(options: RankingOptions) -> str:
    return {
        "error": f"being within {options.tolerance:.3g} {options.unit} of the reference",
        "order": "putting two tasks of a group in the right order",
        "screen": f"keeping one of the best {options.screen_top:.0%} among its own best {options.screen_keep:.0%}",
    }[options.criterion]


def _as_observed(best: MethodScore, options: RankingOptions) -> str:
    """The chance is that of the method with its bias removed, which a user must be told where it rests on that."""
    shifts, observed = [group.mu for group in best.groups.values()], percent(best.observed_success)
    if not rests_on_bias(best):
        return f"On the tasks here it succeeded {observed} of the time."
    remedy = f"adding {shifts[0]:+.3g} {options.unit}" if len(shifts) == 1 else "adding each group's mu"
    return f"That assumes {remedy} to its results; as they are, {observed} succeeded."
