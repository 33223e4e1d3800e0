import io
import json
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.simulated_study import hydrogen_clusters, pair_sums, planted, simulated_results
from qcassay.analysis.pairs.distances import task_energies_hartree
from qcassay.analysis.pairs.fitting import fit_pairs
from qcassay.analysis.pairs.linear_correction import Correction
from qcassay.analysis.pairs.options import PairOptions
from qcassay.analysis.pairs.potential import PairCurve, PairPotential, parse_pair_potential
from qcassay.analysis.pairs.tasks import PairTasks
from qcassay.analysis.selection import fit_pair_potential, plan_budget, rank_study
from qcassay.analysis.selection.error_models import ERROR_MODELS, GAUSSIAN
from qcassay.analysis.selection.likelihood import Errors, task_terms
from qcassay.api import calculate
from qcassay.core.errors import InputError
from qcassay.core.structure import Structure
from qcassay.core.units import KCAL_MOL_PER_HARTREE
from qcassay.methods.names import as_it_runs


@pytest.fixture(scope="module")
def clusters():
    return hydrogen_clusters(100)


def study(structures, tasks, potential, seed=1, noise=1.5):
    scatter = np.random.default_rng(seed).normal(0, noise, len(tasks.names))
    return simulated_results(structures, tasks, {"m": -pair_sums(structures, potential)}, scatter)


@pytest.mark.parametrize("model", ERROR_MODELS)
def test_a_planted_potential_is_recovered(clusters, model):
    [sweep] = fit_pair_potential(study(*clusters, planted), "m", max_degree=30, error_model=model).sweeps
    assert 4 <= sweep.degree <= 6
    truth = planted(np.array(sweep.distances_angstrom))
    assert np.linalg.norm(sweep.curve_kcal_mol - truth) < 0.1 * np.linalg.norm(truth)
    assert (np.diff(sweep.d_hat_change) < 1e-9).all()


def test_the_papers_sweep_reaches_degree_100_and_the_ranking_agrees_with_it(clusters):
    results = study(*clusters, planted)
    fit = fit_pair_potential(results, "M", free_mu=True)
    assert len(fit.sweeps[0].aic_change) == 100
    assert fit.potential.curves[0].cutoff_angstrom == pytest.approx(2.5, abs=0.05)
    corrected, plain = rank_study(results, {"a1": fit}).methods
    assert (corrected.method, corrected.cpu_seconds) == ("m+pp:a1", plain.cpu_seconds)
    assert corrected.score - plain.score == pytest.approx(min(fit.sweeps[0].tic_change), abs=1e-3)
    assert corrected.success_probability == pytest.approx(fit.success_after)


def test_a_few_huge_errors_do_not_spoil_the_curve(clusters):
    structures, tasks = clusters
    noise = np.random.default_rng(0).standard_t(1.5, len(tasks.names))
    results = simulated_results(structures, tasks, {"m": -pair_sums(structures, planted)}, noise)

    def misfit(**options):
        [sweep] = fit_pair_potential(results, "m", max_degree=4, cutoff_angstrom=2.5, **options).sweeps
        return np.linalg.norm((sweep.curve_kcal_mol or 0) - planted(np.array(sweep.distances_angstrom)))

    assert misfit() < 0.5 * misfit(error_model="gaussian")


def test_a_potential_is_fitted_and_ranked_as_it_will_run():
    """Part of this error is a bias, which the paper's fit leaves to a μ that the corrected method does not have."""
    structures, tasks = hydrogen_clusters(60, max_atoms=2)

    def biased(structures, tasks, seed):
        return study(structures, tasks, lambda r, *_: np.where(r < 6, 40 * r - 100, 0), seed, noise=0.5)

    results = biased(structures, tasks, 1)
    fits = {key: fit_pair_potential(results, "m", max_degree=6, free_mu=key == "b") for key in "ab"}
    ranking = rank_study(results, fits)
    assert (ranking.recommended, fits["a"].held_out.helps) == ("m+pp:a", True)
    assert ranking.row("m+pp:b").correction.endswith("free μ")

    fresh = biased(*hydrogen_clusters(600, max_atoms=2, seed=2), 2)
    for key, fit in fits.items():
        [added] = task_energies_hartree([fit.potential], fresh.structures, fresh.tasks.coefficients)
        shifted = replace(fresh.tasks, reference_kcal_mol=fresh.tasks.reference_kcal_mol - added * KCAL_MOL_PER_HARTREE)
        low, high = ranking.row(f"m+pp:{key}").chance_interval
        assert low <= rank_study(replace(fresh, tasks=shifted)).methods[0].observed_success <= high


