import io
import json
import math

import ase.io
import numpy as np
import pytest
from ase.build import molecule

from qcassay.core.errors import InputError
from qcassay.core.extxyz import format_frame
from qcassay.core.readers.structures import read_structures
from qcassay.core.readers.xyz import parse_xyz
from qcassay.core.units import ANGSTROM_PER_BOHR, EV_PER_HARTREE

ATOMS = "O 0.0 0.0 0.119\nH 0.0 0.763 -0.477\nH 0.0 -0.763 -0.477\n"
WATER = np.array([[0, 0, 0.119], [0, 0.763, -0.477], [0, -0.763, -0.477]])
HYDROXIDE_V2000 = """
  program          3D

  2  1  0  0  0  0  0  0  0  0999 V2000
    0.0000    0.0000    0.0000 O   0  5  0  0  0  0  0  0  0  0  0  0
    0.9600    0.0000    0.0000 H   0  0  0  0  0  0  0  0  0  0  0  0
  1  2  1  0
M  END
"""
HYDROXIDE_V3000 = """
  program          3D

  0  0  0     0  0            999 V3000
M  V30 BEGIN CTAB
M  V30 COUNTS 2 1 0 0 0
M  V30 BEGIN ATOM
M  V30 1 O 0 0 0 0 -
M  V30 CHG=-1
M  V30 2 H 0.96 0 0 0
M  V30 END ATOM
M  V30 BEGIN BOND
M  V30 1 1 1 2
M  V30 END BOND
M  V30 END CTAB
M  END
"""


@pytest.fixture
def read(tmp_path):
    def read(text, name="a.xyz", **overrides):
        (tmp_path / name).write_bytes(text.encode())
        return read_structures(tmp_path / name, **overrides)

    return read


def test_published_files_read_as_expected(shared_data, cli, cli_json):
    folder = shared_data / "structures"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        if "refuse" in expected:
            result = cli("inspect", folder / name)
            assert result.exit_code == 2, name
            assert expected["refuse"] in result.stderr.partition(name)[2]
            continue
        frames = cli_json("inspect", folder / name)
        assert len(frames) == expected["frames"], name
        for key in ("formula", "charge", "multiplicity"):
            assert {frame[key] for frame in frames} == {expected[key]}, name
        distance = math.dist(*frames[0]["coordinates_angstrom"][:2])
        assert distance == pytest.approx(expected["first_distance_angstrom"], abs=1e-5), name
        energies = expected.get("comment_energies_hartree", [None] * len(frames))
        assert [frame["energy_hartree"] for frame in frames] == energies, name
        assert bool(frames[0]["notes"]) == ("true_charge" in expected), name


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff3\n\n{ATOMS}".replace("\n", "\r\n"),
        f"3\n\n{ATOMS}".replace("\n", "\r"),
        f"\n\n 3 atoms\nwater\n{ATOMS}\n\n",
        f"3\n{ATOMS}",
        ATOMS,
        f"3\nconverted to Angstrom from coordinates in bohr\n{ATOMS}",
        f"3\ngradient in hartree/bohr\n{ATOMS}",
        f"3\n\n{ATOMS}".replace(".", ","),
        f"3\n\n{ATOMS}".replace(" ", ","),
        f"3\n\n{ATOMS}".replace(" ", ", "),
        f"3\n\n{ATOMS}".replace("-", "−").replace(" ", "\u00a0"),
        f"3\n\n{ATOMS}".replace("0.119", "1.19D-01 # oxygen"),
        f"3\n\n{ATOMS}".replace("O", "8").replace("H", "h1"),
        f"3\n\n{ATOMS}".replace("O", "O 8.0").replace("H", "H 1.0"),
        "3\nProperties=id:I:1:species:S:1:tag:S:1:pos:R:3\n1 O a 0 0 .119\n2 H b 0 .763 -.477\n3 H c 0 -.763 -.477",
        f'3\nLattice="9 0 0 0 9 0 0 0 9" pbc="F F F"\n{ATOMS}',
    ],
)
def test_xyz_as_people_save_it(read, text):
    (frame,) = read(text)
    assert frame.structure.symbols == ("O", "H", "H")
    assert frame.structure.xyz == pytest.approx(WATER)


