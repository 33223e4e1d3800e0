import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from qcassay.analysis.pip import FitOptions, fit
from qcassay.analysis.pip.fitting import triangle
from qcassay.analysis.pip.fitting.design import Block
from qcassay.analysis.pip.fitting.setup import set_up
from qcassay.analysis.pip.fitting.solvers import MixedEquations, NormalEquations, StreamedQR
from qcassay.analysis.pip.fitting.weights import Weighted
from qcassay.analysis.potential.distances import distances
from qcassay.core.errors import InputError
from qcassay.core.readers.training import read_training_data
from qcassay.core.training import TrainingData
from qcassay.core.units import ANGSTROM_PER_BOHR, CM1_PER_HARTREE


@pytest.mark.parametrize(("order", "energy", "gradient"), [(5, 3.012, 5.12e-5), (6, 0.636, 1.13e-5)])
def test_the_methane_errors_of_msa(methane, order, energy, gradient):
    errors = fit(methane, FitOptions(symmetry="4 1", order=order)).report.training
    assert errors.energy_rmse_cm1 == pytest.approx(energy, abs=1.5e-3)
    assert errors.force_rmse_cm1_per_bohr / CM1_PER_HARTREE == pytest.approx(gradient, abs=5e-8)


def test_the_weighted_fit_against_plain_least_squares(water_data):
    """Water at order 2, written out by hand, with gradients on the 20 lowest frames."""

    def terms(xyz):
        a, b, c = np.exp(-distances(xyz) / (2 * ANGSTROM_PER_BOHR)).T
        return np.column_stack([a**0, a + b, c, a * b, a**2 + b**2, (a + b) * c, c**2])

    xyz, energies = water_data.coordinates_angstrom, water_data.energies_hartree
    weights, low = 0.02 / (0.02 + energies - energies.min()), np.argsort(energies)[:20]
    rows, targets = [terms(xyz) * weights[:, None]], [energies * weights]
    for k, step in enumerate(1e-5 * np.eye(9).reshape(9, 3, 3)):
        scale = weights[low] * ANGSTROM_PER_BOHR / 3
        rows.append((terms(xyz[low] + step) - terms(xyz[low] - step)) / 2e-5 * scale[:, None])
        targets.append(water_data.gradients_hartree_per_angstrom[low].reshape(20, 9)[:, k] * scale)
    expected = terms(xyz) @ np.linalg.lstsq(np.vstack(rows), np.concatenate(targets))[0]

    surface = fit(water_data, FitOptions(order=2, delta_hartree=0.02, gradient_weight=1 / 3, gradient_frames=20))
    np.testing.assert_allclose(surface.energy(xyz), expected, rtol=0, atol=1e-9)
    errors, residuals = surface.report.training, (expected - energies) * CM1_PER_HARTREE
    assert errors.gradient_frames == 20
    assert errors.energy_mae_cm1 == pytest.approx(np.abs(residuals).mean())
    assert errors.energy_weighted_rmse_cm1 == pytest.approx(
        np.linalg.norm(residuals * weights) / np.linalg.norm(weights)
    )
    assert errors.energy_r2 == pytest.approx(1 - np.mean((expected - energies) ** 2) / energies.var())


@pytest.mark.parametrize("kind", [StreamedQR, NormalEquations])
def test_solvers_against_the_dense_solution(kind, monkeypatch):
    monkeypatch.setattr(triangle, "PANEL", 16)
    random = np.random.default_rng(0)
    solver, rows, targets = kind(70), [], []
    for _ in range(8):
        terms = np.sort(random.choice(70, 50, replace=False))
        block = Block(terms, random.normal(size=(50, 30)), random.normal(size=30))
        solver.add(block)
        rows.append(block.values.T @ np.eye(70)[terms])
        targets.append(block.targets)
    a, b, penalty = np.vstack(rows), np.concatenate(targets), random.random(70)
    ridges, sizes = [0.01, 0.1, 1.0], [5, 41, 70]
    for solutions, size in zip(solver.solve(penalty, ridges, sizes, lambda _: None), sizes, strict=True):
        gram = a[:, :size].T @ a[:, :size]
        for solution, ridge in zip(solutions, ridges, strict=True):
            expected = np.linalg.solve(gram + ridge * np.diag(gram.diagonal() * penalty[:size]), b @ a[:, :size])
            np.testing.assert_allclose(solution, np.pad(expected, (0, 70 - size)), atol=1e-8)


