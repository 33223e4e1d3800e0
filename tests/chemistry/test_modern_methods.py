"""Density fitting, solvent, ghost atoms and the newer methods, each against an independent calculation."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from mopactools.api import MopacState, MopacSystem, from_data
from pyscf import gto
from tblite.interface import Calculator

from benchmarks.psi4_runs import run_psi4
from qcassay.core.readers.structures import read_structures
from qcassay.core.structure import Fragment, Structure, as_vectors
from qcassay.core.units import ANGSTROM_PER_BOHR, KCAL_MOL_PER_HARTREE
from qcassay.engines.pyscf import amplitudes, correlation
from qcassay.engines.pyscf.basis import _usual_fitting_shells
from qcassay.engines.pyscf.fields import continuum, fitting, integrals, quadrature
from qcassay.methods import calculate, parse_method
from qcassay.methods.counterpoise import fragments_of

FITTING_SETS = {"default": "def2-universal-jkfit", "H": "cc-pvdz-jkfit"}


@pytest.fixture
def psi4s_fitting_sets(monkeypatch):
    """Ours are larger for hydrogen, which would hide any other difference."""
    monkeypatch.setattr(
        integrals, "fitting_shells", lambda name, symbol, purpose: _usual_fitting_shells(name, symbol, purpose != "scf")
    )


def stock(structure, basis="def2-svp", **settings):
    atoms = list(zip(structure.symbols, structure.coordinates_angstrom, strict=True))
    return gto.M(atom=atoms, basis=basis, charge=structure.charge, spin=None, verbose=0, **settings)


def on_the_papers_grid(solver):
    solver.grids.atom_grid = (99, 590)
    return solver.run(conv_tol=1e-10).e_tot


@pytest.mark.parametrize(
    ("name", "level", "xc"),
    [
        ("water", "lda", "slater,vwn5"),
        ("water", "wb97x", "wb97x"),
        ("water", "scan", "scan"),
        ("NH2", "tpssh", "tpssh"),
        ("NH2", "cam-b3lyp", "camb3lyp"),
    ],
)
def test_fitted_dft_equals_pyscfs(molecule, run, name, level, xc):
    expected = on_the_papers_grid(stock(molecule(name)).KS(xc=xc).density_fit(FITTING_SETS))
    assert run(molecule(name), f"{level}/def2-svp").energy_hartree == pytest.approx(expected, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("xc", ["tpss", "r2scan", "r2scan0", "m06", "m06-2x", "m06-l", "b97m-d3bj", "mn15", "pw6b95"])
def test_smooth_meta_ggas_need_only_their_energy_on_the_final_grid(molecule, run, xc):
    water = molecule("bent water")
    corrected = run(water, f"{xc}/def2-tzvp", gradient=True).energy_hartree
    assert abs(run(water, f"{xc}/def2-tzvp").energy_hartree - corrected) * KCAL_MOL_PER_HARTREE < 0.003


@pytest.mark.parametrize("name", ["r2scan-3c", "b97-3c", "wb97x-3c"])
def test_composites_equal_pyscfs_own(molecule, run, name):
    water = molecule("bent water")
    expected = on_the_papers_grid(stock(water, "sto-3g").RKS3C(method=name))
    assert run(water, f"{name}+exact").energy_hartree == pytest.approx(expected, abs=1e-6)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("psi4"), reason="psi4 is not on the PATH")
@pytest.mark.usefixtures("psi4s_fitting_sets")
def test_correlated_methods_equal_psi4s(molecule, run):
    water, amino = molecule("bent water", 0, 1), molecule("NH2", 0, 2)
    levels = ("mp2", "b2plyp", "b2gpplyp", "pbe0-dh", "pbe0-2")
    jobs = [*((water, f"{level}/def2-svp") for level in levels), (amino, "mp2/def2-svp"), (amino, "b2plyp/def2-svp")]
    expected = [each.energy_hartree for each in run_psi4(jobs)]
    assert [run(*job).energy_hartree for job in jobs] == pytest.approx(expected, abs=5e-6)
    (scaled,) = run_psi4([(water, "scs-mp2/def2-svp")], scf_type="pk", mp2_type="conv")
    assert run(water, "scs-mp2/def2-svp+exact").energy_hartree == pytest.approx(scaled.energy_hartree, abs=1e-6)
    (restricted,) = run_psi4([(amino, "mp2/def2-svp")], reference="rohf")
    assert run(amino, "rmp2/def2-svp").energy_hartree == pytest.approx(restricted.energy_hartree, abs=1e-6)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("psi4"), reason="psi4 is not on the PATH")
@pytest.mark.usefixtures("psi4s_fitting_sets")
def test_functionals_with_dispersion_equal_psi4s(molecule, run):
    dimer = molecule("F 0 0 0; H 0 0.1 0.93; F 0.2 0.3 2.8; H 1.1 0.3 3.1", 0, 1)
    levels = ("wb97x-d3", "b97-d3bj", "b97-d3zero", "b2plyp-d3bj")
    jobs = [(dimer, name) for name in ("r2scan-3c", "b97-3c", *(f"{level}/def2-svp" for level in levels))]
    expected = [each.energy_hartree for each in run_psi4(jobs, dft_radial_points=99, dft_spherical_points=590)]
    # The two programs fit long-range exchange differently, which is worth 2e-5.
    assert [run(*job).energy_hartree for job in jobs] == pytest.approx(expected, abs=3e-5)


def test_wb97x_d4_is_najibi_and_goerigks(molecule, run):
    """ωB97X-V without VV10, plus what dftd4 4.2 gives for s8 = 0.5093, a1 = 0.0662 and a2 = 5.4487."""
    dimer = molecule("F 0 0 0; H 0 0.1 0.93; F 0.2 0.3 2.8; H 1.1 0.3 3.1")
    without_dispersion = on_the_papers_grid(stock(dimer, "6-31g").RKS(xc="wb97x-v").set(nlc=False))
    assert run(dimer, "wb97x-d4/6-31g+exact").energy_hartree == pytest.approx(without_dispersion - 6.502e-4, abs=2e-6)


@pytest.mark.parametrize("name", ["water", "NH2"])
def test_fitted_coupled_cluster_is_close_to_exact(molecule, run, name):
    fitted, exact = (run(molecule(name), f"ccsd(t)/cc-pvdz{suffix}") for suffix in ("", "+exact"))
    assert 1e-7 < abs(fitted.energy_hartree - exact.energy_hartree) < 3e-4


@pytest.mark.parametrize(
    ("hydrogen", "method"),
    [
        ("H 0 0 0", "pbe/def2-svp"),
        ("H 0 0 0; H 0 0 0.74", "b3lyp/def2-tzvp"),
        ("H 0 0 0; H 0 0 0.74", "hf/lanl2dz"),
        ("H 0 0 0; H 0 0 0.74", "mp2/def2-svp"),
        ("H 0 0 0; H 0 0 0.74", "ccsd/def2-svp"),
    ],
)
def test_hydrogen_has_one_energy_alone_and_fitted_beside_a_molecule(molecule, run, hydrogen, method):
    other = "F 50 0 0; H 50 0 0.92"
    both, *parts = (run(molecule(atoms), method).energy_hartree for atoms in (f"{hydrogen}; {other}", hydrogen, other))
    assert abs(both - sum(parts)) * KCAL_MOL_PER_HARTREE < 0.005


def test_mp2_is_the_same_on_pyscfs_own_fitted_integrals(molecule, run, monkeypatch):
    ours = run(molecule("bent water"), "mp2/def2-svp").energy_hartree
    monkeypatch.setattr(correlation, "_fitted_excitations", lambda _: None)
    assert run(molecule("bent water"), "mp2/def2-svp").energy_hartree == pytest.approx(ours, abs=1e-9)


def test_coupled_cluster_is_the_same_with_its_integrals_stored_or_not(molecule, run, monkeypatch):
    stored = run(molecule("water"), "ccsd(t)/6-31g").energy_hartree
    monkeypatch.setattr(amplitudes, "_MOST_DISK_OVER_MEMORY", 0)
    assert run(molecule("water"), "ccsd(t)/6-31g").energy_hartree == pytest.approx(stored, abs=1e-9)


def test_the_continuum_equals_pyscfs(molecule, run):
    water = molecule("bent water")
    solver = stock(water).RHF().PCM()
    solver.with_solvent.eps = 46.826
    expected = [solver.run(conv_tol=1e-11).e_tot, solver.undo_solvent().MP2(frozen=1).run().e_corr]
    hf, mp2 = (run(water, f"{level}/def2-svp+exact+solvent:dmso").energy_hartree for level in ("hf", "mp2"))
    assert [hf, mp2 - hf] == pytest.approx(expected, abs=1e-7)


def test_semiempirical_solvents_and_corrections_equal_the_bare_engines(molecule, run):
    water = molecule("bent water")
    calculator = Calculator("GFN2-xTB", water.numbers, water.xyz / ANGSTROM_PER_BOHR)
    calculator.add("alpb-solvation", "ch2cl2")
    assert run(water, "gfn2+solvent:dcm").energy_hartree == pytest.approx(calculator.singlepoint()["energy"], abs=1e-7)
    # The wrapper's own DIIS history is safe only from 16 orbitals on.
    formamide = molecule(
        "C 0 0.42 0; O 1.2 0.23 0; N -0.94 -0.56 0; H -0.45 1.43 0; H -0.65 -1.53 0; H -1.92 -0.34 0.1"
    )
    dimer = Structure.checked(formamide.symbols + water.symbols, np.vstack([formamide.xyz, water.xyz + 2.5]))
    for model, permittivity, name in (("PM6-D3H4", 78.3553, "pm6-d3h4+solvent:water"), ("PM6-ORG", 1, "pm6-org")):
        system = MopacSystem()
        system.natom, system.atom, system.coord = 9, list(dimer.symbols), dimer.xyz.ravel()
        system.model, system.epsilon, system.natom_move = model, permittivity, 0
        expected = from_data(system, MopacState()).heat
        assert run(dimer, name).energy_hartree * KCAL_MOL_PER_HARTREE == pytest.approx(expected, abs=1e-3)


def test_a_solvated_or_other_hamiltonian_leaves_nothing_behind_for_the_next(molecule, run):
    names = ["am1", "pm6-org", "pm7+solvent:water", "pm6-d3h4", "pm7", "pm6", "gfn2+solvent:water", "gfn2"]
    forwards, backwards = (
        {name: run(molecule("water"), name).energy_hartree for name in names[::way]} for way in (1, -1)
    )
    assert forwards == pytest.approx(backwards, abs=1e-9)


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("bent water", "b3lyp-d3bj/6-31g+solvent:water"),
        ("bent water", "b97-3c"),
        ("bent water", "scs-mp2/6-31g"),
        ("bent water", "pm6-d3h4"),
        ("bent water", "gfn2+solvent:water"),
        ("NH2", "wb97x/6-31g"),
        ("bent water", "hse06/6-31g"),
        ("NH2", "rhf/6-31g"),
        ("F 0 0 0; H 0 0.1 0.93; F 0.2 0.3 2.8; H 1.1 0.3 3.1", "hf/6-31g+cp"),
    ],
)
def test_gradients(molecule, run, name, method):
    structure, step = molecule(name), 4e-3
    direction = np.random.default_rng(2).normal(size=structure.xyz.shape)
    direction /= np.linalg.norm(direction)
    moved = (replace(structure, coordinates_angstrom=as_vectors(structure.xyz + s * direction)) for s in (step, -step))
    up, down = (run(each, method).energy_hartree for each in moved)
    slope = np.vdot(run(structure, method, gradient=True).gradient_hartree_per_angstrom, direction)
    assert slope == pytest.approx((up - down) / (2 * step), abs=6e-5)


def test_ghost_atoms_and_counterpoise(cases, run):
    dimer, among_ghosts = (frame.structure for frame in read_structures(cases / "water_dimer_ghosts.xyz"))
    jobs = [(dimer, "hf/def2-svp+exact"), (among_ghosts, "hf/def2-svp+exact"), (dimer, "hf/def2-svp+exact+cp")]
    expected = [-151.93108348, -75.96102821, -151.92824002]
    assert [run(*job).energy_hartree for job in jobs] == pytest.approx(expected, abs=1e-7)
    with_ghosts, without = (run(each, "gfn2", gradient=True) for each in (among_ghosts, among_ghosts.without_ghosts()))
    assert with_ghosts.energy_hartree == without.energy_hartree
    assert with_ghosts.gradient_hartree_per_angstrom == (*without.gradient_hartree_per_angstrom, *[(0, 0, 0)] * 3)


WATER_BESIDE = "O 0 0 0; H 0 0.757 0.587; H 0 -0.757 0.587; {} 0 0 -{}"


@pytest.mark.parametrize(
    ("atom", "distance", "charge", "charges"),
    [
        ("Na", 2.2, 1, [0, 1]),
        ("Mg", 2.0, 2, [0, 2]),
        ("Cl", 3.1, -1, [0, -1]),
        ("Cl", 3.1, 0, [0, 0]),
        ("Ar", 3.5, 0, [0, 0]),
    ],
)
def test_fragments_are_found_with_their_charges(molecule, atom, distance, charge, charges):
    found = fragments_of(molecule(WATER_BESIDE.format(atom, distance), charge))
    assert [(each.atoms, each.charge) for each in found] == list(zip([(0, 1, 2), (3,)], charges, strict=True))


def test_an_ion_pair_must_state_its_fragments(molecule, run):
    pair = molecule("Li 0 0 0; F 0 0 3.5")
    assert "state the fragments" in run(pair, "hf/6-31g+cp", may_fail=True).failure
    stated = replace(pair, fragments=(Fragment((0,), 1), Fragment((1,), -1)))
    assert stated.identity != pair.identity
    assert len(run(stated, "hf/6-31g+cp").provenance["terms"]) == 5


def test_an_element_may_have_its_own_basis_from_basis_set_exchange(molecule, run):
    water = molecule("water")
    expected = stock(water, {"O": "jorge-dzp", "H": "sto-3g"}).RHF().run().e_tot
    assert run(water, "hf/sto-3g+exact+o:jorge-dzp").energy_hartree == pytest.approx(expected, abs=1e-8)
    assert run(water, "hf/sto-3g+o:jorge-dzp").energy_hartree == pytest.approx(expected, abs=3e-4)


def test_methods_in_company_give_what_they_give_alone(molecule, run):
    names = [f"{level}/def2-svp" for level in ("b3lyp", "mp2", "wb97x", "hf")]
    together = calculate(molecule("bent water"), [parse_method(name) for name in names])
    alone = [run(molecule("bent water"), name).energy_hartree for name in names]
    assert [each.energy_hartree for each in together] == pytest.approx(alone, abs=1e-6)


def test_little_memory_gives_the_same_fitted_energy(molecule, run, monkeypatch):
    expected = run(molecule("water"), "pbe0/6-31g+solvent:water").energy_hartree
    for module in (continuum, fitting, quadrature):
        monkeypatch.setattr(module, "has_room_for", lambda _: False)
    assert run(molecule("water"), "pbe0/6-31g+solvent:water").energy_hartree == pytest.approx(expected, abs=1e-7)
