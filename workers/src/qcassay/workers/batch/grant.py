"""What the Slurm, PBS, SGE or LSF job around this process grants on this node."""

import logging
import math
import os
import re
import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import psutil

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Grant:
    """Infinite where the job sets no limit. `ends` is in seconds since the epoch."""

    cores: float = math.inf
    memory_mb: float = math.inf
    ends: float = math.inf

    def seconds_left(self) -> float:
        return self.ends - time.time()


@cache
def job_grant() -> Grant:
    """The batch system is asked once."""
    readers = {"SLURM_JOB_ID": _slurm, "PBS_JOBID": _pbs, "SGE_JOB_SPOOL_DIR": _sge, "LSB_JOBID": _lsf}
    return next((read(os.environ) for variable, read in readers.items() if variable in os.environ), Grant())


def _slurm(variables: Mapping[str, str]) -> Grant:
    cores = float(variables.get("SLURM_CPUS_ON_NODE", math.inf))
    # A value of 0 grants all of the node's memory.
    memory = float(variables.get("SLURM_MEM_PER_NODE") or cores * float(variables.get("SLURM_MEM_PER_CPU", math.inf)))
    # Under srun, each of the node's tasks is a worker of its own.
    tasks = len(variables.get("SLURM_GTIDS", "0").split(","))
    if "SLURM_JOB_END_TIME" in variables:
        ends = float(variables["SLURM_JOB_END_TIME"])
    else:
        left = _ask("squeue", "--noheader", "--format=%L", "--jobs", variables["SLURM_JOB_ID"])
        ends = time.time() + _seconds(r"^([\d:-]+)$", left)
    return Grant(cores / tasks, (memory or psutil.virtual_memory().total / 2**20) / tasks, ends)


def _pbs(variables: Mapping[str, str]) -> Grant:
    """Torque and PBS Professional, which name things differently."""
    job = _ask("qstat", "-f", variables["PBS_JOBID"])
    cores = float(variables.get("PBS_NUM_PPN") or variables.get("NCPUS", 1))
    nodes = re.search(r"Resource_List\.nodect = (\d+)", job)
    memory = _megabytes(r"Resource_List\.mem = ", job) / (int(nodes[1]) if nodes else 1)
    memory = min(memory, cores * _megabytes(r"Resource_List\.pmem = ", job))
    return Grant(cores, memory, _job_start() + _seconds(r"Resource_List\.walltime = ([\d:]+)", job))


def _sge(variables: Mapping[str, str]) -> Grant:
    job = _ask("qstat", "-j", variables["JOB_ID"])
    cores = float(variables.get("NSLOTS", 1))
    requested = r"^hard.resource_list:.*\b"
    memory = min(_megabytes(f"{requested}{name}=", job) for name in ("h_vmem", "h_rss", "mem_free", "m_mem_free"))
    walltime = min(_seconds(rf"{requested}{name}=([\d:]+)", job) for name in ("h_rt", "s_rt"))
    return Grant(cores, cores * memory, _job_start() + walltime)


def _lsf(variables: Mapping[str, str]) -> Grant:
    """Its memory limits have a unit that each site sets, so they are left to the cgroup."""
    job_id, index = variables["LSB_JOBID"], variables.get("LSB_JOBINDEX", "0")
    left = _ask("bjobs", "-noheader", "-o", "time_left", job_id if index == "0" else f"{job_id}[{index}]")
    # Pairs of a host and its cores, this host first.
    cores = variables.get("LSB_MCPU_HOSTS", "host 1").split()[1]
    # The time is in hours and minutes, and may have been rounded up.
    return Grant(float(cores), ends=time.time() + 60 * (_seconds(r"^\s*(\d+:\d+)", left) - 1))


def _ask(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=30, check=True).stdout
    except (OSError, subprocess.SubprocessError) as error:
        log.warning("The batch system did not tell this job's walltime, so give --walltime: %s", error)
        return ""


def _job_start() -> float:
    """PBS and SGE start a job's shell as the leader of a new session, which a container may hide."""
    try:
        return psutil.Process(os.getsid(0)).create_time()
    except psutil.Error:
        return time.time()


def _seconds(pattern: str, text: str) -> float:
    """The pattern's group reads [[[days-]hours:]minutes:]seconds."""
    found = re.search(pattern, text, re.MULTILINE)
    if not found:
        return math.inf
    parts = reversed(re.split("[-:]", found[1]))
    return sum(int(part or 0) * scale for part, scale in zip(parts, (1, 60, 3600, 86400), strict=False))


def _megabytes(prefix: str, text: str) -> float:
    """The size that follows the prefix, such as `8gb` or `1.5G`."""
    found = re.search(prefix + r"(\d+\.?\d*)([kmgt]?)", text, re.MULTILINE | re.IGNORECASE)
    return float(found[1]) * 1024 ** (["", *"kmgt"].index(found[2].lower()) - 2) if found else math.inf
