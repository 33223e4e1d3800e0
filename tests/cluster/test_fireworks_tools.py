"""The stock `lpad`, `rlaunch` and `qlaunch` on our LaunchPad."""

import json
import signal

import pytest

from qcassay.core.structure import Structure
from qcassay.methods import calculate, parse_method


def test_a_study_completes_under_rlaunch(serve, processes, bonds):
    served, submission = serve(), bonds(4, ["gfn2", "pm7"])
    study, launchpad = served.client.studies.submit(submission).id, served.data / "my_launchpad.yaml"

    def states():
        return [firework["state"] for firework in json.loads(processes.run("lpad", "-l", launchpad, "get_fws").stdout)]

    assert states() == ["READY", "READY"]
    processes.run("rlaunch", "-l", launchpad, "rapidfire")
    assert states() == ["COMPLETED", "COMPLETED"]
    assert served.client.studies.status(study).counts.done == 8
    first = submission.structures[0]
    [direct] = calculate(Structure(first.symbols, first.coordinates_angstrom, 0, 1), [parse_method("gfn2")])
    stored = next(iter(served.client.studies.calculations(study, method="gfn2")))
    assert stored.energy_hartree == pytest.approx(direct.energy_hartree, abs=1e-9)
    assert ["rlaunch" in worker.name for worker in served.client.queue.status().workers] == [True]


@pytest.mark.parametrize("reserve", [[], ["--reserve"]])
def test_a_study_completes_under_qlaunch(serve, processes, program, bonds, reserve):
    served = serve()
    study, launchpad = served.client.studies.submit(bonds(2)).id, served.data / "my_launchpad.yaml"
    program("sbatch", "cp $1 job.sh; echo Submitted batch job 1")
    adapter = {
        "_fw_name": "CommonAdapter",
        "_fw_q_type": "SLURM",
        "rocket_launch": f"rlaunch -l {launchpad} singleshot",
    }
    (processes.folder / "my_qadapter.yaml").write_text(json.dumps(adapter))
    processes.run("qlaunch", "-l", launchpad, "-q", "my_qadapter.yaml", *reserve, "singleshot")
    processes.run("bash", "job.sh")
    assert served.client.studies.status(study).counts.done == 2


@pytest.mark.parametrize("cancelled", [False, True])
def test_rlaunch_ends_in_good_order_on_sigterm_or_cancellation(serve, processes, eventually, bonds, cancelled):
    served = serve(lease_seconds=4)
    study = served.client.studies.submit(bonds(1, ["ccsd/aug-cc-pv5z"])).id
    rocket = processes.start("rlaunch", "rlaunch", "-l", served.data / "my_launchpad.yaml", "rapidfire")
    eventually(lambda: served.client.studies.status(study).counts.running)
    if cancelled:
        served.client.studies.cancel(study)
    else:
        rocket.terminate()
    assert rocket.wait(60) == -signal.SIGTERM
    assert served.client.queue.status().waiting["pyscf"] == (0 if cancelled else 1)
    assert "Traceback" not in (processes.folder / "rlaunch.log").read_text()
