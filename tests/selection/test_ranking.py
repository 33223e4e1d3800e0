import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks.simulated_study import hydrogen_clusters, simulated_results
from qcassay.analysis.selection import Comparison, rank, rank_study, score
from qcassay.analysis.selection.options import RankingOptions
from qcassay.core.errors import ConflictError, InputError
from qcassay.core.jsonable import to_plain
from qcassay.core.ranking import as_ranking


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def ranked(reference, predictions, groups="all", weights=1.0, **options):
    return rank(Comparison.of(reference, predictions, groups=groups, weights=weights), RankingOptions(**options))


def by_name(ranking):
    return {entry.method: entry for entry in ranking.methods + ranking.baselines}


def test_an_exact_method_pays_only_the_aic(rng):
    reference = rng.normal(0, 10, 40)
    ranking = ranked(reference, {"exact": reference, "constant": np.full(40, 3.0)}, groups=np.arange(40) % 2)
    exact, constant = ranking.methods
    assert (exact.d_hat, exact.penalty, exact.mae, exact.groups["0"].sigma) == (0, pytest.approx(4), 0, 0)
    assert constant.score == pytest.approx(ranking.baselines[0].score)
    assert "AIC" in ranking.score_notes[0]


def test_predictions_beyond_the_bound_are_neither_errors_nor_a_bias():
    found = score([30.0, 2.0, 0.0, 8.0], [400.0, 90.0, 3.0, 250.0], bounds="nonpositive")
    assert (found.d_hat, found.mae, found.groups["all"].mu, found.observed_success) == (0, 0, 0, 1)


@pytest.mark.parametrize("size", [1, 2, 3, 5])
def test_tiny_groups_are_not_rewarded(rng, size):
    errors = rng.normal(0, 20, 3000)
    assert score(errors, 0, groups=np.arange(3000) // size).score > score(errors, 0).score


def test_a_group_of_one_cannot_hide_its_error():
    assert score([0.0], [0.5]).score == 2
    assert score([0.0], [1e6]).d_hat == pytest.approx(0.5 + math.log(1e6 * math.sqrt(2 * math.pi) / 2))


@pytest.mark.parametrize("model", ["gaussian", "laplace", "student"])
def test_one_huge_residual_is_named(rng, model):
    errors = rng.normal(0, 1, 200)
    errors[17] = 1e6
    found = score(errors, 0, error_model=model)
    assert 0 < found.success_probability < score(np.delete(errors, 17), 0, error_model=model).success_probability
    assert (found.outliers[0].row, found.outliers[0].residual) == (17, 1e6)


values = st.sampled_from([0.0, 1.0, -1.0, 2.0, 0.3, 1e-9, 7.5, -40.0, 1e6, -1e15, math.nan])


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(
            values, values, values, st.sampled_from("ab"), st.sampled_from(["none", "nonnegative", "nonpositive"])
        ),
        min_size=1,
        max_size=14,
    ),
    st.sampled_from(["gaussian", "laplace", "student", "auto"]),
    st.sampled_from(["error", "order", "screen"]),
    st.sampled_from(["auto", "count"]),
)
@pytest.mark.filterwarnings("error")
def test_any_numbers_give_a_finite_ranking_or_a_message(rows, model, criterion, failures):
    reference, first, second, groups, bounds = zip(*rows, strict=True)
    comparison = Comparison.of(reference, {"x": first, "y": second}, groups=groups, bounds=bounds)
    try:
        ranking = rank(comparison, RankingOptions(error_model=model, criterion=criterion, failures=failures))
    except InputError:
        return
    # NaN and infinity would turn into null, which no field that is always a number accepts.
    assert as_ranking(to_plain(ranking)) == ranking
    assert all(0 <= entry.success_probability <= 1 and entry.penalty >= 0 for entry in ranking.methods)
    assert all(0 <= entry.chance_interval[0] < entry.chance < entry.chance_interval[1] <= 1 for entry in ranking.rows)
    chances = [entry.chance for entry in ranking.methods]
    assert chances == sorted(chances, reverse=True)


@pytest.mark.parametrize(
    ("draw", "shape"), [(stats.norm(), "gaussian"), (stats.laplace(), "laplace"), (stats.t(3), "student")]
)
def test_the_score_finds_the_true_error_model(rng, draw, shape):
    errors, groups = 4 * draw.rvs(6000, random_state=rng), np.arange(6000) % 12
    alike = score(errors, 0, groups=groups, error_model="auto")
    assert (alike.error_model, list(alike.groups), len(alike.error_model_scores)) == (shape, ["all"], 6)
    assert len(score(errors * (1 + groups), 0, groups=groups, error_model="auto").groups) == 12


