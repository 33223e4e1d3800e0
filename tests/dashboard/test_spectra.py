"""A surface's spectrum, with dynamics and a measured one."""

import pytest
from playwright.sync_api import expect

from qcassay.analysis import pes
from qcassay.analysis.pip import FitOptions, fit
from qcassay.core.readers.training import read_training_data
from tests.dashboard.inputs import read_csv


def test_a_spectrum_takes_isotopes_a_measured_file_and_dynamics(site, visit, examples, tmp_path):
    water = fit(read_training_data(examples / "water_frames.xyz"), FitOptions(order=6))
    water.save(tmp_path / "water.pip")
    visitor = visit(site)
    page = visitor.sign_in_as().open(f"/surfaces/{site.client.surfaces.upload(tmp_path / 'water.pip').id}")
    page.get_by_role("link", name="Spectrum").click()
    expect(page.get_by_text("There are no intensities")).to_be_visible()

    visitor.type("Isotopes", "H=D")
    heavy = pes.spectrum(pes.place(water, isotopes={"H": "D"}))
    expect(visitor.card("Modes")).to_contain_text(f"{heavy.fundamentals_cm1[0]:,.1f}")
    rows = read_csv(visitor.download(visitor.card("Modes").get_by_role("button", name="CSV")))
    assert [float(row[2]) for row in rows[1:]] == pytest.approx(heavy.fundamentals_cm1, abs=0.01)

    (measured := tmp_path / "bands.csv").write_text("1178,1,2\n")
    visitor.field("File").set_input_files(measured)
    expect(page.get_by_role("alert")).to_contain_text("bands.csv cannot be read as a spectrum: line 1")
    (measured := tmp_path / "lines.csv").write_text("1178,1\n2671,0.1\n2788,0.7\n")
    visitor.field("File").set_input_files(measured)
    expect(page.locator("figure svg")).to_contain_text("Measured")

    visitor.type("Picoseconds", "1")
    expect(visitor.card("From dynamics")).to_contain_text("16 trajectories of 1 ps")
    expect(page.locator("figure svg")).to_contain_text("Dynamics")
    expect(page.locator("figure svg")).to_contain_text("Measured")
    assert read_csv(visitor.download(visitor.button("CSV of the curves")))[0][-1] == "dynamics_modes_per_cm1"
    visitor.expect_refusals(422)
