import numpy as np
import pytest
from ase import Atoms
from ase.vibrations import Infrared
from tblite.ase import TBLite

from benchmarks.triatomic import exact_levels_cm1
from qcassay.analysis import pes
from qcassay.analysis.pes.dvr import solve
from qcassay.analysis.pes.spectra.force_field import ForceField
from qcassay.analysis.pes.spectra.vpt2 import vpt2_levels
from qcassay.analysis.pes.vibrations import aligned
from qcassay.analysis.pip import FitOptions, fit
from qcassay.core.errors import InputError
from qcassay.core.readers.spectrum import read_spectrum
from qcassay.core.training import TrainingData
from qcassay.core.units import CM1_PER_HARTREE, DEBYE_PER_E_ANGSTROM


def test_a_morse_bonds_fundamental_is_exact(morse, morse_surface):
    found = pes.spectrum(pes.place(morse_surface))
    assert found.harmonic_cm1 == pytest.approx([morse.harmonic_cm1()], abs=0.01)
    assert found.fundamentals_cm1 == pytest.approx([morse.level_cm1(1) - morse.level_cm1(0)], abs=0.1)
    assert found.intensities_km_mol is None


@pytest.mark.parametrize("isotopes", [{}, {2: "D"}])
def test_waters_levels_are_those_of_an_exact_solution(water, isotopes):
    molecule = pes.place(water, isotopes=isotopes)
    exact, found = exact_levels_cm1(molecule, count=5, reach_angstrom=0.5, radii=22, angles=44), pes.spectrum(molecule)
    assert np.sort(vpt2_levels(ForceField.at(molecule)).energies_cm1)[:4] == pytest.approx(exact[:4], abs=12)
    assert found.method == "variational"
    assert np.abs(found.fundamentals_cm1[:, None] - exact).min(axis=1) == pytest.approx([0, 0, 0], abs=0.1)
    assert found.fundamentals_cm1 == pytest.approx(found.vpt2_cm1, abs=12)


def test_states_that_reach_past_the_data_are_left_to_perturbation_theory(water):
    frames = water.domain.frames_angstrom
    near = 0.8 * pes.place(water).xyz + 0.2 * aligned(frames, pes.place(water).xyz, np.ones(3))
    narrow = fit(
        TrainingData(water.symbols, near, *water.energy_and_gradient(near)), FitOptions(prior="none", terms=50)
    )
    found = pes.spectrum(pes.place(narrow))
    assert found.method == "VPT2"
    assert found.fundamentals_cm1 == pytest.approx(pes.spectrum(pes.place(water)).vpt2_cm1, abs=3)


def test_a_linear_molecules_fermi_dyad_is_that_of_an_exact_solution(wide_carbon_dioxide):
    """With no angular momentum, the lowest levels are the dyad and the antisymmetric stretch."""
    molecule = pes.place(wide_carbon_dioxide)
    exact, found = (
        exact_levels_cm1(molecule, count=6, reach_angstrom=0.22, radii=18, angles=110),
        pes.spectrum(molecule),
    )
    bend, twin, symmetric, antisymmetric = found.fundamentals_cm1
    levels = vpt2_levels(ForceField.at(molecule))
    overtones = levels.energies_cm1[np.isin(levels.quanta, (0, 1)).all(axis=1)]
    assert bend == pytest.approx(twin, abs=0.01)
    assert np.ptp(overtones) > 10
    for level in exact[:2]:
        assert np.abs(np.append(overtones, symmetric) - level).min() < 3
    assert np.abs(exact - antisymmetric).min() < 3


