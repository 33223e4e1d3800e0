import ase.io
import numpy as np
import pytest
from ase.build import molecule

from qcassay.core.errors import InputError
from qcassay.core.readers.structures import read_structures
from qcassay.core.readers.training import DataConventions, read_training_data
from qcassay.core.units import ANGSTROM_PER_BOHR, EV_PER_HARTREE


@pytest.mark.parametrize("words", ["units=bohr", "unit=bohr", "units: Bohr", "coordinates in bohr"])
def test_a_comment_that_says_bohr_means_the_same_in_training_data_as_in_a_structure(tmp_path, words):
    path = tmp_path / "h2.xyz"
    path.write_text(f"2\nenergy=-1.1 {words}\nH 0 0 0\nH 0 0 1.4\n")
    assert read_training_data(path).coordinates_angstrom[0, 1, 2] == pytest.approx(0.740848)
    assert read_structures(path)[0].structure.xyz[1, 2] == pytest.approx(0.740848)


@pytest.fixture
def read(tmp_path):
    def read(comment, columns=(), **conventions):
        """H2 with a declared column for each name. The nth column holds n."""
        declared = "".join(f":{name}:R:3" for name in columns)
        values = "".join(f" {n} {n} {n}" for n in range(1, len(columns) + 1))
        text = f"2\nProperties=species:S:1:pos:R:3{declared} {comment}\nH 0 0 0{values}\nH 0 0 0.7{values}\n"
        (tmp_path / "a.xyz").write_text(text)
        return read_training_data(tmp_path / "a.xyz", DataConventions(**conventions))

    return read


def labels_ev(data):
    force = None if not data.has_gradient.any() else -data.gradients_hartree_per_angstrom[0, 0, 0] * EV_PER_HARTREE
    return data.energies_hartree[0] * EV_PER_HARTREE, force


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("isolated_atoms_first", "lone atoms (2)"),
        ("own_keys", ""),
        ("own_force_key", ""),
        ("molecule_in_a_box", "15 Å"),
    ],
)
def test_the_same_water_however_it_is_kept(cases, name, note):
    data = read_training_data(cases / f"{name}.xyz")
    plain = read_training_data(cases.parents[1] / "examples" / "water_frames.xyz").take(slice(60))
    for field in ("coordinates_angstrom", "energies_hartree", "gradients_hartree_per_angstrom"):
        np.testing.assert_allclose(getattr(data, field), getattr(plain, field), atol=1e-12)
    assert len(data.notes) == bool(note)
    assert note in "".join(data.notes)


def test_the_reference_set_is_taken_whole_and_the_other_can_be_named(cases):
    path = cases / "two_sets_of_labels.xyz"
    assert labels_ev(read_training_data(path)) == pytest.approx((-31, 1))
    assert "not 'energy' or 'forces'" in read_training_data(path).notes[0]
    for chosen in ({"energy_key": "energy"}, {"derivative_key": "Forces"}):
        assert labels_ev(read_training_data(path, DataConventions(**chosen))) == pytest.approx((-26, 2))


@pytest.mark.parametrize(
    ("comment", "columns", "conventions", "expected", "noted"),
    [
        ("free_energy=-2 energy=-3", ["forces"], {}, (-3, 1), False),
        ("energy=-3 kinetic_energy=1 energy_weight=5", ["momenta", "forces"], {}, (-3, 2), False),
        ("energy=-3", ["mace_forces", "forces"], {}, (-3, 2), True),
        ("energy=-3", ["DFT_gradient"], {}, (-3, -1), False),
        ("energy=-3 REF_energy=-4", ["forces"], {}, (-4, None), True),
        ("energy=-3", ["dEdx"], {}, (-3, None), True),
        ("energy=-3", ["dEdx"], {"derivative_key": "dEdx", "derivatives": "gradients"}, (-3, -1), False),
        ("a_energy=-3 b_energy=-4", ["a_forces", "b_forces"], {"energy_key": "b_energy"}, (-4, 2), False),
        ("U=-3", ["forces"], {"energy_key": "U"}, (-3, 1), False),
        ("energy_meV=-3000", ["forces_eV"], {}, (-3, 1), False),
        ('energy=-3000 energy_units="meV"', ["forces"], {}, (-3, 0.001), False),
        ("energy=-3 force_unit=Ha/Bohr", ["forces"], {}, (-3, EV_PER_HARTREE / ANGSTROM_PER_BOHR), False),
        ("energy=-1 units=a.u.", ["forces"], {}, (-EV_PER_HARTREE, EV_PER_HARTREE / ANGSTROM_PER_BOHR), False),
        ("energy=-3 units=metal", ["forces"], {}, (-3, 1), True),
        ("energy=-3 energy_unit=strange", ["forces"], {"energy_unit": "ev"}, (-3, 1), False),
    ],
)
def test_keys_and_units(read, comment, columns, conventions, expected, noted):
    data = read(comment, columns, **conventions)
    assert labels_ev(data) == pytest.approx(expected)
    assert bool(data.notes) == noted


