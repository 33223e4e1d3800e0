"""The batch systems, through FireWorks' queue adapter."""

import contextlib
import getpass
import logging
import re
import shlex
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
    """`job_id` is the job's number in its own shell. `job_line` finds a number in what a listing prints.

    `listings` are commands, of which the first that the site accepts is used.
    """

    fireworks_name: str
    prefix: str
    job_id: str
    listings: tuple[str, ...]
    job_line: str


_NAMED = r"^\s*(\d+)\s.*{name}"
# A job whose state has an E, such as Eqw, has met an error and will never start.
_NAMED_WITHOUT_ERROR = _NAMED + r"\s+\S+\s+(?![a-zA-Z]*E)\S"
# Torque lacks PBS Professional's states for a suspended job, S and U.
_PBS_LISTINGS = ("qselect -N {name} -s EHQRSTUW", "qselect -N {name} -s EHQRTW")
SYSTEMS = {
    "slurm": System("SLURM", "#SBATCH", "$SLURM_JOB_ID", ("squeue -ah -u {user} -o '%i %j'",), _NAMED),
    "pbs": System("PBS", "#PBS", "${PBS_JOBID%%.*}", _PBS_LISTINGS, r"^(\d+)"),
    "sge": System("SGE", "#$", "$JOB_ID", ("qstat -u {user}",), _NAMED_WITHOUT_ERROR),
    "lsf": System("LoadSharingFacility", "#BSUB", "$LSB_JOBID", ("bjobs -w",), _NAMED),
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
        """The jobs of this name that are pending, running or suspended."""
        for listing in self._system.listings:
            command = [word.format(name=name, user=getpass.getuser()) for word in shlex.split(listing)]
            try:
                listed = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120)
            except subprocess.TimeoutExpired as error:
                raise UnavailableError(str(error)) from None
            # Some releases of LSF report an empty queue as an error.
            if not listed.returncode or "No unfinished job found" in listed.stderr:
                return set(re.findall(self._system.job_line.format(name=name), listed.stdout, re.MULTILINE))
        raise UnavailableError(f"{command[0]} failed: {listed.stderr.strip()}")