def test_a_symmetric_tops_levels_do_not_depend_on_the_axes_of_its_degenerate_modes(ammonia):
    field = ForceField.at(pes.place(ammonia))
    turn, (cos, sin) = np.eye(6), (np.cos(0.4), np.sin(0.4))
    for first in np.flatnonzero(np.diff(field.frequencies) < 0.1):
        turn[first : first + 2, first : first + 2] = [[cos, sin], [-sin, cos]]
    turned = ForceField(field.molecule, field.frequencies, np.tensordot(turn, field.modes, 1))
    levels, again = (np.sort(vpt2_levels(each).energies_cm1) for each in (field, turned))
    assert not np.allclose(turn, np.eye(6))
    assert again == pytest.approx(levels, abs=0.2)
    assert (np.diff(levels) < 0.2).sum() >= 4


def test_a_mode_over_a_low_barrier_is_called_too_floppy(methanol):
    assert "too floppy" in pes.spectrum(pes.place(methanol)).remarks[0]


def test_intensities_are_those_that_ase_finds_with_the_method(water, tmp_path):
    molecule = pes.place(water)
    atoms = Atoms(water.symbols, molecule.xyz, masses=molecule.masses_amu)
    atoms.calc = TBLite(method="GFN1-xTB", verbosity=0)
    infrared = Infrared(atoms, name=tmp_path / "ir", delta=0.002)
    infrared.run()
    infrared.get_frequencies()
    assert pes.spectrum(molecule).intensities_km_mol == pytest.approx(42.255 * infrared.intensities[-3:], rel=0.02)


def test_an_overtones_intensity_is_that_of_the_exact_states(morse):
    """Of a Morse bond whose dipole is not linear."""
    r = np.linspace(0.6, 1.6, 200)
    xyz = r[:, None, None] * np.array([[0, 0, 0], [0, 0, 1.0]])
    dipoles = np.outer(r * (0.3 + 0.2 * (r - morse.rest)), [0, 0, DEBYE_PER_E_ANGSTROM])
    options = FitOptions(symmetry="1 1", order=2, range_bohr=1 / morse.steepness / 0.529177210903)
    molecule = pes.place(fit(TrainingData(("H", "F"), xyz, morse.energy(r), dipoles_debye=dipoles), options))
    path = (r - r[0]) / np.sqrt(sum(1 / mass for mass in morse.masses))
    states = solve(path, morse.energy(r) * CM1_PER_HARTREE, periodic=False)
    exact = (states.amplitudes[:, 0] * np.interp(states.grid, path, dipoles[:, 2])) @ states.amplitudes[:, 1:3]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("qcassay.analysis.pes.spectra.vpt2._REACH", 5000)
        moments = vpt2_levels(ForceField.at(molecule)).moments_debye
    assert np.linalg.norm(moments, axis=1) == pytest.approx(np.abs(exact), rel=0.1)


@pytest.mark.parametrize("start", ["thermal", "quasi-classical"])
def test_dynamics_gives_the_harmonic_bands_where_it_is_cold_or_heavy(water, start):
    """With 25 times the mass, even the zero-point motion is nearly harmonic."""
    molecule = pes.place(water)
    heavy = 1 if start == "thermal" else 25
    molecule = pes.Molecule(water, molecule.order, heavy * molecule.masses_amu, molecule.xyz)
    options = pes.SpectrumOptions(dynamics=True, kelvin=5, start=start, step_fs=0.5, picoseconds=5, trajectories=8)
    found = pes.spectrum(molecule, options)
    grid, curve = found.curves.wavenumbers_cm1, found.curves.dynamics
    bend = grid < found.harmonic_cm1[:2].mean()
    areas = [np.trapezoid(curve[part], grid[part]) for part in (bend, ~bend)]
    assert areas == pytest.approx([found.intensities_km_mol[0], found.intensities_km_mol[1:].sum()], rel=0.08)
    assert found.dynamics_peaks_cm1[0] == pytest.approx(found.harmonic_cm1[0], abs=4)
    if start == "thermal":
        assert np.abs(found.harmonic_cm1 - found.dynamics_peaks_cm1[-1]).min() < 4


