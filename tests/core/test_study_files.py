import re
import zipfile
from pathlib import Path

import pytest

from qcassay.core.errors import InputError
from qcassay.core.readers import archives
from qcassay.core.readers.study_file import read_study
from qcassay.core.readers.upload import read_upload
from qcassay.core.submission import build_study
from qcassay.core.units import KCAL_MOL_PER_HARTREE

EXAMPLES = Path(__file__).parents[2] / "examples"
METHODS = 'methods = ["gfn2"]\n'
SPECIES = {
    "h.xyz": "1\n0 2\nH 0 0 0",
    "h2.xyz": "2\n0 1\nH 0 0 0\nH 0 0 0.74",
    "he.xyz": "1\n\nHe 0 0 0",
    "he+.xyz": "1\n\nHe 0 0 0",
}
HEADER = "Reaction,Reference,Unit,Stoichiometry\n"
FORM = {"name": "s", "methods": ["gfn2"]}
TABLE = f'{HEADER}bond,109.5,kcal/mol,"2,h,-1,h2"\n'


def scan(*comments):
    return "".join(f"2\n{comment}\nH 0 0 0\nH 0 0 {0.7 + step / 10}\n" for step, comment in enumerate(comments))


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def write_zip(path, files):
    path.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return path.parent


@pytest.fixture
def study(tmp_path):
    def study(text, files=None, notes=None):
        write(tmp_path, {"s.toml": METHODS + text, **(files or {})})
        return build_study(read_study(tmp_path / "s.toml", ([] if notes is None else notes).append))

    return study


@pytest.fixture
def reactions(study):
    return lambda table: study('reactions = "r.csv"', SPECIES | {"r.csv": table})


@pytest.mark.parametrize("name", ["clusters", "reactions", "torsion"])
def test_the_examples_are_valid(name):
    notes = []
    assert build_study(read_study(EXAMPLES / f"{name}.toml", notes.append)).tasks
    assert not notes


@pytest.mark.parametrize(("name", "tasks", "with_proton"), [("SIE4x4", 16, 4), ("DBH22", 22, 0), ("G21IP", 36, 1)])
def test_published_reaction_sets(shared_data, study, name, tasks, with_proton):
    notes = []
    built = study(f"reactions = '{shared_data}/reactions/{name}/reactions.csv'", notes=notes)
    assert [task.terms.get("proton") for task in built.tasks] == [1] * with_proton + [None] * (tasks - with_proton)
    assert all(structure.multiplicity for structure in built.structures.values())
    assert not notes


@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        "reaction;REFERENCE (kcal/mol);stoichiometry\nbond;109,5;1,h, 1,h, −1,h2\n",
        'Name,reference_kcal_mol,Stoichiometry\nbond,109.5,"2 h -1 h2"\n',
        f'My set\n\n{HEADER}bond,{109.5 / KCAL_MOL_PER_HARTREE},Hartree,"2,h,-1,h2"\n,,,\n',
    ],
)
def test_tables_as_people_save_them(reactions, table):
    (task,) = reactions(table).tasks
    assert (task.name, task.terms, task.reference_kcal_mol) == ("bond", {"h": 2, "h2": -1}, pytest.approx(109.5))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE.replace("kcal/mol", ""), "line 2: the reference has no unit"),
        (TABLE.replace("Reference", "Reference (eV)"), "line 2: the reference has two units"),
        (TABLE.replace("109.5", "abc"), "line 2: 'abc' is not a number"),
        (TABLE.replace("109.5", ""), "'bond' has no reference value"),
        (TABLE.replace("h2", "h22"), "line 2: species 'h22' has no file.*did you mean 'h2'"),
        (TABLE.replace("h2", "he"), r"line 2: .*does not balance.*\+2 H, -1 He"),
        (TABLE.replace("h2", "he+"), "line 2: .*named like an ion"),
        (TABLE.replace("2,h,", "h,"), "line 2: the stoichiometry"),
        (TABLE + TABLE.removeprefix(HEADER), "line 3: line 2 already has"),
    ],
)
def test_faults_in_tables(reactions, table, message):
    with pytest.raises(InputError, match=message):
        reactions(table)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('reaction = "r.csv"', "unknown key 'reaction'; did you mean 'reactions'"),
        ("[clusters]\nmax_atom = 3", "clusters: unknown key 'max_atom'; did you mean 'max_atoms'"),
        ('[clusters]\nreference = "pm7"', r"move 'reference' above the \[clusters\]"),
        ("", "give one of"),
        ('structures = "*.xyz"\n[clusters]', "not structures and clusters"),
        ('structures = "*.xyz"', r"no file matches '\*\.xyz'"),
        ("name = barriers", "line 2.*straight quotes"),
    ],
)
def test_faults_in_study_files(study, text, message):
    with pytest.raises(InputError, match=rf"s\.toml.*{message}"):
        study(text)


