"""A ranking's views: its budget, its options, and what is saved of it."""

import numpy as np
from playwright.sync_api import expect

from tests.dashboard.inputs import read_csv, svg_texts, upload_table


def test_a_steady_bias_and_a_wanted_chance(site, visit, examples):
    table = site.client.tables.upload(examples.parent / "tests" / "cases" / "steady_bias.csv")
    visitor = visit(site)
    page = visitor.sign_in()
    visitor.open(f"/tables/{table.id}?reference=reference")
    expect(page.locator(".answer > p")).to_contain_text("Use sound")
    expect(visitor.card("Ranking").get_by_role("link")).to_have_text(["sound", "biased", "biased+shift:-4.96"])
    page.get_by_label("Wanted chance").fill("0.99")
    page.get_by_label("Wanted chance").press("Enter")
    expect(page.locator(".answer > p")).to_contain_text("more tasks would settle")
    page.get_by_text("and notes on its penalty").click()
    expect(visitor.card("The paper's measure")).to_be_visible()


def budget_of(site, path):
    """CPU seconds that lie between the costs of the study's methods, in more digits than a control would show."""
    ranking = site.http.get(f"/v1{path}/ranking").json()
    return round(float(np.mean([entry["cpu_seconds"] for entry in ranking["methods"]])) * 1e4, 5)


def test_a_budget_stays_exact_in_the_address_and_outlives_a_change_of_tab(site, visit, finished_study):
    budget = {"budget_cpu_seconds": budget_of(site, finished_study), "budget_tasks": 300_000}
    plan = site.http.get(f"/v1{finished_study}/ranking", params=budget).json()["plan"]["recommendation"]
    visitor = visit(site)
    page = visitor.sign_in_as().open(finished_study)
    visitor.type("For tasks", "300000")
    visitor.type("CPU time", str(budget["budget_cpu_seconds"]))
    expect(page.locator(".plan")).to_have_text(plan)
    page.get_by_role("link", name="Calculations").click()
    page.get_by_role("link", name="Answer").click()
    expect(page.locator(".plan")).to_have_text(plan)

    colleague = visit(site).sign_in_as("bob", "read")
    colleague.page.goto(page.url)
    expect(colleague.page.locator(".plan")).to_have_text(plan)
    assert f"budget_cpu_seconds={budget['budget_cpu_seconds']}&" in colleague.page.url


def test_a_refused_budget_leaves_none_in_the_report(site, visit, finished_study):
    visitor = visit(site)
    page = visitor.sign_in_as().open(f"{finished_study}?budget_cpu_seconds=7200&budget_tasks=30")
    expect(visitor.card("Cost and success")).to_contain_text("Within the budget")
    assert "budget_cpu_seconds=7200" in visitor.download(visitor.button("Download report")).read_text()
    visitor.type("CPU time", "1e20")
    expect(page.get_by_role("alert")).to_contain_text("“CPU time”: must be at most 1,000,000,000,000,000")
    expect(visitor.card("Cost and success")).not_to_contain_text("Within the budget")
    assert "budget_cpu_seconds" not in visitor.download(visitor.button("Download report")).read_text()
    visitor.expect_refusals(422)


def test_a_filter_shows_wherever_it_acts(site, visit, finished_study):
    visitor = visit(site)
    page = visitor.sign_in_as().open(f"{finished_study}?drop_flags=short_distance&methods=gfn2&epsilon=3")
    for tab, content in [("Errors", "figure"), ("Answer", ".answer")]:
        page.get_by_role("link", name=tab).click()
        expect(page.locator(content)).to_have_count(1)
        expect(visitor.field("Flagged tasks")).to_have_value("short_distance")
        expect(visitor.field("Methods")).to_have_value("gfn2")
    page.get_by_role("link", name="Corrections").click()
    expect(visitor.field("Flagged tasks")).to_have_value("short_distance")
    expect(visitor.field("Tolerance (kcal/mol)")).to_have_value("3")
    # The first task is flagged, and this view has no filters.
    visitor.open(f"{finished_study}/calculation?task=0&drop_flags=short_distance&methods=gfn2")
    expect(visitor.card("This task by method").get_by_role("link")).to_have_text(["gfn1", "gfn2"])


def test_what_is_saved_has_its_title_its_names_in_full_and_its_settings(idle, visit):
    names = [f"wb97m-v/def2-tzvp+solvent:{solvent}+exact+cp+shifted" for solvent in ("water", "methanol")]
    values = np.random.default_rng(0).normal(0, [9, 1, 2], (30, 3)).cumsum(axis=1)
    table = upload_table(idle, "long.csv", [["exact", *names], *values])
    visitor = visit(idle)
    visitor.sign_in_as().open(f"/tables/{table}?reference=exact&epsilon=2.5&failures=drop")
    chart = visitor.card("How sure the ranking is")
    expect(chart.locator("svg")).to_contain_text("water")
    expect(chart.locator("svg")).to_contain_text("methanol")
    saved = svg_texts(visitor.download(chart.get_by_role("button", name="SVG")))
    assert {"How sure the ranking is", *names} <= set(saved)

    settings = "epsilon=2.5; unit=kcal/mol; criterion=error; failures=drop; reference=exact"
    header, first, *_ = read_csv(visitor.download(visitor.card("Ranking").get_by_role("button", name="CSV")))
    assert (header[-1], first[-1]) == ("Settings", settings)
    assert f"Settings: {settings}" in visitor.download(visitor.button("Download report")).read_text()
