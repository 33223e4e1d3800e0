"""The estimator as mathematics, on arrays."""

import numpy as np
import pytest
from scipy import optimize, stats

from benchmarks.chances import SHAPES, Table, distances_near_certainty, false_partings, public_tables, run_trials
from qcassay.analysis.selection.chance import estimate_chances, interval, tolerance_met, without_luck
from qcassay.analysis.selection.outcomes import Outcomes
from qcassay.analysis.selection.sample import FOLDS, Sample, deal_folds
from qcassay.analysis.selection.size_model import modelled_chance
from qcassay.analysis.selection.ties import find_ties


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def outcomes(errors, tolerance=1.0, weights=None, units=None):
    errors = np.atleast_2d(errors)
    return Outcomes.of_errors(
        errors, tolerance, Sample.of(np.ones(errors.shape[1]) if weights is None else weights, units)
    )


def chances(*arguments, **options):
    return estimate_chances(outcomes(*arguments, **options))


def test_the_model_agrees_with_its_posterior_by_quadrature():
    sizes = np.array([0.2, 0.35, 0.5, 0.8, 1.3, 2.4])
    centres, spreads = np.meshgrid(np.sinh(np.linspace(-5, 5, 700)), np.geomspace(0.05, 100, 300))
    widths, evidence, within = np.gradient(centres, axis=1), [], []
    for power in np.linspace(0, 1, 5):
        # On the scale of the geometric mean, the powers share their priors.
        scaled = stats.boxcox(sizes, power) * stats.gmean(sizes) ** (1 - power)
        posterior = widths * stats.norm.pdf(scaled[:, None, None], centres, spreads).prod(axis=0)
        evidence.append(posterior.sum())
        within.append(np.average(stats.norm.cdf(0, centres, spreads), weights=posterior))
    assert modelled_chance(sizes, np.ones(6)) == pytest.approx(np.average(within, weights=evidence), abs=1e-4)


@pytest.mark.parametrize(("hits", "tasks"), [(0, 10), (7, 10), (30, 30), (500, 1000)])
def test_the_interval_is_clopper_and_pearsons(hits, tasks):
    assert interval(hits / tasks, tasks) == pytest.approx(stats.binomtest(hits, tasks).proportion_ci())


def test_the_luck_of_two_rivals_is_that_of_the_normal_formula():
    covariance, gap = np.array([[0.004, 0.001], [0.001, 0.004]]), 0.08
    spread = np.sqrt(0.006)
    luck = spread * stats.norm.pdf(gap / spread)
    fair = without_luck(np.array([0.5, 0.5 + gap]), covariance)
    assert fair == pytest.approx([0.5 + luck, 0.5 + gap - luck], abs=0.003)
    assert without_luck(np.array([0.1, 0.9]), covariance / 4) == pytest.approx([0.1, 0.9], abs=1e-9)


def test_luck_never_reverses_the_order_nor_changes_the_mean(rng):
    for _ in range(30):
        estimates, noise = rng.uniform(0.4, 0.6, 8).round(2), rng.normal(size=(8, 8)) * rng.uniform(0, 0.03, (8, 1))
        fair, order = without_luck(estimates, noise @ noise.T), np.argsort(-estimates)
        assert fair[order] == pytest.approx(optimize.isotonic_regression(fair[order], increasing=False).x)
        assert fair.mean() == pytest.approx(estimates.mean())


def test_the_winner_of_many_equals_keeps_its_interval(rng):
    held, stated, counted = [], [], []
    for errors in rng.normal(size=(200, 16, 30)):
        found = outcomes(errors, stats.norm.ppf(0.75))
        winner, fair = found.estimates.argmax(), estimate_chances(found)
        held.append(fair.low[winner] <= 0.5 <= fair.high[winner])
        stated.append(fair.chance[winner])
        counted.append(found.observed.max())
    assert np.mean(held) >= 0.93
    assert np.mean(stated) - 0.5 < (np.mean(counted) - 0.5) / 2


def test_nothing_depends_on_the_unit_the_signs_or_the_order_of_tasks(rng):
    errors, weights, order = rng.laplace(size=(4, 25)), rng.uniform(0.2, 1, 25), rng.permutation(25)
    changed = 627.5 * (errors * rng.choice([-1, 1], errors.shape))[:, order]
    first, second = chances(errors, weights=weights), chances(changed, 627.5, 3 * weights[order])
    assert np.array(list(vars(first).values())) == pytest.approx(np.array(list(vars(second).values())))


@pytest.mark.parametrize("tasks", [300, 20_000])
def test_with_many_tasks_the_chance_is_the_count(rng, tasks):
    errors = rng.standard_t(2, tasks) + 3 * (rng.random(tasks) < 0.3)
    assert chances(errors).chance[0] == pytest.approx(np.mean(np.abs(errors) <= 1), abs=3 / tasks)


