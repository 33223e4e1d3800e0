"""Starting a fit, following it, and what a surface says of itself."""

import re

import pytest
from playwright.sync_api import expect

from qcassay.analysis.pes import minimize
from qcassay.analysis.pes.requests import Start
from qcassay.analysis.pip import FitOptions, load
from qcassay.core.readers.training import DataConventions, read_training_data
from tests.dashboard.inputs import read_csv, submit
from tests.service.studies import drain, scan


def test_a_surface_is_fitted_and_downloaded(site, visit, examples):
    visitor = visit(site)
    page = visitor.sign_in()
    page.get_by_role("link", name="Surfaces").click()
    page.get_by_role("link", name="New surface").click()
    page.get_by_label("Frames", exact=True).set_input_files(examples / "water_frames.xyz")
    page.get_by_role("button", name="Fit to the file").click()
    expect(visitor.card("Forces, fitted against reference")).to_contain_text("Fitted force (meV/Å)")
    expect(visitor.card("What it was fitted to")).to_contain_text("water_frames.xyz")
    surface = load(visitor.download(page.get_by_role("button", name="Download surface")))
    assert surface.errors(read_training_data(examples / "water_test_frames.xyz")).energy_mae_mev < 1

    page.get_by_role("link", name="Frequencies").click()
    expect(visitor.card("Harmonic frequencies")).to_be_visible()
    rows = read_csv(visitor.download(page.get_by_role("button", name="CSV")))
    assert [float(row[1]) for row in rows[1:]] == pytest.approx(minimize(Start().on(surface)).frequencies_cm1)


@pytest.mark.parametrize(
    ("panel", "models"), [("From a file", [FitOptions, DataConventions]), ("From a study", [FitOptions])]
)
def test_a_fit_has_a_field_for_every_option_of_its_command(idle, visit, panel, models):
    visitor = visit(idle)
    page = visitor.sign_in_as().open("/surfaces/new")
    visitor.field(panel).check()
    named = page.locator("fieldset:enabled [name]").evaluate_all("fields => fields.map(field => field.name)")
    assert set(named) >= {name for model in models for name in model.model_fields}


def test_a_fit_is_stopped_renamed_and_deleted_and_its_faults_are_in_the_pages_words(idle, visit, examples):
    visitor = visit(idle)
    page = visitor.sign_in_as().open("/surfaces/new")
    visitor.field("Frames").set_input_files(examples / "water_frames.xyz")
    page.get_by_text("More options").first.click()
    visitor.field("Delta (hartree)").fill("0")
    visitor.button("Fit to the file").click()
    expect(page.get_by_role("alert")).to_have_text("“Delta (hartree)”: must be more than 0, not '0'")
    visitor.field("Delta (hartree)").fill("0.1")
    visitor.button("Fit to the file").click()
    expect(page.get_by_role("status")).to_have_text("Waiting for a worker; none is connected.")
    expect(visitor.card("What it was fitted to")).to_contain_text("Delta (hartree)0.1")

    visitor.button("Stop").click()
    expect(page.locator(".badge")).to_have_text("cancelled")
    assert idle.client.jobs.latest() == []
    visitor.rename("first try")
    expect(page.get_by_role("heading", level=1)).to_have_text("first try")
    visitor.delete()
    expect(page.get_by_text("No surfaces yet")).to_be_visible()
    visitor.expect_refusals(422)


@pytest.mark.slow
def test_any_study_can_be_chosen_and_choosing_keeps_the_form(idle, visit):
    oldest = submit(idle, scan(3, ["gfn1", "gfn2"], start=300, name="the oldest")).rpartition("/")[2]
    drain(idle.store.queue)
    # Their calculations are the first one's, so they have finished at once.
    for number in range(101):
        idle.client.studies.submit(scan(1, start=300, name=f"newer {number}"))
    visitor = visit(idle)
    page = visitor.sign_in_as().open("/surfaces/new")
    visitor.field("From a study").check()
    visitor.field("Name").fill("typed first")
    visitor.field("Study").select_option(label="newer 100")
    visitor.field("Search older ones").fill("oldest")
    visitor.field("Study").select_option(label="the oldest")
    visitor.field("Method").select_option("gfn2")
    visitor.button("Fit to the study").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("typed first")
    source = visitor.card("What it was fitted to")
    expect(source).to_contain_text("Methodgfn2")
    expect(source.get_by_role("link", name="the oldest")).to_have_attribute("href", re.compile(oldest))


@pytest.mark.slow
def test_an_ion_stays_an_ion_from_its_upload_to_its_comparison(site, visit, shared_data):
    visitor = visit(site)

    def fit(charge):
        page = visitor.open("/surfaces/new")
        visitor.field("Frames").set_input_files(shared_data / "pes" / "Hydronium.zip")
        visitor.field("Charge").fill(charge)
        page.get_by_text("More options").first.click()
        visitor.field("Order").fill("5")
        visitor.button("Fit to the file").click()
        expect(visitor.card("What it was fitted to")).to_contain_text("Hydronium.zip")
        expect(page.locator(".badge")).to_have_text("finished")
        return page

    visitor.sign_in_as()
    expect(fit("").locator(".flag").first).to_contain_text("If it is an ion, give its charge (“Charge”)")
    page = fit("1")
    expect(page.locator(".about")).to_contain_text("H₃O⁺, charge 1")
    page.get_by_role("link", name="Scan").click()
    visitor.field("Atoms").fill("4 1")
    visitor.button("Scan").click()
    visitor.type("Method", "gfn2")
    expect(page.locator(".plan")).to_contain_text("the surface differs from gfn2")
    calculations = site.client.studies.calculations(page.url.rpartition("study=")[2])
    assert {(each.charge, each.multiplicity) for each in calculations} == {(1, 1)}
