"""The race for the cheapest method that reaches a wanted chance. Methods are tried one by one, cheapest first.

Each is tested by betting (Waudby-Smith and Ramdas). Before each task we stake a share of our wealth on its success, at
odds that are fair if the method's share of successes on the whole study is just the wanted one. If it is less, our
wealth is a supermartingale, and by Ville's inequality it ever grows k-fold with a probability of at most 1/k. Bets on
a miss test the other side. A method can be misjudged on one side only, so with k = methods/`RISK` all the verdicts
are right but for `RISK`, on any study and however often we look.
"""

from typing import Literal

import numpy as np

from qcassay.analysis.selection.race.standings import RISK, Standings, Verdict

# The estimate of a chance starts at the wanted one, which counts for so many tasks.
_PRIOR_TASKS = 2
# No bet may lose more than this share of the wealth.
_LARGEST_LOSS = 0.75
_ROUNDING = 1e-9

Finding = Literal["reaches", "short", "open"]


def judge_wanted(standings: Standings, want: float) -> Verdict:
    findings = np.array([finding(standings, method, want) for method in range(len(standings.counts))])
    # Among methods of one cost, the most promising goes first, and one that is untried promises most.
    promise = (standings.hits.sum(axis=1) + _PRIOR_TASKS) / (standings.known.sum(axis=1) + _PRIOR_TASKS)
    order = np.lexsort((-promise, standings.costs)).tolist()
    winner = next((method for method in order if findings[method] == "reaches"), None)
    price = np.inf if winner is None else standings.costs[winner]
    candidate = next((each for each in order if findings[each] == "open" and standings.costs[each] < price), None)
    return Verdict(winner, np.arange(len(order)) == candidate)


def finding(standings: Standings, method: int, want: float) -> Finding:
    count = standings.counts[method]
    known, hits, left = standings.known[method, :count], standings.hits[method, :count], standings.weight_left
    gains = hits - want * known
    surplus = np.append(0, np.cumsum(standings.weights[:count] * gains))
    if surplus[-1] - want * left[count] >= -_ROUNDING:
        return "reaches"
    if surplus[-1] + (1 - want) * left[count] < -_ROUNDING:
        return "short"

    # The chance on the tasks that are left, if that on the whole study is the wanted one.
    fair = np.clip(want - surplus[:-1] / left[:count], _ROUNDING, 1 - _ROUNDING)
    estimate = (np.cumsum(hits) - hits + _PRIOR_TASKS * want) / (np.cumsum(known) - known + _PRIOR_TASKS)
    kelly = (estimate - fair) / (fair * (1 - fair))
    stakes: dict[Finding, np.ndarray] = {
        "reaches": np.clip(kelly, 0, _LARGEST_LOSS / fair),
        "short": np.clip(kelly, -_LARGEST_LOSS / (1 - fair), 0),
    }
    for side, stake in stakes.items():
        if (np.cumsum(np.log1p(stake * (gains + want - fair))) >= np.log(len(standings.counts) / RISK)).any():
            return side
    return "open"
