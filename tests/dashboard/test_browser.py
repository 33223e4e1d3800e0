"""The dashboard in Chromium, on a real service. Every test also fails on a console error or a request elsewhere."""

import csv
import re
import threading
from xml.etree import ElementTree

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from qcassay.analysis.pes import minimize
from qcassay.analysis.pes.requests import Start
from qcassay.analysis.pip import load
from qcassay.core.readers.training import read_training_data
from qcassay.workers.daemon import pool
from qcassay.workers.settings import WorkerSettings

MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>"
FORMULA = "=1+1"
QUOTES = "\"'\\ & #?%/ constructor"


def read_csv(path):
    return list(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))


def svg_texts(path):
    return [text.text for text in ElementTree.parse(path).iterfind(".//{*}text")]


def hydrogen_study(name="stretches", structures=(), tasks=(), groups=("all",)):
    """H2 at 30 lengths against a Morse curve. The first structures and tasks take the given names."""
    lengths = np.linspace(0.6, 1.6, 30).tolist()
    names = [*structures, *(f"H2 {index}" for index in range(len(structures), 30))]
    titles = [*tasks, *(f"stretch {index}" for index in range(len(tasks), 30))]
    return {
        "name": name,
        "methods": ["gfn1", "gfn2"],
        "structures": [
            {"name": "H", "symbols": ["H"], "coordinates_angstrom": [[0, 0, 0]]},
            *(
                {"name": each, "symbols": ["H", "H"], "coordinates_angstrom": [[0, 0, 0], [0, 0, length]]}
                for each, length in zip(names, lengths, strict=True)
            ),
        ],
        "tasks": [
            {
                "name": titles[index],
                "terms": {names[index]: 1, "H": -2},
                "reference_kcal_mol": 109 * (1 - np.exp(-1.94 * (length - 0.741))) ** 2 - 109,
                "group": groups[index % len(groups)],
            }
            for index, length in enumerate(lengths)
        ],
    }


def submit(running, study):
    return f"/studies/{running.http.post('/v1/studies', json=study).raise_for_status().json()['id']}"


def test_from_files_to_a_decision(served, visit, examples):
    visitor = visit(served)
    page = visitor.sign_in()
    page.get_by_role("link", name="New study").click()
    page.get_by_label("Files").set_input_files(sorted((examples / "reactions").iterdir()))
    page.get_by_label("Name", exact=True).fill("small reactions")
    page.get_by_label("gfn2").check()
    page.get_by_label("Other methods").fill("pm7, hf/sto-3g")
    page.get_by_role("button", name="Check the files").click()
    expect(visitor.card("2. Review and submit")).to_contain_text("gfn2, pm7, hf/sto-3g")
    page.get_by_role("button", name="Quote the cost").click()
    expect(page.locator(".plan")).to_contain_text("CPU")
    page.get_by_role("button", name="Submit study").click()

    expect(page.locator(".answer")).to_be_visible()
    study = served.client.studies.latest()[0]
    ranking = served.http.get(f"/v1/studies/{study.id}/ranking").json()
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


def test_a_study_is_cancelled_resumed_and_watched_to_its_end(serve, visit, tmp_path):
    running = serve(workers=0)
    visitor = visit(running)
    page = visitor.sign_in()
    expect(page.get_by_text("No studies yet")).to_be_visible()
    submit(running, hydrogen_study())
    page.get_by_role("link", name="stretches").click()
    expect(page.get_by_text("0 of 62 calculations")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".badge")).to_have_text("cancelled")
    page.get_by_role("button", name="Resume").click()
    expect(page.locator(".badge")).to_have_text("waiting")

    with pool(running.store.queue, WorkerSettings("late", tmp_path, memory_mb=4000), 1, threading.Event()):
        expect(page.locator(".badge")).to_have_text("finished")
    expect(page.locator(".answer")).to_contain_text("The closest is gfn")


def test_a_flag_leads_to_its_calculation_and_a_correction_joins_the_ranking(served, visit):
    visitor = visit(served)
    page = visitor.sign_in()
    visitor.open(submit(served, hydrogen_study()))
    expect(page.locator(".answer")).to_be_visible()
    page.get_by_role("link", name="Calculations").click()
    page.get_by_role("link", name="short distance").click()
    expect(visitor.card("Calculations").get_by_role("link")).to_have_count(10)
    visitor.card("Calculations").get_by_role("link").first.click()
    expect(page.locator(".flag").first).to_contain_text("0.6 against a threshold of 0.74")

    page.get_by_role("link", name="Corrections").click()
    page.get_by_role("button", name="Fit", exact=True).click()
    expect(visitor.card("Degree sweep, H–H")).to_contain_text("Polynomial degree")
    expect(visitor.card("Pair potential, H–H")).to_contain_text("Correction (kcal/mol)")
    page.get_by_role("link", name="Answer").click()
    expect(page.locator(".answer")).to_contain_text("gfn1+pp:")


