"""The Python front door gives what the commands give."""

import os
import subprocess
import sys
from pathlib import Path

import ase.io
import numpy as np
import pandas as pd
import pytest
from ase.build import bulk, molecule

from qcassay.api import calculate, fit, rank, run_study
from qcassay.core.errors import CalculationError, InputError
from qcassay.core.structure import Structure

EXAMPLES = Path(__file__).parents[2] / "examples"
WATER = EXAMPLES / "water.xyz"


def test_a_file_atoms_and_a_structure_give_the_commands_energy(cli_json):
    atoms = ase.io.read(WATER)
    given = {"path": WATER, "text": str(WATER), "atoms": atoms, "ours": Structure.checked("OHH", atoms.positions)}
    found = calculate(given, "gfn2")
    (printed,) = cli_json("energy", WATER, "-m", "gfn2")
    assert [each.structure for each in found] == list(given)
    assert [each.energy_hartree for each in found] == pytest.approx([printed["energy_hartree"]] * 4, abs=1e-12)


def test_atoms_bring_their_charge_and_spin():
    hydroxide, dioxygen, singlet = molecule("OH"), molecule("O2"), molecule("O2")
    hydroxide.set_initial_magnetic_moments(None)
    hydroxide.info["charge"] = -1
    singlet.set_initial_magnetic_moments(None)
    singlet.info["multiplicity"] = 1
    found = calculate([hydroxide, dioxygen, singlet], ["pm7"])
    assert [(each.charge, each.multiplicity) for each in found] == [(-1, 1), (0, 3), (0, 1)]


@pytest.mark.parametrize(
    ("given", "options", "cause"),
    [
        (bulk("Si"), {}, "periodic"),
        (3.5, {}, "not a float"),
        ([], {}, "no structure"),
        (WATER, {"gradients": True}, "did you mean 'gradient'"),
    ],
)
def test_bad_input_is_refused(given, options, cause):
    with pytest.raises(InputError, match=cause):
        calculate(given, "gfn2", **options)


def test_a_failure_is_never_a_number():
    found = calculate(Structure.checked("H", [[0, 0, 0]], charge=-2), "am1")
    assert found.to_dataframe().energy_hartree.isna().all()
    with pytest.raises(CalculationError, match="cannot hold"):
        _ = found.energy_hartree


def test_names_stay_text_in_a_notebook():
    html = calculate({"<b>water": WATER}, "gfn2", dipole=True)._repr_html_()
    assert "&lt;b&gt;water" in html
    assert "dipole_debye" in html
    assert "failure" not in html


def test_a_table_and_its_data_frame_rank_alike(cli_json):
    path, costs = EXAMPLES / "table.csv", EXAMPLES / "costs.csv"
    printed = cli_json("rank", path, "--reference", "reference", "--costs", costs, "--budget", 10)
    frame = pd.read_csv(path)
    for table in (path, frame, frame.set_index(frame.columns[0])):
        ranking = rank(table, reference="reference", costs=costs, budget_cpu_seconds=10)
        assert ranking["methods"] == printed["methods"]
        assert ranking["plan"] == printed["plan"]
    assert list(ranking.to_dataframe().method[:2]) == [each["method"] for each in printed["methods"][:2]]
    assert "<table" in ranking._repr_html_()


def test_a_study_of_atoms_ranks_their_relative_energies(served):
    frames = ase.io.read(EXAMPLES / "peroxide_torsion.xyz", ":")
    done = run_study(frames, "gfn1, pm7", reference="gfn2", epsilon=2, data=served.data)
    energies = done.calculations.to_dataframe().pivot(index="structure", columns="method", values="energy_hartree")
    errors = (energies - energies.loc["1"]).drop("1").eval("pm7 - gfn2") * 627.5094740631
    assert {each.method: each.mae for each in done.ranking.methods}["pm7"] == pytest.approx(errors.abs().mean())
    assert (done.ranking.epsilon, rank(done, epsilon=0.3).epsilon) == (2, 0.3)


def test_a_study_needs_no_server_and_may_run_in_a_thread(tmp_path):
    script = f"""
from concurrent.futures import ThreadPoolExecutor
from qcassay.api import run_study
with ThreadPoolExecutor() as threads:
    done = threads.submit(run_study, {str(WATER)!r}, ["gfn2"], workers=1).result()
print(done.ranking, round(done.calculations.energy_hartree, 2))
"""
    environment = os.environ | {"QCASSAY_DATA": str(tmp_path)}
    ended = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert ended.stdout == "None -5.07\n", ended.stderr
    assert not (tmp_path / "url").exists()


def test_a_file_and_its_atoms_give_the_same_surface():
    path = EXAMPLES / "water_frames.xyz"
    frames = ase.io.read(path, ":")
    surfaces = [fit(data, order=4) for data in (path, frames)]
    energies = [surface.energy(frames[0].positions) for surface in surfaces]
    np.testing.assert_allclose(energies, frames[0].get_potential_energy() / 27.211386245988, atol=1e-4)
    assert energies[0] == pytest.approx(energies[1], abs=1e-8)
    assert surfaces[0].to_dataframe().frames.sum() >= len(frames)