def test_a_potential_that_fails_on_held_out_tasks_is_never_advised(clusters):
    results = study(*clusters, planted)
    fit = fit_pair_potential(results, "m", max_degree=5, cutoff_angstrom=2.5)
    wild = PairPotential(method="m", curves=[CURVE.model_copy(update={"elements": ("H", "H")})])
    ranking = rank_study(results, {"a": replace(fit, held_out=replace(fit.held_out, potentials=[wild] * 5))})
    entry = ranking.row("m+pp:a")
    assert (entry.mae < ranking.row("m").mae, entry.advisable, ranking.recommended) == (True, False, "m")
    assert ("m+pp:a" in ranking.hull, plan_budget(ranking, 1e9).shares) == (False, {"m": 1})


def test_no_fold_is_fitted_to_its_own_tasks(clusters):
    results, options = study(*clusters, planted), PairOptions(method="m", max_degree=4, cutoff_angstrom=2.5)
    tasks = PairTasks.of(results, options)
    spoilt = replace(tasks.errors, residuals=tasks.errors.residuals + 3 * (tasks.folds == 2))
    first, second = (fit_pairs(each, options).held_out for each in (tasks, replace(tasks, errors=spoilt)))
    assert [a == b for a, b in zip(first.potentials, second.potentials, strict=True)] == [n == 2 for n in range(5)]
    ranking = rank_study(results, {"a": fit_pairs(tasks, options)})
    assert ranking.row("m+pp:a").chance == pytest.approx(first.chance_after)


def test_a_fit_that_the_first_release_queued_still_runs(clusters, tmp_path):
    options = PairOptions(method="m", max_degree=4, cutoff_angstrom=2.5)
    tasks = PairTasks.of(study(*clusters, planted), options)
    with np.load(io.BytesIO(tasks.to_bytes())) as arrays:
        np.savez(
            tmp_path / "old.npz", **{n: arrays[n] for n in set(arrays) - {"reference", "bounds", "units", "folds"}}
        )
    old, new = fit_pairs(PairTasks.load(tmp_path / "old.npz"), options), fit_pairs(tasks, options)
    assert (old.potential, old.held_out.potentials, old.held_out.helps) == (
        new.potential,
        new.held_out.potentials,
        True,
    )


def test_a_pair_potential_alone_is_a_baseline(clusters):
    structures, tasks = clusters
    results = simulated_results(structures, tasks, {"m": 0}, tasks.coefficients @ pair_sums(structures, planted) * 9)
    ranking = rank_study(results, {"b2": fit_pair_potential(results, "none", max_degree=4, cutoff_angstrom=2.5)})
    assert [(entry.method, entry.cpu_seconds) for entry in ranking.baselines] == [("none+pp:b2", 0), ("none", 0)]


def test_noise_gets_no_potential(clusters):
    fits = [fit_pair_potential(study(*clusters, lambda r, *_: 0 * r, seed), "m", max_degree=12) for seed in range(6)]
    assert sum(bool(fit.potential.curves) for fit in fits) <= 1


def test_an_exact_method_gets_no_potential(clusters):
    fit = fit_pair_potential(study(*clusters, lambda r, *_: 0 * r, noise=0), "m", max_degree=3)
    assert (fit.potential.curves, fit.success_after) == ([], fit.success_before)


def test_a_lone_outlier_is_not_fitted(clusters):
    structures, tasks = clusters
    results = study(structures, tasks, lambda r, *_: 0 * r)
    squeezed = list(structures.names).index("sparse-1-H7")
    xyz = structures.coordinates_angstrom.copy()
    first_atoms = structures.offsets[squeezed : squeezed + 3]
    xyz[first_atoms + 6] = xyz[first_atoms] + [0.15, 0, 0]
    results.energies_hartree[squeezed : squeezed + 3] += 0.5
    fit = fit_pair_potential(
        replace(results, structures=replace(structures, coordinates_angstrom=xyz)), "m", max_degree=8
    )
    assert min(fit.sweeps[0].plain_tic_change) < -100
    assert not fit.potential.curves


def test_only_the_pairs_of_elements_that_matter_are_added(clusters):
    structures, tasks = clusters
    places = np.concatenate([np.arange(size) for size in np.diff(structures.offsets)])
    structures = replace(structures, numbers=np.array([1, 8, 6, 1, 8, 6, 1])[places])

    def truth(r, a, b):
        return planted(r) * (a + b == 9) + 6 * np.maximum(2 - r, 0) * (a + b == 14)

    results = study(structures, tasks, truth)
    fit = fit_pair_potential(results, "m", max_degree=8)
    assert {curve.elements for curve in fit.potential.curves} == {("O", "H"), ("O", "C")}
    assert len(fit.sweeps) == 6
    [shifts] = task_energies_hartree([fit.potential], structures, tasks.coefficients) * KCAL_MOL_PER_HARTREE
    assert np.std(shifts - tasks.coefficients @ pair_sums(structures, truth)) < 0.2

    symbols = np.array(["H", "O", "C", "H", "O", "C", "H"])
    ends = zip(structures.offsets, structures.offsets[1:], strict=False)
    energies = [
        fit.potential.energy_and_gradient(symbols[: b - a], structures.coordinates_angstrom[a:b])[0] for a, b in ends
    ]
    assert tasks.coefficients @ energies * KCAL_MOL_PER_HARTREE == pytest.approx(shifts, abs=1e-5)


