"""Is the stated chance true? Rankings of small samples from large tables, held against the whole table.

A trial takes six methods of one table and a tolerance between the quartiles of their errors. It draws tasks with
replacement, ranks them with the default options, and plans a budget. The truth is each method's share of successes on
the whole table.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import stats

from benchmarks.report import Row, main
from qcassay.analysis.selection import Comparison, plan_budget, rank, read_comparison
from qcassay.analysis.selection.budget import Candidate, best_mixture
from qcassay.analysis.selection.chance import estimate_chances
from qcassay.analysis.selection.options import RankingOptions, TableOptions
from qcassay.analysis.selection.outcomes import Outcomes
from qcassay.analysis.selection.sample import Sample
from qcassay.analysis.selection.ties import find_ties

SHAPES = {"Gaussian": stats.norm(), "Laplace": stats.laplace(), "Student": stats.t(3)}

_METHODS = 6
_TRIALS = 1000
_LARGE_SET = 150
# These hold finite differences for dipoles, polarisabilities and frequencies, and no reaction energies.
_NOT_ENERGIES = {"Dip146", "Pol130", "T144", "V30"}


class Table(NamedTuple):
    """`errors` is (methods, tasks), with NaN for a failure. Tasks with one label in `units` are drawn together."""

    errors: np.ndarray
    units: np.ndarray | None = None


class Accuracy(NamedTuple):
    """How often the interval held the truth; and in points, the chance's distance from it and the loss to the best."""

    coverage: float
    distance: float
    loss: float

    def __str__(self) -> str:
        return f"{self.coverage:.1%}, {self.distance:.1f}, {self.loss:.2f}"


class Trials(NamedTuple):
    winner: Accuracy
    count: Accuracy
    plan: Accuracy
    counted_plan: Accuracy


def measure(data: Path | None) -> Iterator[Row]:
    for name, tables in public_tables(data / "tables").items() if data else ():
        for size in (10, 30, 100):
            found = run_trials(tables, size, _TRIALS)
            what = f"{name}, {size} drawn: coverage, distance, loss of the"
            yield Row(f"{what} winner", str(found.winner), f"count: {found.count}")
            yield Row(f"{what} plan", str(found.plan), f"count: {found.counted_plan}")
    for name, shape in SHAPES.items():
        rates = (f"{false_partings(shape, methods, 4 * _TRIALS):.1%} of {methods}" for methods in (2, 6, 16))
        yield Row(f"equal methods told apart on 22 tasks, {name} errors", ", ".join(rates))
    for name, shape in SHAPES.items():
        ours, count = distances_near_certainty(shape, 4 * _TRIALS)
        yield Row(f"distance from a true 99% on 30 tasks, {name} errors", f"{ours:.2f}", f"count: {count:.2f}")


def public_tables(folder: Path) -> dict[str, list[Table]]:
    def read(name: str, **options: object) -> tuple[Comparison, np.ndarray]:
        comparison = read_comparison(folder / name, TableOptions(**options))
        tasks = comparison.take(~comparison.zeros)
        return tasks, np.array([tasks.visible_errors(method) for method in tasks.predictions])

    gscdb, errors = read("gscdb137_Reaction_Energies.xlsx", reference="Reference", group="Dataset")
    sets = [
        errors[:, gscdb.groups == group] for group, name in enumerate(gscdb.group_names) if name not in _NOT_ENERGIES
    ]
    conformers, gaps = read("hutchison_data-final.csv", reference="dlpno", group="name", relative=True)
    return {
        "GSCDB's large sets": [Table(each) for each in sets if each.shape[1] >= _LARGE_SET],
        "conformers": [Table(gaps)],
        "conformers, by whole molecules": [Table(gaps, conformers.groups)],
        "NAR2019": [Table(read("NAR2019_Data.csv", reference="Ref")[1])],
    }


def run_trials(tables: Sequence[Table], size: int, trials: int, seed: int = 0) -> Trials:
    rng = np.random.default_rng([seed, size])
    means = np.mean([_trial(tables[number % len(tables)], size, rng) for number in range(trials)], axis=0)
    return Trials(*(Accuracy(held, 100 * distance, 100 * loss) for held, distance, loss in means.tolist()))


