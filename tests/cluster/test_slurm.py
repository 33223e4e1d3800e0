"""A real Slurm, in a network of its own. On Debian it is the packages slurmctld, slurmd, slurm-client and munge."""

import json
import re
import secrets
import shutil
import socket
import time

import pytest

from qcassay.core.structure import Structure
from qcassay.methods import calculate, parse_method

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not all(map(shutil.which, ("munged", "slurmctld", "slurmd", "sbatch"))), reason="Slurm is not installed"
    ),
]

SETTINGS = """ClusterName=test
SlurmctldHost={host}(127.0.0.1)
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/controller
SlurmdSpoolDir={folder}/node
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
MpiDefault=none
MailProg=/bin/true
NodeName={host} NodeAddr=127.0.0.1 CPUs=3 RealMemory=12000
PartitionName=main Nodes={host} Default=YES
"""
# Slurm's shortest walltime is a minute. Sleeping through most of it saves computing.
LATE_TEMPLATE = """#!/bin/bash
#SBATCH --job-name=$${job_name} --output=$${job_name}.o%j --mem=$${memory_mb}M --time=$${walltime}
test -e "$LATE" && sleep 40
$${rocket_launch}
"""


@pytest.fixture
def slurm(isolated, eventually, monkeypatch):
    """One node with three cores, and a server."""
    folder, host = isolated.folder, socket.gethostname().partition(".")[0]
    (folder / "slurm.conf").write_text(SETTINGS.format(host=host, folder=folder))
    monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
    # Slurm looks up no address unless the machine has one besides 127.0.0.1.
    isolated.run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")
    (folder / "munge.key").write_bytes(secrets.token_bytes(128))
    (folder / "munge.key").chmod(0o600)
    files = (f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed"))
    isolated.start("munged", "munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
    eventually((folder / "munge.socket").exists)
    isolated.start("slurmctld", "slurmctld", "-D")
    isolated.start("slurmd", "slurmd", "-D")
    eventually(lambda: isolated.run("sinfo", "-ho", "%t", check=False).stdout.strip() == "idle", 60)
    isolated.start("server", "qcassay", "serve", "--data", "data", "--workers", 0)
    eventually((folder / "data" / "url").exists)
    monkeypatch.setenv("QCASSAY_SERVER", (folder / "data" / "url").read_text())
    monkeypatch.setenv("QCASSAY_TOKEN", (folder / "data" / "token").read_text())
    yield isolated
    isolated.run("scancel", "--partition=main")
    eventually(lambda: not isolated.run("squeue", "-h").stdout)


def structures_for(seconds, method):
    """So that the study outlasts the first jobs on a machine of any speed."""
    timings = []
    for _ in range(5):
        started = time.process_time()
        calculate(Structure(("H", "H"), ((0, 0, 0), (0, 0, 0.7)), 0, 1), [parse_method(method)])
        timings.append(time.process_time() - started)
    return round(seconds / min(timings))


def test_a_study_completes_in_jobs_that_hit_their_walltime(slurm, eventually, monkeypatch):
    count = structures_for(70, "hf/cc-pvtz")
    frames = (f"2\nmultiplicity=1\nH 0 0 0\nH 0 0 {0.6 + 0.4 * step / count}\n" for step in range(count))
    (slurm.folder / "bonds.xyz").write_text("".join(frames))
    (slurm.folder / "study.toml").write_text('name = "bonds"\nmethods = ["hf/cc-pvtz"]\nstructures = "bonds.xyz"')
    study = slurm.run("qcassay", "run", "study.toml", "--detach").stdout.strip()
    token = slurm.run("qcassay", "tokens", "create", "nodes", "--role", "work").stdout.strip()
    monkeypatch.setenv("QCASSAY_TOKEN", token)
    (late := slurm.folder / "late").touch()
    monkeypatch.setenv("LATE", str(late))
    (slurm.folder / "late.txt").write_text(LATE_TEMPLATE)

    # This worker is kept from knowing its job, so Slurm itself has to end it.
    blind = "sleep 55; unset SLURM_JOB_ID; exec qcassay worker --cores 1"
    job = slurm.run("sbatch", "--parsable", "--time=1", "--mem=4000", "-o", "blind.log", "--wrap", blind).stdout.strip()
    options = "--jobs 2 --walltime 60 --idle-exit 2 --poll 2 --until-done --template late.txt"
    batch = slurm.start("batch", "qcassay", "batch", "slurm", *options.split())
    eventually(lambda: "JobState=TIMEOUT" in slurm.run("scontrol", "show", "job", job).stdout, 200)
    assert token not in slurm.run("ps", "-eww", "-o", "args").stdout
    late.unlink()
    assert batch.wait(900) == 0, (slurm.folder / "batch.log").read_text()

    monkeypatch.setenv("QCASSAY_TOKEN", (slurm.folder / "data" / "token").read_text())
    [status] = json.loads(slurm.run("qcassay", "studies", "list", "--json").stdout)
    assert (status["id"], status["state"], status["counts"]["done"]) == (study, "finished", count)
    assert re.search("DUE TO TIME LIMIT.*stopped in good order", (slurm.folder / "blind.log").read_text(), re.DOTALL)
    logs = [path.read_text() for path in sorted(slurm.folder.glob("qcassay-batch/*/*.o*"))]
    assert len(logs) > 2
    assert all("stopped in good order" in log and "TIME LIMIT" not in log for log in logs)
    # They asked Slurm, and so knew that they had far less than the minute in their script.
    assert sum(int(re.search(r"for (\d+) s", log)[1]) < 20 for log in logs) >= 2
    assert "is silent" not in (slurm.folder / "server.log").read_text()
    kept = [*slurm.folder.glob("*.log"), *slurm.folder.glob("qcassay-batch/*/*")]
    assert not [path for path in kept if token in path.read_text()]


def test_a_worker_with_no_options_takes_what_the_job_grants(slurm, eventually):
    log = slurm.folder / "job.log"
    slurm.run("sbatch", "--time=1-1", "--mem-per-cpu=3000", "-o", log, "--wrap", "exec qcassay worker")
    seconds = eventually(lambda: log.exists() and re.search(r"starts: 1 × 2700 MB, for (\d+) s", log.read_text()))[1]
    assert int(seconds) == pytest.approx(25 * 3600 - 90, abs=30)


def test_slurm_runs_our_own_script_in_an_awkward_folder(slurm):
    (slurm.folder / "water.xyz").write_text("3\n\nO 0 0 0\nH 0 0.76 0.59\nH 0 -0.76 0.59\n")
    (slurm.folder / "study.toml").write_text('name = "water"\nmethods = ["gfn2", "pm7"]\nstructures = "water.xyz"')
    slurm.run("qcassay", "run", "study.toml", "--detach")
    options = "--jobs 1 --cores 2 --queue main --directive=--comment=x --idle-exit 0 --poll 1 --until-done"
    slurm.run("qcassay", "batch", "slurm", *options.split(), "--folder", "it's $$ `here`")
    [status] = json.loads(slurm.run("qcassay", "studies", "list", "--json").stdout)
    assert status["counts"]["done"] == 2