def test_weights_follow_eq_23_and_24(rng):
    errors, weights = rng.normal(0, 3, 100), np.repeat([14.0, 7.0], 50)
    ranking = ranked(errors, {"m": 0}, weights=weights)
    assert ranking.effective_tasks == 75
    assert ranking.methods[0].d_hat == pytest.approx(score(np.r_[errors[:50], errors], 0).d_hat / 2)
    assert ranked(errors, {"m": 0}, weights=np.arange(100) > 9).dropped == {"a weight of zero": 10}


def test_equal_methods_tie_and_different_ones_do_not(rng):
    errors = rng.normal(0, 2, 300)
    ranking = ranked(np.zeros(300), {"a": errors, "b": 1.01 * rng.permutation(errors), "c": 2 * errors})
    assert {name: set(e.tied_with) for name, e in by_name(ranking).items() if name != "none"} == {
        "a": {"b"},
        "b": {"a"},
        "c": set(),
    }
    assert "cannot tell it apart from b" in ranking.recommendation


def test_intervals_cover_the_true_success_measure(rng):
    truth = score(3 * stats.norm.ppf((np.arange(20_000) + 0.5) / 20_000), 0).success_probability
    ranking = ranked(np.zeros(150), {str(sample): rng.normal(0, 3, 150) for sample in range(100)})
    covered = sum(entry.success_interval[0] <= truth <= entry.success_interval[1] for entry in ranking.methods)
    assert 88 <= covered < 100


def test_the_sweep_over_epsilon_equals_rankings_at_each(rng):
    predictions = {
        "even": rng.normal(0, 0.6, 200),
        "spiky": np.where(np.arange(200) % 20, 0.01, 9) * rng.normal(size=200),
    }
    sweep = ranked(np.zeros(200), predictions, error_model="student").epsilon_sweep
    assert [next(iter(case.success_probability)) for case in (sweep[0], sweep[-1])] == ["spiky", "even"]
    for case in sweep:
        alone = ranked(np.zeros(200), predictions, error_model="student", epsilon=case.epsilon)
        assert case.success_probability == {entry.method: entry.success_probability for entry in alone.methods}
        assert case.chance == pytest.approx({entry.method: entry.chance for entry in alone.methods})


def test_the_group_that_decides_is_named(rng):
    errors, groups = rng.normal(0, 1, 300), np.repeat(["easy", "hard", "other"], 100)
    predictions = {"a": errors, "b": errors * np.where(groups == "hard", 9, 1)}
    by_chance = ranked(np.zeros(300), predictions, groups=groups)
    assert [(driver.name, driver.lead) for driver in by_chance.driving_groups] == [
        ("hard", pytest.approx(by_chance.methods[0].chance - by_chance.methods[1].chance, abs=0.01))
    ]
    ranking = ranked(np.zeros(300), predictions, groups=groups, rank_by="score")
    [driver] = ranking.driving_groups
    assert driver.name == "hard"
    assert driver.lead == pytest.approx(ranking.methods[1].score - ranking.methods[0].score)


def test_failures_are_dropped_with_a_reason_or_counted(rng):
    reference = rng.normal(0, 50, 200)
    steady = reference + rng.normal(0, 1.2, 200)

    def with_gaps(count, **options):
        fragile = np.where(np.arange(200) < count, np.nan, reference + (steady - reference) / 1.2)
        return ranked(reference, {"steady": steady, "fragile": fragile, "empty": np.nan}, **options)

    dropped = with_gaps(20, failures="drop")
    assert (dropped.tasks, dropped.dropped) == (180, {"no value from fragile (20)": 20})
    assert (dropped.methods[0].method, dropped.methods[0].failures) == ("fragile", 20)
    assert "no values: empty" in dropped.notes[0]
    by_default = with_gaps(20)
    assert (by_default.tasks, by_default.scored_tasks, by_default.dropped) == (200, 180, {})
    assert by_name(by_default)["fragile"].score == dropped.methods[0].score
    assert by_name(by_default)["fragile"].observed_success == pytest.approx(0.9 * dropped.methods[0].observed_success)
    for counted in (with_gaps(20, failures="count", rank_by="score"), with_gaps(150)):
        assert (counted.tasks, counted.methods[0].method) == (200, "steady")
    assert with_gaps(150, failures="drop").tasks == 50


def test_failing_never_helps_a_method_that_is_worse_than_a_guess(rng):
    reference, wild = rng.normal(0, 2, 400), np.tile(rng.normal(0, 90, 200), 2)
    gaps = np.where(np.arange(400) < 200, np.nan, reference + wild)
    entries = by_name(ranked(reference, {"whole": reference + wild, "gaps": gaps}, failures="count"))
    assert entries["gaps"].score >= entries["whole"].score


