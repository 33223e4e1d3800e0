"""Each flag is raised by a real calculation, and stays down in another."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from qcassay.analysis.anomalies import with_study_flags
from qcassay.core.flags import RULES
from qcassay.core.results import TaskArrays
from qcassay.engines.pyscf import amplitudes, basis
from qcassay.methods import calculate, parse_method
from qcassay.workers.comparison import as_results, with_comparison_flags


def values(calculation):
    return {flag.name: flag.value for flag in calculation.flags}


@pytest.fixture
def compared(run):
    def flags(structures, *methods):
        table = [[run(structure, method) for method in methods] for structure in structures]
        return [[values(each) for each in row] for row in with_comparison_flags(structures, table)]

    return flags


@pytest.mark.parametrize("method", ["am1", "pm7", "gfn1", "gfn2-0k", "ccsd(t)/def2-svp", "hf/cc-pvtz", "pbe/6-31g"])
@pytest.mark.parametrize("name", ["water", "H2", "O2", "NH2"])
def test_ordinary_molecules_have_no_flags(molecule, run, name, method):
    assert run(molecule(name), method).flags == ()


@pytest.mark.parametrize(
    ("flag", "atoms", "multiplicity", "method"),
    [
        ("short_distance", "H 0 0 0; H 0 0 0.6", None, "gfn2"),
        ("spin_contamination", "stretched H2", None, "hf/def2-svp"),
        ("spin_contamination", "stretched H2", None, "am1"),
        ("spin_contamination", "C 0 0 0; N 0 0 1.17", None, "mp2/def2-svp"),
        ("unstable", "ozone", None, "hf/def2-svp"),
        ("broken_symmetry", "ozone", None, "m06-2x/6-31g"),
        ("broken_symmetry", "F 0 0 0; H 0 0 2.5", 1, "pm7"),
        ("close_spin_state", "B 0 0 0", None, "gfn2"),
        ("mp2_density_deviation", "ozone", None, "mp2/def2-svp"),
        ("large_triples", "Mg 0 0 0; O 0 0 1.75", 1, "rccsd(t)/def2-svp"),
    ],
)
def test_a_calculation_raises_its_flag(molecule, run, flag, atoms, multiplicity, method):
    (raised,) = (each for each in run(molecule(atoms, 0, multiplicity), method).flags if each.name == flag)
    assert (raised.value < raised.threshold) == RULES[flag].below
    assert raised.advice


def test_a_meta_gga_is_not_taken_for_unstable_where_one_spin_is_absent(molecule, run):
    assert "unstable" not in values(run(molecule("H 0 0 0; H 0 0 4"), "wb97m-v/def2-tzvp"))


def test_a_large_basis_that_is_worse_than_the_small_one_fails(molecule, run, monkeypatch):
    """This basis is contracted for a relativistic Hamiltonian, and is let through here."""
    monkeypatch.setattr(basis, "_RELATIVISTIC", re.compile("none"))
    result = run(molecule("Kr 0 0 0"), "uhf/cc-pvqz-dk", may_fail=True)
    assert result.energy_hartree is None
    assert values(result)["large_basis_higher"] > 10


def test_a_ccsd_that_does_not_converge_is_no_number_and_spares_mp2(molecule, monkeypatch):
    monkeypatch.setattr(amplitudes, "_MAX_STEPS", 1)
    methods = [parse_method("mp2/def2-svp"), parse_method("ccsd(t)/def2-svp")]
    mp2, triples = calculate(molecule("sparse H3", multiplicity=2), methods)
    assert mp2.failure is None
    assert (triples.energy_hartree, values(triples)) == (None, {"not_converged": 1})


def test_spin_mismatch(molecule, compared):
    """HF makes bent methylene a triplet for longer than PBE does."""
    bent = molecule("C 0 0 0; H 0 0.76 0.82; H 0 -0.76 0.82")
    closed, open_ = compared([bent, molecule("CH2")], "uhf/def2-svp", "pbe/def2-svp")
    assert closed[1]["spin_mismatch"] == 2
    assert open_ == [{}, {}]


def test_anion_flags(molecule, compared):
    anions = [molecule("H 0 0 0", -1), molecule("Cl 0 0 1", -1)]
    table = compared([*anions, molecule("Cl 0 0 1"), molecule("H 0 0 0")], "hf/aug-cc-pvdz", "ccsd/aug-cc-pvdz")
    hf, ccsd = table[0]
    assert hf["unbound_anion"] == ccsd["correlation_bound_anion"] > 0
    assert "unbound_anion" not in ccsd
    assert table[1:] == [[{}, {}]] * 3


def test_hf_knows_an_unbound_anion_without_the_neutral(molecule, run):
    assert values(run(molecule("H2", -1), "hf/def2-svp"))["unbound_anion"] > 0
    assert run(molecule("Cl 0 0 0", -1), "hf/def2-svp").flags == ()


@pytest.mark.parametrize(("last_angstrom", "outliers"), [(1.02, []), (3.0, [25])])
def test_an_outlier_is_put_down_to_its_own_structure(molecule, run, last_angstrom, outliers):
    """Among slight stretches of H2, measured from one shared geometry, a broken bond stands out."""
    structures = [molecule(f"H 0 0 0; H 0 0 {distance}") for distance in (*np.linspace(0.75, 1, 25), last_angstrom)]
    table = [[run(structure, method) for method in ("gfn2", "ccsd/6-31g")] for structure in structures]
    coefficients = csr_array(np.hstack([-np.ones((25, 1)), np.eye(25)]))
    text = np.array(["none"] * 25)
    tasks = TaskArrays(text, coefficients, np.full(25, np.nan), text, text, np.ones(25))
    results = with_study_flags(replace(as_results(structures, table), tasks=tasks, reference="ccsd/6-31g"))
    scores = results.flag_values.get("outlier", np.full((26, 2), np.nan))
    assert np.argwhere(scores > 0).tolist() == [[row, 0] for row in outliers]
