"""Data are labelled by GFN1 here, so that the prior, GFN2, differs from them as it would from DFT."""

from dataclasses import replace

import numpy as np
import pytest
from ase.build import molecule
from ase.data.s22 import create_s22_system

from qcassay.analysis.pip import FitOptions, fit
from qcassay.analysis.pip.basis.terms import padded
from qcassay.analysis.pip.fitting.moves import Moves
from qcassay.analysis.pip.fitting.probing import ways_into_false_wells
from qcassay.analysis.pip.kernel.evaluation import Kernel
from qcassay.analysis.potential.distances import distances
from qcassay.analysis.potential.method import MethodPotential
from qcassay.core.errors import InputError
from qcassay.core.training import TrainingData
from qcassay.core.units import CM1_PER_HARTREE, KCAL_MOL_PER_HARTREE


@pytest.fixture(scope="module")
def cold(shaken):
    return shaken(molecule("CH3OH"), 100, 0.025)


@pytest.fixture(scope="module")
def guided(cold):
    return fit(cold, FitOptions(terms=700))


@pytest.fixture(scope="module")
def hot(shaken):
    return shaken(molecule("CH3OH"), 200, 0.07, seed=1)


def test_the_prior_holds_on_hotter_frames(cold, guided, hot):
    alone = fit(cold, FitOptions(prior="none"))
    assert (guided.report.prior, alone.report.prior) == ("gfn2", None)
    assert guided.errors(hot).force_rmse_mev_per_angstrom < alone.errors(hot).force_rmse_mev_per_angstrom / 2


def test_a_torsion_that_the_data_never_turned(guided, by_gfn1):
    atoms, frames = molecule("CH3OH"), []
    for angle in range(0, 360, 20):
        atoms.set_dihedral(2, 0, 1, 3, angle)
        frames.append(atoms.get_positions())
    turned = by_gfn1(atoms, frames)
    assert np.ptp(turned.energies_hartree) * CM1_PER_HARTREE > 350
    assert guided.errors(turned).energy_rmse_cm1 < 100


def test_the_error_estimate_bounds_most_errors_and_grows_with_them(cold, guided, hot):
    errors = np.abs(guided.energy(hot.coordinates_angstrom) - hot.energies_hartree)
    bounds = guided.error_bound(hot.coordinates_angstrom)
    assert 0.7 < (errors < bounds).mean() < 1
    assert np.median(bounds) > 3 * np.median(guided.error_bound(cold.coordinates_angstrom))
    assert guided.error_bound(hot.coordinates_angstrom[0]) == pytest.approx(bounds[0])


def test_the_estimate_says_what_is_outside(cold, guided, hot):
    assert not guided.outside(cold.coordinates_angstrom).any()
    xyz = hot.coordinates_angstrom
    trusted = guided.error_bound(xyz) <= guided.estimate.tolerance_hartree
    assert trusted.any() and not trusted.all()
    np.testing.assert_array_equal(guided.outside(xyz) == 0, trusted)


def test_the_papers_fit_has_no_prior_and_no_estimate(cold):
    surface = fit(cold, FitOptions(order=2))
    assert surface.report.prior is None
    with pytest.raises(InputError, match="has none"):
        surface.error_bound(cold.coordinates_angstrom)


def test_fragments_part_to_a_flat_limit_at_the_right_height(shaken, by_gfn1):
    dimer = create_s22_system("Water_dimer")
    surface = fit(shaken(dimer, 150, 0.04), FitOptions(terms=900))
    frames = np.repeat(dimer.positions[None], 60, axis=0)
    frames[:, 3:, 0] += np.append(np.linspace(0, 12, 59), 40)[:, None]
    heights, (_, gradients) = surface.energy(frames), surface.energy_and_gradient(frames)
    truth = by_gfn1(dimer, frames).energies_hartree
    assert np.abs(heights - truth).max() * KCAL_MOL_PER_HARTREE < 1
    assert np.abs(gradients[-1, 3:].sum(axis=0)).max() < 1e-9


