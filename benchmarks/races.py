"""What a race saves, and how often it is right: replays on public tables, held against the whole table.

On GSCDB's sets the tolerance is a percentile of all sixteen functionals' errors in the set.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.stats import gmean

from benchmarks.report import Row, main
from qcassay.analysis.selection import Comparison, rank, read_comparison
from qcassay.analysis.selection.options import RaceRules, RankingOptions, TableOptions
from qcassay.analysis.selection.race.replay import Replay

_REPLAYS = 200
_LARGE_SET = 150
_MARGIN = 0.05
_NOT_ENERGIES = {"Dip146", "Pol130", "T144", "V30"}
_TIMING_NAMES = "wb97=wb97x,b3lypTZ=b3lyp-tz,gfn1=gfn,ani1cc=ani-1ccx,ani2=ani-2x,pm7E=pm7,pm7HOF=pm7"


class Replays(NamedTuple):
    """How often the answer was right, the mean share of the cost, and how often the winner's interval held."""

    right: float
    cost_share: float
    held: float

    def __str__(self) -> str:
        return (
            f"right in {self.right:.1%}, at 1/{1 / self.cost_share:.1f} of the cost; interval holds in {self.held:.1%}"
        )


def measure(data: Path | None, replays: int = _REPLAYS) -> Iterator[Row]:
    for gap in (0.051, 0.1):
        found = run_replays(contrived(gap), RankingOptions(), replays)
        yield Row(f"seven rivals {100 * gap:g} points behind the best, with independent errors", str(found))
    found = run_replays(steady(0.75, 0.25, rival=0.77), RankingOptions(), replays)
    yield Row("a method that errs steadily near the tolerance, and a rival 7 points behind", str(found))
    if not data:
        return
    sets = large_sets(data / "tables")
    results = {name: run_replays(each, at_percentile(each, 40), replays) for name, each in sets.items()}
    yield from (Row(f"{name}, ε at percentile 40", str(each)) for name, each in results.items())
    yield Row("the worst, the geometric mean and the worst of those", str(_overall(results)))
    results = {
        name: run_replays(priced(each), at_percentile(each, 60, want=0.8), replays // 4) for name, each in sets.items()
    }
    yield Row("the same with random costs, want 0.8, at percentile 60", str(_overall(results)))
    for want, count in (None, replays), (0.5, replays // 4):
        found = run_replays(conformers(data / "tables"), RankingOptions(epsilon=0.5, want=want), count)
        yield Row(f"conformers with their timings, ε = 0.5, want {want}", str(found))


def large_sets(folder: Path) -> dict[str, Comparison]:
    options = TableOptions(reference="Reference", group="Dataset")
    table = read_comparison(folder / "gscdb137_Reaction_Energies.xlsx", options)
    sets = {name: table.take(table.groups == group) for group, name in enumerate(table.group_names)}
    return {name: each for name, each in sets.items() if len(each.rows) > _LARGE_SET and name not in _NOT_ENERGIES}


def conformers(folder: Path) -> Comparison:
    options = TableOptions(reference="dlpno", group="name", relative=True, cost_names=_TIMING_NAMES)
    return read_comparison(folder / "hutchison_data-final.csv", options, folder / "hutchison_total-timing.csv")


def contrived(gap: float, tasks: int = 2000) -> Comparison:
    """The hard case for a race: every rival is just too far behind, and the errors' sizes tell nothing more."""
    rng = np.random.default_rng(0)
    shares = {"best": 0.6} | {f"rival {number}": 0.6 - gap for number in range(7)}
    errors = {name: np.where(rng.permutation(tasks) < share * tasks, 0.1, 10) for name, share in shares.items()}
    return Comparison.of(np.zeros(tasks), errors)


def steady(bias: float, scatter: float, rival: float, tasks: int = 2000) -> Comparison:
    """One method's errors bunch just inside the tolerance. Its rival's are exponential, with this share inside."""
    rng = np.random.default_rng(0)
    quantiles = (rng.permutation(tasks) + 0.5) / tasks
    errors = {"steady": rng.normal(bias, scatter, tasks), "rival": np.log1p(-quantiles) / np.log1p(-rival)}
    return Comparison.of(np.zeros(tasks), errors)


def priced(table: Comparison) -> Comparison:
    costs = dict(zip(table.predictions, 10 ** np.random.default_rng(0).uniform(0, 2, 100), strict=False))
    return replace(table, cost_of=lambda rows: {name: cost * len(rows) for name, cost in costs.items()})


def at_percentile(table: Comparison, percentile: float, **options: float) -> RankingOptions:
    errors = [table.visible_errors(method) for method in table.predictions]
    return RankingOptions(epsilon=np.percentile(np.abs(errors), percentile), **options)


def run_replays(table: Comparison, options: RankingOptions, replays: int, first_seed: int = 0) -> Replays:
    tasks, costs = table.take(~table.zeros), table.cost_of(table.rows)
    truth = {name: np.mean(np.abs(tasks.visible_errors(name)) <= options.tolerance) for name in table.predictions}
    good = [name for name, share in truth.items() if share >= (options.want or max(truth.values()) - _MARGIN) - 1e-9]
    if options.want:
        good = [name for name in good if costs[name] == min(map(costs.__getitem__, good))] or [None]
    right, shares, held = [], [], []
    for seed in range(first_seed, first_seed + replays):
        replay = Replay(table, options, RaceRules(race=True, seed=seed))
        race = replay.run()
        right.append(race.winner in good)
        shares.append(race.cost_share)
        if race.winner:
            low, high = _winners_interval(replay, race.winner, race.tasks_run)
            held.append(low <= truth[race.winner] <= high)
    return Replays(np.mean(right), np.mean(shares), np.mean(held or [1]))


def _winners_interval(replay: Replay, winner: str, tasks_run: dict[str, int]) -> tuple[float, float]:
    """As in the race's ranking, without the rows of the methods that stopped sooner."""
    tasks = replay.first_tasks(tasks_run[winner])
    ran = {name: values for name, values in tasks.predictions.items() if tasks_run[name] >= tasks_run[winner]}
    return rank(replace(tasks, predictions=ran), replay.options).row(winner).chance_interval


def _overall(results: dict[str, Replays]) -> Replays:
    right, shares, held = zip(*results.values(), strict=True)
    return Replays(min(right), gmean(shares), min(held))


if __name__ == "__main__":
    main(measure)
