import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=120_000)


class Visitor:
    """A browser tab that notes every console error, dialog, and request to another host."""

    def __init__(self, page, service):
        self.page, self.service, self.faults = page, service, []
        page.set_default_timeout(120_000)
        page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", lambda dialog: (self.faults.append(f"dialog {dialog.message}"), dialog.dismiss()))
        page.on("request", self._check_host)

    def _check_host(self, request):
        if not request.url.removeprefix("blob:").startswith((f"{self.service.url}/", "data:", "file:")):
            self.faults.append(f"request to {request.url}")

    def sign_in(self):
        self.page.goto(self.service.sign_in_link())
        expect(self.page.get_by_role("heading", name="Studies", exact=True)).to_be_visible()
        return self.page

    def open(self, path):
        self.page.goto(f"{self.service.url}/#{path}")

    def card(self, title):
        return self.page.locator(".card", has=self.page.get_by_role("heading", name=title, exact=True))

    def download(self, button):
        with self.page.expect_download() as started:
            button.click()
        return Path(started.value.path())

    def expect_refusals(self, *statuses):
        """Chromium logs each refused request as a console error."""
        assert [int(fault.split("status of ")[1][:3]) for fault in self.faults] == list(statuses)
        self.faults.clear()


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as launched:
        yield launched


@pytest.fixture
def visit(browser):
    visitors = []

    def start(running, width=1366):
        visitors.append(Visitor(browser.new_page(viewport={"width": width, "height": 820}), running.service))
        return visitors[-1]

    yield start
    for visitor in visitors:
        visitor.page.close()
    assert [fault for visitor in visitors for fault in visitor.faults] == []


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[2] / "examples"
