"""A study while it runs: its state, its counts and its calculations; and steering it."""

import re
import threading
from datetime import timedelta

from playwright.sync_api import expect

from qcassay.core.calculation import Calculation
from qcassay.core.queue import Outcome, Report
from qcassay.store.documents import now
from qcassay.workers.daemon import pool
from qcassay.workers.settings import WorkerSettings
from tests.dashboard.inputs import FORMULA, MARKUP, QUOTES, hydrogen_study, read_csv, submit
from tests.service.studies import drain, hydrogen, offer, report, scan


def claim_and_report(running, structures):
    """A worker takes a bundle and reports so many of its structures. Returns the claim."""
    claim = running.store.queue.claim(offer())
    running.store.queue.heartbeat(report(claim, claim.work.items[:structures]))
    return claim


def test_a_study_says_whether_a_worker_exists_and_stops_running_when_all_are_gone(idle, visit):
    page = visit(idle).sign_in_as().open(submit(idle, scan(6)))
    progress = page.locator(".progress")
    expect(progress).to_contain_text("none is connected")
    idle.store.workers.greet(offer())
    expect(progress).to_contain_text("1 is connected")

    claim_and_report(idle, 2)
    expect(page.locator(".badge")).to_have_text("running")
    expect(progress).to_contain_text("left")
    # As after a minute of silence.
    for collection in (idle.store.database.workers, idle.store.database.leases):
        collection.update_many({}, {"$set": {"until": now() - timedelta(seconds=1)}})
    expect(page.locator(".badge")).to_have_text("waiting")
    expect(progress).to_have_text(
        re.compile(r"^2 of 6 calculations · waiting for a tblite worker.*; none is connected$")
    )


def test_the_table_follows_a_running_study_and_a_cancelled_one_counts_what_comes_late(idle, visit):
    visitor = visit(idle)
    page = visitor.sign_in_as().open(submit(idle, scan(8, start=100)) + "/calculations")
    rows = visitor.card("Calculations").get_by_role("link")
    expect(page.get_by_text("No finished calculation")).to_be_visible()
    claim = claim_and_report(idle, 2)
    expect(rows).to_have_count(2)

    visitor.button("Cancel").click()
    expect(page.locator(".badge")).to_have_text("cancelled")
    idle.store.queue.finish(report(claim, claim.work.items[2:3]))
    expect(rows).to_have_count(3)
    expect(page.locator(".progress")).to_have_text("3 of 8 calculations")

    shared = [item.structure.coordinates_angstrom[1][2] for item in claim.work.items[3:5]]
    submit(idle, scan(0, structures=[hydrogen(length) for length in shared]))
    drain(idle.store.queue)
    expect(rows).to_have_count(5)
    expect(page.locator(".progress")).to_have_text("5 of 8 calculations")


def test_a_study_is_cancelled_resumed_and_watched_to_its_end(idle, visit, tmp_path):
    visitor = visit(idle)
    page = visitor.sign_in()
    expect(page.get_by_text("No studies yet")).to_be_visible()
    submit(idle, hydrogen_study())
    page.get_by_role("link", name="stretches").click()
    expect(page.get_by_text("0 of 62 calculations")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".badge")).to_have_text("cancelled")
    page.get_by_role("button", name="Resume").click()
    expect(page.locator(".badge")).to_have_text("waiting")

    with pool(idle.store.queue, WorkerSettings("late", tmp_path, memory_mb=4000), 1, threading.Event()):
        expect(page.locator(".badge")).to_have_text("finished")
    expect(page.locator(".answer")).to_contain_text("The closest is gfn")


def test_a_study_is_renamed_found_and_deleted(idle, visit):
    visitor = visit(idle)
    submit(idle, scan(1, name="another"))
    page = visitor.sign_in_as().open(submit(idle, scan(2)))
    visitor.rename(MARKUP)
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    page.get_by_role("link", name="Studies").click()
    visitor.type("Search", "ALERT(1)")
    expect(page.locator(".list a")).to_have_text([MARKUP])

    page.get_by_role("link", name=MARKUP).click()
    visitor.choose_from_menu("Delete…")
    visitor.button("Go back").click()
    assert len(idle.client.studies.latest()) == 2
    visitor.delete()
    expect(page.locator(".list a")).to_have_text(["another"])


def test_each_cause_of_failure_has_its_own_advice(idle, visit):
    path = submit(idle, scan(4, start=200))
    claim = idle.store.queue.claim(offer())
    reasons = [
        "passed the time limit of 60 s",
        "TBLiteRuntimeError: not converged",
        *["passed the memory limit of 9 MB"] * 2,
    ]
    outcomes = [
        Outcome(item.structure_id, claim.work.keys["gfn2"], Calculation.failed("gfn2", item.structure, reason))
        for item, reason in zip(claim.work.items, reasons, strict=True)
    ]
    idle.store.queue.finish(Report(claim_id=claim.id, work_id=claim.work_id, outcomes=outcomes, seconds=0.1))
    visitor = visit(idle)
    page = visitor.sign_in_as().open(f"{path}/calculations")
    expect(page.get_by_role("row", name="out of time")).to_contain_text("1gfn2Start a worker with a longer time limit")
    expect(page.get_by_role("row", name="out of memory")).to_contain_text("2gfn2Start a worker with a higher memory")
    expect(page.get_by_role("row", name="no convergence")).to_contain_text("A retry would fail in the same way")
    page.get_by_role("row", name="not converged").get_by_role("link").click()
    expect(visitor.card("Calculation by gfn2")).to_contain_text("state the multiplicity")


def test_a_flag_leads_to_its_calculation_and_a_correction_joins_the_ranking(site, visit):
    visitor = visit(site)
    page = visitor.sign_in()
    visitor.open(submit(site, hydrogen_study("to correct")))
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

    page.get_by_role("link", name="Corrections").click()
    expect(visitor.card("Pair potential: gfn1 on to correct").locator(".menu")).to_be_visible()
    visitor.rename("study of another")
    expect(visitor.card("Pair potential: study of another")).to_be_visible()
    visitor.delete()
    expect(page.locator(".menu")).to_have_count(1)
    page.get_by_role("link", name="Answer").click()
    expect(visitor.card("Ranking").get_by_role("link", name="gfn1", exact=True)).to_be_visible()
    expect(visitor.card("Ranking")).not_to_contain_text("+pp:")


def test_names_in_a_study_stay_text(site, visit, tmp_path):
    visitor = visit(site)
    page = visitor.sign_in()
    hostile = (MARKUP, FORMULA, QUOTES)
    path = submit(site, hydrogen_study(MARKUP, hostile, hostile, hostile))
    page.get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    report = visitor.download(page.get_by_role("button", name="Download report")).replace(tmp_path / "report.html")

    for name in hostile:
        visitor.open(f"{path}/errors?method=gfn2")
        expect(page.locator("figure")).to_have_count(4)
        visitor.field("Group").focus()
        visitor.field("Group").select_option(name)
        expect(page.locator("figure h2")).to_have_text([f"gfn2: {name}"])
        expect(visitor.field("Group")).to_be_focused()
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