def _trial(table: Table, size: int, rng: np.random.Generator) -> list[tuple[bool, float, float]]:
    errors = rng.permutation(table.errors)[:_METHODS]
    epsilon = np.nanquantile(np.abs(errors), rng.uniform(0.25, 0.75))
    labels = np.arange(errors.shape[1]) if table.units is None else table.units
    drawn = [np.flatnonzero(labels == label) for label in rng.choice(np.unique(labels), size)]
    sample, units = errors[:, np.concatenate(drawn)], np.repeat(np.arange(size), list(map(len, drawn)))
    names = [str(place) for place in range(len(errors))]
    truth, counts = (dict(zip(names, np.mean(np.abs(e) <= epsilon, axis=1), strict=True)) for e in (errors, sample))

    # A method with no value in the sample is not ranked, and so has no cost to plan with.
    sizes = {name: np.nanmean(np.abs(row)) for name, row in zip(names, sample, strict=True) if np.isfinite(row).any()}
    costs = {name: 10 ** rng.uniform(0, 3) for name in sizes}
    budget = np.exp(rng.uniform(*np.log([min(costs.values()), max(costs.values())]))) * (1 + 1e-9)
    comparison = Comparison.of(np.zeros(len(units)), dict(zip(names, sample, strict=True)))
    ranking = rank(replace(comparison, units=units, cost_of=lambda rows: costs), RankingOptions(epsilon=epsilon))
    winner, plan = ranking.methods[0], plan_budget(ranking, budget)

    def mixed(shares: dict[str, float], chances: dict[str, float]) -> float:
        return sum(share * chances[name] for name, share in shares.items())

    def best_plan(chances: dict[str, float]) -> dict[str, float]:
        return best_mixture([Candidate(name, cost, 1 - chances[name]) for name, cost in costs.items()], budget).shares

    def judged(
        shares: dict[str, float], chance: float, ends: Sequence[float], best: float
    ) -> tuple[bool, float, float]:
        true = mixed(shares, truth)
        return ends[0] <= true <= ends[1], abs(chance - true), best - true

    def by_count(shares: dict[str, float], best: float) -> tuple[bool, float, float]:
        return judged(shares, chance := mixed(shares, counts), _wilson(chance, len(units)), best)

    best, best_for_budget = max(truth.values()), mixed(best_plan(truth), truth)
    return [
        judged({winner.method: 1}, winner.chance, winner.chance_interval, best),
        by_count({min(sizes, key=lambda name: (-counts[name], sizes[name])): 1}, best),
        judged(plan.shares, plan.chance, plan.chance_interval, best_for_budget),
        by_count(best_plan(counts), best_for_budget),
    ]


def _wilson(share: float, tasks: int) -> tuple[float, float]:
    z_squared = 1.96**2 / tasks
    reach = np.sqrt(z_squared * max(share * (1 - share), 0) + z_squared**2 / 4) + 1e-12
    return (share + z_squared / 2 - reach) / (1 + z_squared), (share + z_squared / 2 + reach) / (1 + z_squared)


def false_partings(shape: object, methods: int, trials: int, tasks: int = 22) -> float:
    """How often any two of so many equal methods are told apart, with true chances from 10% to 99%."""
    rng, sample = np.random.default_rng(0), Sample.of(np.ones(tasks))
    tolerances = shape.ppf(0.5 + rng.uniform(0.1, 0.99, trials) / 2)
    draws = zip(shape.rvs((trials, methods, tasks), random_state=rng), tolerances, strict=True)
    return np.mean([not find_ties(Outcomes.of_errors(errors, epsilon, sample)).all() for errors, epsilon in draws])


def distances_near_certainty(shape: object, trials: int, tasks: int = 30) -> tuple[float, float]:
    """The mean distance in points from a true chance of 99%, of ours and of the count."""
    sample, epsilon = Sample.of(np.ones(tasks)), shape.ppf(0.995)
    outcomes = [Outcomes.of_errors(errors, epsilon, sample) for errors in shape.rvs((trials, 1, tasks), random_state=0)]
    stated = np.array([(estimate_chances(each).chance[0], each.observed[0]) for each in outcomes])
    return tuple(100 * np.abs(stated - 0.99).mean(axis=0))


if __name__ == "__main__":
    main(measure)
