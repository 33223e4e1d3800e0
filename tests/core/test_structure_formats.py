"""Each format against its own rules, and against the programs that write it."""

import json

import numpy as np
import pytest
from ase import Atoms
from ase.build import molecule
from ase.io import write
from rdkit import Chem
from rdkit.Chem import AllChem

from qcassay.core.errors import InputError
from qcassay.core.readers.structures import read_structures
from qcassay.core.units import ANGSTROM_PER_BOHR, KCAL_MOL_PER_HARTREE

WATER = "O 0.0 0.0 0.119\nH 0.0 0.763 -0.477\nH 0.0 -0.763 -0.477\n"


@pytest.fixture
def read(tmp_path):
    def read(text, name):
        (tmp_path / name).write_text(text)
        return read_structures(tmp_path / name)

    return read


def as_atoms(frame):
    return Atoms(frame.structure.symbols, frame.structure.xyz)


def gaussian(atoms, route="hf/sto-3g", state="0 1"):
    return f"%mem=1GB\n#p {route}\n\ntitle\n\n{state}\n{atoms}\n\n"


def embedded(smiles):
    made = Chem.AddHs(Chem.MolFromSmiles(smiles))
    AllChem.EmbedMolecule(made, randomSeed=1)
    return made


@pytest.mark.parametrize(
    ("name", "formulas", "charge"),
    [
        ("two_jobs.gjf", ["H2O", "N2"], 0),
        ("qst2.gjf", ["CHN", "CHN"], 0),
        ("freeze_codes.gjf", ["H2O"], 0),
        ("dummy_atom.gjf", ["CHN"], 0),
        ("qm9_style.xyz", ["H2O"], None),
        ("initial_charges.xyz", ["O4S"], -2),
        ("fragment_charges.json", ["HeMg"], 2),
    ],
)
def test_formulas_and_charges(cases, name, formulas, charge):
    frames = read_structures(cases / name)
    assert [(frame.structure.formula, frame.charge) for frame in frames] == [(each, charge) for each in formulas]


def test_lengths_and_angles(cases):
    def first(name):
        return as_atoms(read_structures(cases / name)[0])

    assert np.radians(first("radians.gjf").get_angle(1, 0, 2)) == pytest.approx(2.5)
    assert first("dummy_atom.gjf").get_distance(0, 2) == pytest.approx(1.16 + 1.07)
    for name in ("units_in_title.gjf", "freeze_codes.gjf", "qm9_style.xyz"):
        assert first(name).positions[2] == pytest.approx([0, -0.76, 0.59])


@pytest.mark.parametrize(
    "text",
    [
        gaussian(WATER.replace(" ", ",")),
        gaussian(WATER.replace("O ", "8 ").replace("H ", "1 ")),
        gaussian(WATER.replace("O ", "O-OW--0.834 ").replace("H ", "H(Fragment=2, Iso=2) "), state="0,1 0,1 0,1"),
        gaussian(WATER.replace("O ", "O -1 ").replace("\n", " H\n"), "oniom(hf:uff)"),
        gaussian(f"! a comment\n{WATER}\n1 2 1.0 3 1.0\n2\n3", "opt geom=connectivity"),
        gaussian(f"{WATER}\nO H 0\n6-31G\n****", "hf/gen"),
        gaussian(WATER.replace("0.763", "y") + "\ny 0.763"),
        gaussian(WATER) + "--link1--\n# freq geom=check\n\ntitle\n\n0 1\n\n--Link1--\n# geom=allcheck\n\n",
        gaussian("O1\nH2 O1 R\nH3 O1 r H2 a\nVariables:\nr= 0.968187\nConstants:\na=104.0114"),
        gaussian("O\nH 1 r\nH 1 r 2 a\n\nr 1.829608 S 5 0.1\n\na 104.0114", "opt=z-matrix\nUnits(AU)"),
        gaussian("O 0 1. 2. 3.\nH 0 1.968187 2. 3.\nH 1 0.968187 2 104.0114"),
        gaussian(WATER).replace("title", "").replace("#p hf/sto-3g", "#"),
    ],
)
def test_gaussians_ways_to_give_water(read, text):
    (frame,) = read(text, "a.gjf")
    assert frame.structure.symbols == ("O", "H", "H")
    assert as_atoms(frame).get_all_distances()[[0, 0, 1], [1, 2, 2]] == pytest.approx(
        [0.96819, 0.96819, 1.526], abs=2e-4
    )


