import numpy as np
import pytest
from ase import Atoms
from rdkit import Chem
from rdkit.Chem import rdDetermineBonds

from qcassay.core.errors import InputError
from qcassay.core.readers.smiles import conformers
from qcassay.core.readers.study_file import read_study


def study(*smiles, note=lambda text: None, **given):
    return read_study(None, note, given={"smiles": list(smiles)} | given)


def perceived(structure):
    """The SMILES of the coordinates alone."""
    rows = (
        f"{s} {x:.6f} {y:.6f} {z:.6f}"
        for s, (x, y, z) in zip(structure.symbols, structure.coordinates_angstrom, strict=True)
    )
    molecule = Chem.MolFromXYZBlock("\n".join([str(len(structure.symbols)), "", *rows]))
    rdDetermineBonds.DetermineBonds(molecule, charge=structure.charge)
    return Chem.CanonSmiles(Chem.MolToSmiles(Chem.RemoveHs(molecule)))


@pytest.mark.parametrize("smiles", ["C[C@H](N)C(=O)O", "C[C@@H](O)[C@H](C)[NH3+]", "C/C=C\\CO", "OCCC(=O)[O-]"])
def test_every_conformer_keeps_the_hydrogens_charge_and_stereocentres(smiles):
    assert {perceived(each) for each in study(smiles).structures} == {Chem.CanonSmiles(smiles)}


def test_an_open_stereocentre_is_one_isomer_throughout():
    notes = []
    (isomer,) = {perceived(each) for each in study("CC(O)C(C)N", note=notes.append).structures}
    assert notes[0].endswith(f"taken as {isomer}")


def test_conformers_are_seeded_distinct_and_the_same_for_any_spelling():
    butane = study("CCCC butane")
    assert [task.terms for task in butane.tasks] == [{"butane#2": 1, "butane#1": -1}]
    assert (butane.optimise, butane.reference) == ("gfn2", "auto")
    assert study("C(CC)C butane") == butane


@pytest.mark.parametrize("smiles", ["CNC=O", "COC=O", "C=CC=C"])
def test_both_rotamers_of_a_conjugated_bond_are_found_and_no_tangle(smiles):
    angles = [Atoms(each.symbols, each.coordinates_angstrom).get_dihedral(0, 1, 2, 3) for each in conformers(smiles, 8)]
    assert sorted(np.sign(np.cos(np.radians(angles)))) == [-1, 1]


def test_reactions_count_their_molecules_and_leave_out_agents():
    (task,) = (found := study("[CH4:1].O=O.O=O>[Pt]>O=[C:1]=O.O.O burning")).tasks
    assert (task.name, task.terms) == ("burning", {"O=C=O#1": 1, "O#1": 2, "C#1": -1, "O=O#1": -2})
    assert {each.name: each.multiplicity for each in found.structures}["O=O#1"] is None
    assert {each.multiplicity for each in study("CC>>[CH3].[CH3]").structures} == {1, 2}


def test_each_fault_names_its_line_and_cause(tmp_path):
    (path := tmp_path / "m.smi").write_text("SMILES Name\nCCO\nC(C\n\nCC>>C\n[NH4+]>>N.[H]\n[Na+].[Cl-]\n*C\n")
    with pytest.raises(InputError) as error:
        read_study(path)
    causes = ("line 3: the SMILES 'C(C': it does not parse", "leave -1 C, -2 H", "-1 charge", "several mol", "wildcard")
    assert [cause in line for cause, line in zip(causes, str(error.value).splitlines()[1:], strict=True)] == [True] * 5


def test_inspect_shows_each_molecule(cli_json, tmp_path):
    (path := tmp_path / "m.smi").write_bytes(
        b"\xef\xbb\xbfsmiles,name\r\nCCO,ethanol\r\n# ions\r\nCC(=O)[O-]\tacetate\r\n"
    )
    assert [(each["formula"], each["charge"]) for each in cli_json("inspect", path)] == [("C2H6O", 0), ("C2H3O2", -1)]