def test_no_break_spaces_are_spaces(study):
    assert study('name\u00a0=\u00a0"a"\nreference = "pm7"\n[clusters]').name == "a"


def test_comment_energies_give_gaps_above_the_lowest_of_each_formula_and_charge(study):
    files = {"a.xyz": scan("-1.10", "-1.12", "-1.11"), "b.xyz": scan("charge=1 E=-0.55", "charge=1 E=-0.56")}
    tasks = study('structures = "*.xyz"', files).tasks
    assert [task.terms for task in tasks] == [{"a#1": 1, "a#2": -1}, {"a#3": 1, "a#2": -1}, {"b#1": 1, "b#2": -1}]
    assert [task.reference_kcal_mol / KCAL_MOL_PER_HARTREE for task in tasks] == pytest.approx([0.02, 0.01, 0.01])


def test_a_reference_method_replaces_comment_energies(study):
    (task,) = study('structures = "a.xyz"\nreference = "pm7"', {"a.xyz": scan("-1.1", "")}).tasks
    assert (task.terms, task.reference_kcal_mol) == ({"a#2": 1, "a#1": -1}, None)


def test_a_plan_gets_tasks_without_any_reference(tmp_path):
    write(tmp_path, {"s.toml": f'{METHODS}structures = "a.xyz"', "a.xyz": scan("", "")})
    assert [task.name for task in read_study(tmp_path / "s.toml", need_values=False).tasks] == ["a#2"]


def test_energies_of_different_methods_are_not_compared(study):
    with pytest.raises(InputError, match="differ in method or unit"):
        study('structures = "a.xyz"', {"a.xyz": scan("E = -1.1 Ha", "E = -30.1 Ha")})


def test_structures_alone_give_energies_and_say_so(study):
    notes = []
    files = {"x/a.xyz": scan(""), "y/a.xyz": scan(""), "p10.xyz": scan(""), "p2.xyz": scan(""), "[b].xyz": scan("")}
    built = study('structures = ["p*.xyz", "**/a.xyz", "p2.xyz", "[b].xyz"]\ncharge = 1', files, notes)
    assert list(built.structures) == ["p2", "p10", "x/a.xyz", "y/a.xyz", "[b]"]
    assert {structure.charge for structure in built.structures.values()} == {1}
    assert not built.tasks
    assert "no ranking" in notes[0]


def test_uploads_give_the_study_of_the_same_files_on_disk(tmp_path):
    toml = {"s.toml": f'{METHODS}reactions = "set/r.csv"'}
    flat = SPECIES | {"r.csv": TABLE}
    tree = toml | {f"set/{name}": text for name, text in flat.items()}
    expected = read_study(write(tmp_path / "disk", tree) / "s.toml")
    zipped = {f"top/{name}": text for name, text in tree.items()} | {"__MACOSX/top/._s.toml": "\0"}
    assert read_upload(write_zip(tmp_path / "zipped" / "a.zip", zipped)) == expected
    assert read_upload(write(tmp_path / "loose", flat | toml)) == expected
    assert read_upload(write(tmp_path / "form", flat), FORM) == expected
    assert read_upload(tmp_path / "loose", {"methods": ["pm7"]}).methods == ["pm7"]


def test_uploaded_structures_need_no_study_file(tmp_path):
    submission = read_upload(
        write(tmp_path, {"a.xyz": scan("", ""), "README.md": "Hello"}), FORM | {"reference": "pm7"}
    )
    assert [task.name for task in submission.tasks] == ["a#2"]


@pytest.mark.parametrize("outside", ["../secret", "{root}/secret", "../*", "**/../../secret", "..\\secret", "link"])
def test_an_upload_reads_nothing_outside_its_folder(tmp_path, outside):
    write(tmp_path, {"secret.xyz": scan("")})
    outside = outside.format(root=tmp_path)
    by_pattern = write(tmp_path / "a", {"s.toml": f"{METHODS}structures = '{outside}.xyz'"})
    by_species = write(tmp_path / "b", SPECIES | {"r.csv": TABLE.replace("h2", outside)})
    for folder in (by_pattern, by_species):
        (folder / "link.xyz").symlink_to(tmp_path / "secret.xyz")
        with pytest.raises(InputError, match="no file"):
            read_upload(folder, FORM)


def test_an_archive_writes_nothing_outside(tmp_path):
    folder = write_zip(tmp_path / "in" / "a.zip", {f"{tmp_path}/a.xyz": scan(""), f"../..{tmp_path}/b.xyz": scan("")})
    assert [item.name for item in read_upload(folder, FORM).structures] == ["a", "b"]
    assert not list(tmp_path.rglob("*.xyz"))


