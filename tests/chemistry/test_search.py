import json
from dataclasses import replace

import numpy as np
import pytest
from pyscf import ao2mo, dft, fci
from scipy.spatial.transform import Rotation

from qcassay.core.clusters import Clusters
from qcassay.core.structure import Structure, as_vectors
from qcassay.core.units import KCAL_MOL_PER_HARTREE
from qcassay.engines.pyscf.basis import BasisSet
from qcassay.engines.pyscf.fields.integrals import Integrals, build_molecule
from qcassay.engines.pyscf.fields.mean_field import MeanField
from qcassay.engines.pyscf.fields.quadrature import Quadrature
from qcassay.engines.pyscf.fields.vv10 import nonlocal_correlation
from qcassay.engines.pyscf.search import minimise
from qcassay.engines.pyscf.search.determinant import Determinant
from qcassay.engines.pyscf.search.stability import lowest_mode
from qcassay.engines.pyscf.shared_work import SharedWork
from qcassay.methods import calculate, parse_method

SPARSE = Clusters(distributions=("sparse",), sequences=7, max_atoms=4, seed=1).expand()[0]


def test_the_golden_clusters(golden, run):
    for case in json.loads((golden / "clusters.json").read_text())["cases"]:
        cluster = Structure.checked(
            "H" * len(case["coordinates_angstrom"]), case["coordinates_angstrom"], case["charge"]
        )
        assert run(cluster, "hf/def2-svp").energy_hartree < case["uhf_lowest_hartree"] + 1e-6
        assert run(cluster, "gfn2-0k").energy_hartree == pytest.approx(case["gfn2_0k_hartree"], abs=1e-6)
        if case["fci_hartree"]:
            assert run(cluster, "ccsd(t)/def2-svp").energy_hartree == pytest.approx(case["fci_hartree"], abs=1e-8)


@pytest.mark.parametrize(
    ("atoms", "charge", "expected"),
    [
        ("H 0 0 0", 0, [-0.499983298, -0.499983298]),
        ("H 0 0 0", -1, [-0.477579635, -0.510681618]),
        ("H2", 0, [-1.133562687, -1.173867601]),
    ],
)
def test_the_large_basis(molecule, atoms, charge, expected):
    results = calculate(molecule(atoms, charge), [parse_method(f"{level}/def2-qzvpp") for level in ("hf", "ccsd(t)")])
    assert [result.energy_hartree for result in results] == pytest.approx(expected, abs=2e-8)


def test_am1_breaks_a_stretched_bond(molecule, run):
    assert run(molecule("stretched H2"), "am1").energy_hartree * KCAL_MOL_PER_HARTREE == pytest.approx(104.0, abs=0.05)
    assert run(molecule("H 0 0 0"), "am1").energy_hartree * KCAL_MOL_PER_HARTREE == pytest.approx(52.102)


@pytest.mark.parametrize("method", ["am1", "pm7", "hf/def2-svp", "ccsd/6-31g", "b3lyp/6-31g"])
@pytest.mark.parametrize(("atoms", "multiplicity"), [("O2", 3), ("CH2", 3), ("N 0 0 0", 4), ("water", 1)])
def test_ground_state_spins(molecule, run, method, atoms, multiplicity):
    assert run(molecule(atoms), method).multiplicity == multiplicity


def test_a_metal_is_searched_past_a_stable_low_spin(molecule, run):
    assert run(molecule("Cr 0 0 0"), "hf/def2-svp").multiplicity == 7


@pytest.mark.parametrize("method", ["pm7", "hf/6-31g"])
@pytest.mark.parametrize(("first", "second"), [("N", "N"), ("F", "H"), ("O", "O")])
def test_a_broken_bond_gives_its_atoms_in_a_stated_singlet(molecule, run, method, first, second):
    pair = run(molecule(f"{first} 0 0 0; {second} 0 0 6", multiplicity=1), method)
    atoms = sum(run(molecule(f"{symbol} 0 0 0"), method).energy_hartree for symbol in (first, second))
    assert pair.multiplicity == 1
    assert pair.energy_hartree == pytest.approx(atoms, abs=1e-4)


@pytest.mark.parametrize("method", ["am1", "gfn2", "hf/def2-svp"])
def test_turning_and_reordering_a_cluster_changes_nothing(run, method):
    for name in ("sparse-1-H4", "sparse-2-H4+", "sparse-3-H4-"):
        moved = as_vectors(Rotation.random(random_state=1).apply(SPARSE[name].xyz[::-1]) + 3)
        energies = [
            run(each, method).energy_hartree
            for each in (SPARSE[name], replace(SPARSE[name], coordinates_angstrom=moved))
        ]
        assert energies[0] == pytest.approx(energies[1], abs=3e-6)