def test_a_steady_bias_and_a_wanted_chance(served, visit, examples):
    table = served.client.tables.upload(examples.parent / "tests" / "cases" / "steady_bias.csv")
    visitor = visit(served)
    page = visitor.sign_in()
    visitor.open(f"/tables/{table.id}?reference=reference")
    expect(page.locator(".answer > p")).to_contain_text("Use sound")
    expect(visitor.card("Ranking").get_by_role("link")).to_have_text(["sound", "biased", "biased+shift:-4.96"])
    page.get_by_label("Wanted chance").fill("0.99")
    page.get_by_label("Wanted chance").press("Enter")
    expect(page.locator(".answer > p")).to_contain_text("more tasks would settle")
    page.get_by_text("and notes on its penalty").click()
    expect(visitor.card("The paper's measure")).to_be_visible()


def test_a_surface_is_fitted_explored_and_downloaded(served, visit, examples):
    visitor = visit(served)
    page = visitor.sign_in()
    page.get_by_role("link", name="Surfaces").click()
    page.get_by_role("link", name="New surface").click()
    page.get_by_label("Frames").set_input_files(examples / "water_frames.xyz")
    page.get_by_role("button", name="Fit to the file").click()
    expect(visitor.card("Forces, fitted against reference")).to_contain_text("Fitted force (meV/Å)")
    surface = load(visitor.download(page.get_by_role("button", name="Download surface")))
    assert surface.errors(read_training_data(examples / "water_test_frames.xyz")).energy_mae_mev < 1

    page.get_by_role("link", name="Frequencies").click()
    expect(visitor.card("Harmonic frequencies")).to_be_visible()
    rows = read_csv(visitor.download(page.get_by_role("button", name="CSV")))
    assert [float(row[1]) for row in rows[1:]] == pytest.approx(minimize(Start().on(surface)).frequencies_cm1)
    page.get_by_role("link", name="Scan").click()
    page.get_by_label("Atoms").fill("H2 O1 H3")
    page.get_by_role("button", name="Scan").click()
    expect(page.locator("figure svg")).to_contain_text("Energy (cm⁻¹)")
    page.get_by_label("Method").fill("gfn2")
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("figure svg")).to_contain_text("gfn2")


def test_names_in_a_study_stay_text(served, visit, tmp_path):
    visitor = visit(served)
    page = visitor.sign_in()
    hostile = (MARKUP, FORMULA, QUOTES)
    path = submit(served, hydrogen_study(MARKUP, hostile, hostile, hostile))
    page.get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    report = visitor.download(page.get_by_role("button", name="Download report")).replace(tmp_path / "report.html")

    for name in hostile:
        visitor.open(f"{path}/errors?method=gfn2")
        expect(page.locator("figure")).to_have_count(4)
        page.get_by_label("Group").focus()
        page.get_by_label("Group").select_option(name)
        expect(page.locator("figure h2")).to_have_text([f"gfn2: {name}"])
        expect(page.get_by_label("Group")).to_be_focused()
        page.get_by_role("link", name=name, exact=True).click()
        expect(visitor.card(f"Structure {name}")).to_be_visible()
    page.get_by_role("link", name="Calculations").click()
    rows = read_csv(visitor.download(visitor.card("Calculations").get_by_role("button", name="CSV")))
    assert len(rows) == 1 + 62
    assert {MARKUP, f"'{FORMULA}", QUOTES} <= {row[0] for row in rows}

    page.goto(report.as_uri())
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.locator("script, img:not([src^='data:'])")).to_have_count(0)
    assert page.evaluate("document.images.length > 4 && [...document.images].every(image => image.naturalWidth)")


