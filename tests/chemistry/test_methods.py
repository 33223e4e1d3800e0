from copy import copy

import pytest

from qcassay.core.errors import InputError
from qcassay.engines.pyscf.basis import atomic_basis
from qcassay.methods import parse_method
from qcassay.methods.registry import Registry, installed


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        (" GFN2-xTB ", "gfn2"),
        ("CCSD(T)/def2QZVPP", "ccsd(t)/def2-qzvpp"),
        ("ωB97M-V/def2_SVP", "wb97m-v/def2-svp"),
        ("B3LYP-D3(BJ)/6-31G(d, p)", "b3lyp-d3bj/6-31g(d,p)"),
        ("pbe-d3/ccpvdz", "pbe-d3zero/cc-pvdz"),
        ("wB97X-D3(BJ)/def2-svp", "wb97x-d3bj/def2-svp"),
        ("B97-D3BJ/def2-svp", "b97-d3bj/def2-svp"),
        ("PBE1PBE-D3BJ/def2-svp", "pbe1pbe-d3bj/def2-svp"),
        ("ωB97X-3c", "wb97x-3c"),
        ("B2GP-PLYP/def2-svp", "b2gpplyp/def2-svp"),
        ("ROHF/6-31+G*+O:PCSeg2", "rhf/6-31+g*+o:pcseg-2"),
        ("ROPBE/def2-svp", "ropbe/def2-svp"),
        ("RPBE/def2-svp", "rpbe/def2-svp"),
        ("UMP2/cc-pV[DT]Z+cp+solvent:H2O+exact", "ump2/cc-pv[dt]z+exact+solvent:water+cp"),
        ("HF/6-31+G*+PP:AB12", "hf/6-31+g*+pp:ab12"),
    ],
)
def test_spellings_have_one_canonical_name(typed, name):
    assert parse_method(typed).name == name
    assert parse_method(name) == parse_method(typed)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gfn3", "did you mean"),
        ("", "unknown method"),
        ("pbe", "needs a basis"),
        ("am1/def2-svp", "own basis"),
        ("hf/def2-svq", "unknown basis"),
        ("hf/../../etc/passwd", "unknown basis"),
        ("hf/cc-pvdz@2s1p", "unknown basis"),
        ("hf/def2-svp-ri", "fitting set"),
        ("0.5*pbe+0.5*hf/def2-svp", "unknown method or functional"),
        ("pbe-b3lyp/def2-svp", "unknown method or functional"),
        ("b3lyp-d3bj:pbe/def2-svp", "unknown method"),
        ("camy-b3lyp/def2-svp", "Yukawa"),
        ("lcy-blyp/def2-svp", "Yukawa"),
        ("vwn5/def2-svp", "only the correlation half"),
        ("b88/def2-svp", "only the exchange half"),
        ("opbe-d/def2-svp", "lacks a part"),
        ("r2scan-3c/def2-svp", "own basis"),
        ("gfn2+cp", "methods with a basis"),
        ("gfn2+solvent:watr", "did you mean 'water'"),
        ("ani-2x+solvent:water", "does not take"),
        ("cbs", "unknown method 'cbs'; `qcassay methods`"),
        ("wb97x-d/def2-svp", "lacks a part"),
        ("wb97m-v-d4/def2-svp", "twice"),
        ("m06-2x-d3bj/def2-svp", "no d3bj parameters"),
        ("pip:../surface", "hexadecimal"),
        ("x" * 300, "at most"),
    ],
)
def test_bad_names_are_refused_with_the_cause(name, cause):
    with pytest.raises(InputError, match=cause):
        parse_method(name)


def test_a_file_named_like_a_basis_is_not_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("cc-pvtz", "ccpvtz"):
        (tmp_path / name).write_text("Ne S\n 100.0 1.0\n")
    assert atomic_basis.__wrapped__("cc-pvtz", "Ne").functions == 30


@pytest.mark.parametrize(("name", "atom"), [("am1", "Fe"), ("pm7", "Po"), ("gfn2", "U"), ("hf/cc-pvdz", "I")])
def test_elements_outside_a_method_are_refused(molecule, name, atom):
    parse_method(name).check(molecule("water"))
    with pytest.raises(InputError, match=atom):
        parse_method(name).check(molecule(f"{atom} 0 0 0"))


def test_a_family_is_one_engine_one_basis_and_the_same_modifiers():
    def family(name):
        return parse_method(name).models[0].family

    assert family("hf/def2-svp") == family("ccsd(t)/def2-svp+pp:1f")
    apart = ["hf/def2-svp", "hf/def2-tzvp", "psi4:hf/def2-svp", "psi4:hf/def2-svp+exact", "gfn2", "gfn2-0k"]
    assert len(set(map(family, apart))) == len(apart)


def test_the_files_that_a_method_needs():
    assert parse_method("pip:ab+pp:1f").files == {"ab": "surface", "1f": "pair_potential"}


def test_a_revision_changes_the_keys_of_its_own_engine_only():
    engines = installed().engines
    revised = copy(engines["tblite"])
    revised.revision += 1
    registry = Registry({**engines, "tblite": revised})
    changed = {name: parse_method(name, registry).key() != parse_method(name).key() for name in ("gfn2", "am1")}
    assert changed == {"gfn2": True, "am1": False}
