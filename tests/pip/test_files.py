import io
import json
import zipfile
from dataclasses import replace

import ase.io
import numpy as np
import pytest

from qcassay.analysis.pip import load
from qcassay.core.errors import InputError
from qcassay.core.readers import npz
from qcassay.core.readers.training import DataConventions, read_training_data, write_training_data
from qcassay.core.units import ANGSTROM_PER_BOHR, EV_PER_HARTREE

POINTS = "2\n-1.1\nH 0 0 0 0 0 0.02\nH 0 0 0.8 0 0 -0.02\n2\n -1.0\nH 0 0 0\nH 0 0 1.2\n"


@pytest.fixture
def read(tmp_path):
    def read_text(text, **conventions):
        (tmp_path / "data.xyz").write_text(text)
        return read_training_data(tmp_path / "data.xyz", DataConventions(**conventions))

    return read_text


@pytest.fixture
def arrays(oxirane):
    oxirane.save(packed := io.BytesIO())
    return npz.read_arrays(packed)


def loaded(arrays):
    np.savez(packed := io.BytesIO(), **arrays)
    return load(packed)


def test_bowman_points_hold_gradients_per_bohr_on_some_frames(read):
    data = read(POINTS)
    assert data.energies_hartree.tolist() == [-1.1, -1.0]
    assert data.has_gradient.tolist() == [True, False]
    assert data.gradients_hartree_per_angstrom[0, 0, 2] == pytest.approx(0.02 / ANGSTROM_PER_BOHR)


def test_conventions_override_the_format(read):
    data = read(POINTS, energy_unit="eV", length_unit="bohr", derivatives="forces", derivative_length_unit="angstrom")
    assert data.energies_hartree[1] == pytest.approx(-1 / EV_PER_HARTREE)
    assert data.coordinates_angstrom[1, 1, 2] == pytest.approx(1.2 * ANGSTROM_PER_BOHR)
    assert data.gradients_hartree_per_angstrom[0, 0, 2] == pytest.approx(-0.02 / EV_PER_HARTREE)
    assert not read(POINTS, derivatives="none").has_gradient.any()


def test_a_zip_from_finder(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("set/points.xyz", POINTS.replace("\n", "\r\n"))
        archive.writestr("__MACOSX/set/._points.xyz", "\0")
    assert len(read_training_data(tmp_path / "data.zip")) == 2
    monkeypatch.setattr(npz, "MAX_UNPACKED_BYTES", 20)
    with pytest.raises(InputError, match="limit"):
        read_training_data(tmp_path / "data.zip")


def test_extended_xyz_is_read_as_ase_reads_it(water_file, water_data):
    frame = ase.io.read(water_file, 7)
    assert water_data.energies_hartree[7] * EV_PER_HARTREE == pytest.approx(frame.get_potential_energy())
    np.testing.assert_allclose(water_data.gradients_hartree_per_angstrom[7] * -EV_PER_HARTREE, frame.get_forces())


@pytest.mark.parametrize("name", ["data.xyz", "data.npz"])
def test_written_data_come_back(water_data, tmp_path, name):
    gradients = water_data.gradients_hartree_per_angstrom.copy()
    gradients[::3] = np.nan
    write_training_data(
        replace(water_data, gradients_hartree_per_angstrom=gradients, charge=1, multiplicity=2), tmp_path / name
    )
    back = read_training_data(tmp_path / name)
    assert (back.symbols, back.charge, back.multiplicity) == (water_data.symbols, 1, 2)
    np.testing.assert_allclose(back.energies_hartree, water_data.energies_hartree, rtol=1e-14)
    np.testing.assert_allclose(back.gradients_hartree_per_angstrom, gradients, atol=1e-10)


def test_both_forms_of_rmd17_agree(shared_data):
    archive, text = (
        read_training_data(shared_data / "rmd17" / f) for f in ("aspirin_train.npz", "aspirin_first50.xyz")
    )
    assert archive.symbols == text.symbols
    assert text.energies_hartree.mean() == pytest.approx(archive.energies_hartree.mean(), abs=0.005)
    assert text.gradients_hartree_per_angstrom.std() == pytest.approx(
        archive.gradients_hartree_per_angstrom.std(), rel=0.1
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no frames"),
        (POINTS.replace(" -1.0", "step two"), "line 6: expected the frame's energy"),
        (POINTS.replace(" -1.0", "nan"), "frame 2: its energy"),
        (POINTS.replace(" -1.0", "-27.2 eV"), "line 6: this frame's energy unit"),
        (POINTS.replace("H 0 0 1.2", "F 0 0 1.2"), "atoms differ"),
        (POINTS.replace("0 0 0.02", "0 0 nan"), "frame 1: its gradient"),
        (POINTS.replace(" -0.02", ""), "derivative"),
        (POINTS[:-10], "2 atoms are announced"),
    ],
)
def test_bad_data(read, text, cause):
    with pytest.raises(InputError, match=f"data.xyz.*{cause}"):
        read(text)


