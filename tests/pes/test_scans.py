import numpy as np
import pytest
from ase import Atoms
from ase.constraints import FixInternals
from ase.optimize import BFGS

from qcassay.analysis import pes
from qcassay.analysis.pes import ScanOptions
from qcassay.analysis.pes.dvr import solve
from qcassay.analysis.potential.distances import distances
from qcassay.core.errors import InputError
from qcassay.core.structure import Structure
from qcassay.core.units import EV_PER_HARTREE

# ħ²/2 in cm⁻¹ amu Å².
KINETIC = 16.857629


def test_dvr_gives_the_harmonic_oscillator():
    s = np.linspace(-1.2, 1.2, 40)
    levels = solve(s, 1000**2 * s**2 / (4 * KINETIC), periodic=False).energies_cm1
    assert levels[:6] == pytest.approx(1000 * (np.arange(6) + 0.5), abs=1e-3)


def test_dvr_gives_the_threefold_rotor():
    from scipy.special import mathieu_a, mathieu_b

    angles, barrier, b = np.linspace(0, 2 * np.pi, 145), 295, 5.2
    levels = solve(angles * np.sqrt(KINETIC / b), barrier / 2 * (1 - np.cos(3 * angles)), periodic=True).energies_cm1
    q = barrier / (9 * b)
    assert levels[[0, 5]] == pytest.approx(
        9 * b / 4 * np.array([mathieu_a(0, q), mathieu_b(2, q)]) + barrier / 2, abs=1e-3
    )
    assert levels[1] == pytest.approx(levels[2], abs=1e-6)
    assert levels[3] - levels[0] == pytest.approx(103.8, abs=0.05)


def test_a_bond_has_the_levels_of_its_morse_curve(morse, morse_surface):
    found = pes.levels(pes.scan(pes.place(morse_surface), ScanOptions(atoms=(2, 1))), count=50)
    assert 3 < len(found.energies_cm1) < 15
    assert found.energies_cm1 == pytest.approx(morse.level_cm1(np.arange(len(found.energies_cm1))), abs=0.5)
    assert found.energies_cm1[:3] == pytest.approx(morse.level_cm1(np.arange(3)), abs=0.02)
    assert found.fundamental_cm1 == pytest.approx(morse.level_cm1(1) - morse.level_cm1(0), abs=0.02)


def test_a_range_too_narrow_for_any_level_is_refused(morse_surface):
    with pytest.raises(InputError, match="widen"):
        pes.levels(pes.scan(pes.place(morse_surface), ScanOptions(atoms=(1, 2), start=0.85, stop=1.0)))


def test_a_torsions_fundamental_passes_over_its_tunnelling_levels(methanol):
    found = pes.levels(pes.scan(pes.place(methanol), ScanOptions(atoms=(3, 1, 2, 4), relaxed=True)))
    assert found.scan.periodic
    assert found.energies_cm1[2] - found.energies_cm1[0] < 20 < found.fundamental_cm1
    assert found.fundamental_cm1 == pytest.approx(pes.minimize(pes.place(methanol)).frequencies_cm1[0], rel=0.3)


@pytest.mark.parametrize("atoms", [(1, 2), (2, 4), (1, 2, 4), (4, 2, 1), (3, 1, 2, 4), (3, 1, 5, 6)])
def test_a_rigid_scan_sets_its_value_and_keeps_the_other_bonds(methanol, atoms):
    result = pes.scan(pes.place(methanol), ScanOptions(atoms=atoms, points=7))
    getter = {2: "get_distance", 3: "get_angle", 4: "get_dihedral"}[len(atoms)]
    frames = [Atoms(result.symbols, xyz) for xyz in result.coordinates_angstrom]
    measured = np.array([getattr(frame, getter)(*np.subtract(atoms, 1)) for frame in frames])
    assert np.exp(1j * np.radians(measured)) == pytest.approx(np.exp(1j * np.radians(result.values)), abs=1e-7)
    for bond in methanol.domain.bonds:
        if set(bond + 1) != set(atoms):
            assert np.ptp([frame.get_distance(*bond) for frame in frames]) < 1e-9


