"""How soon each view opens in Chromium, for a study of the paper's size. Its results are synthetic."""

import random
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import psutil
from playwright.sync_api import Browser, expect, sync_playwright

from benchmarks.processes import cpu_seconds, serving
from benchmarks.report import Row, argument_parser, print_rows
from benchmarks.scale import METHODS, SEQUENCES, made_up
from qcassay.core.clusters import Clusters
from qcassay.core.data_folder import DataFolder
from qcassay.core.flags import raised
from qcassay.core.queue import Outcome
from qcassay.core.structure import Structure
from qcassay.core.study import Study
from qcassay.methods import parse_method
from qcassay.store.folder import visit

TASKS = 344_513
REPEATS = 3

# Each view's address within the study, and what is on the page once its data have come.
VIEWS = {
    "answer": ("", ".answer"),
    "errors of 10 methods": ("/errors", "figure"),
    "errors of a method in 6 groups": ("/errors?method=pm7", "figure"),
    "flagged calculations": ("/calculations?show=any&offset=100000", "table"),
    "an outlier's calculation": ("/calculation?task=300000&method=pm7", ".molecule"),
    "distances and multi-reference character": ("/structures", "figure"),
}


def fill(folder: Path) -> None:
    """Unless the folder has the study already."""
    with visit(DataFolder(folder)) as store:
        if store.studies.latest():
            return
        structures, tasks = Clusters(sequences=SEQUENCES, max_atoms=7).expand()
        methods = tuple(map(parse_method, METHODS))
        keys = {method.name: method.key() for method in methods}
        study = Study("synthetic results", methods, "ccsd(t)/def2-qzvpp", structures, tasks[:TASKS])
        store.studies.submit(study, imported=(each for s in structures.values() for each in _outcomes(s, keys)))


def _outcomes(structure: Structure, keys: dict[str, str]) -> Iterator[Outcome]:
    identity, flags = structure.identity.hex(), raised({"short_distance": structure.shortest_distance_angstrom})
    provenance = {"engine": "synthetic", "mp2_density_deviation": random.expovariate(100)}
    for method, key in keys.items():
        yield Outcome(identity, key, replace(made_up(method, structure), flags=flags, provenance=provenance))


def _open(browser: Browser, address: str, token: str, content: str) -> tuple[float, float]:
    """Wall and CPU seconds, the browser's and the server's, from an empty cache until the last figure is drawn."""
    with browser.new_context(viewport={"width": 1366, "height": 820}) as context:
        context.add_init_script(f"localStorage.setItem('qcassay token', {token!r})")
        page = context.new_page()
        started, cpu = time.perf_counter(), cpu_seconds(psutil.Process())
        page.goto(address)
        page.wait_for_function(
            "content => document.querySelector(content) && !document.querySelector('.plot:empty')", arg=content
        )
        seconds = time.perf_counter() - started, cpu_seconds(psutil.Process()) - cpu
        expect(page.get_by_role("alert")).to_have_count(0)
        return seconds


def measure(data: Path | None, kept: Path | None = None) -> Iterator[Row]:
    if not (chromium := shutil.which("chromium")):
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder = kept or Path(scratch)
        fill(folder)
        with serving(folder, workers=0) as (client, _), sync_playwright() as playwright:
            study = client.studies.latest()[0]
            client.rankings.of_study(study.id)
            browser = playwright.chromium.launch(executable_path=chromium)
            url, token = ((folder / name).read_text().strip() for name in ("url", "token"))
            for name, (path, content) in VIEWS.items():
                address = f"{url}/#/studies/{study.id}{path}"
                (first, cpu), *later = (_open(browser, address, token, content) for _ in range(1 + REPEATS))
                times = f"{first:.1f} s at first ({cpu:.1f} CPU s), then {statistics.median(s for s, _ in later):.1f} s"
                yield Row(f"dashboard, {study.tasks:,} ranked tasks: {name}", times)


if __name__ == "__main__":
    parser = argument_parser()
    parser.add_argument("--keep", type=Path, help="a data folder in which to keep the study for later runs")
    arguments = parser.parse_args()
    print_rows(measure(arguments.data, arguments.keep))