def test_with_no_dipole_each_mode_has_an_area_of_one(ammonia):
    curves = pes.spectrum(pes.place(ammonia), pes.SpectrumOptions(dynamics=True, kelvin=20, picoseconds=2)).curves
    for curve in curves.harmonic, curves.anharmonic, curves.dynamics:
        assert np.trapezoid(curve, curves.wavenumbers_cm1) == pytest.approx(6, rel=0.03)


GRID = np.arange(500.0, 1500, 5)
BAND = 0.5 * np.exp(-(((GRID - 900) / 30) ** 2))


def lines(x, y, form="{:.6f},{:.6f}"):
    return "".join(form.format(*row) + "\n" for row in zip(x, y, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        lines(GRID, BAND),
        "\ufeffWavenumber (cm-1),Absorbance\r\n" + lines(GRID[::-1], BAND[::-1], "{:.1f}, {:.6f}\r"),
        "cm-1;%T\n" + lines(GRID, 100 * 10**-BAND, "{:.1f};{:.5f}").replace(".", ","),
        lines(GRID, 10**-BAND, "  {:.3e}   {:.6e}"),
        "Wavelength (µm)\tAbsorbance\n" + lines(1e4 / GRID, BAND, "{:.9f}\t{:.6f}"),
        "RESOLUTION,4 cm-1\nXUNITS,1/CM\nXYDATA\n" + lines(GRID, BAND) + "\nEnd of data\n",
        "Sample,Absorbance,Run,Wavenumber\n" + lines(BAND, GRID, "film,{:.6f},1,{:.1f}"),
        '"x","y"\n' + lines(GRID, BAND, '"{:.1f}","{:.6f}"'),
        "##TITLE=A band\n##JCAMP-DX=4.24\n##XUNITS=1/CM\n##YUNITS=TRANSMITTANCE\n##XFACTOR=1\n##YFACTOR=0.000001\n"
        "##FIRSTX=500\n##LASTX=1495\n##NPOINTS=200\n##XYDATA=(X++(Y..Y))\n"
        f"{lines(GRID, 10 ** (6 - BAND), '{:.0f} {:.0f}')}##END=\n",
    ],
)
def test_a_measured_spectrum_is_read_as_instruments_save_it(text, tmp_path):
    (file := tmp_path / "measured.txt").write_bytes(text.encode())
    measured = read_spectrum(file)
    assert measured.wavenumbers_cm1 == pytest.approx(GRID)
    assert measured.absorbances == pytest.approx(BAND, abs=1e-5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "0 points"),
        ("1000,0.1,0.2\n", "line 1"),
        ("1000 0.1\n1001 high\n1002 0.1\n", "line 2"),
        ("2.5 0.1\n3.0 0.2\n", "name the unit"),
        ("##TITLE=x\n##FIRSTX=500\n##LASTX=510\n##NPOINTS=3\n##XYDATA=(X++(Y..Y))\n500 1 2\n", "cut short"),
    ],
)
def test_a_spectrum_that_cannot_be_read_says_why(text, cause, tmp_path):
    (file := tmp_path / "measured.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_spectrum(file)


def test_the_command_writes_the_table_the_curves_and_the_figure(cli_json, water, saved, tmp_path):
    (measured := tmp_path / "measured.csv").write_text("1595,1\n3756,0.6\n")
    files = {name: tmp_path / file for name, file in (("csv", "a.csv"), ("curves", "b.csv"), ("figure", "c.svg"))}
    words = [word for name, file in files.items() for word in (f"--{name}", file)]
    found = cli_json("pes", "spectrum", saved(water), "--measured", measured, *words)
    table = np.loadtxt(files["csv"], delimiter=",", skiprows=1, usecols=(1, 2, 3))
    assert table.T.tolist() == [found[key] for key in ("harmonic_cm1", "fundamentals_cm1", "intensities_km_mol")]
    grid, harmonic, _ = np.loadtxt(files["curves"], delimiter=",", skiprows=1).T
    assert np.trapezoid(harmonic, grid) == pytest.approx(sum(found["intensities_km_mol"]), rel=0.01)
    assert "Measured" in files["figure"].read_text()