@pytest.mark.parametrize(
    ("comment", "columns", "conventions", "message"),
    [
        ("energy=-3 DFT_energy=-4", [], {}, "'energy' and 'dft_energy' could each be the energy; set the energy key"),
        ("energy=-3", ["dft_forces", "xtb_forces"], {}, "set the derivative key"),
        ("dft_energy=-3", ["xtb_forces"], {}, "whether 'xtb_forces' goes with 'dft_energy'"),
        ("energy=-3", [], {"energy_key": "E0"}, "no energy key 'E0'; there is 'energy'"),
        ("energy=-3", ["dEdx"], {"derivative_key": "dEdx"}, "forces or gradients"),
        ("energy=-3 energy_unit=Ry", [], {}, "unknown energy unit 'Ry'"),
        ('energy=-3 Lattice="12 0 0 0 30 0 0 0 30"', [], {}, "periodic.*12.0 Å of vacuum"),
    ],
)
def test_what_is_ambiguous_is_refused(read, comment, columns, conventions, message):
    with pytest.raises(InputError, match=message):
        read(comment, columns, **conventions)


def test_a_molecule_wrapped_around_a_skew_cell_is_made_whole(tmp_path):
    random = np.random.default_rng(0)
    frames = [molecule("CH3CH2OH", cell=[[30, 0, 0], [12, 28, 0], [-5, 7, 26]], pbc=True) for _ in range(20)]
    for atoms in frames:
        atoms.positions += random.normal(size=3)
        atoms.wrap()
        atoms.info["energy"] = -1.5
    ase.io.write(tmp_path / "a.xyz", frames)
    xyz, whole = read_training_data(tmp_path / "a.xyz").coordinates_angstrom, molecule("CH3CH2OH").positions
    np.testing.assert_allclose(xyz - xyz[:, :1], np.broadcast_to(whole - whole[0], xyz.shape), atol=1e-6)


def test_an_archives_own_units_hold(cases, tmp_path):
    arrays = dict(np.load(cases / "sgdml_in_ev.npz"))
    data = read_training_data(cases / "sgdml_in_ev.npz")
    np.testing.assert_allclose(data.energies_hartree * EV_PER_HARTREE, arrays["E"].ravel())
    np.testing.assert_allclose(data.gradients_hartree_per_angstrom * -EV_PER_HARTREE, arrays["F"])
    in_bohr = {"R": arrays["R"] / ANGSTROM_PER_BOHR, "F": arrays["F"] * ANGSTROM_PER_BOHR, "r_unit": b"Bohr"}
    np.savez(tmp_path / "a.npz", **arrays | in_bohr | {"E_min": 0.0, "F_max": 1.0})
    again = read_training_data(tmp_path / "a.npz")
    np.testing.assert_allclose(again.coordinates_angstrom, data.coordinates_angstrom)
    np.testing.assert_allclose(again.gradients_hartree_per_angstrom, data.gradients_hartree_per_angstrom)


def test_physnets_layout_keeps_its_charge_and_needs_a_unit(tmp_path):
    xyz = np.arange(24.0).reshape(4, 2, 3)
    np.savez(tmp_path / "a.npz", Z=[[8, 1]] * 4, R=xyz, E=[1, 2, 3, 4], F=xyz, Q=[-1.0] * 4, N=[2] * 4)
    with pytest.raises(InputError, match="set the energy unit"):
        read_training_data(tmp_path / "a.npz")
    data = read_training_data(tmp_path / "a.npz", DataConventions(energy_unit="eV"))
    assert (data.symbols, data.charge, data.has_gradient.all()) == (("O", "H"), -1, True)


@pytest.mark.parametrize(
    "comment", ["0 1", "10 -1.13", "0.5 -1.13", "0.5 -1.13 0.1 0.2", "c1\tEnergy:      -1.1300000"]
)
def test_a_number_that_may_be_no_energy_in_hartree_is_not_read_as_one(tmp_path, comment):
    (tmp_path / "a.xyz").write_text(f"2\n{comment}\nH 0 0 0\nH 0 0 0.7\n")
    with pytest.raises(InputError, match="energy"):
        read_training_data(tmp_path / "a.xyz")


@pytest.mark.parametrize(
    ("name", "frames", "first"), [("Formic_acid_dimer", 13475, -379.19371362), ("Malonaldehyde", 11145, 0.000652407865)]
)
def test_numbers_may_follow_bowmans_energy(shared_data, name, frames, first):
    data = read_training_data(shared_data / "pes" / f"{name}.zip")
    assert (len(data), data.energies_hartree[0], data.has_dipole.sum()) == (frames, first, frames)


def test_energies_and_gradients_may_differ_in_unit(shared_data):
    conventions = DataConventions(energy_unit="cm-1", derivative_energy_unit="hartree")
    data = read_training_data(shared_data / "pes" / "c10.zip", conventions)
    assert data.gradients_hartree_per_angstrom[0, 0, 0] == pytest.approx(-0.0001433 / ANGSTROM_PER_BOHR)
    assert 0.1 < data.energies_hartree.max() < 0.5


@pytest.mark.parametrize(("name", "frames", "forces"), [("train_300K", 500, True), ("test_dihedral", 45, False)])
def test_acetylacetone(shared_data, name, frames, forces):
    data = read_training_data(shared_data / "acac" / f"{name}.xyz")
    assert (len(data), data.has_gradient.all(), data.notes) == (frames, forces, ())
