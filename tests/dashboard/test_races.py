"""A race, from SMILES and as it runs."""

import numpy as np
from playwright.sync_api import expect

from qcassay.core.calculation import Calculation
from qcassay.core.queue import Outcome, Report
from tests.dashboard.inputs import MARKUP
from tests.service.studies import offer, scan


def test_from_smiles_to_a_race(site, visit):
    visitor = visit(site)
    page = visitor.sign_in()
    page.get_by_role("link", name="Races").click()
    page.get_by_role("link", name="New race").click()
    visitor.field("SMILES").check()
    visitor.field("Molecules or reactions").fill(f"OCCO {MARKUP}")
    page.get_by_label("Name", exact=True).fill(MARKUP)
    page.get_by_label("Other methods").fill("gfn-ff, gfn1")
    page.get_by_label("Reference method").fill("gfn2")
    page.get_by_role("button", name="Check the study").click()
    page.get_by_role("button", name="Race", exact=True).click()
    expect(page.get_by_label("Recommendation")).to_contain_text("The race ended")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(visitor.card("How far each method ran")).to_contain_text("winner")
    page.get_by_role("link", name="Races").click()
    expect(page.get_by_role("row", name=MARKUP)).to_contain_text("finished")


ERRORS_KCAL_MOL = {"gfn2": 0.9, "gfn1": 1.0, "pm7": 30.0}


def run_a_round(running, race_id):
    """With made-up energies, whose errors have each method's size."""
    rounds = running.client.races.get(race_id).result["rounds"]
    while running.client.races.get(race_id).result["rounds"] == rounds:
        if claim := running.store.queue.claim(offer()):
            outcomes = [
                Outcome(item.structure_id, key, Calculation(method, 0, 1, made_up_energy(item, method), 1.0))
                for item in claim.work.items
                for method, key in claim.work.keys.items()
            ]
            running.store.queue.finish(Report(claim_id=claim.id, work_id=claim.work_id, outcomes=outcomes, seconds=1))


def made_up_energy(item, method):
    rng = np.random.default_rng([*bytes.fromhex(item.structure_id), *method.encode()])
    is_zero = item.structure.xyz[1, 2] == 0.85
    return -1 + (0 if is_zero else rng.normal(0, ERRORS_KCAL_MOL[method]) / 627.5)


def test_a_race_shows_intervals_narrowing_losers_dropping_out_and_the_saving(idle, visit):
    study = scan(400, ERRORS_KCAL_MOL, start=1000, name="made up")
    zero, *others = (each["name"] for each in study["structures"])
    tasks = [{"name": name, "terms": {name: 1, zero: -1}, "reference_kcal_mol": 0} for name in others]
    race = idle.client.races.start(study | {"tasks": tasks}, round_tasks=12)
    visitor = visit(idle)
    page = visitor.sign_in_as().open(f"/races/{race.id}")
    expect(page.get_by_role("status")).to_contain_text("none is connected")

    standings = visitor.card("How far each method ran")
    while (state := idle.client.races.get(race.id).result["race"])["tasks_run"]["gfn2"] < 24:
        run_a_round(idle, race.id)
    expect(standings.get_by_role("row", name="gfn2").get_by_role("cell").nth(2)).to_have_text(
        str(state["tasks_run"]["gfn2"])
    )
    expect(standings.get_by_role("row", name="pm7")).to_contain_text("dropped out")
    expect(page.locator(".tiles", has_text="Still unspent")).to_contain_text("2 of 3")
    ribbon = visitor.card("Chances, task by task").locator(".mark-area path").last
    widths = ribbon.evaluate("path => path.__data__.mark.items.map(({ datum }) => datum.y2 - datum.y)")
    assert widths[-1] < 0.6 * widths[0]

    visitor.button("Stop").click()
    expect(page.locator(".badge")).to_have_text("cancelled")
    expect(page.get_by_label("Recommendation")).to_contain_text("The race was stopped before it was settled")
    expect(page.locator(".tiles", has_text="Saved")).to_contain_text(f"{1 - state['cost_share']:.0%}")
    assert idle.store.queue.claim(offer()) is None
    visitor.rename("stopped early")
    expect(page.get_by_role("heading", level=1)).to_have_text("stopped early")
    visitor.delete()
    expect(page.get_by_text("No races yet")).to_be_visible()
