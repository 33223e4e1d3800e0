"""What a fit makes of its data before it starts: symmetry, weights, wrong labels and the held-out frames."""

from dataclasses import replace

import numpy as np
import pytest
from ase.build import molecule

from qcassay.analysis.pip import FitOptions, fit
from qcassay.analysis.pip.fitting.holdout import held_out
from qcassay.analysis.pip.fitting.screening import screen
from qcassay.analysis.pip.fitting.wrong_labels import wrong_labels
from qcassay.analysis.potential.bonds import find_symmetry
from qcassay.analysis.potential.distances import distances
from qcassay.core.errors import CalculationError
from qcassay.core.readers.training import read_training_data


def symmetry_order(symbols, frames):
    return find_symmetry(list(symbols), distances(np.asarray(frames))).order


def test_a_moving_proton_brings_only_the_mirror_that_it_reaches(shared_data):
    data = read_training_data(shared_data / "acac" / "train_300K.xyz")
    assert symmetry_order(data.symbols, data.coordinates_angstrom) == 6 * 6 * 2


def test_one_stray_frame_in_a_thousand_changes_no_symmetry():
    atoms = molecule("CH3CH2OH")
    frames = np.repeat(atoms.positions[None], 1000, axis=0)
    frames[0, [3, 8]] = frames[0, [8, 3]]
    assert symmetry_order(atoms.symbols, frames) == 12
    # Once the hydroxyl's hydrogen often changes places with one of the methyl's, those four are alike.
    frames[:100] = frames[0]
    assert symmetry_order(atoms.symbols, frames) == 2 * 24


def test_a_tail_of_very_high_frames_is_weighted_down_or_left_out(labelled):
    squeezed = molecule("H2O").positions * np.linspace(0.4, 0.7, 10)[:, None, None]
    usual = labelled("H2O", 100)
    assert screen(usual, FitOptions()).delta_hartree is None
    screened = screen(usual.joined(labelled("H2O", xyz=squeezed)), FitOptions())
    assert screened.delta_hartree < 0.03
    assert 100 <= len(screened.data) < 110


def test_wrong_labels_are_named_and_left_out(oxirane_data):
    energies, gradients = oxirane_data.energies_hartree.copy(), oxirane_data.gradients_hartree_per_angstrom.copy()
    energies[3], energies[40], energies[77] = 0.0, energies[40] - 0.05, energies[77] + 0.03
    gradients[10], gradients[120] = -gradients[10], gradients[121]
    spoilt = replace(oxirane_data, energies_hartree=energies, gradients_hartree_per_angstrom=gradients)
    screened = screen(spoilt, FitOptions())
    assert screened.doubts[0].endswith("frames 4, 11, 41, 78, 121.")
    assert (len(screened.data), screened.delta_hartree) == (145, None)
    assert len(screen(spoilt, FitOptions(order=2)).data) == 150


def test_frames_that_are_merely_unusual_are_kept(oxirane_data, labelled):
    xyz = molecule("CH2OCH2").positions + np.random.default_rng(1).normal(0, 0.17, (5, 7, 3))
    assert not wrong_labels(oxirane_data.joined(labelled("CH2OCH2", xyz=xyz))).any()


@pytest.mark.parametrize("shuffled", [False, True])
def test_the_neighbours_in_a_trajectory_are_held_out_together(shuffled):
    random = np.random.default_rng(0)
    waves = np.sin(np.arange(300)[:, None, None] * random.uniform(0.01, 0.1, (6, 3)) + random.uniform(0, 6, (6, 3)))
    times = random.permutation(300) if shuffled else np.arange(300)
    held = np.sort(times[held_out((molecule("CH3OH").positions + 0.1 * waves)[times], 0.1, seed=0)])
    assert len(held) == 30
    assert (np.diff(held) == 1).mean() > 0.8


def test_a_repeated_frame_is_held_out_with_its_copy(water_data):
    held = held_out(np.tile(water_data.coordinates_angstrom, (2, 1, 1)), 0.1, seed=0)
    assert held.any()
    np.testing.assert_array_equal(*held.reshape(2, -1))


@pytest.mark.parametrize("options", [{"gradient_frames": 0}, {"gradient_frames": 3}, {"gradient_weight": 0}])
def test_data_with_few_gradients_or_none(water_data, options):
    assert fit(water_data, FitOptions(terms=60, **options)).report.training.energy_mae_cm1 < 20


def test_errors_are_given_by_energy(oxirane):
    ranges = oxirane.report.by_energy
    assert sum(each.errors.frames for each in ranges) == oxirane.report.validation.frames
    assert ranges[0].from_cm1 < ranges[0].to_cm1 < ranges[1].from_cm1
    squares = sum(each.errors.frames * each.errors.energy_rmse_cm1**2 for each in ranges)
    assert squares / oxirane.report.validation.frames == pytest.approx(oxirane.report.validation.energy_rmse_cm1**2)


def test_a_useless_fit_is_no_success(water_data):
    energies = np.random.default_rng(0).normal(0, 0.01, len(water_data))
    noise = replace(water_data, energies_hartree=energies, gradients_hartree_per_angstrom=None)
    with pytest.raises(CalculationError, match="useless"):
        fit(noise, FitOptions(prior="none"))
    assert "The fit is poor" in fit(noise, FitOptions(order=2)).report.doubts[0]