def test_faults_in_uploads_name_the_users_file_alone(tmp_path, monkeypatch):
    folder = write_zip(tmp_path / "a.zip", {"set/a.xyz": "hello"})
    with pytest.raises(InputError, match=r"^set/a\.xyz, line 1"):
        read_upload(folder, FORM)
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 4)
    with pytest.raises(InputError, match=r"a\.zip.*limit"):
        read_upload(folder, FORM)
    with pytest.raises(InputError, match=r"a\.zip.*not a zip"):
        read_upload(write(tmp_path, {"a.zip": "hello"}), FORM)


def faults_of(action):
    with pytest.raises(InputError) as raised:
        action()
    return str(raised.value).splitlines()


def test_every_fault_of_a_study_is_reported_at_once(tmp_path):
    rows = ['a,1,eV,"2,h,-1,h22",1', 'b,x,eV,"2,h,-1,h2",1', 'c,1,eV,"1,he,-1,h2",1', 'd,1,eV,"1,h22,-1,bad",1']
    table = "\n".join(["Reaction,Reference,Unit,Stoichiometry,Wieght", *rows, 'e,,eV,"2,h,-1,h2",1'])
    toml = 'methods = ["gfn2", "gfn9"]\nreactions = "r.csv"\npriorty = 1'
    write(tmp_path, SPECIES | {"bad.xyz": "1\n\nQq 0 0 0", "r.csv": table, "s.toml": toml})
    expected = [
        "8 faults",
        "s.toml: unknown key 'priorty'; did you mean 'priority'",
        "r.csv: unknown column 'Wieght'; did you mean 'Weight'",
        "line 2: species 'h22' has no file",
        "line 3: 'x' is not a number",
        "line 5: .*bad.xyz, line 3: unknown element",
        "line 4: reaction 'c' does not balance",
        "gfn9",
        "task 'e' has no reference value",
    ]
    for action in (lambda: read_study(tmp_path / "s.toml"), lambda: read_upload(tmp_path)):
        for line, pattern in zip(faults_of(action), expected, strict=True):
            assert re.search(pattern, line)


@pytest.mark.parametrize(
    "setting",
    ['priority = "high"', 'gradients = "yes"', "reference = 5", "name = 3", 'energy_unit = "furlong"', "charge = 1"],
)
def test_a_faulty_setting_hides_no_fault_of_the_files_and_makes_up_none(study, setting):
    table = 'Reaction,Reference (eV),Stoichiometry\na,1,"2,h,-1,h2"\nb,1,"2,h,-1,h22"'
    count, first, second = faults_of(lambda: study(f'reactions = "r.csv"\n{setting}', SPECIES | {"r.csv": table}))
    assert count == "2 faults:"
    assert ".toml: " in first
    assert "'h22' has no file" in second


def test_a_doubt_about_many_files_is_counted(study):
    study('structures = "*.xyz"', {f"{number}.xyz": "1\n\nH 0 0 0" for number in range(9)}, notes := [])
    assert notes[-1].startswith("in 4 more files too: H has an odd number")


def test_every_faulty_structure_file_is_named(study):
    files = {f"{number}.xyz": "hello" for number in range(60)}
    lines = faults_of(lambda: study('structures = ["*.xyz", "gone.sdf"]', files))
    assert (lines[0], len(lines), lines[-1]) == ("61 faults:", 52, "… and 11 more")


@pytest.mark.parametrize(
    ("right", "typed"),
    [("Reference", "Refrence"), ("Stoichiometry", "Stochiometry"), ("Unit", "Uint"), ("Reaction", "Reactions")],
)
def test_a_misspelt_column_is_the_only_fault(reactions, right, typed):
    (fault,) = faults_of(lambda: reactions(TABLE.replace(right, typed)))
    assert f"{typed!r}; did you mean {right!r}" in fault


def test_other_columns_and_a_footer_are_left_out_with_a_note(study):
    table, notes = 'Reaction,Reference (eV),Stoichiometry,Bond,Charge\nr,4,"1,h,-1/2,h2",H-H,0\nTotal,4\n\nMine', []
    (task,) = study('reactions = "r.csv"', SPECIES | {"r.csv": table}, notes).tasks
    assert task.terms == {"h": 1, "h2": -0.5}
    assert "not used: Bond, Charge; each species' own file" in notes[0]
    assert "from line 3 on" in notes[1]


def test_hydrogen_that_does_not_balance_is_no_proton(study):
    files = {path.name: path.read_text() for path in (EXAMPLES / "reactions").iterdir()}
    files["reactions.csv"] = files["reactions.csv"].replace("-1,N2,-3,H2", "-1,N2,-2,H2")
    with pytest.raises(InputError, match=r"line 2: reaction 'ammonia synthesis' does not balance.*\+2 H"):
        study('reactions = "reactions.csv"', files)


