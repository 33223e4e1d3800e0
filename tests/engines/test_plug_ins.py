"""A new engine is one file and one entry point."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from qcassay.core.errors import InputError
from tests.service.studies import hydrogen

ROOT = Path(__file__).parents[2]
LENGTHS = (0.65, 0.8, 0.9, 1.0, 1.1)
STUDY = {
    "name": "stretch",
    "methods": ["Morse", "am1"],
    "reference": "ccsd/cc-pvtz",
    "structures": [hydrogen(length) for length in (0.74, *LENGTHS)],
    "tasks": [{"name": f"to {length}", "terms": {f"H2-{length}": 1, "H2-0.74": -1}} for length in LENGTHS],
}


def qcassay(environment, *arguments):
    command = [sys.executable, "-m", "qcassay.cli", *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout


def test_it_is_listed(with_toy_plugin):
    listed = {each["engine"]: each for each in json.loads(qcassay(with_toy_plugin, "methods", "--json"))}
    assert [listed["morse"][field] for field in ("found", "version", "examples")] == [True, "1.0", ["morse"]]


def test_a_server_that_lacks_it_accepts_and_ranks_it_once_a_worker_has_offered_it(serve, with_toy_plugin, tmp_path):
    running = serve(workers=1)
    client, environment = running.client, with_toy_plugin | {"QCASSAY_TOKEN": running.service.token}
    worker = ("worker", "--server", running.service.url, "--only=morse", "--cores=1", "--idle-exit=0")
    with pytest.raises(InputError, match="unknown method 'morse'"):
        client.studies.submit(STUDY)
    qcassay(environment, *worker, "--spool", tmp_path)
    assert {each.engine: each.found for each in client.methods.engines()}["morse"]

    study = client.studies.submit(STUDY).id
    qcassay(environment, *worker, "--spool", tmp_path)
    assert client.studies.wait(study).counts.done == 18
    errors = {
        each["method"]: each["mae"] for each in running.http.get(f"/v1/studies/{study}/ranking").json()["methods"]
    }
    assert errors["morse"] < 1 < errors["am1"]
    assert running.http.post("/v1/quotes", json=STUDY).is_success


def test_it_passes_the_contract(with_toy_plugin):
    command = [sys.executable, "-m", "pytest", "-q", "-k", "morse", "tests/engines/test_contract.py"]
    ended = subprocess.run(command, env=with_toy_plugin, cwd=ROOT, capture_output=True, text=True)
    assert "5 passed" in ended.stdout


def test_the_manual_shows_this_very_engine():
    page = (ROOT / "docs" / "engines.md").read_text()
    assert (Path(__file__).parent / "toy_plugin" / "qcassay_morse.py").read_text() in page


def test_a_plug_in_that_does_not_load_spoils_nothing_else(with_toy_plugin, tmp_path):
    (tmp_path / "qcassay_morse.py").write_text("import a_library_that_is_gone")
    environment = with_toy_plugin | {"PYTHONPATH": f"{tmp_path}:{with_toy_plugin['PYTHONPATH']}"}
    (result,) = json.loads(qcassay(environment, "energy", ROOT / "examples/water.xyz", "-m", "gfn2", "--json"))
    assert result["energy_hartree"] == pytest.approx(-5.07, abs=0.01)
