import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import running_service
from tests.dashboard.inputs import hydrogen_study, submit

PATIENCE_MILLISECONDS = 120_000
expect.set_options(timeout=PATIENCE_MILLISECONDS)


class Visitor:
    """A browser tab that notes every console error, dialog, and request to another host."""

    def __init__(self, page, service):
        self.page, self.service, self.faults = page, service, []
        page.set_default_timeout(PATIENCE_MILLISECONDS)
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

    def sign_in_as(self, user="admin", role="submit"):
        """Without a visit to the page of its own."""
        token = self.service.store.tokens.create("test", [role], user=user).token
        self.page.add_init_script(f"sessionStorage.setItem('qcassay token', '{token}')")
        return self

    def open(self, path):
        self.page.goto(f"{self.service.url}/#{path}")
        return self.page

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def field(self, label):
        return self.page.get_by_label(label, exact=True).filter(visible=True)

    def type(self, label, text):
        self.field(label).fill(text)
        self.field(label).press("Enter")

    def choose_from_menu(self, name):
        self.page.locator(".menu > summary").last.click()
        self.page.locator(".menu[open]").get_by_text(name).click()

    def rename(self, name):
        self.choose_from_menu("Rename…")
        self.page.get_by_role("dialog").get_by_label("Name").fill(name)
        self.button("Rename").click()

    def delete(self):
        self.choose_from_menu("Delete…")
        self.button("Delete").click()

    def lose_the_next_reply(self, path):
        """The server gets the request, and does its work."""

        def lose(route):
            route.fetch()
            route.abort()

        self.page.route(f"**/v1{path}", lose, times=1)

    def card(self, title):
        return self.page.locator(".card", has=self.page.get_by_role("heading", name=title, exact=True))

    def download(self, button):
        with self.page.expect_download() as started:
            button.click()
        return Path(started.value.path())

    def expect_refusals(self, *statuses):
        """Chromium logs each refused request as a console error. None stands for one that got no reply."""
        found = (
            re.fullmatch(r"Failed to load resource: (?:.*status of (\d+).*|net::\w+)", each) for each in self.faults
        )
        assert [each[1] and int(each[1]) if each else "another fault" for each in found] == list(statuses), self.faults
        self.faults.clear()


@pytest.fixture(scope="package")
def site(mongod, tmp_path_factory):
    """A service with one worker."""
    with running_service(mongod, tmp_path_factory.mktemp("data"), workers=1) as running:
        yield running


@pytest.fixture(scope="package")
def finished_study(site):
    """Its path. A test that changes it must submit its own."""
    path = submit(site, hydrogen_study(groups=("short", "long")))
    site.client.studies.wait(path.rpartition("/")[2])
    return path


@pytest.fixture(scope="package")
def service_without_workers(mongod, tmp_path_factory):
    with running_service(mongod, tmp_path_factory.mktemp("data"), workers=0) as running:
        yield running


@pytest.fixture
def idle(service_without_workers):
    """A service that is empty, and that no worker has come to."""
    yield (running := service_without_workers)
    for campaigns in (running.client.races, running.client.quotes):
        for campaign in campaigns.latest():
            campaigns.delete(campaign.id)
    for study in running.client.studies.latest(limit=1000):
        running.store.studies.delete(study.id)
    for artifacts in (running.client.tables, running.client.surfaces, running.client.pair_potentials):
        for artifact in artifacts.latest():
            artifacts.delete(artifact.id)
    running.store.database.workers.delete_many({})


@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as launched:
        yield launched


@pytest.fixture
def visit(browser):
    visitors = []

    def start(running, width=1366, beside=None):
        """With `beside`, another tab of that visitor's browser."""
        context = beside.page.context if beside else browser.new_context(viewport={"width": width, "height": 820})
        visitors.append(Visitor(context.new_page(), running.service))
        return visitors[-1]

    yield start
    for visitor in visitors:
        visitor.page.context.close()
    assert [fault for visitor in visitors for fault in visitor.faults] == []


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[2] / "examples"
