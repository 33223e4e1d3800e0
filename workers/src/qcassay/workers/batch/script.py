"""The script of a worker job. It holds no secret, and the user's words only as quoted text."""

import math
import os
import re
import shlex
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

from qcassay.core.environment import MODELS_VARIABLE
from qcassay.core.errors import InputError
from qcassay.core.queue import Offer
from qcassay.workers.allocation import ENGINE_SHARE_OF_MEMORY
from qcassay.workers.batch.systems import SYSTEMS, Adapter
from qcassay.workers.connection import secret_variable
from qcassay.workers.settings import offered_categories, require_category

# Settings which are no secret. PBS and SGE pass on no variables by themselves.
_FORWARDED = ("QCASSAY_ALLOW_HTTP", "SSL_CERT_FILE", MODELS_VARIABLE)
# The time limit of a calculation. A fresh job has at least this much left.
_SHARE_OF_WALLTIME = 0.8


@dataclass(frozen=True)
class JobRequest:
    """What each job asks for. `memory_mb` is for each core. With no `only`, a job serves all that it can."""

    system: str
    server: str | None
    cores: int
    memory_mb: int
    walltime_seconds: float
    idle_seconds: float
    only: tuple[str, ...] = ()
    queue: str | None = None
    account: str | None = None
    directives: tuple[str, ...] = ()
    template: Path | None = None

    def __post_init__(self) -> None:
        if self.walltime_seconds < 60:
            raise InputError("the walltime is in seconds or H:MM:SS, and batch systems grant no less than a minute")
        for category in self.only:
            require_category(category)
        for word in (self.queue, self.account):
            if word is not None and not re.fullmatch(r"[\w@][\w@.,:+/-]*", word):
                raise InputError(f"{word!r} is not the name of a queue or an account")
        for directive in self.directives:
            if not directive.isprintable() or "$$" in directive:
                raise InputError(f"the directive {directive!r} must be one line, without `$$`")

    @property
    def offer(self) -> Offer:
        """What each core of a job will offer, if its node has this machine's engines."""
        memory = math.floor(ENGINE_SHARE_OF_MEMORY * self.memory_mb)
        seconds = _SHARE_OF_WALLTIME * self.walltime_seconds
        categories = list(self.only or offered_categories())
        return Offer(worker="batch", categories=categories, memory_mb=memory, seconds=seconds)


@dataclass(frozen=True)
class JobFiles:
    """The folder of the jobs of one name, which the nodes must see too."""

    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def script(self) -> Path:
        return self.folder / "job.sh"

    @property
    def secret(self) -> Path:
        return self.folder / "secret"

    def log(self, job_id: str) -> Path:
        return self.folder / f"{self.name}.o{job_id}"


def job_script(request: JobRequest, files: JobFiles) -> str:
    system, minutes = SYSTEMS[request.system], math.ceil(request.walltime_seconds / 60)
    template = request.template or Path(__file__).with_name("templates") / f"{request.system}.txt"
    for key in ("$${job_name}", "$${rocket_launch}"):
        if key.encode() not in template.read_bytes():
            raise InputError(f"{template} must use {key}")
    adapter = Adapter(
        system,
        template,
        job_name=files.name,
        cores=request.cores,
        core_memory_mb=request.memory_mb,
        memory_mb=request.cores * request.memory_mb,
        minutes=minutes,
        walltime=f"{minutes // 60:02}:{minutes % 60:02}:00",
        queue=request.queue,
        account=request.account,
        directives="\n".join(f"{system.prefix} {line}" for line in request.directives) or None,
        rocket_launch=_launch(request, files, 60 * minutes),
    )
    # FireWorks warns of each value that a template has no use for.
    with warnings.catch_warnings(action="ignore"):
        try:
            return adapter.get_script_str(files.folder).removeprefix("\ufeff")
        except ValueError as error:
            raise InputError(f"{template} is not a template that FireWorks can read: {error}") from None


def _launch(request: JobRequest, files: JobFiles, walltime_seconds: int) -> str:
    secret = secret_variable(request.server)
    forwarded = {name: os.environ[name] for name in _FORWARDED if name in os.environ}
    for name in forwarded.keys() & {"SSL_CERT_FILE", MODELS_VARIABLE}:
        forwarded[name] = str(Path(forwarded[name]).expanduser().absolute())
    command = [
        *(sys.executable, "-m", "qcassay.cli", "worker"),
        *([f"--server={request.server}"] if request.server else []),
        f"--cores={request.cores}",
        f"--memory-limit={request.offer.memory_mb:.0f}",
        f"--walltime={walltime_seconds}",
        f"--time-limit={_SHARE_OF_WALLTIME * walltime_seconds:.0f}",
        f"--idle-exit={request.idle_seconds:g}",
        *(f"--only={category}" for category in request.only),
    ]
    return "\n".join(
        [
            f"cd {_quoted(str(files.folder))} || exit",
            "unset QCASSAY_SERVER",
            # A shell that traces its commands shows the value of an assignment, but not what `read` reads.
            f"read -r {secret} < {files.secret.name} || exit",
            f"export {secret}",
            *(f"export {name}={_quoted(value)}" for name, value in forwarded.items()),
            f'exec {" ".join(map(_quoted, command))} "--health-file={SYSTEMS[request.system].job_id}.health"',
        ]
    )


def _quoted(word: str) -> str:
    """Batch systems read directives even inside a quoted line break, and FireWorks drops any line with `$$`."""
    if not word.isprintable():
        raise InputError(f"{word!r} cannot go into a batch script, since it has a control character")
    return re.sub(r"\$(?=\$)", "$''", shlex.quote(word))
