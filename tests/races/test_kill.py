import json
import subprocess
import time

import psutil
import pytest

from benchmarks.processes import QCASSAY
from qcassay.client import Client

STUDY = """
methods = ["am1", "pm7", "gfn1", "gfn2"]
reference = "hf/sto-3g"
[clusters]
distributions = ["dense"]
sequences = 12
max_atoms = 3
"""


@pytest.mark.slow
def test_a_race_whose_every_process_is_killed_goes_on_to_the_same_answer(tmp_path):
    (study := tmp_path / "study.toml").write_text(STUDY)

    def command(data):
        return [*QCASSAY, "run", study, "--race", "--epsilon", "20", "--data", data, "--workers", "1", "--json"]

    def finished(data):
        return subprocess.run(command(data), capture_output=True, text=True, check=True, timeout=600)

    data = tmp_path / "killed"
    first = psutil.Popen(command(data), stderr=subprocess.PIPE, text=True)
    race_id = next(line for line in first.stderr if line.startswith("Race")).split()[1]
    with Client((data / "url").read_text(), (data / "token").read_text()) as client:
        while (status := client.races.get(race_id)).result["rounds"] < 2:
            time.sleep(0.02)
    processes = [first, *first.children(recursive=True)]
    for process in processes:
        process.kill()
    psutil.wait_procs(processes, timeout=30)
    assert status.state == "running"

    resumed = finished(data)
    assert f"Race {race_id}" in resumed.stderr
    race, undisturbed = (json.loads(each.stdout)["race"] for each in (resumed, finished(tmp_path / "undisturbed")))
    assert (race["state"], race["tasks_run"]) == ("settled", undisturbed["tasks_run"])
    assert race["winner"] == undisturbed["winner"]