def test_a_false_well_is_found_and_a_true_surface_has_none(water):
    def label(xyz):
        return TrainingData(water.symbols, xyz, *water.energy_and_gradient(xyz))

    def search(definition):
        seen = water.domain
        random = np.random.default_rng(0)
        return ways_into_false_wells(definition, seen.frames_angstrom, seen.lowest_hartree, label, random)

    # A fourth power of the hydrogens' variable draws them together or apart.
    own = water.definition
    monomials = np.concatenate(padded(own.monomials, np.array([[2, 2, 2, 2]])))
    dug = replace(own, monomials=monomials, coefficients=np.append(own.coefficients, -0.002))
    assert not len(search(own))
    ways = search(dug)
    gaps = ways.energies_hartree - Kernel(dug).batch(ways.coordinates_angstrom, with_gradients=False)[0]
    assert np.median(gaps) > 0.01


def test_a_prior_in_the_wrong_state_is_noticed_and_left(shaken):
    atoms = molecule("NH3")
    atoms.symbols[0] = "O"
    ion = shaken(atoms, 80, 0.04, charge=1)
    assert fit(ion, FitOptions(terms=100)).report.prior == "gfn2"
    report = fit(replace(ion, charge=0), FitOptions(terms=100)).report
    assert report.prior is None
    assert "went on without its prior, gfn2" in report.doubts[-1]
    assert report.validation.energy_rmse_cm1 < 10


@pytest.mark.parametrize("factor", [27.2, 4.184, 1 / 4.184, 1 / 27.2, 1 / 627.5])
def test_energies_alone_in_a_wrong_unit_are_refused(shaken, factor):
    data = shaken(molecule("CH3OH"), 60, 0.04)
    misread = replace(data, energies_hartree=factor * data.energies_hartree, gradients_hartree_per_angstrom=None)
    with pytest.raises(InputError, match="times as much as those of gfn2"):
        fit(misread)


def test_a_prior_that_cannot_compute_the_molecule_is_left(water_data):
    report = fit(replace(water_data, symbols=("Po", "H", "H")), FitOptions(prior="am1", terms=50)).report
    assert "fails on 100% of the frames" in report.doubts[-1]


def test_dense_exact_data_lose_little_to_the_prior(shaken):
    data, test = (shaken(molecule("H2O"), count, 0.08, seed) for count, seed in ((500, 0), (100, 1)))
    guided, alone = (fit(data, FitOptions(prior=prior)).compared(test) for prior in ("gfn2", "none"))
    misses = [np.median(np.abs(found.gradients - found.reference_gradients)) for found in (guided, alone)]
    # Far below what a converged SCF leaves in the labels, a ratio means nothing.
    assert misses[0] < max(1.5 * misses[1], MethodPotential.gradient_noise / 20)


def test_turning_and_parting_keep_every_bond(by_gfn1):
    dimer = create_s22_system("Formic_acid_dimer")
    frames = np.repeat(dimer.positions[None], 50, axis=0)
    moves = Moves(by_gfn1(dimer, frames[:1]), np.random.default_rng(0))
    before, after = distances(dimer.positions), distances(moves.apply(frames, {"turn": 0.5, "part": 0.5}))
    np.testing.assert_allclose(after[:, before < 1.5], np.tile(before[before < 1.5], (50, 1)), atol=1e-9)
    assert after.max() > 12
    assert after[:, before > 1.5].min() >= 1.2


def test_progress_rises_to_its_end(water_data):
    calls = []
    fit(water_data, FitOptions(terms=50), lambda *call: calls.append(call))
    stages, done, totals = zip(*calls, strict=True)
    assert "Exploring with gfn2" in stages
    assert list(done) == sorted(done)
    assert done[-1] == totals[-1] > done[-2]