@pytest.mark.parametrize("miss", [np.nan, 500.0])
def test_failures_and_wild_errors_are_counted_and_not_smeared(rng, miss):
    assert chances(np.r_[rng.uniform(0.05, 0.2, 8), miss, miss]).chance[0] == pytest.approx(0.8, abs=0.011)


def test_an_error_of_exactly_the_tolerance_is_a_success():
    assert outcomes([2.2 - 1.2, 1.1 - 0.1, 1.01]).observed == pytest.approx(2 / 3)


@pytest.mark.parametrize("tasks", [1, 2, 6, 36])
def test_no_sample_is_certain(tasks):
    found = chances(np.array([[0.0], [1e9]]) * np.ones(tasks))
    assert (0 < found.chance[1] < 0.11, 0.89 < found.chance[0] < 1, found.high[0], found.low[1]) == (True, True, 1, 0)
    assert found.low[0] <= 0.025 ** (1 / tasks) and found.high[1] >= 1 - 0.025 ** (1 / tasks)


def test_weights_set_the_share_and_cost_certainty():
    errors = np.repeat([0.0, 50.0], 100)
    found = chances(errors, weights=np.repeat([9.0, 1.0], 100))
    assert found.chance[0] == pytest.approx(0.9)
    assert found.independent_tasks[0] < 1.1 * 1000**2 / 8200


def test_copies_of_a_task_add_no_certainty_if_they_are_one_unit(rng):
    errors = rng.normal(size=40)
    together = chances(np.repeat(errors, 10), units=np.arange(400) // 10)
    assert together.independent_tasks[0] == pytest.approx(40, rel=0.2)
    assert chances(rng.normal(size=400), units=np.arange(400) // 10).independent_tasks[0] > 200


def test_folds_are_even_and_keep_a_unit_whole():
    folds = deal_folds(3 * (np.arange(200) // 4)).reshape(50, 4)
    assert (np.ptp(folds, axis=1).max(), np.bincount(folds[:, 0]).tolist()) == (0, [50 // FOLDS] * FOLDS)


def test_the_tolerance_is_met_by_nine_fresh_tasks_in_ten(rng):
    sample = Sample.of(np.ones(19))
    met = [2 * stats.cauchy.cdf(tolerance_met(errors, sample)) - 1 for errors in rng.standard_cauchy((1000, 19))]
    assert np.mean(met) == pytest.approx(0.9, abs=0.007)
    assert tolerance_met(np.arange(8.0), Sample.of(np.ones(8))) is None
    assert tolerance_met(np.r_[np.arange(17.0), np.nan, np.nan], sample) is None


@pytest.mark.parametrize("shape", SHAPES)
def test_equal_methods_are_seldom_told_apart(shape):
    assert false_partings(SHAPES[shape], 2, 500) <= 0.07
    assert false_partings(SHAPES[shape], 6, 200) <= 0.07


def test_failures_and_errors_of_many_scales_do_not_part_equal_methods(rng):
    draws = np.exp(3 * rng.normal(size=(300, 6, 8)))
    draws[rng.random(draws.shape) < 0.1] = np.nan
    assert np.mean([not find_ties(outcomes(errors)).all() for errors in draws]) <= 0.07


def test_real_differences_are_found(rng):
    parted = [not find_ties(outcomes(errors * [[1], [3]])).all() for errors in rng.normal(size=(100, 2, 22))]
    assert np.mean(parted) > 0.75
    # Neither succeeds often, and only the size of the errors tells.
    assert not find_ties(outcomes(rng.normal(size=(2, 10)) * [[3], [90]])).all()
    # Both always succeed, and then it does not matter.
    assert find_ties(outcomes(rng.normal(size=(2, 50)) * [[0.001], [0.1]])).all()


@pytest.mark.parametrize("shape", SHAPES)
def test_the_model_beats_the_count_near_certainty(shape):
    ours, count = distances_near_certainty(SHAPES[shape], 400)
    assert ours < 0.9 * count


def test_the_trial_on_made_up_tables(rng):
    tables = [
        Table(rng.uniform(0.3, 2, (8, 1)) * rng.standard_t(4, (8, 500)) + rng.normal(size=(8, 1))) for _ in range(9)
    ]
    found = run_trials(tables, 10, 90)
    assert min(found.winner.coverage, found.plan.coverage) >= 0.93
    assert found.winner.distance < found.count.distance and found.plan.distance < found.counted_plan.distance


@pytest.mark.slow
@pytest.mark.parametrize("size", [10, 30, 100])
def test_the_trial_on_public_tables(shared_data, size):
    for name, tables in public_tables(shared_data / "tables").items():
        found = run_trials(tables, size, 400, seed=1)
        assert min(found.winner.coverage, found.plan.coverage) >= 0.93, name
        assert max(found.winner.distance, found.plan.distance) < (found.count.distance if size == 10 else 6), name
