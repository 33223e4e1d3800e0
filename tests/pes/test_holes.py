import numpy as np
import pytest
from ase import Atoms

from qcassay.analysis import pes
from qcassay.analysis.pes import HoleError, HoleOptions, dynamics

SQUEEZED = [[0, 0, 0], [0, 0, 0.62]]


def test_an_optimiser_that_falls_into_a_hole_gives_no_result(holed_surface):
    molecule = pes.place(holed_surface)
    assert pes.minimize(molecule).frequencies_cm1[0] > 0
    with pytest.raises(HoleError, match="fell into a hole"):
        pes.minimize(molecule.at(SQUEEZED))


def test_nothing_else_gives_a_number_from_a_hole(holed_surface):
    molecule, deep = pes.place(holed_surface), [[0, 0, 0], [0, 0, 0.4]]
    scan = pes.scan(molecule, pes.ScanOptions(atoms=(1, 2), start=0.4))
    assert scan.in_hole[0]
    assert scan.energies_cm1[~scan.in_hole].min() == 0
    for ask in (
        lambda: pes.levels(scan),
        lambda: pes.frequencies(molecule.at(deep)),
        Atoms("HF", deep, calculator=pes.SurfaceCalculator(holed_surface)).get_forces,
    ):
        with pytest.raises(HoleError):
            ask()


def test_each_search_finds_the_hole(holed_surface):
    options = HoleOptions(distortions=2000, trajectories=4, picoseconds=0.1, kelvin=20_000, walkers=500, steps=1000)
    report = pes.find_holes(pes.place(holed_surface), options)
    assert report.distortions.in_holes > 0
    assert (report.trajectories.in_holes, report.trajectories.intact) == (4, 0)
    assert report.monte_carlo.in_holes > 0
    assert report.monte_carlo.zero_point_energy_cm1 is None
    assert all(hole.energy_hartree < report.minimum_hartree and hole.outside_angstrom > 0 for hole in report.holes)


def test_monte_carlo_gives_the_morse_zero_point_energy(morse, morse_surface):
    report = pes.find_holes(pes.place(morse_surface), HoleOptions(trajectories=0, walkers=500))
    assert not report.holes
    assert report.monte_carlo.error_cm1 < 5
    assert abs(report.monte_carlo.zero_point_energy_cm1 - morse.level_cm1(0)) < 3 * report.monte_carlo.error_cm1


def test_trajectories_keep_their_energy_and_have_the_temperature(methanol):
    options = HoleOptions(distortions=0, walkers=0, picoseconds=2, kelvin=300)
    found = pes.find_holes(pes.place(methanol), options).trajectories
    assert found.intact == 16
    assert found.kelvin == pytest.approx(300, rel=0.1)
    assert found.energy_drift_cm1 < 5


def test_trajectories_start_with_no_momentum_or_spin(methanol):
    molecule = pes.place(methanol)
    momenta = molecule.inertia * dynamics.random_velocities(molecule, np.array([0.01]), np.random.default_rng(0))[0]
    assert (momenta**2 / molecule.inertia).sum() / 2 == pytest.approx(0.01)
    assert [*momenta.sum(axis=0), *np.cross(molecule.xyz, momenta).sum(axis=0)] == pytest.approx([0] * 6, abs=1e-10)


def test_a_broken_bond_is_not_intact(carbon_dioxide):
    options = HoleOptions(distortions=0, walkers=0, picoseconds=0.5, kelvin=20_000)
    assert pes.find_holes(pes.place(carbon_dioxide), options).trajectories.intact < 16


def test_monte_carlo_finds_a_second_well_that_the_harmonic_state_misses(morse):
    r = np.linspace(0.6, 2.5, 60)
    u = 1 - np.exp(-morse.steepness * (r - morse.rest))
    molecule = pes.place(morse.surface(r, 0.6 * u**2 * (u - 0.55) ** 2, 4))
    exact = pes.levels(pes.scan(molecule, pes.ScanOptions(atoms=(1, 2), start=0.6, stop=2.5))).zero_point_energy_cm1
    found = pes.find_holes(molecule, HoleOptions(distortions=0, trajectories=0)).monte_carlo
    assert abs(found.zero_point_energy_cm1 - exact) < 3 * found.error_cm1 < 20
