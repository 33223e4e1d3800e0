"""The `sh` and `python` blocks of each page run in order, in a folder that holds a copy of examples/.

A `text` block straight after one is what it prints: these lines in this order, where … stands for anything.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE, STDOUT

import pytest

from qcassay.core import limits

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    """Each example's language, its code, and what the page says that it prints."""
    example = r"^```(sh|python)\n((?:(?!```).*\n)*)```\n(?:\n```text\n((?:(?!```).*\n)*)```)?"
    return re.findall(example, page.read_text(), re.MULTILINE)


def first_missing_line(shown, printed):
    """Runs of spaces and of dashes count as one, since a table's widths follow its timings."""

    def squeezed(text):
        return " ".join(re.sub("--+", "--", text).split())

    rest = squeezed(printed)
    for line in shown.splitlines():
        if not (found := re.search(".*?".join(map(re.escape, squeezed(line).split("…"))), rest)):
            return line
        rest = rest[found.end() :]
    return None


def test_shown_output_must_be_printed_and_in_order():
    assert first_missing_line("a 1.2…\n\nb", "a   1.25 s\nx\nb") is None
    assert first_missing_line("a 1.3…", "a 1.25") == "a 1.3…"
    assert first_missing_line("b\na", "a\nb") == "a"


def marked(page):
    return pytest.param(page, id=page.name, marks=[pytest.mark.slow] * page.name.startswith("tutorial"))


@pytest.mark.parametrize("page", [marked(page) for page in PAGES if blocks(page)])
def test_the_examples_print_what_is_shown(page, served, tmp_path):
    found = blocks(page)
    if not shutil.which("curl") and any("curl " in code for _, code, _ in found):
        pytest.skip("this page's examples need curl, which is absent")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "QCASSAY_DATA": str(served.data),
        "QCASSAY_TOKEN": served.service.token,
        "PYTHONUNBUFFERED": "1",
    }
    python_so_far, shown = tmp_path / "page.py", ""
    python_so_far.touch()
    for index, (language, code, prints) in enumerate(found):
        code, shown = code.replace("http://127.0.0.1:8400", served.service.url), shown + prints
        command = ["bash", "-euo", "pipefail", "-c", code]
        if language == "python":
            python_so_far.write_text(python_so_far.read_text() + code)
            if index + 1 < len(found) and found[index + 1][0] == "python":
                continue
            command = [sys.executable, python_so_far]
        ended = subprocess.run(command, cwd=tmp_path, env=environment, stdout=PIPE, stderr=STDOUT, text=True)
        assert ended.returncode == 0, f"{code}\n{ended.stdout}"
        assert first_missing_line(shown, ended.stdout) is None, f"{code}\n{ended.stdout}"
        shown = ""


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_routes_that_pages_name_exist(served):
    paths = {re.sub("{.*?}", "{id}", path) for path in served.http.get("/openapi.json").json()["paths"]}
    named = {path for page in PAGES for path in re.findall(r"[A-Z] (/v1/[\w/{}.-]+)", page.read_text())}
    assert named
    assert named <= paths


def test_the_limits_page_states_every_limit():
    text = (ROOT / "docs" / "limits.md").read_text()
    values = {name: value for name, value in vars(limits).items() if name.startswith("MAX_")}
    stated = {name: f"{value // 2**20:,} MiB" if "BYTES" in name else f"{value:,}" for name, value in values.items()}
    assert [name for name, words in stated.items() if words not in text] == []


def test_the_map_of_the_papers_leads_to_real_files():
    roots = {
        "core": ROOT / "core/src/qcassay",
        "engines": ROOT / "workers/src/qcassay",
        "workers": ROOT / "workers/src/qcassay",
        "benchmarks": ROOT,
        "tests": ROOT,
    }
    paths = re.findall(r"`([\w/]+\.py)`", (ROOT / "docs" / "papers.md").read_text())
    default = ROOT / "analysis/src/qcassay/analysis"
    assert paths
    assert [path for path in paths if not (roots.get(path.split("/")[0], default) / path).exists()] == []


def test_only_the_page_on_the_papers_has_their_numbers():
    numbered = re.compile(r"\b(Eqs?|Figs?)\. \d|\bSection [IV\d]")
    assert [page.name for page in PAGES if numbered.search(page.read_text())] == ["papers.md"]
