import re
import shutil

import numpy as np
import pytest

from qcassay.api import calculate, rank
from qcassay.api.beside_outputs import with_computed
from qcassay.core.errors import InputError
from qcassay.core.readers.outputs.columns import Column
from qcassay.core.readers.outputs.output import Output, parse_output
from qcassay.core.readers.outputs.tables import OutputTables
from qcassay.core.readers.study_file import read_study
from qcassay.core.readers.training import read_training_data
from qcassay.core.structure import PROTON, Structure
from qcassay.core.units import KCAL_MOL_PER_HARTREE

SAMPLES = {
    "gaussian16_water_ccsdt.log": (-75.017760422, "gaussian:ccsd(t)/sto-3g", 1.0),
    "gaussian16_dvb_bp86_d3.out": (-382.328035056, "gaussian:bp86-d3/sto-3g", 6.9),
    "orca6_water_ccsdt.out": (-75.013556306, "orca:ccsd(t)/sto-3g", 22.856),
    "orca6_dvb_bp86_d3.out": (-382.331679393, "orca:bp86-d3zero/sto-3g", 13.871),
    "orca6_water_hf_smd.log": (-74.967666634, "orca:hf/sto-3g+solvent:toluene", 0.475),
    "psi4_water_mp2.out": (-75.002455691, "psi4:mp2/sto-3g", 0.32),
    "psi4_dvb_optimisation.out": (-382.30824882, "psi4:b3lyp/sto-3g", 45.29),
    "qchem_water_mp2.out": (-75.00228214, "qchem:mp2/sto-3g", 0.02),
    "xtb_dvb.out": (-26.425939358, "xtb:gfn2", 14.422),
}
TOTALS = {"orca6_water_ccsdt.out": "-75.013556305763", "qchem_water_mp2.out": "-75.00228214"}


@pytest.fixture(scope="module")
def samples(shared_data):
    return {name: (shared_data / "outputs" / name).read_text() for name in SAMPLES}


@pytest.fixture
def write(samples, tmp_path):
    """A sample with its energy raised by so many kcal/mol, and one atom moved so that it is another structure."""

    def written(name, sample, kcal_mol, moved=0):
        text = samples[sample].replace(
            TOTALS[sample], f"{float(TOTALS[sample]) + kcal_mol / KCAL_MOL_PER_HARTREE:.10f}"
        )
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace("2.648237", f"{2.648237 + moved / 100:.6f}"))
        return path

    return written


@pytest.mark.parametrize("name", SAMPLES)
def test_each_sample_gives_the_energy_that_was_asked_for(name, shared_data, cli_json):
    (frame,) = cli_json("inspect", shared_data / "outputs" / name)
    energy, method, seconds = SAMPLES[name]
    assert frame["energy_hartree"] == pytest.approx(energy, abs=1e-9)
    assert (frame["method"], frame["cpu_seconds"]) == (method, pytest.approx(seconds))
    assert frame["formula"] == ("H2O" if "water" in name else "C10H10")


@pytest.mark.parametrize("name", SAMPLES)
def test_an_output_that_is_cut_short_is_never_a_number(name, samples):
    for share in (0.3, 0.7, 0.95):
        output = parse_output(samples[name][: int(share * len(samples[name]))])
        assert (output.energy_hartree, output.failure) == (None, "the job crashed, or the file is cut short")


def test_other_kinds_of_job(cases, cli):
    def read(name):
        return parse_output((cases / "outputs" / f"{name}.out").read_text())

    assert read("psi4_double_hybrid").energy_hartree == pytest.approx(-75.215650583, abs=1e-9)
    frequencies = read("psi4_frequencies")
    assert frequencies.energy_hartree == pytest.approx(-75.002455691, abs=1e-9)
    assert np.linalg.norm(
        frequencies.coordinates_angstrom[1:] - frequencies.coordinates_angstrom[0], axis=1
    ) == pytest.approx(0.99)
    relaxed = read("xtb_optimisation")
    assert (relaxed.method, relaxed.energy_hartree) == ("xtb:gfn2+solvent:water", -5.085020905337)
    assert relaxed.coordinates_angstrom[1] == pytest.approx([0, 0.767832, 0.592334], abs=1e-6)
    for name in ("psi4_unconverged", "xtb_unconverged"):
        refused = cli("inspect", cases / "outputs" / f"{name}.out")
        assert refused.exit_code == 2
        assert re.search(f"{name}.out: the .* did not converge", refused.stderr)


