from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.paper_findings import PAPER_TABLE_1
from benchmarks.simulated_study import hydrogen_clusters, simulated_results
from qcassay.analysis.selection import plan_budget, rank_study
from qcassay.analysis.selection.budget import Candidate, best_mixture, convex_hull
from qcassay.analysis.selection.costs import choose_pilot, kind_of, quote
from qcassay.analysis.selection.division import divide_study
from qcassay.core.clusters import Clusters
from qcassay.core.errors import InputError
from qcassay.core.submission import Submission, build_study


def test_table_1_gives_the_papers_hull():
    hull = convex_hull(Candidate(name, seconds, d_hat) for name, (d_hat, seconds) in PAPER_TABLE_1.items())
    assert [point.method for point in hull] == ["none", "PP", "GFN1+PP", "AM1+PP", "B3LYP", "CCSD+PP"]


def test_a_mixture_follows_eq_19_and_20_and_pays_both_penalties():
    points = [Candidate("cheap", 10, 500, 3), Candidate("poor", 60, 480, 2), Candidate("dear", 110, 100, 7)]
    assert best_mixture(points, 35) == ({"cheap": 0.75, "dear": 0.25}, 35, 0.75 * 500 + 0.25 * 100 + 10)
    assert best_mixture(points, 11) == ({"cheap": 1.0}, 10, 503)
    assert best_mixture(points, 1e6) == ({"dear": 1.0}, 110, 107)


def timed_study(sequences, max_atoms, rng):
    """Costs grow with the square of the number of atoms, and scatter by a fifth."""
    structures, tasks = hydrogen_clusters(sequences, max_atoms)
    noise, atoms = rng.normal(0, 1, len(structures.names)), np.diff(structures.offsets)
    seconds = atoms[:, None] ** 2 * np.array([1.0, 100.0]) * rng.uniform(0.8, 1.2, (len(atoms), 2))
    return simulated_results(structures, tasks, {"gfn2": 9 * noise, "pm7": noise}, cpu_seconds=seconds)


def test_a_plan_scales_to_the_tasks_and_scores_by_eq_21():
    ranking = rank_study(timed_study(20, 4, np.random.default_rng(0)))
    dear, cheap = ranking.methods
    plan = plan_budget(ranking, 5 * (cheap.cpu_seconds + dear.cpu_seconds), tasks=10 * ranking.tasks)
    assert plan.shares == pytest.approx({"gfn2": 0.5, "pm7": 0.5})
    assert plan.budget_scores == pytest.approx(dict.fromkeys(plan.shares, (cheap.score + dear.score) / 2))
    assert cheap.success_probability < plan.success_probability < dear.success_probability
    with pytest.raises(InputError, match="the cheapest method, gfn2, needs"):
        plan_budget(ranking, 1)


def test_new_tasks_are_divided_within_the_budget_though_they_are_larger_and_share_structures():
    known, budget = timed_study(20, 4, np.random.default_rng(0)), 3e5
    clusters = Clusters(sequences=15, max_atoms=6, seed=2)
    new = build_study(Submission(name="new", methods=["gfn2", "pm7"], reference="pm7", clusters=clusters))
    plan, parts = divide_study(new, known, rank_study(known), budget)
    assert sorted(task.name for part in parts for task in part.tasks) == sorted(task.name for task in new.tasks)
    assert all(task.terms.keys() <= part.structures.keys() for part in parts for task in part.tasks)
    assert {part.methods[0].name: len(part.tasks) / plan.tasks for part in parts} == pytest.approx(plan.shares)
    prices = {"gfn2": 1, "pm7": 100}
    spent = sum(prices[p.methods[0].name] * len(s.symbols) ** 2 for p in parts for s in p.structures.values())
    assert plan.cpu_seconds <= budget
    assert spent == pytest.approx(budget, rel=0.1)


def test_a_pilot_quotes_the_whole_study():
    whole = timed_study(100, 7, np.random.default_rng(1))
    structures = list(Clusters(sequences=100, max_atoms=7).expand()[0].values())
    rows, arrays = choose_pilot(structures, whole.methods), whole.structures
    sizes = np.diff(arrays.offsets)[rows]
    few = replace(arrays, charges=arrays.charges[rows], offsets=np.r_[0, np.cumsum(sizes)])
    found = quote(
        replace(whole, structures=few, cpu_seconds=whole.cpu_seconds[rows]), Counter(map(kind_of, structures))
    )
    assert (found.pilot_structures, found.structures) == (24, 3603)
    assert list(found.methods.values()) == pytest.approx(whole.cpu_seconds.sum(axis=0), rel=0.07)
    assert found.interval_cpu_seconds[0] < whole.cpu_seconds.sum() < found.interval_cpu_seconds[1]