def test_a_relaxed_scan_agrees_with_a_constrained_optimisation_by_ase(methanol):
    molecule = pes.place(methanol)
    options = ScanOptions(atoms=(1, 2, 4), start=100, stop=115, points=2)
    rigid, relaxed = (pes.scan(molecule, options.model_copy(update={"relaxed": flag})) for flag in (False, True))
    atoms = Atoms(molecule.symbols, rigid.coordinates_angstrom[0], calculator=pes.SurfaceCalculator(methanol))
    atoms.set_constraint(FixInternals(angles_deg=[[100, [0, 1, 3]]]))
    BFGS(atoms, logfile=None).run(fmax=1e-4)
    assert relaxed.energies_hartree[0] == pytest.approx(atoms.get_potential_energy() / EV_PER_HARTREE, abs=1e-8)
    assert (relaxed.energies_hartree < rigid.energies_hartree).all()


def test_atoms_are_counted_in_the_structures_own_order(methanol):
    molecule, shuffle = pes.place(methanol), np.array([3, 5, 1, 0, 2, 4])
    shuffled = pes.place(methanol, Structure.checked(np.array(molecule.symbols)[shuffle], molecule.xyz[shuffle]))
    one, other = pes.scan(molecule, ScanOptions(atoms=(2, 4))), pes.scan(shuffled, ScanOptions(atoms=(3, 1)))
    assert other.name == "O3–H1"
    assert other.energies_cm1 == pytest.approx(one.energies_cm1, abs=1e-5)
    lengths = np.linalg.norm(np.diff(methanol.domain.frames_angstrom[:, [1, 3]], axis=1), axis=2)
    assert (other.histogram_counts == np.histogram(lengths, other.histogram_edges)[0]).all()


def test_points_beyond_the_data_are_marked(methanol):
    result = pes.scan(pes.place(methanol), ScanOptions(atoms=(2, 4), start=0.3, stop=4))
    longest = distances(methanol.domain.frames_angstrom[:, [1, 3]]).max()
    # The prior has explored a stretch of up to 0.6 Å.
    assert (result.outside_angstrom >= result.values - longest - 1e-6)[result.values > 1.65].all()
    assert result.outside_angstrom[result.energies_cm1.argmin()] == 0
    assert min(result.energies_cm1[[0, -1]]) > 20_000
    assert "Outside the training range" in pes.scan_figure(result).svg()


@pytest.mark.parametrize(
    "options", [{"atoms": (1, 1)}, {"atoms": (0, 1)}, {"atoms": (1, 7)}, {"atoms": (1, 2), "start": -1}]
)
def test_a_scan_that_makes_no_sense_is_refused(methanol, options):
    with pytest.raises(InputError):
        pes.scan(pes.place(methanol), ScanOptions(**options))


@pytest.mark.parametrize("relaxed", [False, True])
def test_a_linear_molecule_can_be_bent(carbon_dioxide, relaxed):
    line = Structure.checked("OCO", [[0, 0, -1.144], [0, 0, 0], [0, 0, 1.144]])
    result = pes.scan(
        pes.place(carbon_dioxide, line), ScanOptions(atoms=(1, 2, 3), start=170, points=12, relaxed=relaxed)
    )
    assert (np.diff(result.energies_cm1) < 0).all()
    with pytest.raises(InputError, match="two planes"):
        pes.levels(result)


def test_a_stretch_has_the_same_levels_whichever_atom_is_named_first(methanol):
    one, other = (pes.levels(pes.scan(pes.place(methanol), ScanOptions(atoms=atoms))) for atoms in ((2, 4), (4, 2)))
    assert one.energies_cm1 == pytest.approx(other.energies_cm1, abs=1e-3)


@pytest.mark.parametrize("count", [0, -1])
def test_a_count_of_levels_must_be_positive(morse_surface, count):
    with pytest.raises(InputError, match="at least one"):
        pes.levels(pes.scan(pes.place(morse_surface), ScanOptions(atoms=(1, 2))), count)
