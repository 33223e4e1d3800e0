"""The batch systems, through FireWorks' queue adapter."""

import contextlib
import getpass
import logging
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import qcassay.store  # noqa: F401  (it imports FireWorks without the current folder's settings)

# isort: split
from fireworks.user_objects.queue_adapters.common_adapter import CommonAdapter

from qcassay.core.errors import UnavailableError


@dataclass(frozen=True)
class System:
    """`job_id` is the job's number in its own shell. `job_line` finds a number in what `listing` prints."""

    fireworks_name: str
    prefix: str
    job_id: str
    listing: tuple[str, ...]
    job_line: str


_NAMED = r"^\s*(\d+)\s.*{name}"
SYSTEMS = {
    "slurm": System("SLURM", "#SBATCH", "$SLURM_JOB_ID", ("squeue", "-ah", "-u", "{user}", "-o", "%i %j"), _NAMED),
    "pbs": System("PBS", "#PBS", "${PBS_JOBID%%.*}", ("qselect", "-N", "{name}", "-s", "EHQRTW"), r"^(\d+)"),
    "sge": System("SGE", "#$", "$JOB_ID", ("qstat", "-u", "{user}"), _NAMED),
    "lsf": System("LoadSharingFacility", "#BSUB", "$LSB_JOBID", ("bjobs", "-w"), _NAMED),
}


class Adapter(CommonAdapter):
    """The stock adapter counts all of a user's jobs, not only ours, and keeps quiet about why one was refused."""

    def __init__(self, system: System, template: Path | None = None, **values: Any) -> None:
        super().__init__(system.fireworks_name, template_file=template, **values)
        self._system = system

    def get_qlogger(self, name: str) -> logging.Logger:
        return logging.getLogger("fireworks")

    def submit(self, script: Path) -> str | None:
        """The job's id, or None after logging why there is none. The job's log goes beside the script."""
        with contextlib.chdir(script.parent):
            return self.submit_to_queue(script.name)

    def job_ids(self, name: str) -> set[str]:
        """The jobs of this name that are pending or running."""
        command = [word.format(name=name, user=getpass.getuser()) for word in self._system.listing]
        try:
            listed = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120)
        except subprocess.TimeoutExpired as error:
            raise UnavailableError(str(error)) from None
        # Some releases of LSF report an empty queue as an error.
        if listed.returncode and "No unfinished job found" not in listed.stderr:
            raise UnavailableError(f"{command[0]} failed: {listed.stderr.strip()}")
        return set(re.findall(self._system.job_line.format(name=name), listed.stdout, re.MULTILINE))
