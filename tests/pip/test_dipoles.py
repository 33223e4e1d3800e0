from dataclasses import replace

import numpy as np
import pytest
from ase.build import molecule as ase_molecule
from scipy.spatial.transform import Rotation

from qcassay.analysis.pes.holes import distorted
from qcassay.analysis.pip import FitOptions, fit, load
from qcassay.core.errors import InputError
from qcassay.core.readers.training import DataConventions, read_training_data, write_training_data
from qcassay.core.structure import Structure
from qcassay.core.training import TrainingData
from qcassay.core.units import DEBYE_PER_E_ANGSTROM, DEBYE_PER_E_BOHR
from qcassay.methods import calculate, parse_method

QUICK = FitOptions(order=3)


def labelled(count, seed):
    """Hydronium, turned and moved at random, so that its dipole depends on the origin."""
    random = np.random.default_rng(seed)
    shaken = distorted(ase_molecule("NH3").positions, count, (0.01, 0.06), random)
    xyz = shaken @ Rotation.random(count, random).as_matrix() + random.normal(size=(count, 1, 3))
    done = [calculate(Structure.checked("OHHH", each, 1), [parse_method("gfn2")], ["dipole"])[0] for each in xyz]
    energies, dipoles = (np.array([getattr(c, name) for c in done]) for name in ("energy_hartree", "dipole_debye"))
    return TrainingData(tuple("OHHH"), xyz, energies, charge=1, dipoles_debye=dipoles)


@pytest.fixture(scope="module")
def data():
    return labelled(150, 0)


@pytest.fixture(scope="module")
def unseen():
    return labelled(20, 1)


@pytest.fixture(scope="module")
def surface(data):
    return fit(data, QUICK)


def test_an_ions_dipole_is_learnt_and_stored(surface, unseen, tmp_path):
    surface.save(tmp_path / "ion.pip")
    loaded = load(tmp_path / "ion.pip")
    assert loaded.dipole(unseen.coordinates_angstrom) == pytest.approx(unseen.dipoles_debye, abs=2e-3)
    assert 0 < loaded.summary.dipole_rmse_debye < 2e-3


def test_the_dipole_follows_permutations_turns_reflections_and_shifts(surface):
    random = np.random.default_rng(2)
    xyz = distorted(ase_molecule("NH3").positions, 40, (0.01, 0.8), random)
    dipoles, turn, shift = surface.dipole(xyz), -Rotation.random(None, random).as_matrix(), np.array([1.0, -2, 3])
    assert surface.dipole(xyz[:, [0, 3, 1, 2]]) == pytest.approx(dipoles, abs=1e-7)
    assert surface.dipole(xyz[:, [0, 2, 1, 3]]) == pytest.approx(dipoles, abs=1e-7)
    assert surface.dipole(xyz @ turn) == pytest.approx(dipoles @ turn, abs=1e-7)
    assert surface.dipole(xyz + shift) == pytest.approx(dipoles + DEBYE_PER_E_ANGSTROM * shift, abs=1e-7)
    assert surface.dipole(xyz[0]) == pytest.approx(dipoles[0])


def test_an_ions_dipoles_may_be_about_its_centre_of_mass(data, unseen):
    centres = np.average(data.coordinates_angstrom, axis=1, weights=[15.999, 1.008, 1.008, 1.008])
    surface = fit(replace(data, dipoles_debye=data.dipoles_debye - DEBYE_PER_E_ANGSTROM * centres), QUICK)
    assert surface.dipole(unseen.coordinates_angstrom) == pytest.approx(unseen.dipoles_debye, abs=2e-3)
    assert "centre of mass" in " ".join(surface.report.choices)


def test_numbers_that_are_no_dipoles_give_no_dipole(data):
    """As in QM-22's malonaldehyde, where the three numbers after the energy are its parts."""
    parts = np.outer(data.energies_hartree - data.energies_hartree.min(), [-0.1, -0.3, 1.4])
    surface = fit(replace(data, dipoles_debye=100 * parts, charge=0), QUICK)
    assert "do not behave as a molecule's dipole" in " ".join(surface.report.doubts)
    with pytest.raises(InputError, match="no dipole"):
        surface.dipole(data.coordinates_angstrom[0])


@pytest.mark.parametrize("suffix", [".xyz", ".npz"])
def test_dipoles_survive_our_own_files_also_where_the_first_frame_has_none(data, suffix, tmp_path):
    dipoles = data.dipoles_debye.copy()
    dipoles[0] = np.nan
    write_training_data(replace(data, dipoles_debye=dipoles), file := tmp_path / f"data{suffix}")
    again = read_training_data(file)
    assert again.dipoles_debye == pytest.approx(dipoles, abs=1e-6, nan_ok=True)
    assert again.assumed_dipole_unit is None
    assert read_training_data(file, DataConventions(dipole_unit="none")).dipoles_debye is None


@pytest.mark.parametrize(
    ("comment", "debye"),
    [
        ("-1.17 1 2 3", DEBYE_PER_E_BOHR),
        ('energy=-1.17 dipole="1 2 3"', DEBYE_PER_E_ANGSTROM),
        ("energy=-1.17 Dipole=[1, 2, 3]", DEBYE_PER_E_ANGSTROM),
        ('energy=-1.17 dipole="1, 2, 3"', DEBYE_PER_E_ANGSTROM),
        ('energy=-1.17 dipole="1.0,2.0,3.0"', DEBYE_PER_E_ANGSTROM),
        ('energy=-1,17 dipole="1,0 2,0 3,0"', DEBYE_PER_E_ANGSTROM),
        ('energy=-1.17 dipole="_JSON [1, 2, 3]"', DEBYE_PER_E_ANGSTROM),
        ('energy=-1.17 dipole_debye="1 2 3"', 1),
        ('energy=-1.17 dipole_moment="1 2 3" dipole_unit=a.u.', DEBYE_PER_E_BOHR),
        ('REF_energy=-1.17 energy=-1.2 dipole="7 7 7" REF_dipole="1 2 3"', DEBYE_PER_E_ANGSTROM),
    ],
)
def test_dipoles_are_read_as_programs_write_them(comment, debye, tmp_path):
    (file := tmp_path / "data.xyz").write_text(f"2\n{comment}\nH 0 0 0\nH 0 0 0.74\n")
    assert read_training_data(file).dipoles_debye[0] == pytest.approx(debye * np.array([1, 2, 3]))


def test_an_unstated_unit_is_told_from_the_dipoles_size(data, unseen):
    """Debye under ASE's key, which implies e·Å."""
    misread = replace(data, dipoles_debye=data.dipoles_debye * DEBYE_PER_E_ANGSTROM, assumed_dipole_unit="e*angstrom")
    surface = fit(misread, QUICK)
    assert surface.dipole(unseen.coordinates_angstrom) == pytest.approx(unseen.dipoles_debye, abs=2e-3)
    assert "taken to be in debye" in " ".join(surface.report.doubts)


def test_a_correction_to_energies_keeps_its_bases_dipole(surface, data, tmp_path):
    surface.save(base := tmp_path / "base.pip")
    corrected = fit(replace(data, dipoles_debye=None), FitOptions(base=str(base), terms=5))
    assert corrected.dipole(data.coordinates_angstrom) == pytest.approx(surface.dipole(data.coordinates_angstrom))