def test_dft_finds_a_charge_that_spreads_over_distant_atoms(run):
    """With the charge on one atom the energy is on a plateau, 1.5e-3 hartree above a state that is found sooner."""
    cation = Clusters(distributions=("sparse",), sequences=5, max_atoms=4, seed=3).expand()[0]["sparse-5-H4+"]
    assert run(cation, "b3lyp/def2-svp").energy_hartree < -1.6130


@pytest.mark.parametrize(("name", "basis"), [("sparse-3-H3", "cc-pvdz"), ("sparse-7-H4+", "cc-pvdz")])
def test_rescued_ccsd_is_close_to_full_ci(run, name, basis):
    integrals = Integrals(SPARSE[name], BasisSet(basis))
    levels, orbitals = np.linalg.eigh(integrals.core)
    repulsion = ao2mo.full(integrals.repulsion(), integrals.frame @ orbitals)
    exact = fci.direct_spin1.kernel(np.diag(levels), repulsion, len(levels), (2, 1), max_cycle=300, max_space=40)[0]
    result = run(SPARSE[name], f"ccsd(t)/{basis}")
    assert result.energy_hartree == pytest.approx(exact + integrals.nuclear_repulsion, abs=5e-5)
    assert "ccsd_anderson" in result.provenance["rescues"]


def test_mp2_takes_a_shared_charge_although_hf_localises_it(molecule, run):
    cation = molecule("He 0 0 0; He 0 0 1.9", 1)
    shared = build_molecule(cation, BasisSet("def2-svp")).UHF().run()
    assert run(cation, "uhf/def2-svp").energy_hartree < shared.e_tot - 1e-3
    assert run(cation, "mp2/def2-svp+exact").energy_hartree == pytest.approx(shared.MP2().run().e_tot, abs=1e-6)


def test_screening_in_the_small_basis_keeps_the_best_state(run, monkeypatch):
    anion = SPARSE["sparse-1-H3-"]
    screened = run(anion, "ccsd/aug-cc-pvdz")
    monkeypatch.setattr("qcassay.engines.pyscf.competing_states.screened", lambda search, states: states)
    assert screened.energy_hartree == pytest.approx(run(anion, "ccsd/aug-cc-pvdz").energy_hartree, abs=1e-5)


def test_an_scf_that_runs_out_of_steps_is_rescued(molecule, run, monkeypatch):
    expected = run(molecule("water"), "uhf/6-31g").energy_hartree
    monkeypatch.setattr(minimise, "_MAX_STEPS", 3)
    result = run(molecule("water"), "uhf/6-31g")
    assert result.provenance["rescues"][0] == "scf_restart"
    assert result.energy_hartree == pytest.approx(expected, abs=1e-7)


def test_gfn_converges_on_every_sparse_cluster(run):
    rescues = [run(cluster, "gfn2").provenance.get("rescues") for cluster in SPARSE.values()]
    assert ["annealing"] in rescues
    assert None in rescues


@pytest.mark.parametrize("atoms", ["F 0 0 0; F 0 0 1.42", "water", "NH2"])
def test_the_lowest_curvature_is_that_of_the_whole_hessian(molecule, atoms):
    integrals = Integrals(molecule(atoms), BasisSet("sto-3g"))
    field = MeanField(integrals, None)
    solver = integrals.molecule.UHF().run(init_guess_breaksym=False)
    start = Determinant.filling(-integrals.framed(solver.make_rdm1()), solver.nelec)
    (found,) = minimise.minimise(field, [start.restricted() if start.multiplicity == 1 else start], 1e-13)
    allowed = ~found.occupied[:, :, None] & found.occupied[:, None, :]

    def slopes(angles):
        turned = found.turned(angles.reshape(allowed.shape))
        return (turned.orbitals.mT @ field(turned.densities[None])[1][0] @ turned.orbitals)[allowed]

    hessian = [(slopes(step) - slopes(-step)) / 2e-4 for step in 1e-4 * np.eye(allowed.size)[allowed.ravel()]]
    assert lowest_mode(field, found)[0] == pytest.approx(np.linalg.eigvalsh(hessian)[0], rel=0.1)


def test_vv10_equals_pyscf(molecule):
    solver = build_molecule(molecule("bent water"), BasisSet("6-31g")).RHF().run()
    quadrature = Quadrature(solver.mol, "working", is_nonlocal=True, is_rough=False, shared=SharedWork())
    _, energy, potential = dft.numint.NumInt().nr_nlc_vxc(solver.mol, quadrature.grid, "wb97m_v", solver.make_rdm1())
    density = quadrature.density(solver.mo_coeff * np.sqrt(solver.mo_occ), with_tau=False)
    ours, slopes = nonlocal_correlation(density, quadrature.grid, "wb97m_v")
    assert ours == pytest.approx(energy, abs=1e-10)
    assert quadrature.matrix(slopes) == pytest.approx(potential, abs=1e-10)
