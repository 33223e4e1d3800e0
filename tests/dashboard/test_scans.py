"""Scans of a surface, their levels, and their comparison with a method."""

import numpy as np
import pytest
from playwright.sync_api import expect

from qcassay.analysis import pes
from qcassay.analysis.pip import FitOptions, fit, load
from qcassay.core.readers.training import read_training_data
from tests.dashboard.inputs import read_csv
from tests.service.studies import drain, offer, report, work_until_idle


@pytest.fixture(scope="module")
def water_file(examples, tmp_path_factory):
    path = tmp_path_factory.mktemp("surface") / "water.pip"
    fit(read_training_data(examples / "water_frames.xyz"), FitOptions(order=6)).save(path)
    return path


@pytest.fixture
def water(idle, water_file):
    """The path of its scans."""
    reply = idle.http.post("/v1/surfaces/import", files={"file": water_file.read_bytes()})
    return f"/surfaces/{reply.raise_for_status().json()['id']}/scan"


def test_levels_have_numbers_and_a_warning_and_stay_beside_a_comparison(idle, visit, water, water_file, tmp_path):
    visitor = visit(idle)
    page = visitor.sign_in_as().open(water)
    visitor.field("Atoms").fill("O1 H2")
    visitor.field("Levels").check()
    visitor.button("Scan").click()
    shown = visitor.card("Vibrational levels")
    rows = read_csv(visitor.download(shown.get_by_role("button", name="CSV")))
    expected = pes.levels(pes.scan(pes.place(load(water_file)), pes.ScanOptions(atoms=(1, 2))))
    assert [float(row[1]) for row in rows[1:]] == pytest.approx(expected.energies_cm1)
    warning = page.get_by_text(f"Up to {expected.outside_probability.max():.0%} of a level lies outside")
    expect(warning).to_be_visible()

    visitor.type("Method", "gfn1")
    expect(page.locator(".progress")).to_contain_text("0 of 73")
    work_until_idle(idle.store.queue, tmp_path)
    expect(page.locator(".plan")).to_contain_text("the surface differs from gfn1")
    expect(page.locator("figure svg")).to_contain_text("Levels")
    expect(shown).to_be_visible()
    expect(warning).to_be_visible()
    assert idle.client.studies.latest(campaigns=False) == []


def test_the_points_of_a_comparison_lie_within_the_chart(idle, visit, water):
    visitor = visit(idle)
    page = visitor.sign_in_as().open(f"{water}?atoms=1+2&start=0.4&stop=1.6&points=25")
    visitor.type("Method", "pm7")
    expect(page.locator(".progress")).to_be_visible()
    # A steep slope, so that they lie both far below and far above the surface.
    while claim := idle.store.queue.claim(offer()):
        for item in claim.work.items:
            length = np.linalg.norm(item.structure.xyz[0] - item.structure.xyz[1])
            idle.store.queue.heartbeat(report(claim, [item], energy=-float(length)))
        idle.store.queue.finish(report(claim, []))
    expect(page.locator("figure svg")).to_contain_text("pm7")
    heights = page.locator(".mark-symbol.role-mark path").evaluate_all("marks => marks.map(mark => mark.__data__.y)")
    assert len(heights) > 12
    assert all(0 <= height <= 280 for height in heights)


def test_a_cancelled_comparison_stays_cancelled_and_a_failed_one_says_why(idle, visit, water):
    visitor = visit(idle)
    page = visitor.sign_in_as().open(f"{water}?atoms=2+1+3&points=5")
    visitor.type("Method", "am1")
    expect(page.locator(".progress")).to_contain_text("0 of 5")
    (study,) = idle.client.studies.latest()
    with page.expect_response("**/figures/scan"):
        idle.client.studies.cancel(study.id)
    page.reload()
    expect(visitor.button("Resume")).to_be_visible()
    assert idle.client.studies.status(study.id).state == "cancelled"

    visitor.button("Resume").click()
    expect(visitor.button("Cancel")).to_be_visible()
    drain(idle.store.queue, energy=None)
    expect(page.get_by_text("am1 failed at 5 of the 5 points. The first said: no luck.")).to_be_visible()


@pytest.mark.slow
def test_a_scan_takes_its_commands_options_and_explains_a_mistake(idle, visit, water, examples):
    visitor = visit(idle)
    page = visitor.sign_in_as("bob", "read").open(f"{water}?atoms=1")
    expect(page.get_by_role("alert")).to_have_text("“Atoms”: must have at least 2 values, not 1")
    visitor.expect_refusals(422)

    def zero_point_energy():
        visitor.button("Scan").click()
        rows = read_csv(visitor.download(visitor.card("Vibrational levels").get_by_role("button", name="CSV")))
        return float(rows[1][1])

    visitor.field("Atoms").fill("1,2")
    visitor.field("Levels").check()
    light = zero_point_energy()
    page.get_by_text("More options").click()
    visitor.field("Isotopes").fill("H=D")
    visitor.field("Structure").set_input_files(examples / "water.xyz")
    expect(page.get_by_text("3 atoms")).to_be_visible()
    with page.expect_response("**/figures/scan"):
        visitor.button("Scan").click()
    assert zero_point_energy() / light == pytest.approx(0.73, abs=0.01)
    expect(visitor.button("Compare")).to_have_count(0)
