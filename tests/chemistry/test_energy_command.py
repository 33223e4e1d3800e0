import pytest

from qcassay.analysis.pairs.potential import PairCurve, PairPotential

HYDRIDE_AND_ATOM = "1\ncharge=-1\nH 0 0 0\n1\ncharge=0\nH 0 0 0\n"
BENZENE_SIZED = "6\n\n" + "".join(f"C 0 {1.3 * i} {0.6 * (i % 2)}\n" for i in range(6))


@pytest.fixture
def xyz(tmp_path):
    def write(text):
        (path := tmp_path / "frames.xyz").write_text(text)
        return path

    return write


def test_every_frame_and_method_with_the_flags_between_them(cli_json, xyz):
    rows = cli_json("energy", xyz(HYDRIDE_AND_ATOM), "-m", "HF/def2-QZVPP", "-m", "gfn2,ccsd/def2-qzvpp", "am1")
    methods = ["hf/def2-qzvpp", "gfn2", "ccsd/def2-qzvpp", "am1"]
    assert [(row["frame"], row["method"]) for row in rows] == [(frame, name) for frame in (1, 2) for name in methods]
    assert (rows[2]["charge"], rows[2]["multiplicity"]) == (-1, 1)
    assert rows[2]["energy_hartree"] == pytest.approx(-0.510681618, abs=1e-8)
    assert [flag["name"] for flag in rows[2]["flags"]] == ["correlation_bound_anion"]


def test_the_text_gives_flags_failures_and_notes(cli, xyz):
    path = xyz("3\n\nH 0 0 0\nH 0 0 0.5\nH 0 0 2\n")
    result = cli("energy", path, "-m", "gfn2", "--gradient")
    assert "short_distance 0.5" in result.stdout
    assert "hartree/Å" in result.stdout
    assert "odd" in result.stderr
    assert (
        "failed: this method's 3 orbitals"
        in cli("energy", path, "-m", "am1", "--charge", -1, "--multiplicity", 5).stdout
    )


@pytest.mark.parametrize(("option", "limit"), [("--time-limit", "1"), ("--memory-limit", "150")])
def test_a_limit_fails_one_calculation_and_spares_the_next(cli_json, xyz, option, limit):
    dear, cheap = cli_json("energy", xyz(BENZENE_SIZED), "-m", "ccsd(t)/cc-pvtz", "gfn2", option, limit)
    assert dear["energy_hartree"] is None
    assert option[2:].replace("-", " ") in dear["failure"]
    assert cheap["energy_hartree"] < 0


@pytest.mark.parametrize(
    ("method", "cause"), [("gfn3", "unknown method"), ("am1", "frame 1: am1 has no"), ("pip:Lost.pip", "Lost.pip")]
)
def test_mistakes_are_one_message(cli, xyz, method, cause):
    result = cli("energy", xyz("1\n\nFe 0 0 0\n"), "-m", method)
    assert result.exit_code == 2
    assert cause in result.stderr


@pytest.mark.parametrize("prefix", ["pip:", "gfn2+pp:"])
def test_the_wrong_kind_of_file_in_a_method_is_a_mistake(cli, xyz, prefix):
    path = xyz(HYDRIDE_AND_ATOM)
    result = cli("energy", path, "-m", f"{prefix}{path}")
    assert result.exit_code == 2
    assert path.name in result.stderr


def test_a_pair_potential_corrects_only_its_own_method(cli_json, xyz, tmp_path):
    curve = PairCurve(elements=("H", "H"), shortest_angstrom=0.5, cutoff_angstrom=2, coefficients_hartree=[0.1, 0.2])
    (file := tmp_path / "Fit.json").write_bytes(PairPotential(method="gfn2", curves=[curve]).to_bytes())
    methods = ("gfn2", f"GFN2+pp:{file}", f"gfn1+pp:{file}")
    plain, corrected, other = cli_json("energy", xyz("2\n\nH 0 0 0\nH 0 0 1\n"), "-m", *methods, "--gradient")
    value, slope = curve.value_and_slope(1.0)
    assert value != 0
    assert corrected["method"] == f"gfn2+pp:{file}"
    assert corrected["energy_hartree"] == pytest.approx(plain["energy_hartree"] + value)
    pulls = [row["gradient_hartree_per_angstrom"][1][2] for row in (plain, corrected)]
    assert pulls[1] == pytest.approx(pulls[0] + slope)
    assert "fitted for gfn2" in other["failure"]