def test_a_second_job_that_crashed_spoils_the_first(samples):
    text = samples["gaussian16_water_ccsdt.log"]
    assert parse_output(text + text[: len(text) // 2]).failure


def test_an_optimisation_is_training_data_whose_gradients_are_its_slope(shared_data):
    data = read_training_data(shared_data / "outputs" / "psi4_dvb_optimisation.out")
    xyz, gradients = data.coordinates_angstrom, data.gradients_hartree_per_angstrom
    trapezoid = np.sum((gradients[0] + gradients[1]) / 2 * (xyz[1] - xyz[0]))
    assert len(data) == 3
    assert trapezoid == pytest.approx(data.energies_hartree[1] - data.energies_hartree[0], rel=0.05)


@pytest.mark.parametrize("layout", ["{method}/{name}.out", "{name}_{method}.log", "{name}/{method}.out"])
def test_a_folder_from_two_programs_is_ranked(layout, write, tmp_path, cli_json):
    for place, error in enumerate([0, 0.5, -0.5, 3, 0.2]):
        write(layout.format(method="ccsdt", name=f"w{place}"), "orca6_water_ccsdt.out", 5 * place)
        crashed = write(layout.format(method="mp2", name=f"w{place}"), "qchem_water_mp2.out", 5 * place + error)
    crashed.write_text(crashed.read_text()[:9000])
    (tmp_path / "slurm-1.out").write_text("Job started\n")
    ranking = cli_json("rank", tmp_path, "--reference", "ccsd(t)")
    (entry,) = ranking["methods"]
    assert (ranking["tasks"], entry["observed_success"], entry["failures"]) == (4, 0.5, 1)
    assert (entry["mae"], entry["cpu_seconds"]) == pytest.approx((4 / 3, 0.1))
    assert any(crashed.name in note and "cut short" in note for note in ranking["notes"])


def test_outputs_give_reaction_energies_and_a_zip_is_a_table(write, tmp_path, cli_json, served):
    for place in range(3):
        write(f"jobs/cc/w{place}.out", "orca6_water_ccsdt.out", 5 * place, moved=place)
        write(f"jobs/mp2/w{place}.out", "qchem_water_mp2.out", 5.2 * place)
    (table := tmp_path / "jobs/cc/r.csv").write_text('Stoichiometry\n"-1,w0,1,w2"\n"-2,w1,2,w2"\n')
    ranking = cli_json("rank", tmp_path / "jobs", "--reference", "cc", "--reactions", table)
    assert ranking["methods"][0]["mae"] == pytest.approx(0.4, abs=1e-6)
    tasks = read_study(None, given={"reactions": str(table), "methods": "gfn2"}).tasks
    assert [task.reference_kcal_mol for task in tasks] == pytest.approx([10, 10])
    stored = served.client.tables.upload(shutil.make_archive(tmp_path / "jobs", "zip", tmp_path, "jobs"))
    ranked = served.client.tables.rank(stored.id, reference="cc", **stored.result["options"])
    assert (ranked.methods[0].mae, ranked.methods[0].cpu_seconds) == pytest.approx((0.3, 0.06), abs=1e-6)


def test_methods_are_computed_beside_outputs(write, tmp_path, cli, cli_json, served):
    for place in range(3):
        write(f"cc/w{place}.out", "orca6_water_ccsdt.out", 5 * place, moved=4 * place)
        write(f"gfn2/w{place}.out", "qchem_water_mp2.out", 5.2 * place)
    own = np.array([calculate(path, "gfn2").energy_hartree for path in sorted((tmp_path / "cc").iterdir())])
    expected = np.abs((own[1:] - own[0]) * KCAL_MOL_PER_HARTREE - [5, 10]).mean()
    ranking = cli_json("rank", tmp_path, "--reference", "cc", "--compute", "gfn2,pm7", "--data", served.data)
    errors = {each["method"]: each["mae"] for each in ranking["methods"]}
    assert errors.keys() == {"gfn2", "gfn2 (computed)", "pm7"}
    assert (errors["gfn2"], errors["gfn2 (computed)"]) == pytest.approx((0.3, expected), abs=1e-4)
    (alone,) = rank(tmp_path / "cc", reference="ccsd(t)", compute="gfn2", data=served.data).methods
    assert (alone.mae, alone.cpu_seconds > 0) == (pytest.approx(expected, abs=1e-4), True)
    assert (
        "unknown method"
        in cli("rank", tmp_path, "--reference", "cc", "--compute", "gfm2", "--data", served.data).stderr
    )


def test_a_computed_method_gets_the_proton_that_a_reaction_leaves_out(served):
    species = {
        "acid": Structure.checked("FH", [[0, 0, 0], [0, 0, 0.92]]),
        "base": Structure.checked("F", [[0, 0, 0]], -1),
    }
    outputs = {
        name: Output("orca:hf/sto-3g", None, energy, 1.0, each.symbols, each.xyz, each.charge, 1)
        for (name, each), energy in zip(species.items(), (-100.0, -99.4), strict=True)
    }
    column = Column("hf", "orca:hf/sto-3g", outputs, {})
    tables = OutputTables([column], {"acidity": ("all", {"acid": -1, "base": 1})}, "hartree")
    acid, base, proton = (calculate(each, "pm7").energy_hartree for each in (*species.values(), PROTON))
    row = with_computed(tables, column, ["pm7"], served.data).energies.decode().splitlines()[1].split(",")
    assert list(map(float, row[2:])) == pytest.approx([0.6, base + proton - acid])


def test_a_folder_of_outputs_is_training_data_for_the_command(shared_data, tmp_path, cli):
    shutil.copy(shared_data / "outputs/orca6_water_ccsdt.out", tmp_path)
    shutil.copy(shared_data / "outputs/qchem_water_mp2.out", tmp_path)
    assert "the methods are mixed" in cli("pip", "fit", tmp_path, "-o", tmp_path / "water.pip").stderr


def test_mixed_methods_are_refused_wherever_energies_are_subtracted(write, tmp_path, cli):
    for place in range(3):
        write(f"cc/w{place}.out", "orca6_water_ccsdt.out", place, moved=place)
        write(f"mp2/w{place}.out", "qchem_water_mp2.out", place)
    (tmp_path / "cc/w0.xyz").write_text("1\n\nH 0 0 0\n")
    study = read_study(tmp_path / "cc", given={"methods": "gfn2"})
    assert [task.reference_kcal_mol for task in study.tasks] == pytest.approx([1, 2])
    assert len(read_training_data(tmp_path / "cc")) == 3

    write("cc/w1.out", "qchem_water_mp2.out", 1)
    assert "the methods are mixed: cc/w1.out is qchem:mp2/sto-3g" in cli("rank", tmp_path, "--reference", "cc").stderr
    with pytest.raises(InputError, match="w1 is qchem:mp2"):
        read_study(tmp_path / "cc", given={"methods": "gfn2"})
    with pytest.raises(InputError, match=r"w1\.out is qchem:mp2"):
        read_training_data(tmp_path / "cc")
