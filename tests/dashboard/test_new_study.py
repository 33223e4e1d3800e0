"""From files, SMILES or benchmark sets to a submitted study."""

import re

import pytest
from playwright.sync_api import expect

from tests.dashboard.inputs import svg_texts
from tests.service.studies import eventually


def test_from_files_to_a_decision(site, visit, examples):
    visitor = visit(site)
    page = visitor.sign_in()
    page.get_by_role("link", name="New study").click()
    page.locator("input[name=files]").set_input_files(sorted((examples / "reactions").iterdir()))
    page.get_by_label("Name", exact=True).fill("small reactions")
    page.get_by_label("gfn2", exact=True).check()
    page.get_by_label("Other methods").fill("pm7, hf/sto-3g")
    page.get_by_role("button", name="Check the study").click()
    expect(visitor.card("2. Review and submit")).to_contain_text("gfn2, pm7, hf/sto-3g")
    page.get_by_role("button", name="Quote the cost").click()
    expect(page.locator(".plan")).to_contain_text("CPU")
    page.get_by_role("button", name="Submit study").click()

    expect(page.locator(".answer")).to_be_visible()
    study = site.client.studies.status(page.url.rpartition("/")[2])
    ranking = site.http.get(f"/v1/studies/{study.id}/ranking").json()
    expect(page.locator(".answer > p")).to_have_text(ranking["recommendation"])

    cheapest = min(ranking["methods"], key=lambda entry: entry["cpu_seconds"])["method"]
    page.get_by_role("slider", name="Budget").press("Home")
    expect(page.locator(".plan")).to_contain_text(f"use {cheapest} on")
    expect(visitor.card("Cost and success")).to_contain_text("Within the budget")
    expect(page).to_have_url(re.compile("budget_cpu_seconds="))
    plan = page.locator(".plan").inner_text()
    page.reload()
    expect(page.locator(".plan")).to_have_text(plan)

    chart = visitor.card("Cost and success")
    assert "Cost of a task (CPU seconds)" in svg_texts(visitor.download(chart.get_by_role("button", name="SVG")))
    assert visitor.download(chart.get_by_role("button", name="PNG")).read_bytes().startswith(b"\x89PNG")

    visitor.card("Ranking").get_by_role("link", name="pm7").click()
    worst = visitor.card("Largest errors of pm7").get_by_role("link").first.inner_text()
    marker = visitor.card("pm7").locator(".mark-symbol.role-mark path").first
    marker.hover()
    expect(page.locator("#tooltip")).to_contain_text(worst)
    marker.click()
    expect(visitor.card(f"Task {worst}")).to_be_visible()
    expect(visitor.card("Calculation by pm7")).to_contain_text("MOPAC")
    expect(visitor.card("Energies by method").get_by_role("link")).to_have_text(["gfn2", "pm7", "hf/sto-3g"])
    before = page.locator(".molecule").inner_html()
    page.locator(".molecule").press("ArrowRight")
    assert page.locator(".molecule").inner_html() != before


@pytest.fixture
def reaction_files(examples, tmp_path):
    """The table of one reaction, and then its species."""
    (tmp_path / "reactions.csv").write_text(table_with(-135.0))
    return [tmp_path / "reactions.csv", *(examples / "reactions" / f"{name}.xyz" for name in ("H2", "F2", "HF"))]


def table_with(value, title="Reference (kcal/mol)"):
    return f'Reaction,{title},Stoichiometry\nburning,{value},"2,HF,-1,H2,-1,F2"\n'


def checked(visitor, files):
    page = visitor.sign_in_as().open("/studies/new")
    page.locator("input[name=files]").set_input_files(files)
    visitor.field("gfn2").check()
    visitor.button("Check the study").click()
    return page


@pytest.mark.parametrize("next_press", ["Check the study", "Submit study"])
def test_a_file_edited_after_its_check_is_never_submitted_with_its_old_values(idle, visit, reaction_files, next_press):
    visitor, table = visit(idle), reaction_files[0]
    page, review = checked(visitor, reaction_files), visitor.card("2. Review and submit")
    expect(review).to_contain_text("−135.000")

    table.write_text(table_with(-130.25))
    visitor.button(next_press).click()
    expect(page.get_by_role("alert")).to_have_text(
        "reactions.csv has changed on disk since you chose it. Choose it again."
    )
    expect(visitor.button("Submit study")).to_have_count(0)
    assert idle.client.studies.latest() == []

    page.locator("input[name=files]").set_input_files(table)
    visitor.button("Check the study").click()
    expect(review).to_contain_text("−130.250")
    visitor.button("Submit study").click()
    expect(page.locator(".badge")).to_have_text("waiting")
    (study,) = idle.client.studies.latest()
    assert idle.store.studies.results(study.id).tasks.reference_kcal_mol.tolist() == [-130.25]


