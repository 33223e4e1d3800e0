import json
import math

import pytest

from qcassay.core.errors import InputError
from qcassay.core.structure import PROTON
from qcassay.core.submission import Submission, build_study, parse_submission
from qcassay.methods import Method


def hydrogens(name, atoms, **fields):
    return {"name": name, "symbols": ["H"] * atoms, "coordinates_angstrom": [[0, 0, z] for z in range(atoms)], **fields}


def task(**fields):
    return {"name": "bond", "terms": {"H": 2, "H2": -1}, "reference_kcal_mol": 109.5, **fields}


def study(**fields):
    body = {"name": "s", "methods": ["gfn2"], "structures": [hydrogens("H", 1), hydrogens("H2", 2)], **fields}
    return build_study(parse_submission(json.dumps(body).encode()))


def test_the_documented_example_is_valid():
    example = Submission.model_json_schema()["examples"][0]
    assert study(**example).tasks[0].terms == {"H": 2, "H2": -1}


def test_the_reference_joins_the_methods_and_each_counts_once():
    built = study(methods=["GFN2", "gfn2", "pm7"], reference="HF/def2-SVP", tasks=[task(reference_kcal_mol=None)])
    assert [method.name for method in built.methods] == ["gfn2", "pm7", "hf/def2-svp"]
    assert built.reference == "hf/def2-svp"


def test_structures_need_neither_names_nor_tasks():
    built = study(structures=[hydrogens(None, 1), hydrogens(None, 2)])
    assert list(built.structures) == ["structure-1", "structure-2"]
    assert built.tasks == []


def test_identity_follows_the_values_and_not_their_spelling():
    places = {"int": 0, "float": 0.0, "negative": -0.0, "moved": 1e-12}
    built = study(structures=[hydrogens(name, 1, coordinates_angstrom=[[x, 0, 0]]) for name, x in places.items()])
    *same, moved = (structure.identity for structure in built.structures.values())
    assert len(set(same)) == 1
    assert moved not in same


def test_a_submission_survives_json():
    body = Submission.model_json_schema()["examples"][0] | {"priority": 3, "gradients": True}
    submission = parse_submission(json.dumps(body).encode())
    assert parse_submission(submission.model_dump_json(exclude_defaults=True).encode()) == submission


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"structures": [hydrogens("x", 1, symbols=["Qq"])]}, "'x'.*unknown element 'Qq'"),
        ({"structures": [hydrogens("x", 2, multiplicity=2)]}, "'x'.*multiplicity 2 does not fit charge 0"),
        ({"structures": [hydrogens("x", 1, charge=2)]}, "'x'.*charge"),
        ({"structures": [hydrogens("x", 1, charge=True)]}, "'x'.*charge.*whole number"),
        ({"structures": [hydrogens("x", 2, coordinates_angstrom=[[0, 0, 0]] * 2)]}, "'x'.*atoms 1 and 2 coincide"),
        ({"structures": [hydrogens("x", 1, coordinates_angstrom=[[0, 0, math.nan]])]}, "'x'.*finite"),
        ({"structures": [hydrogens("x", 2, symbols=["H"])]}, "'x'.*1 symbols but 2 rows"),
        ({"structures": [hydrogens("x", 1, chrge=1)]}, "'x'.*'chrge'; did you mean 'charge'"),
        ({"structures": [hydrogens("x", 501)]}, "'x'.*at most 500"),
        ({"structures": [hydrogens("x", 1)] * 250 + [hydrogens("late", 1, charge="1")]}, r"\[250\] \('late'\)"),
        ({"structures": [hydrogens("x", 1)] * 2}, "two structures are named 'x'"),
        ({"structures": []}, "no structures"),
        ({"tasks": [task(terms={"H3": 1})]}, "'bond' names the structure 'H3'"),
        ({"tasks": [task(terms={"H": math.inf})]}, "'bond'.*finite"),
        ({"tasks": [task(terms={"H": 0})]}, "'bond'.*zero"),
        ({"tasks": [task(weight=0)]}, "'bond'.*weight"),
        ({"tasks": [task(), task()]}, "two tasks are named 'bond'"),
        ({"tasks": [task(reference_kcal_mol=None)]}, "'bond' has no reference value"),
        ({"methods": ["gfn9"]}, "gfn9"),
        ({"methods": ["hf/no-such-basis"]}, "no-such-basis"),
        ({"priority": 1001}, "priority"),
        ({"name": "a\0b"}, "special character"),
        ({"clusters": {}, "reference": "pm7"}, "one or the other"),
        ({"clusters": {}, "structures": []}, "need a reference method"),
        ({"clusters": {"sequences": 10**12}, "structures": [], "reference": "pm7"}, "structures, and the limit"),
    ],
)
def test_a_fault_names_its_item_and_cause(fields, message):
    with pytest.raises(InputError, match=message):
        study(**fields)


def test_every_fault_is_listed_once():
    structures = [hydrogens("H", 1, charge=2), hydrogens("H2", 2), hydrogens("U", 1, symbols=["U"])]
    tasks = [task(), task(name="other", terms={"H3": 1})]
    with pytest.raises(
        InputError, match=r"(?s)^4 faults:.*1\. .*gfn9.*2\. structure 'H'.*3\. .*'H3'.*4\. structure 'U'"
    ):
        study(methods=["gfn9", "hf/6-31g"], structures=structures, tasks=tasks)
    with pytest.raises(InputError, match=r"(?s)^2 faults:.*did you mean 'methods'.*priority"):
        parse_submission(b'{"name": "s", "methds": ["gfn2"], "priority": 1001}')


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"\xff", b"[" * 100_000])
def test_a_body_that_is_no_json_object_is_refused(body):
    with pytest.raises(InputError):
        parse_submission(body)


def test_each_kind_of_structure_is_checked_once(monkeypatch):
    checked = []
    monkeypatch.setattr(Method, "check", lambda self, structure: checked.append(structure.charge))
    study(structures=[hydrogens(f"s{index}", 2, charge=index % 2) for index in range(10)])
    assert checked == [0, 1]


@pytest.mark.parametrize(
    ("terms", "protons"),
    [
        ({"H": 1, "H2+": -1}, 1),
        ({"H2+": 0.5, "H": -0.5}, -0.5),
        ({"H": 1, "H2": -1}, None),
        ({"H2+": 1, "H2": -1}, None),
        ({"H": 1, "H+": 1, "H2+": -1}, None),
        ({"H+": 1}, None),
    ],
)
def test_a_proton_is_added_only_where_it_balances_atoms_and_charge(terms, protons):
    structures = [hydrogens("H", 1), hydrogens("H2", 2), hydrogens("H2+", 2, charge=1), hydrogens("H+", 1, charge=1)]
    built = study(structures=structures, tasks=[task(terms=terms)])
    assert built.tasks[0].terms == terms | ({"proton": protons} if protons else {})
    assert built.structures.get("proton") == (PROTON if protons else None)


def test_the_added_proton_leaves_a_users_structure_of_that_name_alone():
    structures = [hydrogens("proton", 1), hydrogens("H2+", 2, charge=1)]
    built = study(structures=structures, tasks=[task(terms={"proton": 1, "H2+": -1})])
    assert built.structures["proton"].charge == 0
    assert built.tasks[0].terms == {"proton": 1, "H2+": -1, "proton+": 1}
