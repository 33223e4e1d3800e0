"""What holds for the page as a whole, and the API reference."""

import os
import re
import shutil
import subprocess
import sys

import httpx
import pytest
from playwright.sync_api import expect

from tests.dashboard.inputs import hydrogen_study, submit


def test_mistakes_are_named(site, visit):
    visitor = visit(site)
    page = visitor.sign_in()
    visitor.open("/studies/missing")
    expect(page.get_by_role("alert")).to_have_text("there is no study 'missing'")
    visitor.open("/nowhere")
    expect(page.get_by_text("There is no such page")).to_be_visible()
    visitor.expect_refusals(404)


OTHER_VIEWS = {
    "/studies": ".list",
    "/studies/new": ".engine",
    "/surfaces/new": ".options",
    "/workers": ".list",
    "/api": "pre",
}


def test_no_view_is_wider_than_a_phone(site, visit):
    visitor = visit(site, width=360)
    page = visitor.sign_in()
    study = submit(site, hydrogen_study("a" * 200))
    views = {"": ".answer", "/errors": "figure", "/calculation?task=3": ".molecule", "/structures": "figure"}
    for path, content in [*((study + tab, content) for tab, content in views.items()), *OTHER_VIEWS.items()]:
        visitor.open(path)
        expect(page.locator("main[aria-busy]")).to_have_count(0)
        expect(page.locator(content).first).to_be_visible()
        expect(page.locator(".plot:empty")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path


def test_the_api_reference_needs_no_token_and_no_other_host(site, visit):
    page = visit(site).page
    page.goto(f"{site.service.url}/docs")
    route = page.locator("details", has_text="Submit Study")
    route.locator("summary").click()
    route.get_by_text("Submission", exact=True).click()
    expect(route).to_contain_text("methods")
    scanning = page.locator("details", has_text="/v1/surfaces/{surface_id}/scan")
    scanning.locator("summary").click()
    scanning.locator("summary").get_by_text("Scan", exact=True).last.click()
    expect(scanning).to_contain_text("energies_cm1")


@pytest.mark.parametrize(
    ("language", "program"), [("curl", "bash"), pytest.param("Python", sys.executable, marks=pytest.mark.slow)]
)
def test_the_first_call_of_the_api_reference_runs_as_it_is_shown(site, visit, language, program):
    if language == "curl" and not shutil.which("curl"):
        pytest.skip("curl is absent")
    visitor = visit(site)
    page = visitor.open("/api")
    visitor.field(language).check()
    code = page.locator("pre:visible").inner_text()
    environment = os.environ | {"QCASSAY_TOKEN": site.service.token, "NO_PROXY": "127.0.0.1"}
    printed = subprocess.run([program, "-c", code], env=environment, capture_output=True, text=True, check=True).stdout
    assert ('"calculations":6' if language == "curl" else "kcal/mol") in printed


def test_every_response_has_a_schema(site):
    document = site.http.get("/openapi.json").json()
    bare = [
        f"{verb} {path}"
        for path, operations in document["paths"].items()
        for verb, operation in operations.items()
        for status, response in operation["responses"].items()
        if status != "204" and not any(body.get("schema") for body in response.get("content", {}).values())
    ]
    assert bare == []
    assert set(re.findall(r"#/components/schemas/([\w-]+)", str(document))) <= set(document["components"]["schemas"])


@pytest.mark.parametrize("path", ["/", "/docs", "/static/app.js"])
def test_the_page_is_public_and_may_load_only_its_own_files(site, path):
    policy = httpx.get(site.service.url + path, trust_env=False).raise_for_status().headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


@pytest.mark.parametrize("path", ["/static/%2e%2e/app.py", "/static/%00", "/static/views", "/static/" + "a" * 5000])
def test_nothing_but_the_page_is_public(site, path):
    assert httpx.get(site.service.url + path, trust_env=False).status_code == 404