def test_a_z_matrix_gives_its_lengths_angles_and_dihedrals(read):
    random = np.random.default_rng(0)
    rows = [
        (random.permutation(atom)[:3].tolist(), random.uniform([1, 30, 0], [2, 150, 360])[: min(atom, 3)])
        for atom in range(12)
    ]
    text = "\n".join("He " + " ".join(f"{i + 1} {x}" for i, x in zip(*row, strict=True)) for row in rows)
    atoms = as_atoms(read(gaussian(text), "a.gjf")[0])
    for atom, ((i, j, k), values) in enumerate(rows[3:], 3):
        measured = atoms.get_distance(atom, i), atoms.get_angle(atom, i, j), atoms.get_dihedral(atom, i, j, k)
        assert measured == pytest.approx(values)


@pytest.mark.parametrize(
    ("atoms", "message"),
    [
        ("O\nH 1 r", "line 8: the variable 'r' is not defined"),
        ("O\nH 2 1.0", "line 8: '2' does not name one earlier atom"),
        ("O\nH 1 1.0\nH 1 1.0", "line 9: expected three coordinates, or 2 pairs"),
        ("N\nC 1 1.2\nC 2 1.4 1 180.\nH 3 1.1 2 110. 1 0.", "line 10: .*lie on a line"),
        ("N\nH 1 1.\nH 1 1. 2 107.\nH 1 1. 2 107. 3 107. 1", "line 10: a second bond angle"),
        (f"{WATER}Tv 3.0 0.0 0.0", "line 10: .*periodic"),
    ],
)
def test_faults_in_gaussian_input(read, atoms, message):
    with pytest.raises(InputError, match=message):
        read(gaussian(atoms), "a.gjf")


GHOSTS = ["O:", "O :", "O1:", "O:(2)", "@O", "Gh(O)", "Gh.O", "O-Bq", "bqO", "ghost-O", "X-O", "O_ghost"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *(("a.xyz", f"3\n\n{WATER.replace('O', label)}") for label in GHOSTS),
        ("a.xyz", WATER.replace("O", "@O")),
        ("a.xyz", "2\n\nO 8.0 0 0 0\nO -8.0 0 0 3"),
        ("a.xyz", "2\nProperties=species:S:1:pos:R:3:ghost:L:1\nO 0 0 0 F\nO 0 0 3 T"),
        ("a.gjf", gaussian(WATER.replace("O", "O-Bq(Fragment=1)"))),
        ("a.json", '{"symbols": ["He", "He"], "geometry": [0, 0, 0, 0, 0, 5], "real": [true, false]}'),
    ],
)
def test_a_ghost_atom_is_never_read_as_a_real_one(read, name, text):
    symbols = read(text, name)[0].structure.symbols
    assert [symbol for symbol in symbols if symbol[0] == "@"] == ["@He" if "He" in text else "@O"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *(("a.xyz", f"3\n\n{WATER.replace('O', label)}") for label in ("GH", "Bq")),
        ("a.mol", "\n\n\n  1  0  0  0  0  0  0  0  0  0999 V2000\n    0.0000    0.0000    0.0000 Bq  0  0\nM  END\n"),
        ("coord", "$coord\n0 0 0 he\n0 0 5 he\n$atoms\nhe 2 \\\n charge =0.000000\n$end"),
    ],
)
def test_a_ghost_atom_that_cannot_be_placed_is_refused(read, name, text):
    with pytest.raises(InputError, match="is a ghost atom"):
        read(text, name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.xyz", '2\nfragment_atoms="1 1" fragment_charges="1 -1"\nNa 0 0 0\nCl 0 0 3'),
        (
            "a.json",
            '{"symbols": ["Na", "Cl"], "geometry": [0,0,0,0,0,5], "fragments": [[0], [1]], '
            '"fragment_charges": [1, -1]}',
        ),
    ],
)
def test_fragments_and_their_charges(read, name, text):
    fragments = read(text, name)[0].structure.fragments
    assert [(each.atoms, each.charge) for each in fragments] == [((0,), 1), ((1,), -1)]