@pytest.mark.parametrize(
    ("comment", "charge", "multiplicity", "energy"),
    [
        ("1 2", 1, 2, None),
        ("charge=-1, multiplicity=2, basis=def2-SVP", -1, 2, None),
        ("Charge = 1- Multiplicity = 2", -1, 2, None),
        ("charge: +2; mult: 3", 2, 3, None),
        ("charge=1,multiplicity=2", 1, 2, None),
        ("charge=0 uhf=2", 0, 3, None),
        ("charge=0 spin=2", 0, 3, None),
        ("charge=0 spin=3", 0, 3, None),
        ("Properties=species:S:1:pos:R:3 energy=-27.211386245988", None, None, -1),
        ("E(RB3LYP) = -76.41 a.u.", None, None, -76.41),
        ("energy (kcal/mol): 6.275094740631", None, None, 0.01),
        ("energy=-7.641D+01", None, None, -76.41),
        ("E = -76,41", None, None, -76.41),
        ("energy=-2079.2", None, None, None),
        ("Energy: 12.5", None, None, None),
        ("-30.0", None, None, None),
        ("DFT_energy=-76.41", None, None, -76.41),
        ("binding_energy=2.5 eV", None, None, None),
        ("isomer E 3", None, None, None),
    ],
)
def test_comments(read, comment, charge, multiplicity, energy):
    (frame,) = read(f"3\n{comment}\n{ATOMS}")
    assert (frame.charge, frame.structure.multiplicity) == (charge, multiplicity)
    assert frame.energy_hartree == pytest.approx(energy)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no atoms"),
        ("hello", "line 1: expected the number of atoms"),
        (f"4\nwater\n{ATOMS}", "line 1: 4 atoms are announced, but 3"),
        (f"4\n\n{ATOMS}3\n\n{ATOMS}", "line 6: expected an element"),
        (f"2\nwater\n{ATOMS}", "line 5: more atoms than the 2"),
        (f"3\n\n{ATOMS}".replace("O", "Qq"), "line 3: unknown element 'Qq'"),
        (f"3\n\n{ATOMS}".replace("0.119", "abc"), "line 3: 'abc' is not a number"),
        (f"3\n\n{ATOMS}".replace("0.119", "nan"), "finite"),
        (f"3\n0 2\n{ATOMS}", "multiplicity 2 does not fit"),
        (f"3\ncharge=0.5\n{ATOMS}", "line 2: the charge '0.5'"),
        (f'3\nLattice="9 0 0 0 9 0 0 0 9"\n{ATOMS}', "line 2: .*periodic"),
        (f"3\nmultipole_field={{'Y': 0.004}}\n{ATOMS}", "line 2: .*electric field"),
        ("3\0\n\0", "not UTF-8"),
    ],
)
def test_faults_give_file_line_and_cause(read, text, message):
    with pytest.raises(InputError, match=rf"a\.xyz.*{message}"):
        read(text)


def test_a_new_charge_drops_the_files_multiplicity(read):
    def state(**overrides):
        structure = read(f"3\n0 3\n{ATOMS}", **overrides)[0].structure
        return structure.charge, structure.multiplicity

    assert (state(charge=1), state(charge=0), state(multiplicity=1)) == ((1, None), (0, 3), (0, 1))


@pytest.mark.parametrize("name", ["H2", "N2", "H2O", "CCl4", "LiH"])
def test_bohr_is_pointed_out(read, name):
    atoms = molecule(name)
    assert not read(format_frame(atoms.symbols, atoms.positions))[0].notes
    assert "bohr" in read(format_frame(atoms.symbols, atoms.positions / ANGSTROM_PER_BOHR))[0].notes[0]
    (stated,) = read(format_frame(atoms.symbols, atoms.positions / ANGSTROM_PER_BOHR, units="bohr"))
    assert stated.structure.xyz == pytest.approx(atoms.positions)