@pytest.mark.parametrize(("stoichiometry", "protons"), [("-1,h", 1), ("1,h", None), ("1,h2", None)])
def test_a_lone_species_is_a_total_energy_unless_hydrogen_is_ionised(reactions, stoichiometry, protons):
    assert reactions(TABLE.replace("2,h,-1,h2", stoichiometry)).tasks[0].terms.get("proton") == protons


@pytest.mark.parametrize(("stoichiometry", "asked"), [("2,h,-1,cation", True), ("1,cation,-1,h2", False)])
def test_a_charge_that_does_not_balance_is_questioned(study, stoichiometry, asked):
    files = SPECIES | {"cation.xyz": scan("charge=1"), "r.csv": TABLE.replace("2,h,-1,h2", stoichiometry)}
    study('reactions = "r.csv"', files, notes := [])
    assert ["the charge does not balance in 'bond' (-1)" in note for note in notes] == [True] * asked


def test_gfns_energies_are_the_reference_only_when_asked_for(shared_data, study):
    text = f"structures = '{shared_data}/structures/crest_conformers.xyz'"
    assert not study(text, notes=(notes := [])).tasks
    assert "GFN's scale" in notes[0]
    asked = study(f'{text}\nreference = "files"')
    assert asked.reference is None
    assert asked.tasks
    assert all(0 < task.reference_kcal_mol < 10 for task in asked.tasks)


def test_a_study_can_name_the_unit_of_its_files(cases, study):
    text = f"structures = '{cases}/open_babel.xyz'"
    assert not study(text).tasks
    assert study(f'{text}\nenergy_unit = "kcal/mol"').tasks[0].reference_kcal_mol == pytest.approx(1)


def test_a_table_with_no_unit_has_one_fault_or_the_studys_unit(study):
    files = SPECIES | {"r.csv": 'Reference,Stoichiometry\n0.17,"2,h,-1,h2"\n0.5,"-1,h"'}
    (fault,) = faults_of(lambda: study('reactions = "r.csv"', files))
    assert "no unit" in fault
    tasks = study('reactions = "r.csv"\nenergy_unit = "hartree"', files).tasks
    assert tasks[1].reference_kcal_mol == pytest.approx(KCAL_MOL_PER_HARTREE / 2)


def test_a_table_with_a_zipped_folder_of_structures(tmp_path):
    expected = read_upload(write(tmp_path / "flat", SPECIES | {"r.csv": TABLE}), FORM)
    members = {f"set/xyz/{name}": text for name, text in SPECIES.items()} | {"set/times.csv": "a,b", "set/._h.xyz": ""}
    folder = write(write_zip(tmp_path / "zipped" / "set.zip", members), {"r.csv": TABLE})
    assert read_upload(folder, FORM) == expected
    write(folder, {"s.toml": f'{METHODS}reactions = "r.csv"\nstructures = "set.zip"'})
    assert read_study(folder / "s.toml") == read_upload(folder) == expected
    write(folder, members | {"s.toml": f'{METHODS}reactions = "r.csv"\nstructures = "set"'})
    assert read_study(folder / "s.toml") == expected


def test_a_species_in_two_folders_is_not_guessed(tmp_path):
    members = {f"{level}/{name}": text for name, text in SPECIES.items() for level in ("dft", "mp2")}
    with pytest.raises(InputError, match="'h' has a file in both dft and mp2"):
        read_upload(write(write_zip(tmp_path / "a.zip", members), {"r.csv": TABLE}), FORM)


def test_species_in_folders_of_their_own_keep_their_charge_and_spin(tmp_path):
    members = {"h/struc.xyz": "1\n\nH 0 0 0", "h/.UHF": "1\n", "h2/struc.xyz": scan(""), "h2/.CHRG": "1\n"}
    submission = read_upload(write(write_zip(tmp_path / "a.zip", members), {"r.csv": TABLE}), FORM)
    assert [(item.charge, item.multiplicity) for item in submission.structures] == [(0, 2), (1, None)]


def test_a_studys_own_archive_is_bounded_and_named(study, tmp_path, monkeypatch):
    write_zip(tmp_path / "a.zip", {"../../a.xyz": scan(""), "set/b.xyz": "hello"})
    with pytest.raises(InputError, match=r"^a\.zip/set/b\.xyz, line 1"):
        study('structures = "a.zip"')
    monkeypatch.setattr(archives, "MAX_UNPACKED_FILES", 1)
    with pytest.raises(InputError, match=r"a\.zip.*limit"):
        study('structures = "a.zip"')
