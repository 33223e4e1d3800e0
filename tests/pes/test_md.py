from dataclasses import replace

import ase.io
import numpy as np
import pytest
from ase import units
from ase.md import VelocityVerlet
from scipy import stats

from qcassay.analysis import pes
from qcassay.analysis.pes.dynamics import advance
from qcassay.analysis.pes.md.run import Run, State
from qcassay.analysis.pes.md.starts import start
from qcassay.analysis.potential.method import MethodPotential
from qcassay.core.errors import InputError
from qcassay.core.structure import Structure
from qcassay.core.units import CM1_PER_HARTREE, HARTREE_PER_KELVIN


def kinetic(molecule, velocities):
    return (molecule.inertia * velocities**2).sum(axis=(-2, -1)) / 2


def heights(molecule, xyz, velocities):
    return molecule.energy(xyz) - molecule.energy(molecule.xyz) + kinetic(molecule, velocities)


def test_ase_continues_the_files_first_frame_to_its_last(water, tmp_path):
    """So the file's units, isotopes and atom order are right, and so are the steps."""
    shuffled = Structure.checked("HOH", pes.place(water).xyz[[1, 0, 2]])
    molecule = pes.place(water, shuffled, {1: "D"})
    pes.molecular_dynamics(molecule, pes.MdOptions(picoseconds=0.05, kelvin=900), tmp_path / "run.xyz")
    atoms, last = ase.io.read(tmp_path / "run.xyz", 0), ase.io.read(tmp_path / "run.xyz", -1)
    atoms.calc = pes.SurfaceCalculator(water)
    VelocityVerlet(atoms, 0.25 * units.fs).run(200)
    assert atoms.get_masses()[0] == pytest.approx(2.014102)
    assert atoms.positions == pytest.approx(last.positions, abs=1e-4)
    assert atoms.get_dipole_moment() == pytest.approx(last.get_dipole_moment(), abs=1e-4)
    assert atoms.get_potential_energy() == pytest.approx(last.get_potential_energy(), abs=1e-4)
    assert list(tmp_path.iterdir()) == [tmp_path / "run.xyz"]


def test_one_trajectory_a_batch_and_a_method_take_the_same_steps(ammonia):
    molecule = pes.place(ammonia)
    xyz, velocities = start(molecule, pes.MdOptions(trajectories=20))
    together = advance(molecule, xyz, velocities, 10.0, looks=2, every=10)
    alone = advance(molecule, xyz[-1:], velocities[-1:], 10.0, looks=2, every=10)
    method = replace(molecule, potential=MethodPotential("gfn2", Structure.checked(ammonia.symbols, molecule.xyz)))
    direct = advance(method, xyz[-1:], velocities[-1:], 10.0, looks=2, every=10)
    assert together.xyz[:, -1:] == pytest.approx(alone.xyz, abs=1e-10)
    assert direct.xyz == pytest.approx(alone.xyz, abs=1e-3)
    assert direct.mean_conserved_hartree == pytest.approx(alone.mean_conserved_hartree, abs=2e-5)


@pytest.mark.parametrize("trajectories", [1, 16])
def test_constant_energy_is_conserved_at_the_temperature_asked_for(methanol, trajectories):
    options = pes.MdOptions(picoseconds=5, kelvin=300, trajectories=trajectories)
    report = pes.molecular_dynamics(pes.place(methanol), options)
    assert (report.steps, report.frames) == (20_000, 1001)
    assert report.energy_drift_cm1 < 0.5
    assert report.kelvin == pytest.approx(300, rel=0.06)


def test_the_thermostat_gives_the_canonical_distributions(morse, morse_surface):
    """Of the kinetic energy, and of the bond length, whose density is r² exp(−V/kT)."""
    molecule, thermal = pes.place(morse_surface), 2000 * HARTREE_PER_KELVIN
    options = pes.MdOptions(kelvin=2000, thermostat=True, damping_ps=0.02, trajectories=32, frame_fs=100)
    run = Run(molecule, options, State.at_start(molecule, options))
    stretches = list(run.stretches())[1:]
    xyz, velocities = (np.concatenate([getattr(each, name) for each in stretches]) for name in ("xyz", "velocities"))
    assert stats.kstest(kinetic(molecule, velocities).ravel(), stats.gamma(1.5, scale=thermal).cdf).pvalue > 0.01
    r = np.linspace(0.5, 2.0, 2000)
    density = r**2 * np.exp(-morse.energy(r) / thermal)
    lengths = np.linalg.norm(xyz[..., 0, :] - xyz[..., 1, :], axis=-1).ravel()
    assert stats.kstest(lengths, lambda at: np.interp(at, r, density.cumsum() / density.sum())).pvalue > 0.01
    assert run.report().kelvin == pytest.approx(2000, rel=0.05)
    assert run.report().energy_drift_cm1 < 0.25 * thermal * CM1_PER_HARTREE


