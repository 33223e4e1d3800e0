"""A budget's plan for new tasks. Each task stays wholly within one method, so that its errors can cancel."""

from dataclasses import replace

import numpy as np

from qcassay.analysis.selection.budget import Candidate, plan_among
from qcassay.analysis.selection.costs import estimate_seconds, kind_of
from qcassay.core.errors import InputError
from qcassay.core.ranking import Plan, Ranking
from qcassay.core.results import Results
from qcassay.core.study import Study


def divide_study(new: Study, known: Results, ranking: Ranking, budget_cpu_seconds: float) -> tuple[Plan, list[Study]]:
    """The plan among the methods of `new`, and a study for each method in it. `ranking` is that of `known`.

    Tasks are drawn at random. Where they share structures, a mixture computes some twice, and so costs more than
    Eq. 19 says: the costly method gets as many tasks as the budget really pays for.
    """
    ranked = [entry.method for entry in ranking.methods]
    methods = {method.name: method for method in new.methods}
    if unknown := [name for name in methods if name not in ranked]:
        raise InputError(f"{unknown[0]} has not been ranked; choose the new tasks' methods from {', '.join(ranked)}")
    if not (count := len(new.tasks)):
        raise InputError("a plan needs tasks, and these are structures alone")
    order = np.random.default_rng(0).permutation(count).tolist()
    first = {name: place for place in reversed(range(count)) for name in new.tasks[order[place]].terms}
    last = {name: place for place in range(count) for name in new.tasks[order[place]].terms}
    kinds = [kind_of(new.structures[name]) for name in first]
    first_uses, last_uses = np.array(list(first.values())), np.array([last[name] for name in first])
    seconds = {name: estimate_seconds(known, name, kinds) for name in methods}

    def divide(cheap: Candidate, costly: Candidate, budget: float) -> tuple[float, float]:
        """The costly method takes the first k tasks, and the cheap one is spared each structure that only they use."""
        added = np.bincount(first_uses, seconds[costly.method], count) - np.bincount(
            last_uses, seconds[cheap.method], count
        )
        costs = cheap.cpu_seconds + np.cumsum(np.r_[0, added])
        taken = np.flatnonzero(costs <= budget)[-1]
        return float(taken / count), float(costs[taken])

    costs = {name: float(each.sum()) for name, each in seconds.items()}
    plan = plan_among(costs, ranking, budget_cpu_seconds, count, divide)
    parts = []
    for name, share in reversed(plan.shares.items()):
        size = round(share * count)
        tasks, order = [new.tasks[index] for index in sorted(order[:size])], order[size:]
        structures = {used: new.structures[used] for task in tasks for used in task.terms}
        parts.append(
            replace(new, name=f"{new.name}: {name}", methods=(methods[name],), structures=structures, tasks=tasks)
        )
    return plan, parts
