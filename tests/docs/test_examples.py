"""The `sh` and `python` blocks of each page run in order, in a folder that holds a copy of examples/."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from qcassay.core import limits

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_examples_run(page, served, tmp_path):
    found = blocks(page)
    if not shutil.which("curl") and any("curl " in code for _, code in found):
        pytest.skip("this page's examples need curl, which is absent")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "QCASSAY_DATA": str(served.data),
        "QCASSAY_TOKEN": served.service.token,
    }
    python_so_far = tmp_path / "page.py"
    python_so_far.touch()
    for index, (language, code) in enumerate(found):
        code = code.replace("http://127.0.0.1:8400", served.service.url)
        command = ["bash", "-euo", "pipefail", "-c", code]
        if language == "python":
            python_so_far.write_text(python_so_far.read_text() + code)
            if index + 1 < len(found) and found[index + 1][0] == "python":
                continue
            command = [sys.executable, python_so_far]
        result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, f"{code}\n{result.stdout}\n{result.stderr}"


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
        "workers": ROOT / "workers/src/qcassay",
        "benchmarks": ROOT,
        "tests": ROOT,
    }
    paths = re.findall(r"`([\w/]+\.py)`", (ROOT / "docs" / "papers.md").read_text())
    default = ROOT / "analysis/src/qcassay/analysis"
    assert paths
    assert [path for path in paths if not (roots.get(path.split("/")[0], default) / path).exists()] == []
