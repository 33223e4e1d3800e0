"""Signing in and out, and what each user sees and may do."""

import pytest
from playwright.sync_api import expect

from qcassay.core.errors import InputError
from tests.dashboard.inputs import hydrogen_study
from tests.service.studies import drain, scan, user


def test_a_link_signs_in_once_and_a_token_any_time(site, visit):
    link, first, second = site.service.sign_in_link(), visit(site), visit(site)
    first.page.goto(link)
    expect(first.page.get_by_role("button", name="Sign out")).to_be_visible()
    assert "sign-in" not in first.page.url

    page = second.page
    page.goto(link)
    expect(page.get_by_role("alert")).to_contain_text("It works once")
    second.open("/workers")
    expect(page.get_by_role("alert")).to_have_count(0)
    page.get_by_label("Token", exact=True).fill("wrong")
    page.get_by_label("Token", exact=True).press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("unknown, revoked or expired")
    token = site.store.tokens.create("visitor", ["read"])
    page.get_by_label("Token", exact=True).fill(token.token)
    page.get_by_label("Token", exact=True).press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Workers")

    site.store.tokens.revoke(token.id)
    expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")
    second.expect_refusals(401, 401, 401)


@pytest.mark.parametrize("remembered", [True, False])
def test_signing_out_clears_every_tab(site, visit, finished_study, remembered):
    first = visit(site)
    second = visit(site, beside=first)
    for visitor in (first,) if remembered else (first, second):
        visitor.open(f"{finished_study}/structures")
        visitor.field("Keep me signed in on this computer").set_checked(remembered)
        visitor.type("Token", site.service.token)
        expect(visitor.button("Sign out")).to_be_visible()
    # A finished study asks the server nothing more, so no refusal would tell this tab.
    expect(second.open(f"{finished_study}/structures").locator("figure").first).to_be_visible()
    first.button("Sign out").click()
    for visitor in (first, second):
        expect(visitor.page.get_by_role("heading")).to_have_text(["Sign in"])


def controls(page):
    expect(page.locator("main:not([aria-busy]) h1")).to_be_visible()
    expect(page.locator(".loading")).to_have_count(0)
    return [text for text in page.locator("main :is(button, a.button)").all_text_contents() if text != "CSV"]


@pytest.mark.parametrize(
    ("name", "role", "allowed"),
    [
        ("ada", "submit", ["Cancel", "Export", "Set the priority…", "Rename…", "Hide from other users", "Delete…"]),
        ("bob", "submit", ["Export"]),
        ("ada", "read", ["Export"]),
    ],
)
def test_only_the_controls_that_a_token_may_use_are_shown(idle, visit, name, role, allowed):
    study = user(idle, "ada").studies.submit(scan(2, start=400))
    visitor = visit(idle).sign_in_as(name, role)
    assert controls(visitor.open(f"/studies/{study.id}/calculations")) == allowed
    for title, start in {
        "Studies": "New study",
        "Races": "New race",
        "Surfaces": "New surface",
        "Tables": "Upload",
    }.items():
        page = visitor.open(f"/{title.lower()}")
        expect(page.get_by_role("heading", level=1)).to_have_text(title)
        assert controls(page) == ([start] if role == "submit" else [])


def test_a_study_is_hidden_and_shared_with_its_corrections(idle, visit):
    ada = user(idle, "ada")
    study = ada.studies.submit(hydrogen_study("Ada's")).id
    drain(idle.store.queue)
    ada.pair_potentials.fit(study, "gfn2")
    owner, other = visit(idle).sign_in_as("ada"), visit(idle).sign_in_as("bob")
    listed = other.open("/studies").get_by_role("row", name="Ada's")
    expect(listed).to_contain_text("by ada")

    page = owner.open(f"/studies/{study}/structures")
    owner.choose_from_menu("Hide from other users")
    expect(page.locator(".about")).to_contain_text("private")
    expect(listed).to_have_count(0)
    assert user(idle, "bob").pair_potentials.latest() == []
    owner.choose_from_menu("Share with all users")
    expect(listed).to_be_visible()

    other.open(f"/studies/{study}/corrections")
    expect(other.card("Pair potential: gfn2 on Ada's")).to_be_visible()
    assert not {"Fit", "Stop", "Delete…"} & set(other.page.locator("main button").all_text_contents())
    with pytest.raises(InputError, match="only its owner, ada"):
        user(idle, "bob").pair_potentials.fit(study, "gfn1")
