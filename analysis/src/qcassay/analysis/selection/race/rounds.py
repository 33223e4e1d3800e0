"""From a race's standings to its next round, or its end."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from qcassay.analysis.selection.likelihood import Indices
from qcassay.analysis.selection.options import RaceRules
from qcassay.analysis.selection.race.best import judge_best
from qcassay.analysis.selection.race.schedule import grown
from qcassay.analysis.selection.race.standings import Standings, Verdict
from qcassay.analysis.selection.race.wanted import judge_wanted
from qcassay.analysis.selection.wording import cpu_time
from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_RACE_TASKS


class Spending(Protocol):
    def __call__(self, counts: Indices) -> float:
        """The cost of each method on so many tasks, and of the reference on the most."""


@dataclass(frozen=True)
class Decision:
    """`counts` are how many tasks each method should have after the next round, and None at the end."""

    verdict: Verdict
    counts: Indices | None

    @property
    def is_settled(self) -> bool:
        return not self.verdict.running.any()


def next_round(
    standings: Standings, rules: RaceRules, want: float | None, budget: float | None, spending: Spending
) -> Decision:
    counts, most = standings.counts, min(len(standings.weights), MAX_RACE_TASKS)
    if want:
        verdict = judge_wanted(standings, want)
    elif standings.drawn:
        verdict = judge_best(standings, rules.margin, rules.round_tasks)
    else:
        verdict = Verdict(None, np.ones(len(counts), bool))

    after = np.where(verdict.running, [min(grown(count, rules.round_tasks), most) for count in counts], counts)
    if (after == counts).all():
        return Decision(verdict, None)
    if budget is not None and (cost := spending(after)) > budget:
        if not standings.drawn:
            raise InputError(
                f"the race's first round alone would take about {cpu_time(cost)}, and the budget is "
                f"{cpu_time(budget)}; give a larger budget, or cheaper methods"
            )
        return Decision(verdict, None)
    return Decision(verdict, after)