def test_the_added_tic_equals_eq_16_by_finite_differences():
    rng, groups = np.random.default_rng(0), np.repeat([0, 1], 60)
    design = rng.normal(size=(3, 120)) + groups
    residuals = (1 + 2 * groups) * rng.laplace(1, 2, 120) + (1 - 2 * groups) * design[0]
    errors = Errors(residuals, rng.integers(-1, 2, 120), groups, rng.uniform(0.3, 1, 120), np.ones(120), 2, 1.0)
    fitted, coefficients = Correction.zero(errors, GAUSSIAN).minimised(design, np.zeros(3))

    def losses(x):
        return (
            errors.weights
            * task_terms(replace(errors, residuals=residuals - x[4:] @ design), GAUSSIAN, x[:2], x[2:4]).loss
        )

    def gradients(x):
        return np.array([(losses(x + step) - losses(x - step)) / 2e-4 for step in 1e-4 * np.eye(7)])

    best = np.r_[fitted.fit.mu, fitted.fit.sigma, coefficients]
    hessian = [(gradients(best + step) - gradients(best - step)).sum(axis=1) / 2e-3 for step in 1e-3 * np.eye(7)]
    expected = np.trace(np.linalg.solve(hessian, gradients(best) @ gradients(best).T))
    assert fitted.fit.tic.sum() + fitted.added_tic(design) == pytest.approx(expected, rel=1e-4)


CURVE = PairCurve(
    elements=("O", "H"), shortest_angstrom=0.9, cutoff_angstrom=2.2, coefficients_hartree=[0.1, -0.3, 0.2]
)
POTENTIAL = PairPotential(method="gfn2", curves=[CURVE])


def test_the_gradient_agrees_with_finite_differences_below_within_and_beyond_the_range():
    symbols, xyz = ["H", "O", "H", "H", "N"], np.array([[0.6, 0, 0], [0, 0, 0], [0, 1.4, 0.2], [0, 0, 3], [1, 1, 1]])
    steps = 1e-6 * np.eye(15).reshape(15, 5, 3)
    energies = np.array(
        [[POTENTIAL.energy_and_gradient(symbols, xyz + s * step)[0] for s in (1, -1)] for step in steps]
    )
    gradient = POTENTIAL.energy_and_gradient(symbols, xyz)[1]
    assert gradient.ravel() == pytest.approx((energies[:, 0] - energies[:, 1]) / 2e-6, abs=1e-7)
    assert [bool(row.any()) for row in gradient] == [True, True, True, False, False]


def test_the_file_round_trips_and_a_newer_one_is_refused():
    assert parse_pair_potential(POTENTIAL.to_bytes(), "a.json") == POTENTIAL
    for content in (json.dumps(POTENTIAL.model_dump() | {"version": 2}).encode(), b"[", b"[]"):
        with pytest.raises(InputError, match=r"a\.json is not a pair potential"):
            parse_pair_potential(content, "a.json")


def test_a_potential_that_leaves_no_error_still_pays_for_its_parameters(clusters):
    fit = fit_pair_potential(study(*clusters, planted, noise=0), "m", max_degree=6, cutoff_angstrom=2.5)
    assert (fit.sweeps[0].degree, fit.tic) == (4, 4)


@pytest.mark.parametrize(("length", "flagged"), [(0.8, [pytest.approx(0.2)]), (0.98, []), (5.0, [])])
def test_a_pair_closer_than_any_that_was_fitted_is_flagged(tmp_path, length, flagged):
    curve = PairCurve(elements=("H", "H"), shortest_angstrom=1, cutoff_angstrom=2, coefficients_hartree=[0.1])
    (tmp_path / "p.json").write_bytes(PairPotential(method="none", curves=[curve]).to_bytes())
    hydrogen = Structure.checked(["H", "H"], [[0, 0, 0], [0, 0, length]])
    (found,) = calculate(hydrogen, as_it_runs(f"none+pp:{tmp_path / 'p.json'}"))
    assert [flag.value for flag in found.flags if flag.name == "extrapolation"] == flagged