def test_products_in_single_precision_change_little_under_a_ridge(monkeypatch):
    monkeypatch.setattr(triangle, "PANEL", 16)
    monkeypatch.setattr(MixedEquations, "double_terms", staticmethod(lambda terms: 32))
    random = np.random.default_rng(0)
    block = Block(np.arange(90), random.normal(size=(90, 400)) + 3, random.normal(size=400))
    solutions = []
    for solver in NormalEquations(90), MixedEquations(90):
        solver.add(block)
        solutions.append(solver.solve(np.ones(90), [1e-3], [90], lambda _: None))
    assert 0 < np.abs(np.subtract(*solutions)).max() < 1e-4 * np.abs(solutions[0]).max()


@pytest.mark.parametrize("kind", [StreamedQR, NormalEquations])
def test_equations_are_added_as_their_weighted_rows_would_be(kind):
    random = np.random.default_rng(0)
    first, second = (Block(np.arange(9), random.normal(size=(9, 30)), random.normal(size=30)) for _ in range(2))
    whole, part, other = kind(9), kind(9), kind(9)
    for solver, block in (whole, first), (part, first), (other, second):
        solver.add(block)
    whole.add(Block(second.terms, 0.3 * second.values, 0.3 * second.targets))
    part.add_all(other, 0.3)
    np.testing.assert_allclose(*(each.solve(np.ones(9), [0.1], [9], lambda _: None) for each in (part, whole)))


@pytest.mark.parametrize(("name", "rows"), [("HF", 7), ("CO2", 4), ("H2CO", 7), ("CH3OH", 13)])
def test_dense_rows_are_fewer_and_give_the_same_normal_equations(labelled, name, rows):
    data = labelled(name, 24)
    design = set_up(data, FitOptions(order=2)).candidates.design
    frames = Weighted.of(data, np.linspace(1, 2, 24), np.arange(1.0, len(data.symbols) + 1)).with_some_forces(0.7)
    sums = np.zeros((2, len(design.basis), len(design.basis) + 1))
    for dense, total in zip((False, True), sums, strict=True):
        for block in design.blocks(frames, dense):
            values = np.eye(len(total))[:, block.terms] @ block.values
            total += values @ np.column_stack([values.T, block.targets])
    np.testing.assert_allclose(*sums, atol=1e-9 * np.abs(sums).max())
    assert sum(count for _, count in design.shapes(1, 1, dense=True)) == rows


def test_validation_errors_come_from_a_fit_without_those_frames(water_data):
    options = FitOptions(order=3, seed=4)
    held = set_up(water_data, options).held_out
    without = fit(water_data.take(~held), options.model_copy(update={"validation_fraction": 0}))
    assert without.report.validation is None
    expected = without.errors(water_data.take(held)).force_rmse_mev_per_angstrom
    assert fit(water_data, options).report.validation.force_rmse_mev_per_angstrom == pytest.approx(expected, rel=1e-6)


def test_the_defaults_fit_with_and_without_gradients(water, water_data):
    assert water.domain.symmetry.order == 2
    assert water.report.training.energy_mae_cm1 < 0.1
    alone = fit(replace(water_data, gradients_hartree_per_angstrom=None))
    assert alone.report.training.force_mae_mev_per_angstrom is None
    assert alone.errors(water_data).force_mae_mev_per_angstrom < 5


def test_errors_need_frames_of_the_surfaces_own_state(water, water_data):
    singlet = replace(water, multiplicity=1)
    assert singlet.errors(replace(water_data, multiplicity=None)) == water.errors(water_data)
    with pytest.raises(InputError, match="multiplicity 3, but the surface has multiplicity 1"):
        singlet.errors(replace(water_data, multiplicity=3))
    with pytest.raises(InputError, match="no frames"):
        water.errors(water_data.take(slice(0)))


