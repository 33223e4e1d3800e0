import json
import signal
import subprocess
import time
from functools import partial

import psutil

from benchmarks.processes import QCASSAY
from qcassay.cli.output import print_table
from qcassay.client import Client
from tests.service.studies import drain, scan

STUDY = """
methods = ["am1", "gfn2-0k"]
reference = "hf/sto-3g"
[clusters]
distributions = ["dense"]
sequences = 6
max_atoms = 3
"""


def test_a_printed_name_that_looks_like_a_number_stays_as_typed(capsys):
    print_table(["task", "energy"], [("1.10", 1.0), ("12e4", None)], ".3f")
    assert [line.split() for line in capsys.readouterr().out.splitlines()[2:]] == [["1.10", "1.000"], ["12e4", "-"]]
    print_table(["task", "energy"], [])
    assert capsys.readouterr().out.split()[:2] == ["task", "energy"]


def test_an_interrupted_run_resumes_and_a_finished_one_computes_nothing(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    data = tmp_path / "data"
    command = [*QCASSAY, "run", tmp_path / "study.toml", "--data", data, "--workers", "1", "--json"]
    # A shell's background job, as a test run may be, passes on an ignored SIGINT.
    interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    first = psutil.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=interruptible)
    study = next(line for line in first.stderr if line.startswith("Study")).split()[1].rstrip(":")
    with Client((data / "url").read_text(), (data / "token").read_text()) as client:
        while not (before := list(client.studies.calculations(study))):
            time.sleep(0.02)
    helpers = first.children(recursive=True)
    first.send_signal(signal.SIGINT)
    assert first.wait(60) != 0
    assert "Traceback" not in first.stderr.read()
    assert not any(helper.is_running() for helper in helpers)

    second, third = (subprocess.run(command, capture_output=True, text=True, check=True) for _ in range(2))
    assert f"Study {study}" in second.stderr
    assert {method["method"] for method in json.loads(second.stdout)["methods"]} >= {"am1", "gfn2-0k"}
    # The ranking holds each method's CPU seconds, which no second computation would repeat.
    assert third.stdout == second.stdout
    listing = [*QCASSAY, "studies", "calculations", study, "--data", data, "--json"]
    after = json.loads(subprocess.run(listing, capture_output=True, check=True).stdout)
    assert all(calculation.model_dump(mode="json") in after for calculation in before)


def test_studies_are_listed_steered_and_explained_from_the_command_line(serve, cli, cli_json):
    running = serve()
    data = ("--data", running.data)
    study = running.client.studies.submit(scan(2)).id
    assert cli("studies", "prioritise", study, 5, *data).exit_code == 0
    drain(running.client.queue, energy=None)
    [listed] = cli_json("studies", "list", *data)
    assert (listed["id"], listed["priority"], listed["counts"]["failed"]) == (study, 5, 2)
    assert cli("studies", "calculations", study, "--failed", *data).stdout.count("no luck") == 2
    assert cli_json("studies", "flags", study, *data)["failed"] == {"gfn2": 2}
    assert "by hand" in cli("queue", *data).stdout

    assert cli("studies", "delete", study, "--yes", *data).exit_code == 0
    missing = cli("studies", "flags", study, *data)
    assert (missing.exit_code, missing.stderr) == (2, f"Error: there is no study {study!r}\n")


def test_a_new_token_reaches_a_server_until_it_is_revoked(serve, cli, cli_json, monkeypatch):
    running = serve()
    token = cli_json("tokens", "create", "colleague", "--role", "read", "--data", running.data)
    monkeypatch.setenv("QCASSAY_TOKEN", token["token"])
    assert cli_json("studies", "list", "--server", running.service.url) == []
    cli("tokens", "revoke", token["id"], "--data", running.data)
    assert cli("studies", "list", "--server", running.service.url).exit_code == 2
