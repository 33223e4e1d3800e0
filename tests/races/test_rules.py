import numpy as np
import pytest
from scipy import stats

from benchmarks.races import at_percentile, contrived, large_sets, priced, run_replays, steady
from qcassay.analysis.selection import Comparison
from qcassay.analysis.selection.options import Budget, RaceRules, RankingOptions
from qcassay.analysis.selection.race.best import critical_values
from qcassay.analysis.selection.race.replay import Replay, rank_or_replay
from qcassay.analysis.selection.race.schedule import looks
from qcassay.api import rank
from qcassay.core.errors import InputError
from qcassay.core.sampling import inclusion_chances, random_task_order


def table(shares, tasks=400, seed=0, costs=None, **arrays):
    """Each method succeeds on exactly this share of the tasks."""
    rng = np.random.default_rng(seed)
    errors = {name: np.where(rng.permutation(tasks) < share * tasks, 0.1, 10.0) for name, share in shares.items()}
    comparison = Comparison.of(np.zeros(tasks), errors, **arrays)
    cost_of = (lambda rows: {name: cost * len(rows) for name, cost in costs.items()}) if costs else comparison.cost_of
    return Comparison(**vars(comparison) | {"cost_of": cost_of})


def replay(comparison, seed=0, budget=None, margin=0.05, **options):
    return Replay(comparison, RankingOptions(**options), RaceRules(race=True, seed=seed, margin=margin)).run(budget)


def test_tasks_are_drawn_in_proportion_to_their_weights():
    weights = np.array([1.0] * 30 + [5.0] * 10)
    orders = np.array([random_task_order(weights, seed) for seed in range(3000)])
    assert np.mean(orders[:, 0] >= 30) == pytest.approx(50 / 80, abs=0.025)
    counted = np.bincount(orders[:, :15].ravel()) / len(orders)
    assert inclusion_chances(weights, weights, 15) == pytest.approx(counted, abs=0.035)


def test_the_critical_values_allow_for_the_looks():
    """SciPy's integral of the looks' joint normal distribution is the independent value."""
    tasks = np.array(list(looks(2)))
    z = critical_values(tasks, 0.2, 2)
    last = np.argmax(z * np.sqrt(0.5 / tasks) <= 0.4) + 1
    correlation = np.sqrt(np.minimum.outer(tasks, tasks) / np.maximum.outer(tasks, tasks))[:last, :last]
    assert stats.multivariate_normal(cov=correlation, seed=0).cdf(z[:last]) == pytest.approx(0.965, abs=0.005)
    assert critical_values(np.array(10_000), 0.05, 10_000) == pytest.approx(stats.norm.ppf(0.965), abs=0.03)
    assert critical_values(tasks, 0.02, 2)[0] > critical_values(tasks, 0.05, 2)[0] > z[0]


@pytest.mark.parametrize(("bias", "scatter", "rival"), [(0.9, 0, 0.9), (0.85, 0.08, 0.85), (0.75, 0.25, 0.77)])
def test_a_steady_error_inside_the_tolerance_is_a_success(bias, scatter, rival):
    pair = steady(bias, scatter, rival)
    assert np.mean([replay(pair, seed).winner == "steady" for seed in range(100)]) >= 0.93


def test_a_method_just_beyond_the_margin_seldom_wins():
    pair = table({"best": 0.6, "behind": 0.545}, tasks=1000)
    assert np.mean([replay(pair, seed).winner == "behind" for seed in range(200)]) <= 0.07


def test_a_clear_winner_costs_little_and_losers_stop():
    race = replay(table({"a": 0.9, "b": 0.75, "c": 0.05}))
    assert (race.winner, race.state, race.running) == ("a", "settled", [])
    assert race.tasks_run["c"] <= 10 < race.tasks_run["b"] == race.tasks_run["a"]
    assert race.cost_share == pytest.approx(sum(race.tasks_run.values()) / 1200)


@pytest.mark.parametrize("want", [None, 0.7])
def test_a_race_sees_only_what_it_paid_for(want):
    seen = table({"a": 0.9, "b": 0.75, "c": 0.3}, costs={"a": 3, "b": 2, "c": 1})
    race, order = replay(seen, want=want), random_task_order(seen.weights)
    altered = {name: values.copy() for name, values in reversed(seen.predictions.items())}
    for name, count in race.tasks_run.items():
        altered[name][order[count:]] = 10.1 - altered[name][order[count:]]
    assert replay(Comparison(**vars(seen) | {"predictions": altered}), want=want) == race


