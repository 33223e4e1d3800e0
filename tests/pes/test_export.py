import ctypes
import shutil
import subprocess

import numpy as np
import pytest

from qcassay.analysis import pes
from qcassay.analysis.pes.holes import distorted
from qcassay.analysis.pip import FitOptions, fit
from qcassay.core.errors import InputError
from qcassay.core.training import TrainingData

pytestmark = pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is absent")


@pytest.fixture(scope="module")
def reciprocal(methanol):
    frames = methanol.domain.frames_angstrom
    data = TrainingData(methanol.symbols, frames, *methanol.energy_and_gradient(frames))
    return fit(data, FitOptions(variables="reciprocal", terms=100))


@pytest.mark.parametrize("which", ["methanol", "ammonia", "morse_surface", "reciprocal", "water"])
def test_the_c_file_agrees_with_python_inside_and_outside_the_training_range(which, request, tmp_path):
    surface = request.getfixturevalue(which)
    (tmp_path / "pes.c").write_text(pes.c_source(surface, "mine"))
    strict = "-O2", "-std=c11", "-pedantic", "-Wall", "-Werror"
    subprocess.run(["gcc", *strict, "-shared", "-fPIC", "pes.c", "-o", "pes.so", "-lm"], cwd=tmp_path, check=True)
    library = ctypes.CDLL(tmp_path / "pes.so")
    geometries = distorted(pes.place(surface).xyz, 200, (0.01, 0.6), np.random.default_rng(0))
    assert 0 < (surface.outside(geometries) > 0).sum() < 200
    for xyz, energy, gradient in zip(geometries, *surface.energy_and_gradient(geometries), strict=True):
        own_energy, outside, own_gradient = np.empty(1), np.empty(1), np.empty(xyz.shape)
        library.mine_evaluate(xyz.ctypes, own_energy.ctypes, own_gradient.ctypes)
        library.mine_outside_(xyz.ctypes, outside.ctypes)
        assert own_energy[0] == pytest.approx(energy, abs=1e-10)
        assert own_gradient == pytest.approx(gradient, abs=1e-9)
        assert outside[0] == pytest.approx(surface.outside(xyz), abs=1e-12)
        if surface.dipole_surface:
            library.mine_dipole(xyz.ctypes, (dipole := np.empty(3)).ctypes)
            assert dipole == pytest.approx(surface.dipole(xyz), abs=1e-9)


@pytest.mark.skipif(not shutil.which("gfortran"), reason="gfortran is absent")
def test_fortran_calls_it_with_no_interface(morse, morse_surface, tmp_path):
    (tmp_path / "pes.c").write_text(pes.c_source(morse_surface))
    (tmp_path / "main.f90").write_text(
        "real(8) :: xyz(3, 2) = 0, energy, gradient(3, 2)\nxyz(3, 2) = 1.1d0\n"
        "call surface_evaluate(xyz, energy, gradient)\nprint *, energy\nend\n"
    )
    subprocess.run(["gcc", "-c", "pes.c"], cwd=tmp_path, check=True)
    subprocess.run(["gfortran", "main.f90", "pes.o", "-o", "main"], cwd=tmp_path, check=True)
    assert float(subprocess.check_output(tmp_path / "main")) == pytest.approx(morse.energy(1.1), abs=1e-10)


def test_a_name_cannot_carry_code(morse_surface):
    with pytest.raises(InputError):
        pes.c_source(morse_surface, "a(){}; int b")
