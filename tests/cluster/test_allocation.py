import math
import os
import signal
import time
from types import SimpleNamespace

import pytest

from qcassay.workers import allocation
from qcassay.workers.batch import grant

PBS_PRO = """Job Id: 7.head
    resources_used.mem = 12kb
    Resource_List.mem = 16gb
    Resource_List.nodect = 2
    Resource_List.walltime = 48:00:00"""
TORQUE = """Job Id: 7.head
    Resource_List.pmem = 1500mb
    Resource_List.walltime = 00:30:00"""
SGE = """job_number:                 7
hard resource_list:         h_vmem=1.5G,h_rt=7200,s_rt=1:50:00
soft resource_list:         mem_free=1M"""
SLURM = {"SLURM_JOB_ID": "7", "SLURM_CPUS_ON_NODE": "8"}


@pytest.fixture(autouse=True)
def large_node(monkeypatch):
    """64 cores and 256 GB, outside any job or cgroup; a job on it has been running for 100 s."""
    for name in [name for name in os.environ if name.startswith(("SLURM_", "PBS_", "SGE_", "LSB_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(allocation.psutil, "virtual_memory", lambda: SimpleNamespace(total=2**38))
    monkeypatch.setattr(allocation.proclimits, "get_cpu_limit", lambda: None)
    monkeypatch.setattr(allocation.proclimits, "get_memory_budget", lambda: None)
    monkeypatch.setattr(grant, "_job_start", lambda: time.time() - 100)
    grant.job_grant.cache_clear()
    yield
    grant.job_grant.cache_clear()


@pytest.mark.parametrize(
    ("variables", "answer", "cores", "memory_mb", "seconds"),
    [
        ({}, "", 64, 2**18, math.inf),
        (SLURM | {"SLURM_MEM_PER_NODE": "9000"}, "1-02:00:05", 8, 9000, 93605),
        (SLURM | {"SLURM_MEM_PER_CPU": "1000", "SLURM_GTIDS": "4,5,6,7"}, "30:00", 2, 2000, 1800),
        (SLURM | {"SLURM_MEM_PER_NODE": "0"}, "UNLIMITED", 8, 2**18, math.inf),
        (SLURM, "UNLIMITED", 8, 2**15, math.inf),
        ({"PBS_JOBID": "7.head", "NCPUS": "4"}, PBS_PRO, 4, 8192, 48 * 3600 - 100),
        ({"PBS_JOBID": "7.head", "PBS_NUM_PPN": "2"}, TORQUE, 2, 3000, 1700),
        ({"SGE_JOB_SPOOL_DIR": "x", "JOB_ID": "7", "NSLOTS": "4"}, SGE, 4, 6144, 6500),
        ({"LSB_JOBID": "7", "LSB_MCPU_HOSTS": "a 16 b 4"}, "3:59 L", 16, 2**16, 238 * 60),
        ({"LSB_JOBID": "7", "LSB_MCPU_HOSTS": "a 16"}, "-", 16, 2**16, math.inf),
    ],
)
def test_what_each_batch_system_grants(monkeypatch, program, variables, answer, cores, memory_mb, seconds):
    for name in ("squeue", "qstat", "bjobs"):
        program(name, f"echo '{answer}'")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert allocation.granted_cores() == cores
    assert allocation.granted_memory_mb() == pytest.approx(0.9 * memory_mb)
    assert allocation.usable_seconds() == pytest.approx(seconds - 60, abs=10)


def test_the_earlier_of_the_jobs_end_and_the_given_walltime_counts(monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    monkeypatch.setenv("SLURM_JOB_END_TIME", str(int(time.time()) + 1000))
    assert allocation.usable_seconds(5000) == pytest.approx(940, abs=10)
    assert allocation.usable_seconds(100) == 90


def test_a_silent_batch_system_is_a_warning(monkeypatch, program, caplog):
    program("qstat", "exit 1")
    monkeypatch.setenv("PBS_JOBID", "7.head")
    assert allocation.usable_seconds() == math.inf
    assert "give --walltime" in caplog.text


def test_affinity_and_cgroups_narrow_the_grant(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(6))
    assert allocation.granted_cores() == 6
    monkeypatch.setattr(allocation.proclimits, "get_cpu_limit", lambda: 0.5)
    monkeypatch.setattr(allocation.proclimits, "get_memory_budget", lambda: SimpleNamespace(limit=1000 * 2**20))
    assert (allocation.granted_cores(), allocation.granted_memory_mb()) == (1, 900)


def test_a_worker_hands_its_work_back_at_the_warning_of_lsf_or_sge(serve, processes, eventually, bonds, monkeypatch):
    served = serve()
    study = served.client.studies.submit(bonds(1, ["ccsd/cc-pv5z"])).id
    monkeypatch.setenv("QCASSAY_TOKEN", served.service.token)
    worker = processes.start("worker", "qcassay", "worker", "--server", served.service.url, "--cores", 1)
    eventually(lambda: served.client.studies.status(study).counts.running)
    worker.send_signal(signal.SIGUSR2)
    assert worker.wait(60) == 0
    assert served.client.studies.status(study).counts.waiting == 1
