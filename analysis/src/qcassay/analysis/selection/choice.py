"""Which method to use: the best, a cheaper one that is as good, or the cheapest that reaches a wanted chance."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np

from qcassay.analysis.selection.chance import interval
from qcassay.analysis.selection.comparison import BASELINE
from qcassay.core.ranking import MethodChance, MethodScore, Want

Entry = TypeVar("Entry", bound=MethodChance)

LEAST_USEFUL_CHANCE = 0.1
# Timings of the same work differ by about this much.
_SAME_COST = 1.25
_TOO_CLOSE = 0.02
# On a few tasks a standard error is so wide that it would admit a far worse method.
_LEAST_SHARE_OF_THE_BEST = 0.75
_GROWTH_OF_TASKS = np.geomspace(1, 10_000, 1000)


def choose(methods: Sequence[MethodScore], guess: float, errors: Mapping[str, float]) -> MethodScore | None:
    """`methods` has the highest chance first, and `errors` are the standard errors of their differences from it.

    A few tasks leave even a far worse method tied, so a cheaper one must also be within a standard error. None is of
    any use that seldom succeeds, or that mostly misses and succeeds no more often than a `guess`.
    """

    def is_useful(entry: MethodScore) -> bool:
        return entry.chance >= LEAST_USEFUL_CHANCE and (entry.chance >= 0.5 or entry.observed_success > guess)

    if not is_useful(best := methods[0]):
        return None
    cheaper = filter(is_useful, cheaper_ties(best, methods))
    close = [entry for entry in cheaper if best.chance - entry.chance <= errors[entry.method]]
    close = [entry for entry in close if entry.chance >= _LEAST_SHARE_OF_THE_BEST * best.chance]
    return cheapest(close) if close else best


def success_of_a_guess(baselines: Sequence[MethodScore]) -> float:
    """How often answering 0 succeeds. In a table of errors every reference value is 0, and that is no guess."""
    guess = next(entry for entry in baselines if entry.method == BASELINE)
    return guess.observed_success if guess.mae else 0.0


def cheaper_ties(entry: MethodScore, methods: Sequence[MethodScore]) -> list[MethodScore]:
    return [other for other in methods if other.method in entry.tied_with and is_cheaper(other, entry)]


def is_cheaper(entry: MethodChance, other: MethodChance) -> bool:
    return None not in (entry.cpu_seconds, other.cpu_seconds) and _SAME_COST * _cost(entry) < _cost(other)


def cheapest(entries: Sequence[Entry]) -> Entry:
    """Of those that cost about the same, the first. Methods of unknown cost come last."""
    least = min(map(_cost, entries))
    return next(entry for entry in entries if _cost(entry) <= _SAME_COST * least)


def answer_want(methods: Sequence[MethodChance], wanted: float, tasks: int) -> Want:
    """`methods` has the highest chance first."""
    reaching = [entry for entry in methods if entry.chance_interval[0] >= wanted]
    undecided = [entry for entry in methods if entry.chance_interval[0] < wanted <= entry.chance_interval[1]]
    if reaching:
        undecided = [entry for entry in undecided if is_cheaper(entry, cheapest(reaching))]
    likely = [entry for entry in undecided if entry.chance >= wanted]
    candidate = cheapest(likely) if likely else next(iter(undecided), None)
    return Want(
        chance=wanted,
        verdict="reached" if reaching else "unsettled" if candidate else "unreached",
        method=cheapest(reaching).method if reaching else None,
        candidate=candidate.method if candidate else None,
        more_tasks=_tasks_to_settle(candidate, wanted, tasks) if candidate else None,
    )


def _tasks_to_settle(entry: MethodChance, wanted: float, tasks: int) -> int | None:
    """How many more would take the interval clear of the wanted chance, if the method went on as it has."""
    rate = 1.0 if entry.observed_success == 1 else entry.chance
    low, high = interval(rate, entry.independent_tasks * _GROWTH_OF_TASKS)
    settled = (low >= wanted) | (high < wanted)
    if not settled.any() or abs(rate - wanted) < _TOO_CLOSE * min(wanted, 1 - wanted):
        return None
    more = max(math.ceil(tasks * (_GROWTH_OF_TASKS[np.argmax(settled)] - 1)), 1)
    return round(more, 2 - len(str(more)))


def _cost(entry: MethodChance) -> float:
    return math.inf if entry.cpu_seconds is None else entry.cpu_seconds