def test_a_check_that_the_form_has_outrun_gives_no_review(idle, visit, reaction_files):
    visitor, held = visit(idle), []
    visitor.page.route("**/v1/studies/draft", lambda route: held.append(route), times=1)
    page = checked(visitor, reaction_files)
    eventually(lambda: page.evaluate("true") and held)
    visitor.field("pm7").check()
    held[0].continue_()
    expect(visitor.button("Check the study")).not_to_have_attribute("aria-busy", "true")
    expect(visitor.button("Submit study")).to_have_count(0)


def test_a_lost_reply_to_submit_makes_no_second_study(idle, visit, reaction_files):
    visitor = visit(idle)
    page = checked(visitor, reaction_files)
    visitor.lose_the_next_reply("/studies")
    visitor.button("Submit study").click()
    expect(page.get_by_role("alert")).to_have_text("The server does not answer.")
    (first,) = idle.client.studies.latest()

    visitor.button("Check the study").click()
    expect(page.get_by_role("alert")).to_have_count(0)
    visitor.button("Submit study").click()
    expect(page).to_have_url(re.compile(first.id))
    assert len(idle.client.studies.latest()) == 1
    visitor.expect_refusals(None)


def test_a_fault_names_a_field_that_the_form_has(idle, visit, reaction_files):
    reaction_files[0].write_text(table_with(-2, title="Reference"))
    visitor = visit(idle)
    page = checked(visitor, reaction_files)
    expect(page.get_by_role("alert")).to_contain_text("or as the study's “Energy unit”")
    visitor.field("Energy unit").select_option("eV")
    page.get_by_text("More options").click()
    visitor.field("Priority").fill("7")
    visitor.field("Gradients").check()
    visitor.button("Check the study").click()
    expect(visitor.card("2. Review and submit")).to_contain_text("−46.121")
    visitor.button("Submit study").click()
    expect(page.locator(".about")).to_contain_text("priority 7")
    assert idle.client.studies.latest()[0].gradients
    visitor.expect_refusals(422)


def test_a_wrongly_typed_setting_does_not_hide_the_faults_of_the_files(idle, visit, tmp_path):
    (tmp_path / "s.toml").write_text('structures = "*.xyz"\npriority = "high"\n')
    (tmp_path / "bad.xyz").write_text("2\n\nH 0 0\n")
    visitor = visit(idle)
    alert = checked(visitor, [tmp_path / "s.toml", tmp_path / "bad.xyz"]).get_by_role("alert")
    expect(alert).to_contain_text("1. s.toml: priority: must be a whole number, not 'high'")
    expect(alert).to_contain_text("2. bad.xyz")
    visitor.expect_refusals(422)


def test_the_methods_on_offer_are_those_that_are_installed(idle, visit):
    page = visit(idle).sign_in_as().open("/studies/new")
    engines = [each for each in idle.client.methods.engines() if not each.examples[0].endswith(":ID")]
    expect(page.locator(".choices label")).to_have_text(
        [name for each in engines if each.found for name in each.examples]
    )
    expect(page.locator(".engine").first).to_contain_text("no worker now")
    expect(page.locator("details.caption code")).to_have_text([each.install for each in engines if not each.found])


def test_a_pilot_can_be_stopped_and_stays_out_of_the_list(idle, visit):
    visitor = visit(idle)
    page = visitor.sign_in_as().open("/studies/new")
    visitor.field("Hydrogen clusters").check()
    visitor.field("Sequences").fill("2")
    visitor.field("gfn1").check()
    visitor.field("Reference method").fill("gfn2")
    visitor.button("Check the study").click()
    visitor.button("Quote the cost").click()
    expect(page.get_by_role("status")).to_contain_text("waiting for a worker; none is connected", ignore_case=True)
    visitor.button("Stop").click()
    expect(page.get_by_text("It was cancelled.")).to_be_visible()
    assert [study.state for study in idle.client.studies.latest()] == ["cancelled"]

    page.get_by_role("link", name="Studies").click()
    expect(page.get_by_text("No studies yet")).to_be_visible()
    visitor.field("Show").select_option("true")
    page.get_by_role("link", name="study (pilot)").click()
    visitor.delete()
    expect(page.get_by_text("No studies yet")).to_be_visible()
    assert idle.client.studies.latest() == []


@pytest.mark.slow
def test_benchmark_sets_are_searched_and_submitted(idle, visit, shared_data):
    visitor = visit(idle)
    page = visitor.sign_in_as().open("/studies/new")
    visitor.field("Benchmark sets").check()
    expect(visitor.field("S22")).to_be_visible()
    visitor.field("Find a set").fill("alkane conformer")
    expect(visitor.field("S22")).to_have_count(0)
    visitor.field("ACONF").check()
    visitor.field("gfn2").check()
    visitor.button("Check the study").click()
    expect(visitor.card("2. Review and submit")).to_contain_text("ACONF_1")
    visitor.button("Submit study").click()
    expect(page.locator(".about")).to_contain_text("15 tasks")
