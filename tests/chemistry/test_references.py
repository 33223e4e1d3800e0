"""A closed shell is restricted, and symmetry breaks only where a bond is broken or a shell is open."""

import numpy as np
import pytest
from ase.build import molecule as g2

from qcassay.core.readers.structures import read_structures
from qcassay.core.structure import Structure
from qcassay.core.units import KCAL_MOL_PER_HARTREE
from qcassay.methods import calculate, parse_method

TWISTED_ETHYLENE = "C 0 0 0.73; C 0 0 -0.73; H 0 0.92 1.3; H 0 -0.92 1.3; H 0.92 0 -1.3; H -0.92 0 -1.3"


def named(name, charge=0):
    atoms = g2(name)
    return Structure.checked(atoms.get_chemical_symbols(), atoms.positions, charge)


def far_apart(first, second):
    xyz = np.vstack([first.xyz, second.xyz + np.array([30, 40, 0])])
    return Structure.checked(first.symbols + second.symbols, xyz, first.charge + second.charge)


def test_butadiene_is_restricted_and_unflagged(cases, run):
    frames = read_structures(cases / "butadiene_cyclobutene.xyz")
    results = [run(frame.structure, "hf/def2-svp+exact") for frame in frames]
    assert [each.energy_hartree for each in results] == pytest.approx([-154.80944338, -154.78714115], abs=1e-7)
    assert [each.flags for each in results] == [(), ()]


@pytest.mark.parametrize("level", ["hf/sto-3g", "am1"])
def test_a_prefix_forces_either_reference(run, molecule, level):
    ozone, stretched = molecule("ozone"), molecule("F 0 0 0; H 0 0 2.5", multiplicity=1)
    usual, restricted, unrestricted = (
        np.array([run(each, prefix + level).energy_hartree for each in (ozone, stretched)]) for prefix in ("", "r", "u")
    )
    assert np.all(unrestricted < restricted - 0.01)
    assert usual == pytest.approx([restricted[0], unrestricted[1]], abs=1e-5)


def test_two_ozones_are_twice_one_and_flagged(cases):
    (frame,) = read_structures(cases / "two_ozones.xyz")
    hf, mp2 = calculate(frame.structure, [parse_method(f"{level}/def2-svp+exact") for level in ("hf", "mp2")])
    assert (hf.energy_hartree, mp2.energy_hartree) == pytest.approx((2 * -224.07016468, 2 * -224.68673602), abs=2e-6)
    assert all("multireference" in each.flags[0].advice for each in (hf, mp2))


@pytest.mark.parametrize("method", ["hf/6-31g", "b3lyp/6-31g", "pm7"])
def test_a_twisted_double_bond_is_broken(run, molecule, method):
    assert "broken_symmetry" in {flag.name for flag in run(molecule(TWISTED_ETHYLENE, 0, 1), method).flags}


def test_a_closed_shell_complex_is_restricted_in_mopac(run, molecule):
    """Square-pyramidal Cr(CO)5, whose triplet is about 20 kcal/mol up."""
    directions = ((1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1))
    ligands = [f"{atom} {x * r} {y * r} {z * r}" for x, y, z in directions for atom, r in (("C", 1.9), ("O", 3.05))]
    carbonyl = molecule("; ".join(["Cr 0 0 0", *ligands]))
    assert run(carbonyl, "pm7").energy_hartree == pytest.approx(run(carbonyl, "rpm7").energy_hartree, abs=1e-6)


@pytest.mark.parametrize(("first", "second"), [("O3", "OH"), ("O2", "CH3"), ("O3", "NH3")])
def test_distant_molecules_add_up(first, second):
    methods = [parse_method(name) for name in ("hf/6-31g", "mp2/6-31g", "pbe/6-31g", "pm7", "gfn2")]
    parts = named(first), named(second)
    one, other, both = (
        np.array([each.energy_hartree for each in calculate(structure, methods)])
        for structure in (*parts, far_apart(*parts))
    )
    assert (both - one - other) * KCAL_MOL_PER_HARTREE == pytest.approx(np.zeros(len(methods)), abs=0.01)


@pytest.mark.parametrize("method", ["hf/6-31g", "pbe/6-31g", "gfn2"])
def test_a_distant_molecule_takes_no_share_of_a_charge(run, method):
    ion, other = named("OH", charge=-1), named("Cl2")
    apart = run(far_apart(ion, other), method).energy_hartree
    assert apart == pytest.approx(run(ion, method).energy_hartree + run(other, method).energy_hartree, abs=3e-5)


@pytest.mark.parametrize("method", ["gfn1", "gfn2", "gfn2-0k"])
def test_gfn_takes_its_spin_from_the_polarised_model(cases, run, molecule, method):
    (iron,) = read_structures(cases / "fecl4_anion.xyz")
    given = [molecule("O2"), molecule("CH2"), iron.structure, molecule("ozone"), molecule("O2", multiplicity=1)]
    assert [run(each, method).multiplicity for each in given] == [3, 3, 6, 1, 1]
    stated = run(molecule("O2", multiplicity=3), method)
    assert run(molecule("O2"), method).energy_hartree == stated.energy_hartree


@pytest.mark.parametrize("method", ["gfn1", "gfn2"])
def test_gfn_finds_the_measured_ground_states_of_small_main_group_species(run, molecule, method):
    atoms = {("B", 0): 2, ("B", 1): 1, ("B", -1): 3, ("C", 0): 3, ("C", 1): 2, ("N", 0): 4, ("N", 1): 3, ("O", 1): 4}
    assert {key: run(molecule(f"{key[0]} 0 0 0", key[1]), method).multiplicity for key in atoms} == atoms
    pairs = {("C", "H", 1.12): 2, ("N", "H", 1.04): 3, ("B", "B", 1.59): 3, ("S", "S", 1.89): 3, ("B", "H", 1.23): 1}
    assert {key: run(molecule("{} 0 0 0; {} 0 0 {}".format(*key)), method).multiplicity for key in pairs} == pairs


def test_a_restricted_open_shell_equals_pyscfs(run, molecule):
    from pyscf import gto

    amino = molecule("NH2")
    stock = gto.M(atom=list(zip(amino.symbols, amino.xyz, strict=True)), basis="6-31g", spin=1, verbose=0).ROHF().run()
    assert run(amino, "rhf/6-31g+exact").energy_hartree == pytest.approx(stock.e_tot, abs=1e-8)
    assert run(amino, "rccsd/6-31g+exact").energy_hartree == pytest.approx(stock.CCSD(frozen=1).run().e_tot, abs=5e-6)
