import pytest


def test_a_method_takes_the_place_of_a_surface(cli, cli_json, tmp_path):
    (start := tmp_path / "nh3.xyz").write_text("4\n\nN 0 0 0.05\nH 1 0 0\nH -0.5 0.87 0\nH -0.5 -0.86 0\n")
    saddle = cli_json("pes", "saddle", "gfn2", start)
    minimum = cli_json("pes", "minimize", "gfn2", start, "-o", lowest := tmp_path / "minimum.xyz")
    # As xtb gives it.
    assert minimum["energy_hartree"] == pytest.approx(-4.426244, abs=2e-6)
    assert [frequency < 0 for frequency in saddle["frequencies_cm1"]] == [True] + [False] * 5
    height = (saddle["energy_hartree"] - minimum["energy_hartree"]) * 219474.63
    assert saddle["barriers_cm1"] == pytest.approx([height, height], abs=0.5)
    again = cli_json("pes", "frequencies", "gfn2", lowest)
    assert again["frequencies_cm1"] == pytest.approx(minimum["frequencies_cm1"], abs=2)
    assert "no mode is imaginary" in cli("pes", "saddle", "gfn2", lowest).stderr
    assert "no file gfn7" in cli("pes", "minimize", "gfn7", start).stderr