def test_with_no_margin_a_small_study_gives_its_exact_best():
    close = table({"a": 0.5, "b": 0.55, "c": 0.45}, tasks=20)
    assert np.mean([replay(close, seed, margin=0).winner == "b" for seed in range(40)]) >= 0.9


def test_weights_decide_the_winner():
    heavy = np.arange(300) < 60
    errors = {"on heavy": np.where(heavy, 0.1, 10), "on light": np.where(heavy, 10, 0.1)}
    weighted = Comparison.of(np.zeros(300), errors, weights=np.where(heavy, 20.0, 1))
    ranking, _ = rank_or_replay(weighted, RankingOptions(), RaceRules(race=True), Budget())
    low, high = ranking.row("on heavy").chance_interval
    assert ranking.race.winner == "on heavy"
    assert low < 1200 / 1440 < high


def test_of_two_equal_methods_the_cheaper_wins():
    errors = np.random.default_rng(0).exponential(size=300)
    twins = Comparison.of(np.zeros(300), {"costly": errors, "thrifty": errors * 1.001})
    costs = {"cost_of": lambda rows: {"costly": 9.0 * len(rows), "thrifty": 1.0 * len(rows)}}
    assert replay(Comparison(**vars(twins) | costs)).winner == "thrifty"


def test_a_wanted_chance_tries_cheap_methods_first():
    ladder = table({"ff": 0.3, "xtb": 0.77, "dft": 0.9, "cc": 1}, costs={"ff": 1, "xtb": 10, "dft": 100, "cc": 1e4})
    races = [replay(ladder, seed, want=0.8) for seed in range(30)]
    assert {(race.winner, race.tasks_run["cc"]) for race in races} == {("dft", 0)}
    assert max(race.cost_share for race in races) < 0.01
    ranking, _ = rank_or_replay(table({"a": 0.3, "b": 0.6}), RankingOptions(want=0.8), RaceRules(race=True), Budget())
    assert (ranking.race.winner, ranking.recommended, ranking.want.verdict) == (None, None, "unreached")


def test_a_budget_is_never_passed():
    tie = Comparison.of(np.zeros(2000), dict.fromkeys("ab", np.linspace(0, 2, 2000)))
    ranking, _ = rank_or_replay(tie, RankingOptions(), RaceRules(race=True), Budget(budget_cpu_seconds=30))
    assert (ranking.race.state, ranking.race.cost, ranking.plan) == ("spent", 28, None)
    assert "may yet beat" in ranking.recommendation
    with pytest.raises(InputError, match="first round alone"):
        replay(tie, budget=5)


def test_the_command_replays_a_table(cli, cli_json, tmp_path):
    rows = np.column_stack([np.zeros(400), *table({"a": 0.9, "b": 0.7, "c": 0.1}).predictions.values()])
    np.savetxt(
        path := tmp_path / "t.csv", rows + np.arange(400)[:, None] ** 1.5, "%.3f", ",", header="ref,a,b,c", comments=""
    )
    (costs := tmp_path / "costs.csv").write_text("method,seconds\na,1\nb,1\nc,1\nref,97\n")
    command = ("rank", path, "--reference", "ref", "--race", "--seed", 3)
    found = cli_json(*command, "--costs", costs, "--report", tmp_path / "report.html")
    race = found["race"]
    assert (race["winner"], found["recommended"], [each["method"] for each in found["methods"]]) == ("a", "a", [*"abc"])
    assert race["cost_share"] == pytest.approx((sum(race["tasks_run"].values()) + 97 * race["tasks_run"]["a"]) / 40_000)
    assert rank(path, reference="ref", race=True, seed=3).race.tasks_run == race["tasks_run"]
    assert "stopped" in cli(*command).stdout
    assert "needs race" in cli("rank", path, "--reference", "ref", "--seed", 1).stderr
    assert "needs whole groups" in cli(*command, "--criterion", "order").stderr


@pytest.mark.slow
def test_on_public_sets_a_race_is_right_for_a_tenth_of_the_cost(shared_data):
    sets = large_sets(shared_data / "tables").values()
    best = [run_replays(each, at_percentile(each, 40), 200, first_seed=5000) for each in sets]
    assert min(each.right for each in best) >= 0.95
    assert min(each.held for each in best) >= 0.93
    assert stats.gmean([each.cost_share for each in best]) <= 0.1
    assert min(run_replays(priced(each), at_percentile(each, 60, want=0.7), 40).right for each in sets) >= 0.95
    assert run_replays(contrived(0.1), RankingOptions(), 200).right >= 0.95
    assert run_replays(contrived(0.051), RankingOptions(), 400, first_seed=5000).right >= 0.92
