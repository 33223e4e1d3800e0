"""Other people's methods: through ASE's calculators and through QCEngine."""

import numpy as np
import pytest
from ase.build import molecule as g2

from qcassay.core.errors import InputError, QcassayError
from qcassay.core.structure import Structure
from qcassay.engines.likely_spins import likely_multiplicities
from qcassay.methods import calculate, parse_method
from qcassay.methods.registry import installed
from tests.service.studies import scan


def structure(name, charge=0, multiplicity=None):
    atoms = g2(name)
    return Structure.checked(atoms.get_chemical_symbols(), atoms.positions, charge, multiplicity)


def run(given, name, *properties):
    return calculate(given, [parse_method(name)], properties)[0]


@pytest.mark.parametrize(
    ("method", "given", "cause"),
    [
        ("ani-2x", ("OH", -1), "neutral molecules"),
        ("mace-off", ("OH", -1), "neutral molecules"),
        ("ani-2x", ("CH3",), "multiplicity 2"),
        ("aimnet2", ("CH3",), "multiplicity 2"),
        ("gfn-ff", ("H2CO", 0, 3), "multiplicity 3"),
        ("ani-2x", ("PH3",), "no parameters for P"),
        ("mace-off", ("SiH4",), "no parameters for Si"),
        ("aimnet2", ("LiH",), "no parameters for Li"),
    ],
)
def test_what_a_model_does_not_cover_is_refused(method, given, cause):
    with pytest.raises(InputError, match=cause):
        parse_method(method).check(structure(*given))


@pytest.mark.parametrize(
    ("name", "multiplicity"),
    [("O2", 3), ("CH2_s3B1d", 3), ("NH", 3), ("N", 4), ("O3", 1), ("C2H2", 1), ("N2", 1), ("NO", 2), ("C6H6", 1)],
)
def test_the_likely_spin(name, multiplicity):
    assert likely_multiplicities(structure(name))[0] == multiplicity


def test_a_triplet_that_nobody_stated_is_not_given_the_singlets_number():
    assert "multiplicity 3" in run(structure("O2"), "gfn-ff").failure
    assert run(structure("O2", multiplicity=1), "gfn-ff").failure is None


def test_gfn_ff_sees_the_charge_and_finds_each_isomers_own_bonds():
    from gfnff.calculator import GFNFFCalculator

    ether = structure("CH3OCH3")
    order = [np.argsort(each.numbers, kind="stable") for each in (ether, structure("CH3CH2OH"))]
    isomers = [
        Structure.checked(np.array(each.symbols)[rows], each.xyz[rows])
        for each, rows in zip((ether, structure("CH3CH2OH")), order, strict=True)
    ]
    for given in (*isomers, structure("OH", -1)):
        numbers, bohr = np.array(given.numbers, np.int32), given.xyz / 0.529177210903
        direct = GFNFFCalculator(numbers, bohr, charge=given.charge).singlepoint(numbers, bohr)[0]
        assert run(given, "GFNFF").energy_hartree == pytest.approx(direct, abs=1e-6)


def test_ani_gives_the_method_that_it_was_trained_on(need):
    need("ani-1x")
    water = structure("H2O")
    assert run(water, "ani1x").energy_hartree == pytest.approx(run(water, "wb97x/6-31g*").energy_hartree, abs=3e-3)


@pytest.mark.parametrize(
    ("name", "method", "tolerance"),
    [("CO", "mp2/def2-svp", 1e-6), ("NaCl", "mp2/6-31g*+exact", 1e-6), ("NH", "hf/def2-svp+exact", 1e-6)],
)
def test_psi4_agrees_with_our_own_and_has_a_key_of_its_own(need, name, method, tolerance):
    need("psi4")
    ours, theirs = (run(structure(name), each, "dipole") for each in (method, f"psi4:{method}"))
    assert theirs.energy_hartree == pytest.approx(ours.energy_hartree, abs=tolerance)
    assert theirs.multiplicity == ours.multiplicity
    assert theirs.provenance["engine"].startswith("Psi4")
    if name == "CO":
        np.testing.assert_allclose(theirs.dipole_debye, ours.dipole_debye, atol=2e-3)
    assert parse_method(f"psi4:{method}").key() != parse_method(method).key()


def test_psi4s_refusal_is_a_failure_in_its_own_words(need):
    need("psi4")
    result = run(structure("H2O"), "psi4:mp17b/sto-3g")
    assert result.energy_hartree is None
    assert "mp17b" in result.failure
    assert "Traceback" not in result.failure


def test_one_study_ranks_psi4_a_learned_potential_and_gfn2(need, served):
    need("psi4", "ani-1x")
    water = structure("H2O")
    frames = [water.xyz * scale for scale in (1, 0.95, 1.08)]
    study = {
        "name": "breathing",
        "methods": ["psi4:mp2/def2-svp", "ani-1x", "gfn2"],
        "reference": "mp2/def2-svp",
        "structures": [{"symbols": water.symbols, "coordinates_angstrom": xyz.tolist()} for xyz in frames],
        "tasks": [{"name": str(n), "terms": {f"structure-{n}": 1, "structure-1": -1}} for n in (2, 3)],
    }
    receipt = served.client.studies.submit(study)
    assert (receipt.reused, served.client.studies.wait(receipt.id).counts.done) == (0, 12)
    ranked = {each["method"]: each for each in served.http.get(f"/v1/studies/{receipt.id}/ranking").json()["methods"]}
    assert 0 < ranked["psi4:mp2/def2-svp"]["mae"] < 0.005 < min(ranked["ani-1x"]["mae"], ranked["gfn2"]["mae"])
    assert ranked["psi4:mp2/def2-svp"]["cpu_seconds"] > 10 * ranked["gfn2"]["cpu_seconds"]


@pytest.fixture
def without_mopac(monkeypatch):
    monkeypatch.setattr(installed().engines["mopac"], "found", lambda: None)


def test_a_missing_engine_is_named_with_its_install_command(without_mopac, cli, serve, tmp_path):
    (tmp_path / "h.xyz").write_text("1\n\nH 0 0 0\n")
    for arguments in (("energy", tmp_path / "h.xyz", "-m", "gfn2", "am1"), ("methods",)):
        assert "pip install mopactools" in cli(*arguments).output

    running = serve(workers=1)
    client = running.client
    receipt = client.studies.submit(scan(methods=["am1", "gfn2"]))
    assert "pip install mopactools" in receipt.notes[0]
    running.store.engines.are_final = True
    with pytest.raises(QcassayError, match="pip install mopactools"):
        client.studies.wait(receipt.id)
    assert client.studies.status(receipt.id).counts.done == 4
    with pytest.raises(InputError, match="pip install mopactools"):
        client.studies.submit(scan(methods=["pm7"]))