def test_thermal_starts_have_boltzmanns_energies_and_neither_move_nor_turn(methanol):
    molecule = pes.place(methanol)
    xyz, velocities = start(molecule, pes.MdOptions(trajectories=200, kelvin=400))
    boltzmann = stats.gamma(12, scale=400 * HARTREE_PER_KELVIN)
    assert stats.kstest(heights(molecule, xyz, velocities), boltzmann.cdf).statistic < 0.02
    momenta = molecule.masses_amu[:, None] * velocities
    assert np.abs([momenta.sum(axis=1), np.cross(xyz, momenta).sum(axis=1)]).max() < 1e-12


@pytest.mark.parametrize("name", ["methanol", "carbon_dioxide"])
def test_a_quasi_classical_start_at_0_k_has_the_zero_point_energy(name, request):
    molecule = pes.place(request.getfixturevalue(name))
    options = pes.MdOptions(trajectories=8, kelvin=0, start="quasi-classical")
    xyz, velocities = start(molecule.at(molecule.xyz * 1.01), options)
    zero_point = pes.minimize(molecule).zero_point_energy_cm1
    assert heights(molecule, xyz, velocities) * CM1_PER_HARTREE == pytest.approx(zero_point, abs=0.05)
    assert np.ptp(molecule.energy(xyz)) * CM1_PER_HARTREE > zero_point / 10


def test_a_start_off_the_minimum_stays_there_and_counts_its_height(water):
    molecule = pes.place(water)
    xyz, velocities = start(molecule.at(1.01 * molecule.xyz), pes.MdOptions(kelvin=500))
    assert xyz[0] == pytest.approx(1.01 * molecule.xyz)
    assert heights(molecule, xyz, velocities) == pytest.approx(3 * 500 * HARTREE_PER_KELVIN, rel=1e-6)


def test_an_interrupted_run_goes_on_to_the_same_files(water, tmp_path, monkeypatch):
    monkeypatch.setattr("qcassay.analysis.pes.md.run._GRADIENTS_PER_STRETCH", 200)
    molecule, options = pes.place(water), pes.MdOptions(picoseconds=0.1003, frame_fs=5, trajectories=2, thermostat=True)
    whole = pes.molecular_dynamics(molecule, options, tmp_path / "whole.xyz")

    def interrupt(_, done, total):
        if done > total / 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pes.molecular_dynamics(molecule, options, tmp_path / "cut.xyz", interrupt)
    with (tmp_path / "cut-2.xyz").open("a") as file:
        file.write("3\nhalf a fra")
    with pytest.raises(InputError, match="unfinished run"):
        pes.molecular_dynamics(molecule, options.model_copy(update={"kelvin": 200}), tmp_path / "cut.xyz")
    steps = []
    assert pes.molecular_dynamics(molecule, options, tmp_path / "cut.xyz", lambda *told: steps.append(told[1])) == whole
    assert steps[0] > whole.steps / 3
    for number in 1, 2:
        assert (tmp_path / f"cut-{number}.xyz").read_text() == (tmp_path / f"whole-{number}.xyz").read_text()


def test_the_time_outside_the_data_grows_with_the_heat(methanol):
    cold, hot = (pes.MdOptions(picoseconds=1, kelvin=kelvin, trajectories=4) for kelvin in (20, 1500))
    assert pes.molecular_dynamics(pes.place(methanol), cold).outside_share == 0
    assert pes.molecular_dynamics(pes.place(methanol), hot).outside_share > 0.1


def test_a_hole_ends_the_run_with_no_result(holed_surface, tmp_path):
    with pytest.raises(pes.HoleError, match="trajectory 1 met a hole"):
        pes.molecular_dynamics(
            pes.place(holed_surface), pes.MdOptions(picoseconds=1, kelvin=20_000), tmp_path / "hot.xyz"
        )
    assert not (tmp_path / "hot.xyz.restart").exists()
