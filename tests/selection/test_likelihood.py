import json
import math

import numpy as np
import pytest
from scipy import optimize, stats

from benchmarks.selection import tic_and_gap
from qcassay.analysis.selection import Comparison, score
from qcassay.analysis.selection.error_models import ERROR_MODELS
from qcassay.analysis.selection.fitting import fit_errors
from qcassay.analysis.selection.likelihood import task_terms

DISTRIBUTIONS = {
    "gaussian": stats.norm(),
    "laplace": stats.laplace(scale=0.5**0.5),
    "student": stats.t(4, scale=0.5**0.5),
}
every_model = pytest.mark.parametrize("model", ERROR_MODELS.values(), ids=ERROR_MODELS)


def errors_of(reference, prediction, epsilon=1.0, **tasks):
    comparison = Comparison.of(reference, {"m": prediction}, **tasks)
    return comparison.errors(comparison.predictions["m"], epsilon)


def losses(errors, model, mu, sigma):
    return task_terms(errors, model, np.array([mu], float), np.array([sigma], float)).loss


def mixed_errors(rng, tasks, spread):
    reference = rng.normal(0, 3, tasks)
    bounds = rng.choice(["none", "nonnegative", "nonpositive"], tasks)
    return errors_of(reference, reference + spread * (1 + rng.standard_t(3, tasks)), bounds=bounds)


def test_golden_points(golden):
    for point in json.loads((golden / "success.json").read_text())["points"]:
        errors = errors_of(point["reference"], point["prediction"], point["epsilon"], bounds=point["bound"])
        [loss] = losses(errors, ERROR_MODELS[point["error_model"]], point["mu"], point["sigma"])
        assert loss == pytest.approx(point["neg_log_p"], rel=1e-8), point


@pytest.mark.parametrize("grouping", ["pooled", "per_group"])
def test_golden_fits(golden, cli_json, grouping):
    groups = ["--group", "group"] * (grouping == "per_group")
    ranking = cli_json("rank", golden / "success_table.csv", "--reference", "reference", "--bound", "bound", *groups)
    assert ranking["tasks"] == 360
    assert [entry["method"] for entry in ranking["methods"]] == ["tight", "fat_tailed"]
    for entry in ranking["methods"]:
        expected = json.loads((golden / "success.json").read_text())["fits"][entry["method"]][grouping]
        assert (entry["d_hat"], entry["penalty"]) == pytest.approx((expected["d_hat"], expected["tic"]), abs=1e-4)
        assert entry["success_probability"] == pytest.approx(math.exp(-(expected["d_hat"] + expected["tic"]) / 360))
        for name, group in expected.get("groups", {"all": expected}).items():
            found = [entry["groups"][name][field] for field in ("mu", "sigma", "d_hat", "penalty")]
            assert found == pytest.approx([group[field] for field in ("mu", "sigma", "d_hat", "tic")], abs=1e-4)


@every_model
def test_probabilities_agree_with_scipy(model):
    errors, distribution = mixed_errors(np.random.default_rng(0), 200, 1.0), DISTRIBUTIONS[model.name]
    lower, upper = errors.windows()
    expected = distribution.cdf((upper - 0.3) / 2.5) - distribution.cdf((lower - 0.3) / 2.5)
    assert np.exp(-losses(errors, model, 0.3, 2.5)) == pytest.approx(expected, rel=1e-9)


@every_model
@pytest.mark.parametrize("sigma", [0.3, 3.0, 3e7])
def test_derivatives_agree_with_finite_differences(model, sigma):
    errors, step = mixed_errors(np.random.default_rng(1), 50, sigma), 1e-4
    terms = task_terms(errors, model, np.array([0.2]), np.array([sigma]))

    def at(m, s):
        return losses(errors, model, 0.2 + sigma * m * step, sigma * math.exp(s * step))

    assert terms.d_m == pytest.approx((at(1, 0) - at(-1, 0)) / (2 * step), rel=1e-5, abs=1e-5)
    assert terms.d_s == pytest.approx((at(0, 1) - at(0, -1)) / (2 * step), rel=1e-5, abs=1e-5)
    step = 5e-3 if sigma > 1e3 else step
    close = {"rel": 1e-3, "abs": 1e-3}
    assert terms.d_mm == pytest.approx((at(1, 0) - 2 * at(0, 0) + at(-1, 0)) / step**2, **close)
    assert terms.d_ss == pytest.approx((at(0, 1) - 2 * at(0, 0) + at(0, -1)) / step**2, **close)
    assert terms.d_ms == pytest.approx((at(1, 1) - at(1, -1) - at(-1, 1) + at(-1, -1)) / (4 * step**2), **close)


@every_model
def test_no_other_optimiser_finds_a_lower_point(model):
    rng = np.random.default_rng(2)
    for _ in range(15):
        errors = mixed_errors(rng, rng.integers(8, 60), 10 ** rng.uniform(0, 3))
        fit = fit_errors(errors, model)

        def d_hat(x, errors=errors, fit=fit):
            return losses(errors, model, fit.mu[0] + x[0] * fit.sigma[0], fit.sigma[0] * math.exp(x[1])).sum()

        assert optimize.minimize(d_hat, [0.3, 0.3], method="Nelder-Mead").fun > fit.d_hat[0] - 1e-3


@pytest.mark.parametrize(("shape", "least_tic"), [("gaussian", 1.9), ("laplace", 3.0)])
def test_the_tic_is_the_gap_to_fresh_data(shape, least_tic):
    """A Gaussian is fitted to Gaussian errors, and to errors whose heavy tails make the AIC's 2 too small."""
    tic, gap = tic_and_gap(DISTRIBUTIONS[shape])
    assert tic == pytest.approx(gap, rel=0.1)
    assert tic > least_tic


@every_model
def test_binning_changes_the_score_by_little(model):
    errors = mixed_errors(np.random.default_rng(4), 30_000, 4.0)
    binned = errors.binned()
    assert len(binned.residuals) < 4000
    exact, rough = fit_errors(errors, model), fit_errors(binned, model)
    assert rough.d_hat == pytest.approx(exact.d_hat, rel=1e-4)
    assert rough.tic == pytest.approx(exact.tic, rel=0.02)


@pytest.mark.parametrize("model", ERROR_MODELS)
def test_the_score_ignores_units_shifts_and_order(model):
    rng = np.random.default_rng(5)
    reference, errors, groups = rng.normal(0, 9, 90), rng.normal(1, 2, 90), np.arange(90) % 3
    plain, order = score(reference, reference + errors, groups=groups, error_model=model), rng.permutation(90)
    x, y = reference[order] / 627.5094740631, (reference + errors + 40)[order] / 627.5094740631
    other = score(x, y, groups=groups[order], unit="hartree", error_model=model)
    assert (other.d_hat, other.penalty) == pytest.approx((plain.d_hat, plain.penalty), rel=1e-4)


def test_wide_errors_reduce_to_the_rmsd():
    errors = np.random.default_rng(6).normal(0, 300, 500)
    found = score(errors - errors.mean(), 0)
    assert found.d_hat == pytest.approx(250 + 250 * math.log(math.pi * found.rmsd**2 / 2), rel=1e-5)  # Eq. 14