@pytest.mark.parametrize(
    ("comment", "cause"),
    [('fragment_atoms="1 2"', "sum to 2"), ('charge=1 fragment_atoms="1 1" fragment_charges="0 0"', "charges sum to")],
)
def test_fragments_that_do_not_fit_are_refused(read, comment, cause):
    with pytest.raises(InputError, match=cause):
        read(f"2\n{comment}\nNa 0 0 0\nCl 0 0 3", "a.xyz")


def test_ghosts_in_a_later_frame(cases):
    assert [frame.structure.formula for frame in read_structures(cases / "water_dimer_ghosts.xyz")] == ["H4O2", "H2O"]


@pytest.mark.parametrize(("name", "missing"), [("no_hydrogens.sdf", 4), ("polar_hydrogen_only.sdf", 5)])
def test_implied_hydrogens_are_counted(cases, name, missing):
    with pytest.raises(InputError, match=rf"only implied \({missing}\)"):
        read_structures(cases / name)


@pytest.mark.parametrize("v3000", [False, True])
@pytest.mark.parametrize(
    ("smiles", "charge", "multiplicity"),
    [
        ("c1cc[nH]c1", 0, None),
        ("CC(=O)[O-]", -1, None),
        ("C[CH2]", 0, 2),
        ("[C-]#[O+]", 0, None),
        ("FS(F)(F)(F)(F)F", 0, None),
        ("[NH4+]", 1, None),
        ("[2H]O[2H]", 0, None),
    ],
)
def test_molecules_as_rdkit_writes_them(read, smiles, charge, multiplicity, v3000):
    made = embedded(smiles)
    (frame,) = read(Chem.MolToMolBlock(made, forceV3000=v3000), "a.mol")
    assert (frame.charge, frame.structure.multiplicity) == (charge, multiplicity)
    assert frame.structure.xyz == pytest.approx(made.GetConformer().GetPositions(), abs=1e-4)


def test_the_state_in_a_records_marks_and_data_fields(read):
    def state(smiles, change):
        (frame,) = read(change(Chem.MolToMolBlock(embedded(smiles))), "a.sdf")
        return frame.charge, frame.structure.multiplicity

    assert state("[CH2]", lambda text: text) == (0, 3)
    assert state("[CH2]", lambda text: text.replace("RAD  1   1   3", "RAD  1   1   1")) == (0, 1)
    assert state("O", lambda text: f"{text}> <Charge>\n1\n\n> <Mult>\n2\n\n$$$$\n") == (1, 2)
    with pytest.raises(InputError, match="sum to -1, but a data field"):
        state("[OH-]", lambda text: f"{text}> <charge>\n1\n\n$$$$\n")


def test_a_record_with_no_bonds_is_a_list_of_atoms(read):
    (frame,) = read(Chem.MolToMolBlock(Chem.MolFromXYZBlock(f"3\n\n{WATER}")), "a.mol")
    assert (frame.structure.formula, frame.charge) == ("H2O", None)


@pytest.mark.parametrize("label", ["[]", "[N,O]"])
def test_a_query_is_no_molecule(read, label):
    with pytest.raises(InputError, match="list of elements"):
        read(Chem.MolToMolBlock(embedded("O"), forceV3000=True).replace(" O ", f" {label} "), "a.mol")


def test_a_damaged_record_is_named(read):
    block = Chem.MolToMolBlock(embedded("O"))
    with pytest.raises(InputError, match=r"line 12: the MOL record.*coordinates"):
        read(f"{block}$$$$\n{block.replace('0.', 'x.', 1)}$$$$\n", "a.sdf")