def test_the_users_atom_order_is_kept(oxirane_data):
    order = [4, 0, 6, 2, 3, 1, 5]
    xyz, gradients = oxirane_data.coordinates_angstrom, oxirane_data.gradients_hartree_per_angstrom
    symbols = tuple(oxirane_data.symbols[atom] for atom in order)
    shuffled = TrainingData(symbols, xyz[:, order], oxirane_data.energies_hartree, gradients[:, order])
    options = FitOptions(order=2)
    np.testing.assert_allclose(
        fit(shuffled, options).energy(xyz[:, order]), fit(oxirane_data, options).energy(xyz), rtol=0, atol=1e-8
    )


def test_a_diatomic(labelled):
    assert fit(labelled("HF", 30)).report.training.energy_mae_cm1 < 0.5


def test_memory_does_not_grow_with_the_frames(water_data):
    def peak(copies):
        data = water_data.take(np.tile(np.arange(200), copies))
        tracemalloc.start()
        fit(data, FitOptions(order=8))
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    # The design matrix of the extra 10,000 frames would take 76 MB.
    assert peak(60)[0] - peak(10)[0] < 8e6


def test_what_cannot_fit_is_refused_and_the_default_shrinks(oxirane_data):
    with pytest.raises(InputError, match=r"200,000 terms needs 16\d\.\d GB"):
        fit(oxirane_data, FitOptions(terms=200_000, memory_gb=8))
    roomy, tight = (set_up(oxirane_data, FitOptions(memory_gb=gb)) for gb in (8, 0.5))
    assert tight.memory_gb <= 0.5 < roomy.memory_gb


@pytest.mark.parametrize(
    ("field", "factor", "cause"),
    [
        ("gradients_hartree_per_angstrom", -1, "wrong sign"),
        ("gradients_hartree_per_angstrom", ANGSTROM_PER_BOHR, "a unit is wrong"),
        ("gradients_hartree_per_angstrom", 1 / ANGSTROM_PER_BOHR, "a unit is wrong"),
        ("gradients_hartree_per_angstrom", 27.2, "a unit is wrong"),
        ("gradients_hartree_per_angstrom", 0, "every gradient is zero"),
        ("energies_hartree", 0, "the same energy"),
        ("energies_hartree", 627.5, "energy unit"),
        ("coordinates_angstrom", 1 / ANGSTROM_PER_BOHR, "in bohr"),
        ("coordinates_angstrom", 0, "coincide"),
    ],
)
def test_data_that_are_plainly_wrong(oxirane_data, field, factor, cause):
    with pytest.raises(InputError, match=cause):
        fit(replace(oxirane_data, **{field: getattr(oxirane_data, field) * factor}))


@pytest.mark.parametrize("factor", [23.06, 1 / 27.2])
def test_a_wrong_unit_that_energies_and_gradients_share(oxirane_data, factor):
    energies, gradients = oxirane_data.energies_hartree * factor, oxirane_data.gradients_hartree_per_angstrom * factor
    with pytest.raises(InputError, match="force constants"):
        fit(replace(oxirane_data, energies_hartree=energies, gradients_hartree_per_angstrom=gradients))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"symmetry": "2 1"}, r"exchanges atom 1 \(O\) with atom 2 \(H\)"),
        ({"symmetry": "2 2"}, "has 4 atoms"),
        ({"symmetry": "2 1", "atom_order": (2, 2, 1)}, "each of the atoms"),
    ],
)
def test_a_symmetry_that_does_not_suit_the_atoms(water_data, options, cause):
    with pytest.raises(InputError, match=cause):
        fit(water_data, FitOptions(**options))


@pytest.mark.slow
@pytest.mark.parametrize(("name", "energy", "force"), [("ethanol", 1.2, 7.3), ("malonaldehyde", 1.7, 11.1)])
def test_the_default_fit_beats_linear_ace(shared_data, name, energy, force):
    train, test = (read_training_data(shared_data / "rmd17" / f"{name}_{part}.npz") for part in ("train", "test"))
    errors = fit(train).errors(test)
    assert errors.energy_mae_mev < energy
    assert errors.force_mae_mev_per_angstrom < force
