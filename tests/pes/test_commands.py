import ase.io
import pytest


@pytest.fixture(scope="module")
def surface(ammonia, saved):
    return saved(ammonia)


def test_a_barrier_needs_no_structure_file(cli, cli_json, surface, tmp_path):
    saddle = cli_json("pes", "saddle", surface, "-o", tmp_path / "top.xyz")
    assert f"Barrier: {saddle['barriers_cm1'][0]:,.1f} cm⁻¹" in cli("pes", "saddle", surface).stdout
    again = cli_json("pes", "frequencies", surface, tmp_path / "top.xyz")
    assert again["frequencies_cm1"] == pytest.approx(saddle["frequencies_cm1"], abs=0.01)
    assert len(again["hessian_hartree_per_angstrom2"]) == 12


def test_the_answer_keeps_the_files_atom_order(cli_json, surface, tmp_path):
    (file := tmp_path / "nh3.xyz").write_text("4\n\nH 0 0.94 -0.3\nH 0.81 -0.47 -0.3\nN 0 0 0.1\nH -0.81 -0.47 -0.3\n")
    found = cli_json("pes", "minimize", surface, file, "--isotope", "1=D")
    assert found["symbols"] == ["H", "H", "N", "H"]
    assert found["coordinates_angstrom"][2] == pytest.approx([0, 0, 0.1], abs=0.05)
    assert found["zero_point_energy_cm1"] < cli_json("pes", "minimize", surface)["zero_point_energy_cm1"] - 400


def test_a_scans_file_opens_in_ase_and_starts_a_search(cli, cli_json, surface, tmp_path):
    file, figure = tmp_path / "scan.xyz", tmp_path / "scan.svg"
    scan = cli_json("pes", "scan", surface, "--atoms", "2,1,3,4", "--points", 9, "-o", file, "--figure", figure)
    assert len(ase.io.read(file, ":")) == 9
    assert scan["name"] in figure.read_text()
    assert "--frame" in cli("pes", "saddle", surface, file).stderr
    assert cli_json("pes", "saddle", surface, file, "--frame", 5)["frequencies_cm1"][0] < 0


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        ("minimize", "Harmonic frequencies"),
        ("frequencies", "Energy"),
        ("irc --figure figure.svg", "End: a minimum"),
        ("scan --atoms 1-2", "Å outside"),
        ("levels --atoms 1,2 --figure figure.svg", "Fundamental"),
        ("holes --picoseconds 0.2 --walkers 64 --steps 500 --distortions 100", "Zero-point energy"),
        ("saddle --all all.xyz", "inversion at N1"),
        ("md --picoseconds 0.1 --trajectories 2 -o run.xyz", "401 frames in run-1.xyz to run-2.xyz"),
        ("spectrum --dynamics --picoseconds 0.5 --csv modes.csv --curves curves.csv", "no intensities"),
        ("dmc --walkers 64 --steps 1500 -o walkers.xyz", "Tunnelling splitting: under"),
        ("export -o pes.c", "surface_evaluate"),
    ],
)
def test_each_command_prints_for_a_person(cli, surface, words, shown, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command, *options = words.split()
    assert shown in cli("pes", command, surface, *options).stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("scan --atoms 1", "atoms"),
        ("scan --atoms 1,x", "atoms"),
        ("scan --atoms 1,2 --figure a.gif", ".svg"),
        ("saddle --mode 7", "no mode 7"),
        ("minimize --isotope N=D", "not an isotope of N"),
        ("minimize -o nowhere/a.xyz", "does not exist"),
        ("holes --kelvin nan", "kelvin"),
        ("md -o run.traj", "name it run.xyz"),
        ("md --step-fs 2", "take at most 1.2"),
        ("spectrum --dynamics --kelvin 0", "does not move"),
        ("spectrum --dynamics --picoseconds 0.01", "at least 0.1 ps"),
        ("dmc --saddle 9", "no saddle point 9"),
        ("dmc --steps 500", "at least 1,400 steps"),
    ],
)
def test_a_mistake_is_one_message(cli, surface, words, cause):
    command, *options = words.split()
    result = cli("pes", command, surface, *options)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_an_output_never_replaces_the_surface(cli, surface):
    before = surface.read_bytes()
    assert cli("pes", "export", surface, "-o", surface).exit_code == 2
    assert surface.read_bytes() == before


def test_a_hole_prints_no_result(cli, holed_surface, saved, tmp_path):
    (file := tmp_path / "hf.xyz").write_text("2\n\nF 0 0 0\nH 0 0 0.62\n")
    result = cli("pes", "minimize", saved(holed_surface), file, "--json")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "hole" in result.stderr
