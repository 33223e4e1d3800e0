"""Our energies against direct calls of the engines, and our gradients against finite differences."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from mopactools import api
from pyscf import dft, gto
from tblite.interface import Calculator

from qcassay.core.structure import as_vectors
from qcassay.core.units import ANGSTROM_PER_BOHR, KCAL_MOL_PER_HARTREE
from qcassay.engines.pyscf import correlation
from qcassay.engines.pyscf.fields.integrals import Integrals
from qcassay.methods import calculate, parse_method
from qcassay.methods.names import WAVEFUNCTION_LEVELS

CHAIN = [parse_method(f"{level}/def2-svp+exact") for level in WAVEFUNCTION_LEVELS]


def stock(structure, basis, **settings):
    atoms = list(zip(structure.symbols, structure.coordinates_angstrom, strict=True))
    return gto.M(atom=atoms, basis=basis, charge=structure.charge, spin=None, verbose=0, **settings)


@pytest.mark.parametrize("name", ["water", "NH2"])
def test_the_chain_equals_pyscf_with_a_frozen_core(molecule, name):
    hf = stock(molecule(name), "def2-svp").HF().run(conv_tol=1e-11)
    ccsd = hf.CCSD(frozen=1).run(conv_tol=1e-9)
    expected = [hf.e_tot, hf.MP2(frozen=1).run().e_tot, ccsd.e_tot, ccsd.e_tot + ccsd.ccsd_t()]
    results = calculate(molecule(name), CHAIN)
    assert [result.energy_hartree for result in results] == pytest.approx(expected, abs=2e-7)
    assert results[-1].provenance["frozen_orbitals"] == 1
    assert results[-1].provenance["engine"].startswith("PySCF 2.")
    assert sorted(results, key=lambda result: result.cpu_seconds) == results


def test_a_level_does_not_depend_on_its_company(molecule, run):
    together = calculate(molecule("H3"), CHAIN[::-1])
    alone = [run(molecule("H3"), method.name).energy_hartree for method in CHAIN[::-1]]
    assert [result.energy_hartree for result in together] == pytest.approx(alone, abs=1e-10)


@pytest.mark.parametrize("name", ["water", "H3", "NH2"])
def test_little_memory_gives_the_same_energies(molecule, run, monkeypatch, name):
    methods = ("ccsd(t)/6-31g+exact", "cam-b3lyp/sto-3g+exact")
    expected = [run(molecule(name), method).energy_hartree for method in methods]
    monkeypatch.setattr(correlation, "_MAX_INCORE_ORBITALS", 0)
    assert run(molecule(name), methods[0]).energy_hartree == pytest.approx(expected[0], abs=1e-7)
    monkeypatch.setattr(Integrals, "repulsion", lambda *_: None)
    assert [run(molecule(name), method).energy_hartree for method in methods] == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    ("name", "xc"), [("water", "pbe-d4"), ("NH2", "b3lyp-d3bj"), ("H2", "wb97m-v"), ("H3", "wb97x-d3bj")]
)
def test_dft_equals_pyscf_on_the_papers_grids(molecule, run, name, xc):
    solver = stock(molecule(name), "6-31g").KS(xc=xc)
    solver.grids.atom_grid = (99, 590)
    solver.nlcgrids.set(atom_grid=(50, 194), prune=dft.sg1_prune)
    assert run(molecule(name), f"{xc}/6-31g+exact").energy_hartree == pytest.approx(solver.kernel(), abs=2e-7)


def test_def2_brings_its_core_potential(molecule, run):
    iodide = molecule("H 0 0 0; I 0 0 1.61")
    expected = stock(iodide, "def2-svp", ecp={"I": "def2-svp"}).RHF().run().MP2(frozen=4).run().e_tot
    result = run(iodide, "mp2/def2-svp+exact")
    assert result.energy_hartree == pytest.approx(expected, abs=1e-6)
    assert (result.provenance["ecp_electrons"], result.provenance["frozen_orbitals"]) == (28, 4)


@pytest.mark.parametrize("model", ["gfn1", "gfn2"])
def test_gfn_equals_tblite(molecule, run, model):
    for structure in (molecule("water"), molecule("bent water"), molecule("NH2"), molecule("H 0 0 0", 1)):
        xyz = structure.xyz / ANGSTROM_PER_BOHR
        calculator = Calculator(f"{model.upper()}-xTB", structure.numbers, xyz, structure.charge)
        calculator.set("verbosity", 0)
        assert run(structure, model).energy_hartree == pytest.approx(calculator.singlepoint()["energy"], abs=1e-7)


@pytest.mark.parametrize("model", ["am1", "pm7"])
def test_mopac_equals_its_own_wrapper(molecule, run, model):
    structure, system = molecule("water"), api.MopacSystem()
    ours = run(structure, model).energy_hartree * KCAL_MOL_PER_HARTREE
    system.natom, system.atom, system.coord, system.model = 3, structure.numbers, structure.xyz.ravel(), model.upper()
    assert ours == pytest.approx(api.from_data(system, api.MopacState()).heat, abs=1e-3)


@pytest.mark.parametrize("name", ["am1", "gfn2", "hf/sto-3g"])
def test_a_spin_that_the_basis_cannot_hold_fails(molecule, run, name):
    result = run(molecule("H 0 0 0", -1, 3), name, may_fail=True)
    assert result.energy_hartree is None
    assert "cannot hold" in result.failure


@pytest.mark.parametrize("name", ["hf/def2-svp", "ccsd(t)/def2-svp", "pbe/def2-svp"])
def test_bare_nuclei_only_repel(molecule, run, name):
    assert run(molecule("H2", 2), name).energy_hartree == pytest.approx(ANGSTROM_PER_BOHR / 0.74)


@pytest.mark.parametrize(
    ("name", "charge", "multiplicity", "method"),
    [
        *(("bent water", 0, None, method) for method in ("am1", "gfn2", "gfn1-0k", "b3lyp-d3bj/sto-3g")),
        *(("bent water", 0, None, f"{level}/6-31g") for level in WAVEFUNCTION_LEVELS),
        *(("NH2", 0, None, method) for method in ("pm7", "mp2/6-31g", "ccsd/6-31g", "ccsd(t)/6-31g")),
        *(("H3", 0, 4, method) for method in ("mp2/6-31g", "ccsd(t)/6-31g")),
        *(("H3", 0, None, method) for method in ("am1", "ccsd(t)/6-31g")),
        *(("H3", 1, multiplicity, "ccsd/cc-pvdz") for multiplicity in (1, 3)),
        ("H3", 2, None, "ccsd/6-31g"),
        ("H2", 0, None, "wb97m-v/6-31g"),
    ],
)
def test_gradients_match_finite_differences(molecule, run, name, charge, multiplicity, method):
    structure = molecule(name, charge, multiplicity)
    direction = np.random.default_rng(1).normal(size=structure.xyz.shape)
    step = 2e-3 / np.linalg.norm(direction)
    forward, backward = (
        run(replace(structure, coordinates_angstrom=as_vectors(structure.xyz + sign * step * direction)), method)
        for sign in (1, -1)
    )
    gradient = run(structure, method, gradient=True).gradient_hartree_per_angstrom
    difference = (forward.energy_hartree - backward.energy_hartree) / (2 * step)
    assert np.vdot(gradient, direction) == pytest.approx(difference, abs=2e-4 if "/" not in method else 3e-5)


def test_engines_print_nothing_and_leave_no_files(tmp_path):
    """O2 also overruns MOPAC's heap with its own length of the DIIS history, which ends in a crash at exit."""
    script = """
from qcassay.core.structure import Structure
from qcassay.methods import calculate, parse_method
oxygen = Structure.checked("OO", [[0, 0, 0], [0, 0, 1.21]])
for name in ("am1", "pm7", "gfn2", "mp2/sto-3g", "ccsd(t)/sto-3g"):
    assert calculate(oxygen, [parse_method(name)], ["gradient"])[0].failure is None
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert not list(tmp_path.iterdir())