@pytest.mark.parametrize("name", ["HCN", "C6H6", "Si2H6", "CH3CH2OH"])
def test_a_molecule_that_can_only_be_in_bohr_needs_its_unit(read, name):
    atoms = molecule(name)
    in_bohr = atoms.positions / ANGSTROM_PER_BOHR
    with pytest.raises(InputError, match=r"line 1: .* look like bohr"):
        read(format_frame(atoms.symbols, in_bohr))
    for unit, expected in ("bohr", atoms.positions), ("angstrom", in_bohr):
        (stated,) = read(format_frame(atoms.symbols, in_bohr, units=unit))
        assert stated.structure.xyz == pytest.approx(expected)
        assert not stated.notes


def test_noble_gases_lie_far_apart(read):
    assert not read("2\n\nAr 0 0 0\nAr 0 0 3.76")[0].notes


def test_an_odd_electron_count_is_pointed_out_once_unless_it_is_meant(read):
    assert [len(frame.notes) for frame in read("1\n\nH 0 0 0\n" * 3)] == [1, 0, 0]
    assert not read("1\n\nH 0 0 0\n", charge=0)[0].notes


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.mol", HYDROXIDE_V2000),
        ("a.mol", HYDROXIDE_V3000),
        ("a.txt", HYDROXIDE_V2000.replace("0  5", "0  3").replace("M  END", "M  CHG  1   1  -1\nM  END")),
        ("coord", "$coord angs\n0 0 0 o f\n0.96 0 0 h\n$eht charge=-1 unpaired=0\n$end\n"),
        ("coord", "$coord\n0 0 0 o\n1.81413708 0 0 h\n$chrg -1\n$end\n"),
        ("a.gjf", "%mem=1GB\n#p opt b3lyp/6-31g(d)\n\nhydroxide\n\n-1 1\nO\nH 1 r\n\nr=0.96\n\n"),
        ("a.json", '{"molecule": {"symbols": ["O", "H"], "geometry": [0,0,0,0,0,1.81413708], "molecular_charge": -1}}'),
        (
            "a.pdb",
            "CRYST1    1.000    1.000    1.000  90.00  90.00  90.00 P 1\n"
            "HETATM    1  O   UNL     1       0.000   0.000   0.000  1.00  0.00           O1-\n"
            "HETATM    2 HO11AUNL     1       0.960   0.000   0.000\n"
            "HETATM    3 HO11BUNL     1       0.000   0.960   0.000\nEND\n",
        ),
    ],
)
def test_each_format_keeps_the_charge(read, name, text):
    (frame,) = read(text, name)
    assert (frame.structure.formula, frame.charge) == ("HO", -1)
    assert frame.structure.shortest_distance_angstrom == pytest.approx(0.96)


def test_each_sdf_record_is_a_frame(read):
    assert len(read(f"{HYDROXIDE_V2000}$$$$\n{HYDROXIDE_V3000}$$$$\n", "a.sdf")) == 2


def test_implied_hydrogens_are_refused(read):
    atoms = "".join(f"{x:10.4f}{y:10.4f}    0.1000 C   0  0\n" for x, y in [(0, 0), (1.5, 0), (2, 1.4)])
    with pytest.raises(InputError, match="hydrogen atoms are only implied"):
        read(f"propane\n\n\n  3  2  0  0999 V2000\n{atoms}  1  2  1\n  2  3  1\nM  END\n", "a.mol")


def test_written_frames_open_in_ase_and_read_back(read):
    gradient = np.arange(9.0).reshape(3, 3) / 100
    text = format_frame("OHH", WATER, -76.4, gradient, name='a "b"\nc charge=5 \\', charge=1, multiplicity=None)
    atoms = ase.io.read(io.StringIO(text), format="extxyz")
    assert atoms.get_potential_energy() == pytest.approx(-76.4 * EV_PER_HARTREE)
    assert atoms.get_forces() == pytest.approx(-gradient * EV_PER_HARTREE)
    assert atoms.info["name"] == 'a "b" c charge=5 \\'
    assert parse_xyz(text, "a")[0].column("forces") == pytest.approx(atoms.get_forces())
    (frame,) = read(text)
    assert (frame.charge, frame.energy_hartree) == (1, pytest.approx(-76.4))