@pytest.mark.parametrize("smiles", ["CO", "CCO", "c1ccccc1O", "CC#N", "C=O"])
def test_a_pdb_file_without_its_hydrogens_on_carbon_is_refused(read, smiles):
    whole = Chem.MolToPDBBlock(made := embedded(smiles))
    assert len(read(whole, "a.pdb")[0].structure.symbols) == made.GetNumAtoms()
    Chem.Kekulize(polar := Chem.RWMol(made), clearAromaticFlags=True)
    for hydrogen, _ in sorted(made.GetSubstructMatches(Chem.MolFromSmarts("[#1][#6]")), reverse=True):
        polar.RemoveAtom(hydrogen)
    with pytest.raises(InputError, match="hydrogen atoms are left out"):
        read(Chem.MolToPDBBlock(polar), "a.pdb")


@pytest.mark.parametrize("name", ["CO", "CO2", "CCl4", "C60", "C2F4", "CF3CN", "NCCN", "CS2", "H2O"])
def test_whole_molecules_in_a_pdb_box(tmp_path, name):
    whole = molecule(name, cell=[30, 30, 30], pbc=True)
    write(tmp_path / "a.pdb", Atoms(whole.symbols, whole.get_positions(wrap=True), cell=whole.cell, pbc=True))
    (frame,) = read_structures(tmp_path / "a.pdb")
    assert as_atoms(frame).get_all_distances() == pytest.approx(whole.get_all_distances(), abs=2e-3)


def test_qcschemas_fragments_and_units(read):
    def read_molecule(**fields):
        return read(json.dumps({"symbols": ["H", "H"], "geometry": [0, 0, 0, 0, 0, 5], **fields}), "a.json")[0]

    assert read_molecule(fragment_multiplicities=[2, 2]).structure.multiplicity == 3
    assert read_molecule().structure.xyz[1, 2] == pytest.approx(5 * ANGSTROM_PER_BOHR)
    assert read_molecule(units="Angstrom").structure.xyz[1, 2] == 5
    with pytest.raises(InputError, match=r"sum to \+1, but the molecule's is \+0"):
        read_molecule(fragment_charges=[1, 0], molecular_charge=0)


@pytest.mark.parametrize(
    ("comment", "charge", "noted"),
    [
        ("charge=-1=", -1, False),
        ("charge=-1=water", -1, False),
        ("name= charge=-1", -1, False),
        ("net_charge='1' pbc=[F, F, F] Lattice=[[5,0,0],[0,5,0],[0,0,5]]", 1, False),
        ("q=2", None, True),
    ],
)
def test_a_charge_in_a_comment_is_read_or_pointed_out(read, comment, charge, noted):
    (frame,) = read(f"3\n{comment}\n{WATER}", "a.xyz")
    assert (frame.charge, bool(frame.notes)) == (charge, noted)


@pytest.mark.parametrize(
    ("columns", "state", "noted"),
    [
        ({"magmoms": [1, 1]}, (None, 3), False),
        ({"magmoms": [0.6, 0.6]}, (None, None), True),
        ({"charges": [-0.5, -0.5], "magmoms": [0.5, 0.5]}, (-1, 2), False),
        ({"charges": [0.3, 0.3]}, (None, None), True),
        ({"charges": [1, 1], "info": {"charge": 0}}, (0, None), True),
        ({"charges": [0, 0], "info": {"charge": 2}}, (2, None), False),
    ],
)
def test_the_state_as_ase_keeps_it(tmp_path, columns, state, noted):
    write(tmp_path / "a.xyz", Atoms("O2", [[0, 0, 0], [0, 0, 1.2]], **columns))
    (frame,) = read_structures(tmp_path / "a.xyz")
    assert ((frame.charge, frame.structure.multiplicity), bool(frame.notes)) == (state, noted)


def test_open_babels_energies_need_their_unit(cases, read):
    unknown = read_structures(cases / "open_babel.xyz")
    assert [frame.energy_hartree for frame in unknown] == [None, None]
    assert "energy_unit" in unknown[0].notes[0]
    low, high = read_structures(cases / "open_babel.xyz", energy_unit="kcal/mol")
    assert (high.energy_hartree - low.energy_hartree) * KCAL_MOL_PER_HARTREE == pytest.approx(1)
    for comment in ("w\tEnergy:     -76.4000000", "-12.3456789", "E=-0.33"):
        assert read(f"3\n{comment}\n{WATER}", "a.xyz")[0].energy_hartree is None
