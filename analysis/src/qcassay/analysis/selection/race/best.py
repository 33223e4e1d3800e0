"""The race for the best method. It ends once every rival is shown not to beat the leader by more than a margin.

The winner can be wrong only by passing its test against the method that is truly best, so each rival has one test:
this is an intersection-union test. We look after every round, and `critical_values` allows for that as group-sequential
trials do. A method that is further behind the best than the margin then passes at any look at all with a probability
of `_RISK_OF_EACH`, as far as its lead is normally distributed.
"""

from functools import cache

import numpy as np
from scipy.special import betainc, ndtr

from qcassay.analysis.selection.error_models import Floats
from qcassay.analysis.selection.likelihood import Indices, Mask
from qcassay.analysis.selection.outcomes import model_weight
from qcassay.analysis.selection.race.schedule import looks
from qcassay.analysis.selection.race.standings import Standings, Verdict

# Each method beyond the margin has this risk anew. It is below a race's own, so that several of them together still
# seldom win.
_RISK_OF_EACH = 0.035
# The critical value grows with this power of the tasks, as in Wang and Tsiatis's boundaries. Most losers show early,
# and most of the risk from many near rivals comes late.
_BOUNDARY_POWER = 0.05
# How far a lead by soft successes usually lies from that by counted ones, on a whole study.
_USUAL_MISFIT = 0.01
# Jeffreys' prior for a pair of methods is half a task of each kind. It keeps a few tasks that all agree from seeming
# certain.
_PRIOR_TASKS = 0.5
_PRIOR_LEADER, _PRIOR_RIVAL = np.array([1, 1, 0, 0]), np.array([1, 0, 1, 0])
# The variance of a lead on one task, for independent methods at a chance of a half. Real ones vary less.
_WIDEST_VARIANCE = 0.5
_SIMULATED_RACES = 20_000
_ROUNDING = 1e-9


def judge_best(standings: Standings, margin: float, round_tasks: int) -> Verdict:
    """The leader is among the methods that have run every task so far. A stopped rival resumes if it is in doubt again.

    Once the leader has won, a cheaper method that passes the same tests takes its place.
    """
    levels = ndtr(-critical_values(standings.counts, margin, round_tasks))

    def unbeaten_by(method: int) -> Mask:
        return _p_values(standings, method, margin) > levels

    ahead = np.flatnonzero(standings.counts == standings.drawn)
    leader = ahead[np.lexsort((standings.costs[ahead], -_expected_shares(standings)[ahead].round(12)))[0]]
    running = unbeaten_by(leader)
    if not running.any():
        cheaper = sorted(ahead[standings.costs[ahead] < standings.costs[leader]], key=standings.costs.__getitem__)
        leader = next((each for each in cheaper if not unbeaten_by(each).any()), leader)
    running[leader] = running[ahead].any()
    return Verdict(int(leader), running)


def critical_values(tasks: Indices, margin: float, round_tasks: int) -> Floats:
    """The z that stops a rival after so many tasks."""
    return _boundary_height(margin, round_tasks) * tasks**_BOUNDARY_POWER


@cache
def _boundary_height(margin: float, round_tasks: int) -> float:
    """Such that a random walk passes the boundary, at one or more of a race's looks, with a chance of `_RISK_OF_EACH`.

    The looks end where the better method has won instead, which is when twice the margin is z standard errors.
    """
    tasks, height = np.array(list(looks(round_tasks))), 0.0
    steps = np.random.default_rng(0).standard_normal((_SIMULATED_RACES, len(tasks)))
    scores = np.cumsum(steps * np.sqrt(np.diff(tasks, prepend=0)), axis=1) / np.sqrt(tasks)
    highest = np.maximum.accumulate(scores / tasks**_BOUNDARY_POWER, axis=1)
    for look, count in enumerate(tasks):
        height = float(np.quantile(highest[:, look], 1 - _RISK_OF_EACH))
        if 2 * margin >= height * count**_BOUNDARY_POWER * np.sqrt(_WIDEST_VARIANCE / count):
            break
    return height


