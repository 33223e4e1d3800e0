from dataclasses import replace

import numpy as np
import pytest
from ase import Atoms
from ase.optimize import BFGS
from ase.vibrations import Vibrations

from qcassay.analysis import pes
from qcassay.analysis.pes.holes import distorted
from qcassay.analysis.pes.vibrations import separation
from qcassay.core.errors import CalculationError, InputError
from qcassay.core.units import CM1_PER_HARTREE, EV_PER_HARTREE


def test_a_diatomic_has_its_exact_length_and_frequency(morse, morse_surface):
    found = pes.minimize(pes.place(morse_surface).at([[0, 0, 0], [0.7, 0.7, 0.7]]))
    assert np.linalg.norm(np.diff(found.coordinates_angstrom, axis=0)) == pytest.approx(morse.rest, abs=1e-7)
    assert found.frequencies_cm1 == pytest.approx([morse.harmonic_cm1()], abs=0.01)


@pytest.mark.parametrize("isotopes", [{"H": "D"}, {1: 2}, {"1": "2H"}, {1: "d", "h": "T"}])
def test_isotopes_are_named_by_element_or_atom(morse, morse_surface, isotopes):
    found = pes.minimize(pes.place(morse_surface, isotopes=isotopes))
    assert found.frequencies_cm1 == pytest.approx([morse.harmonic_cm1((2.014101778, morse.masses[1]))], abs=0.01)


@pytest.mark.parametrize("isotopes", [{"F": "D"}, {"H": 99}, {3: 2}, {"C": 13}, {"H": ""}])
def test_an_isotope_that_does_not_exist_is_refused(morse_surface, isotopes):
    with pytest.raises(InputError):
        pes.place(morse_surface, isotopes=isotopes)


def test_a_linear_molecule_has_both_bends(carbon_dioxide):
    molecule = pes.place(carbon_dioxide)
    bent = molecule.at(distorted(molecule.xyz, 1, (0.05, 0.05), np.random.default_rng(1))[0])
    first, second, *stretches = pes.minimize(bent).frequencies_cm1
    assert len(stretches) == 2
    assert first == pytest.approx(second, abs=0.01)
    assert 500 < first < 700


def test_the_minimum_and_frequencies_agree_with_ase(methanol, tmp_path):
    molecule = pes.place(methanol)
    atoms = Atoms(
        molecule.symbols, molecule.xyz, masses=molecule.masses_amu, calculator=pes.SurfaceCalculator(methanol)
    )
    atoms.rattle(0.02, seed=1)
    ours = pes.minimize(molecule.at(atoms.positions))
    BFGS(atoms, logfile=None).run(fmax=1e-6)
    theirs = Vibrations(atoms, name=tmp_path / "vib", delta=1e-3)
    theirs.run()
    assert ours.energy_hartree * EV_PER_HARTREE == pytest.approx(atoms.get_potential_energy(), abs=1e-8)
    assert ours.frequencies_cm1 == pytest.approx(theirs.get_frequencies()[6:].real, abs=0.1)


def test_the_inversion_is_found_from_the_minimum_alone(ammonia):
    molecule = pes.place(ammonia)
    saddle = pes.find_saddle(molecule)
    arms = saddle.coordinates_angstrom[1:] - saddle.coordinates_angstrom[0]
    assert np.linalg.det(arms) == pytest.approx(0, abs=1e-5)
    assert saddle.frequencies_cm1[0] < 0 < saddle.frequencies_cm1[1]
    barrier = (saddle.energy_hartree - pes.minimize(molecule).energy_hartree) * CM1_PER_HARTREE
    assert saddle.barriers_cm1 == pytest.approx([barrier, barrier], abs=1e-4)


def test_minimising_does_not_stop_on_a_saddle_point(ammonia):
    molecule = pes.place(ammonia)
    assert pes.minimize(molecule.at(pes.find_saddle(molecule).coordinates_angstrom)).frequencies_cm1[0] > 0


def test_a_well_with_no_barrier_gives_no_saddle_point(morse_surface):
    with pytest.raises(CalculationError, match="no saddle point"):
        pes.find_saddle(pes.place(morse_surface))


def test_the_path_falls_steadily_to_the_two_mirror_images(ammonia):
    path = pes.reaction_path(pes.place(ammonia))
    lengths, frames = path.path_sqrt_amu_angstrom, path.coordinates_angstrom
    assert (np.sign(np.diff(path.energies_cm1)) == np.where(lengths[1:] <= 0, 1, -1)).all()
    assert lengths[0] == pytest.approx(-lengths[-1], rel=1e-3)
    assert path.energies_cm1.max() == pytest.approx(path.saddle.barriers_cm1[0], abs=1e-3)
    assert separation(frames[0], -frames[-1], np.ones(4)) < 1e-4 < separation(frames[0], frames[-1], np.ones(4))


def test_the_path_follows_the_mass_weighted_gradient(ammonia):
    molecule = pes.place(ammonia)
    frames = pes.reaction_path(molecule).coordinates_angstrom[60:85]
    roots = np.sqrt(molecule.masses_amu)[:, None]
    steps = np.diff(frames, axis=0) * roots
    downhill = -molecule.energy_and_gradient((frames[1:] + frames[:-1]) / 2)[1] / roots
    cosines = (steps * downhill).sum(axis=(1, 2)) / np.linalg.norm([steps, downhill], axis=(2, 3)).prod(axis=0)
    assert cosines.min() > 0.95


def test_a_barrier_that_the_data_do_not_reach_is_not_reported(ammonia):
    seen = replace(ammonia.domain, highest_hartree=ammonia.domain.lowest_hartree + 0.005)
    top = pes.find_saddle(pes.place(ammonia)).coordinates_angstrom
    with pytest.raises(CalculationError, match="no saddle point"):
        pes.find_saddle(pes.place(replace(ammonia, domain=seen)).at(top))