def test_measures_of_order_agree_with_plain_counting(rng):
    reference, groups = rng.normal(0, 3, 200).round(), np.arange(200) % 10
    prediction = (reference + rng.normal(0, 2, 200)).round()
    found = score(reference, prediction, groups=groups)
    correlations = [stats.spearmanr(reference[groups == g], prediction[groups == g]).statistic for g in range(10)]
    assert found.median_spearman == pytest.approx(np.median(correlations))
    pairs = [(i, j) for i, j in combinations(range(200), 2) if groups[i] == groups[j] and reference[i] != reference[j]]
    agreements = [np.sign((reference[i] - reference[j]) * (prediction[i] - prediction[j])) for i, j in pairs]
    assert found.ordered_pairs == pytest.approx((np.mean(agreements) + 1) / 2)


def test_a_screen_counts_the_hits_that_it_loses():
    reference = np.arange(20.0)
    prediction = np.where(reference == 1, 12.5, reference)
    assert score(reference, prediction).false_negatives == 0.5
    assert score(reference, prediction, screen_keep=0.7).false_negatives == 0
    assert score(reference, prediction, screen_highest=True).false_negatives == 0


@pytest.mark.parametrize("criterion", ["order", "screen"])
def test_a_method_on_the_wrong_scale_can_win_on_order(rng, criterion):
    reference, groups = rng.normal(0, 2, 600), np.arange(600) // 20
    predictions = {"stretched": 9 * reference + rng.normal(0, 2, 600), "noisy": reference + rng.normal(0, 2, 600)}
    assert ranked(reference, predictions, groups, pooled=True).methods[0].method == "noisy"
    ranking = ranked(reference, predictions, groups, pooled=True, criterion=criterion)
    assert (ranking.methods[0].method, ranking.scored_tasks) == ("stretched", {"order": 300, "screen": 60}[criterion])
    assert ranking.baselines[0].d_hat == pytest.approx(ranking.scored_tasks * math.log(2))


@pytest.fixture
def study(rng):
    structures, tasks = hydrogen_clusters(10, max_atoms=3)
    noise = rng.normal(0, 1, len(structures.names))
    return simulated_results(structures, tasks, {"good": noise, "cheap": 5 * noise}, cpu_seconds=[10.0, 1.0])


def test_a_study_is_costed_over_the_structures_that_its_ranked_tasks_use(study):
    # The lone cation and anion belong to no task.
    assert [entry.cpu_seconds for entry in rank_study(study).methods] == [1210, 121]
    cation = list(study.structures.names).index("dense-1-H3+")
    study.energies_hartree[cation, 1] = np.nan
    waiting = rank_study(study)
    assert (waiting.dropped, waiting.methods[0].cpu_seconds) == ({"calculations still to come": 1}, 1200)
    study.failed[cation, 1] = True
    assert rank_study(study, failures="drop").dropped == {"no value from cheap (1)": 1}
    assert rank_study(study, methods="GOOD").tasks == 120
    with pytest.raises(ConflictError):
        rank_study(replace(study, energies_hartree=study.energies_hartree * np.nan))


def test_a_study_is_ranked_with_and_without_flagged_tasks(study):
    flags = np.full(study.failed.shape, np.nan, np.float32)
    flags[list(study.structures.names).index("dense-1-H2"), 0] = 0.4
    study = replace(study, flag_values={"short_distance": flags})
    whole, clean = rank_study(study), rank_study(study, drop_flags="short_distance")
    assert [entry.flagged_tasks for entry in whole.methods] == [4, 0]
    assert (whole.without_flagged.tasks, clean.tasks) == (116, 116)
    assert whole.without_flagged.success_probability["good"] == clean.methods[0].success_probability
    with pytest.raises(InputError, match="no flag 'short'"):
        rank_study(study, drop_flags="short")


def test_dropping_a_flag_that_is_raised_nowhere_drops_nothing(study):
    assert rank_study(study, drop_flags="outlier,short_distance").tasks == 120
    with pytest.raises(InputError, match="no flag 'short'"):
        rank_study(study, drop_flags="any,short")


def test_a_reference_method_and_a_unit(study):
    [entry] = rank_study(replace(study, reference="good"), unit="kJ/mol").methods
    in_kcal = rank_study(replace(study, reference="good")).methods[0]
    assert (entry.method, entry.mae, entry.score) == (
        "cheap",
        pytest.approx(4.184 * in_kcal.mae),
        pytest.approx(in_kcal.score),
    )