def test_a_table_is_ranked_and_its_names_stay_text_in_plots(served, visit, tmp_path):
    rng = np.random.default_rng(0)
    values = rng.normal(0, 20, (40, 1)) + rng.normal(0, [0, 1, 2, 4], (40, 4))
    with (tmp_path / "results.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["exact", FORMULA, MARKUP[:25], QUOTES], *values.tolist()])
    visitor = visit(served)
    page = visitor.sign_in()
    page.get_by_role("link", name="Tables").click()
    page.get_by_label("File").set_input_files(tmp_path / "results.csv")
    page.get_by_role("button", name="Upload", exact=True).click()
    page.get_by_role("combobox", name="Reference").select_option("exact")
    expect(page.locator(".answer")).to_contain_text(f"Use {FORMULA}:")
    chart = visitor.card("How sure the ranking is")
    expect(chart.locator("svg")).to_contain_text(MARKUP[:25])
    assert {FORMULA, MARKUP[:25], QUOTES} <= set(svg_texts(visitor.download(chart.get_by_role("button", name="SVG"))))
    assert read_csv(visitor.download(visitor.card("Ranking").get_by_role("button", name="CSV")))[1][0] == f"'{FORMULA}"

    page.get_by_label("Tolerance").fill("4")
    page.get_by_label("Tolerance").press("Enter")
    expect(page.locator(".answer")).to_contain_text("within 4 kcal/mol")
    expect(page.get_by_label("Tolerance")).to_be_focused()


def test_a_link_signs_in_once_and_a_token_any_time(served, visit):
    link, first, second = served.service.sign_in_link(), visit(served), visit(served)
    first.page.goto(link)
    expect(first.page.get_by_role("button", name="Sign out")).to_be_visible()
    assert "sign-in" not in first.page.url

    page = second.page
    page.goto(link)
    expect(page.get_by_role("alert")).to_contain_text("It works once")
    second.open("/workers")
    expect(page.get_by_role("alert")).to_have_count(0)
    page.get_by_label("Token").fill("wrong")
    page.get_by_label("Token").press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("unknown, revoked or expired")
    token = served.store.tokens.create("visitor", ["read"])
    page.get_by_label("Token").fill(token.token)
    page.get_by_label("Token").press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Workers")

    served.store.tokens.revoke(token.id)
    expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")
    second.expect_refusals(401, 401, 401)


def test_mistakes_are_named(served, visit):
    visitor = visit(served)
    page = visitor.sign_in()
    visitor.open("/studies/missing")
    expect(page.get_by_role("alert")).to_have_text("there is no study 'missing'")
    visitor.open("/nowhere")
    expect(page.get_by_text("There is no such page")).to_be_visible()
    visitor.open("/studies/new")
    page.get_by_label("Files").set_input_files({"name": "bad.xyz", "mimeType": "text/plain", "buffer": b"2\n\nH 0 0\n"})
    page.get_by_label("gfn2").check()
    page.get_by_role("button", name="Check the files").click()
    expect(page.get_by_role("alert")).to_contain_text("bad.xyz")
    visitor.expect_refusals(404, 422)


def test_no_view_is_wider_than_a_phone(served, visit):
    visitor = visit(served, width=360)
    page = visitor.sign_in()
    study = submit(served, hydrogen_study("a" * 200))
    views = {"": ".answer", "/errors": "figure", "/calculation?task=3": ".molecule", "/structures": "figure"}
    for path, content in [*((study + tab, content) for tab, content in views.items()), ("/studies", ".list")]:
        page.goto("about:blank")
        visitor.open(path)
        expect(page.locator(content).first).to_be_visible()
        expect(page.locator(".plot:empty")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path


def test_the_api_reference_needs_no_token_and_no_other_host(served, visit):
    page = visit(served).page
    page.goto(f"{served.service.url}/docs")
    route = page.locator("details", has_text="Submit Study")
    route.locator("summary").click()
    route.get_by_text("Submission", exact=True).click()
    expect(route).to_contain_text("methods")


@pytest.mark.parametrize("path", ["/", "/docs", "/static/app.js"])
def test_the_page_is_public_and_may_load_only_its_own_files(served, path):
    policy = httpx.get(served.service.url + path, trust_env=False).raise_for_status().headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


@pytest.mark.parametrize("path", ["/static/%2e%2e/app.py", "/static/%00", "/static/views", "/static/" + "a" * 5000])
def test_nothing_but_the_page_is_public(served, path):
    assert httpx.get(served.service.url + path, trust_env=False).status_code == 404


def test_from_smiles_to_a_race(served, visit):
    visitor = visit(served)
    page = visitor.sign_in()
    page.get_by_role("link", name="Races").click()
    page.get_by_role("link", name="New race").click()
    page.get_by_label("SMILES").fill(f"OCCO {MARKUP}")
    page.get_by_label("Name", exact=True).fill(MARKUP)
    page.get_by_label("Other methods").fill("gfn-ff, gfn1")
    page.get_by_label("Reference method").fill("gfn2")
    page.get_by_role("button", name="Check the files").click()
    page.get_by_role("button", name="Race", exact=True).click()
    expect(page.get_by_label("Recommendation")).to_contain_text("The race ended", timeout=90_000)
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(visitor.card("How far each method ran")).to_contain_text("winner")
    page.get_by_role("link", name="Races").click()
    expect(page.get_by_role("row", name=MARKUP)).to_contain_text("finished")
