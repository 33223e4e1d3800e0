"""Uploaded tables, and the choice of their sheet and columns."""

import csv
import re
import zipfile

import numpy as np
import openpyxl
import pytest
from playwright.sync_api import expect

from tests.dashboard.inputs import FORMULA, MARKUP, QUOTES, read_csv, svg_texts, upload_table


def test_a_table_is_ranked_and_its_names_stay_text_in_plots(site, visit, tmp_path):
    rng = np.random.default_rng(0)
    values = rng.normal(0, 20, (40, 1)) + rng.normal(0, [0, 1, 2, 4], (40, 4))
    with (tmp_path / "results.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["exact", FORMULA, MARKUP[:25], QUOTES], *values.tolist()])
    visitor = visit(site)
    page = visitor.sign_in()
    page.get_by_role("link", name="Tables").click()
    page.get_by_label("File", exact=True).set_input_files(tmp_path / "results.csv")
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


def rows_of(count, *methods):
    values = (
        np.random.default_rng(0).normal(0, [9, *range(1, len(methods) + 1)], (count, 1 + len(methods))).cumsum(axis=1)
    )
    return [
        ["kind", "size", "exact", *methods],
        *([f"kind {n % 2}", f"size {n % 3}", *row] for n, row in enumerate(values.tolist())),
    ]


def test_a_workbook_names_its_sheet_offers_the_others_and_remembers_the_choice(idle, visit, tmp_path):
    workbook = openpyxl.Workbook()
    for title, rows in {"raw": rows_of(50, "draft"), "final": rows_of(12, "pbe", "b3lyp")}.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.remove(workbook.active)
    workbook.save(tmp_path / "book.xlsx")
    visitor = visit(idle)
    page = visitor.sign_in_as().open("/tables")
    visitor.field("File").set_input_files(tmp_path / "book.xlsx")
    visitor.button("Upload").click()
    expect(visitor.card("Columns")).to_contain_text("Of the 2 sheets of book.xlsx, the largest is read: raw.")
    visitor.field("Sheet").select_option("final")
    expect(page.locator(".about")).to_contain_text("12 rows")
    visitor.field("Reference").select_option("exact")
    expect(visitor.card("Ranking").get_by_role("link")).to_have_text(["pbe", "b3lyp"])
    visitor.field("Group").select_option("kind")
    expect(page.get_by_role("link", name="Errors")).to_have_attribute("href", re.compile("group=kind"))
    visitor.rename("no suffix")
    expect(page.get_by_role("heading", level=1)).to_have_text("no suffix")

    colleague = visit(idle).sign_in_as("bob", "read")
    colleague.open("/tables").get_by_role("link", name="no suffix").click()
    expect(colleague.card("Ranking").get_by_role("link")).to_have_text(["pbe", "b3lyp"])
    expect(colleague.field("Group")).to_have_value("kind")
    visitor.delete()
    expect(page.get_by_text("No tables yet")).to_be_visible()


def test_no_change_of_columns_leaves_a_view_without_a_way_back(idle, visit):
    path = f"/tables/{upload_table(idle, 'results.csv', rows_of(30, 'pbe', 'b3lyp'))}/errors"
    visitor = visit(idle)
    page = visitor.sign_in_as().open(f"{path}?reference=exact&group=kind&method=pbe&in_group=kind+0")
    expect(page.locator("figure h2")).to_have_text(["pbe: kind 0"])
    visitor.card("Columns").get_by_label("Group").select_option("size")
    expect(page.locator("figure h2")).to_have_text(["pbe", "b3lyp"])
    visitor.field("Method").select_option("pbe")
    expect(page.locator("figure h2")).to_have_count(4)
    visitor.field("Reference").select_option("pbe")
    expect(page.locator("figure h2")).to_have_count(2)

    visitor.open(f"{path}?reference=exact&sheet=x&method=gone")
    expect(page.get_by_role("alert")).to_contain_text("no method 'gone' is ranked")
    page.get_by_role("link", name="Reset this view").click()
    expect(page.locator("figure h2")).to_have_count(2)
    visitor.expect_refusals(422)


def test_a_lost_reply_to_an_upload_makes_no_second_table(idle, visit):
    visitor = visit(idle)
    page = visitor.sign_in_as().open("/tables")
    visitor.field("File").set_input_files({"name": "t.csv", "mimeType": "text/csv", "buffer": b"a,b\n1,2\n"})
    visitor.lose_the_next_reply("/tables")
    visitor.button("Upload").click()
    expect(page.get_by_role("alert")).to_have_text("The server does not answer.")
    (first,) = idle.client.tables.latest()
    visitor.button("Upload").click()
    expect(page).to_have_url(re.compile(first.id))
    assert len(idle.client.tables.latest()) == 1
    visitor.expect_refusals(None)


@pytest.mark.slow
def test_a_zip_of_outputs_takes_the_reactions_that_its_refusal_asks_for(idle, visit, shared_data, tmp_path):
    with zipfile.ZipFile(tmp_path / "jobs.zip", "w") as archive:
        for method, sample in {"cc": "orca6_water_ccsdt.out", "mp2": "qchem_water_mp2.out"}.items():
            for name in ("water", "ice" if method == "cc" else "steam"):
                archive.write(shared_data / "outputs" / sample, f"{method}/{name}.out")
    (tmp_path / "r.csv").write_text('Reaction,Stoichiometry\ntotal,"1,water"\n')
    visitor = visit(idle)
    page = visitor.sign_in_as().open("/tables")
    visitor.field("File").set_input_files(tmp_path / "jobs.zip")
    visitor.button("Upload").click()
    expect(page.get_by_role("alert")).to_contain_text("give a reaction table as reactions")
    page.get_by_text("More options").click()
    visitor.field("Reactions").set_input_files(tmp_path / "r.csv")
    visitor.button("Upload").click()
    visitor.field("Reference").select_option("cc")
    expect(visitor.card("Ranking").get_by_role("link")).to_have_text(["mp2"])
    expect(visitor.field("Compare")).to_have_value("")
    visitor.expect_refusals(422)
