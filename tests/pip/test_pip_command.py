import pytest


def test_basis(cli_json):
    assert cli_json("pip", "basis", "--symmetry", "3 2 1 1 1 1", "--order", 3)["terms"] == 1898


def test_fit_show_and_test(cli, cli_json, water_file, tmp_path):
    surface = tmp_path / "water.pip"
    fitted = cli_json(
        "pip", "fit", water_file, "-o", surface, "--symmetry", "21", "--atom-order", "2,3,1", "--order", 5
    )
    assert (fitted["terms"], fitted["validation"]["frames"]) == (34, 20)
    assert cli_json("pip", "show", surface) == fitted
    assert cli_json("pip", "test", surface, water_file) == pytest.approx(fitted["training"])
    assert "a group of order 2" in cli("pip", "show", surface).stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--order", 0], "order"),
        (["--atom-order", "2 3 1"], "needs a symmetry"),
        (["--energy-unit", "joule"], "unknown energy unit"),
        (["--derivatives", "gradients"], "wrong sign"),
    ],
)
def test_a_mistake_writes_no_surface(cli, water_file, tmp_path, options, cause):
    result = cli("pip", "fit", water_file, "-o", tmp_path / "water.pip", *options)
    assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr
    assert not (tmp_path / "water.pip").exists()


def test_another_molecule_is_refused(cli, oxirane, water_file, tmp_path):
    oxirane.save(tmp_path / "oxirane.pip")
    result = cli("pip", "test", tmp_path / "oxirane.pip", water_file)
    assert result.exit_code == 2
    assert "atoms are O H H" in result.stderr


def test_an_ion_without_its_charge_is_pointed_out(cli, tmp_path):
    frames = "".join(f"2\n{(r - 0.96) ** 2}\nO 0 0 0\nH 0 0 {r}\n" for r in (0.85, 0.9, 0.95, 1.0, 1.05, 1.1))
    (tmp_path / "oh.xyz").write_text(frames)
    arguments = "pip", "fit", tmp_path / "oh.xyz", "-o", tmp_path / "oh.pip", "--order", 2
    assert "--charge" in cli(*arguments).stderr
    assert "--charge" not in cli(*arguments, "--charge", -1).stderr
