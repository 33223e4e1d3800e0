"""A child process that runs calls on its own cores. It and all that it starts may crash, hang or swell without harm."""

import contextlib
import math
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Generator, Iterator
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, NamedTuple, Self

import psutil

from qcassay.core.environment import CORES_VARIABLE, MEMORY_VARIABLE, MODELS_VARIABLE
from qcassay.core.errors import CalculationError
from qcassay.methods.calculations import Cause
from qcassay.workers import process_tree
from qcassay.workers.scratch import new_scratch

# Its value is a sandbox's scratch folder, and marks each process that belongs to that sandbox.
MARK_VARIABLE = "QCASSAY_SANDBOX"

_WATCH_SECONDS = 0.1
# A longer time between two looks at the child was spent suspended, and does not count against its limit.
_LONGEST_LOOK_SECONDS = 0.5
_THREAD_VARIABLES = (CORES_VARIABLE, "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
# A thread that spins while it waits would be charged to the calculation, and would slow the other library's threads.
_NO_SPINNING = {"OMP_WAIT_POLICY": "passive", "OPENBLAS_THREAD_TIMEOUT": "4"}


class SandboxError(CalculationError):
    """The child gave no answer. `cpu_seconds` is what its whole tree had used since its last answer."""

    cpu_seconds = 0.0
    cause: Cause = "node"


class CrashError(SandboxError):
    """It died by itself."""


class LimitError(SandboxError):
    """It was killed at a limit."""

    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(message)
        self.cause = cause


class Progress(NamedTuple):
    """The child's latest message, while a call lasts."""

    message: str


class Sandbox:
    """The child starts at the first call, and again after it has died. `pulse` runs often while a call lasts, with
    the child's latest progress message; whatever it raises ends the call and the child."""

    def __init__(
        self, memory_limit_mb: float = math.inf, pulse: Callable[[str], None] = lambda message: None, cores: int = 1
    ) -> None:
        self._cores = cores
        self._memory_limit_mb = min(memory_limit_mb, psutil.virtual_memory().total / 2**20)
        self._pulse = pulse
        self._child: psutil.Popen | None = None
        self.awake_seconds = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, function: str, *arguments: object, seconds: float = math.inf) -> Any:
        """Run `module:function` in the child. Anything that goes wrong there raises a `CalculationError`."""
        (result,) = self.stream(function, *arguments, seconds=seconds)
        return result

    def stream(self, function: str, *arguments: object, seconds: float = math.inf) -> Iterator[Any]:
        """The same for a generator: each item as it comes, within `seconds` of the one before."""
        with contextlib.closing(self.steps(function, *arguments, seconds=seconds)) as steps:
            for step in steps:
                if isinstance(step, Progress):
                    self._pulse(step.message)
                else:
                    yield step

    def steps(self, function: str, *arguments: object, seconds: float = math.inf) -> Generator[Any, None, None]:
        """The same with a `Progress` in place of each pulse, so that the caller can `pause` the call."""
        if self._child and not self._log.exists():
            self.close()
        child = self._child or self._start()
        try:
            with contextlib.suppress(ConnectionError):
                self._connection.send((function, arguments))
            while (answer := (yield from self._wait(child, seconds)))[0] == "item":
                yield answer[1]
        except SandboxError as error:
            with contextlib.suppress(psutil.Error):
                error.cpu_seconds = max(process_tree.cpu_seconds(child) - self._cpu_seconds_so_far, 0.0)
            if isinstance(error, CrashError):
                error.args = (self._cause_of_death(child),)
            self.close()
            raise
        except BaseException:
            self.close()
            raise
        if answer[0] == "error":
            raise CalculationError(answer[1])
        if answer[0] == "fault":
            raise SandboxError(answer[1])

    def pause(self) -> None:
        if self._child:
            process_tree.signal_all(self._child, signal.SIGSTOP)

    def resume(self) -> None:
        if self._child:
            process_tree.signal_all(self._child, signal.SIGCONT)

    def memory_mb(self) -> float:
        return process_tree.memory_mb(self._child) if self._child else 0.0

    def scratch_files(self) -> list[Path]:
        """What must be there while the child lives."""
        return [self._log] if self._child else []

    def close(self) -> None:
        if self._child is not None:
            child, self._child = self._child, None
            # Stopped, it starts nothing more, and yet stays the ancestor by which the rest are found.
            with contextlib.suppress(psutil.NoSuchProcess):
                child.suspend()
            process_tree.kill_descendants(child, MARK_VARIABLE, self._scratch.name)
            if child.poll() is None:
                child.kill()
            child.wait()
            self._connection.close()
            self._scratch.cleanup()

    def _start(self) -> psutil.Popen:
        self._scratch = new_scratch()
        self._log = Path(self._scratch.name) / "output.log"
        self._cpu_seconds_so_far = 0.0
        self._connection, far_end = Pipe()
        with far_end, self._log.open("wb") as log:
            self._child = psutil.Popen(
                [sys.executable, "-m", "qcassay.workers.sandbox_child", str(far_end.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[far_end.fileno()],
                cwd=self._scratch.name,
                env=self._environment(),
                start_new_session=True,
            )
        return self._child

    def _environment(self) -> dict[str, str]:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("QCASSAY_")}
        if models := os.environ.get(MODELS_VARIABLE):
            environment[MODELS_VARIABLE] = str(Path(models).expanduser().absolute())
        scratch = self._scratch.name
        own = {MEMORY_VARIABLE: str(int(self._memory_limit_mb)), MARK_VARIABLE: scratch, "TMPDIR": scratch}
        return environment | own | dict.fromkeys(_THREAD_VARIABLES, str(self._cores)) | _NO_SPINNING

    def _wait(self, child: psutil.Popen, seconds: float) -> Generator[Progress, None, tuple[str, Any]]:
        deadline, looked = self.awake_seconds + seconds, time.monotonic()
        message = ""
        while True:
            status = None
            if self._connection.poll(_WATCH_SECONDS):
                try:
                    kind, value, cpu_seconds = self._connection.recv()
                except (EOFError, ConnectionError):
                    raise CrashError from None
                if kind != "progress":
                    self._cpu_seconds_so_far = cpu_seconds
                    return kind, value
                message = value
            elif (status := child.status()) == psutil.STATUS_ZOMBIE:
                # A process that it forked still holds the connection open.
                raise CrashError
            before, looked = looked, time.monotonic()
            if status != psutil.STATUS_STOPPED:
                self.awake_seconds += min(looked - before, _LONGEST_LOOK_SECONDS)
            if self.awake_seconds > deadline:
                raise LimitError("time", f"passed the time limit of {seconds:g} s")
            if process_tree.memory_mb(child) > self._memory_limit_mb:
                raise LimitError("memory", f"passed the memory limit of {self._memory_limit_mb:.0f} MB")
            yield Progress(message)

    def _cause_of_death(self, child: psutil.Popen) -> str:
        status = int(child.wait())
        ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        last_words = ""
        with contextlib.suppress(OSError):
            last_words = self._log.read_text(errors="replace")[-500:].strip()
        return f"the engine's process died ({ending}). {last_words}".strip()