def _p_values(standings: Standings, leader: int, margin: float) -> Floats:
    """For each method, a p-value that on the whole study its share of successes tops the leader's by over the margin.

    Only the tasks that a rival has not run are in doubt, so at the end of a study nothing is.
    """
    known, weights = standings.known, standings.weights[: standings.drawn]
    so_far = ((standings.hits[leader] - standings.hits) * known) @ weights
    usable = 1 - weights @ ~known[leader]
    left = np.maximum(standings.weight_left[standings.counts], _ROUNDING)
    needed = -(so_far + (margin + _ROUNDING) * usable) / left
    mean, variance = _lead_on_the_rest(standings, leader, left)

    # A lead lies between −1 and 1, and is skewed near them, so its tail is that of a beta distribution.
    share = np.clip((1 + mean) / 2, _ROUNDING, 1 - _ROUNDING)
    size = np.maximum(4 * share * (1 - share) / np.maximum(variance, _ROUNDING) - 1, _ROUNDING)
    p_values = betainc(share * size, (1 - share) * size, np.clip((1 + needed) / 2, 0, 1))
    p_values[leader] = 0
    return p_values


def _lead_on_the_rest(standings: Standings, leader: int, left: Floats) -> tuple[Floats, Floats]:
    """The estimate of the leader's mean lead over each rival on the tasks that the rival has left, and its variance.

    It is a regression estimate. The leader has run more tasks than a stopped rival, and those show how lucky it was on
    the first few, which is often why it leads.
    """
    known, rivals = standings.known, len(standings.counts)
    softness = _softness(standings, leader)[:, None]
    own, theirs = (
        standings.hits[leader] + softness * standings.doubts[leader],
        standings.hits + softness * standings.doubts,
    )

    counted = np.hstack([known, np.full((rivals, len(_PRIOR_LEADER)), _PRIOR_TASKS)])
    x = np.hstack([own, np.tile(_PRIOR_LEADER, (rivals, 1))])
    lead = x - np.hstack([theirs, np.tile(_PRIOR_RIVAL, (rivals, 1))])
    tasks = counted.sum(axis=1)
    x_mean, lead_mean, xx, x_lead, lead_lead = (
        (counted * each).sum(axis=1) / tasks for each in (x, lead, x**2, x * lead, lead**2)
    )
    x_spread = xx - x_mean**2
    slope = (x_lead - x_mean * lead_mean) / x_spread
    unexplained = lead_lead - lead_mean**2 - slope**2 * x_spread

    seen = (known[leader] & ~known) * standings.weights[: standings.drawn] / left[:, None]
    unseen = 1 - seen.sum(axis=1)
    x_on_the_rest = (seen * own).sum(axis=1) + unseen * x_mean[leader]
    # Beside the doubt about a mean stands that of the tasks that are left, if they are few.
    fewness = np.append(np.cumsum(standings.weights[::-1] ** 2)[::-1], 0)[standings.counts] / left**2
    of_a_mean = (1 + tasks * fewness) / (tasks + 1)
    variance = unexplained * (of_a_mean + (x_on_the_rest - x_mean) ** 2 / x_spread / (tasks + 1))
    variance += (slope * unseen) ** 2 * x_spread[leader] * of_a_mean[leader]
    return lead_mean + slope * (x_on_the_rest - x_mean), variance


def _softness(standings: Standings, leader: int) -> Floats:
    """For each rival, how far errors near the tolerance count in part: 0 for a plain count of successes.

    Soft successes are less noisy, but may be biased. This blend has the least mean squared error, given the noise that
    is seen, and the usual misfit plus any that the tasks so far show.
    """
    changes = (standings.doubts[leader] - standings.doubts) * standings.known
    tasks = np.maximum(standings.known.sum(axis=1), 2)
    mean = changes.sum(axis=1) / tasks
    noise = ((changes**2).sum(axis=1) / tasks - mean**2) / (tasks - 1)
    return noise / (_USUAL_MISFIT**2 + np.maximum(mean**2, noise))


def _expected_shares(standings: Standings) -> Floats:
    """Of successes on the whole study, for the methods that have run every task so far."""
    tasks, drawn = np.maximum(standings.known.sum(axis=1), 1), standings.drawn
    rates = (standings.hits.sum(axis=1) + model_weight(tasks) * standings.doubts.sum(axis=1)) / tasks
    return standings.hits @ standings.weights[:drawn] + standings.weight_left[drawn] * rates