def test_a_surface_comes_back_exactly(oxirane, oxirane_data, arrays):
    back, xyz = loaded(arrays), oxirane_data.coordinates_angstrom * 1.2
    assert back.report == oxirane.report
    assert back.summary == oxirane.summary
    np.testing.assert_array_equal(back.energy_and_gradient(xyz)[1], oxirane.energy_and_gradient(xyz)[1])
    np.testing.assert_array_equal(back.outside(xyz), oxirane.outside(xyz))


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("monomials", lambda a: a + 1),
        ("monomials", lambda a: a - 1),
        ("monomials", lambda a: a[:, ::-1]),
        ("monomials", lambda a: a.astype(float)),
        ("monomials", lambda a: a[:0]),
        ("coefficients", lambda a: a[1:]),
        ("coefficients", lambda a: a * np.nan),
        ("coefficients", lambda a: a.astype(object)),
        ("bridges", lambda a: a + 21),
        ("sides", lambda a: a[:, 1:]),
        ("softness", lambda a: a * 0),
        ("bonds", lambda a: a + 7),
        ("floor_under", lambda a: a[1:]),
        ("estimate_monomials", lambda a: a + 1),
        ("estimate_sizes", lambda a: a + 1),
        ("estimate_deviations", lambda a: a[:, 1:]),
        ("centre", lambda a: a[1:]),
        ("generators", lambda a: a * 0),
        ("generators", lambda a: a[:, ::-1]),
        ("header", lambda a: a[:-1]),
    ],
)
def test_a_spoilt_surface_is_refused(arrays, name, spoil):
    with pytest.raises(InputError, match="cannot be read as a surface"):
        loaded(arrays | {name: spoil(arrays[name])})


@pytest.mark.parametrize(("change", "cause"), [({"version": 3}, "version 3"), ({"symbols": ["H", "H"]}, "shape")])
def test_a_header_that_does_not_fit(arrays, change, cause):
    header = json.dumps(json.loads(arrays["header"].tobytes()) | change)
    with pytest.raises(InputError, match=cause):
        loaded(arrays | {"header": np.frombuffer(header.encode(), np.uint8)})


def test_damaged_bytes_give_a_message_or_the_same_surface(water):
    water.save(packed := io.BytesIO())
    random, refused = np.random.default_rng(0), 0
    for _ in range(300):
        damaged = bytearray(packed.getvalue())
        damaged[-random.integers(1, 4000)] = random.integers(256)
        try:
            assert load(io.BytesIO(damaged)).summary == water.summary
        except InputError:
            refused += 1
    assert refused > 100


def test_an_array_that_claims_more_than_its_file_holds():
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive, archive.open("a.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": (10**11,)})
    with pytest.raises(InputError, match="shorter than its shape"):
        npz.read_arrays(packed)
