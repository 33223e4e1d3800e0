"""A child process that runs calls on one core, and may crash, hang or swell without harm to its parent."""

import contextlib
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, Self

import psutil

from qcassay.core.calculation import Calculation
from qcassay.core.errors import CalculationError
from qcassay.core.structure import Structure
from qcassay.methods import Method

CALCULATE = "qcassay.workers.engines:calculate"

_EACH = "qcassay.workers.sandbox_child:call_each"
_WATCH_SECONDS = 0.1
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}


class CrashError(CalculationError):
    """The child process died."""


class Sandbox:
    """The child starts at the first call, and again after it has died. `pulse` runs often while a call lasts, with
    the child's latest progress message; whatever it raises ends the call and the child."""

    def __init__(
        self,
        time_limit_seconds: float = math.inf,
        memory_limit_mb: float = math.inf,
        pulse: Callable[[str], None] = lambda message: None,
    ) -> None:
        self._time_limit_seconds = time_limit_seconds
        self._memory_limit_mb = min(memory_limit_mb, psutil.virtual_memory().total / 2**20)
        self._pulse = pulse
        self._child: psutil.Popen | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def calculate(
        self, structure: Structure, methods: Sequence[Method], gradient: bool = False, files: Mapping[str, Path] = {}
    ) -> list[Calculation]:
        """`engines.calculate`, where a crash or a limit is a failed calculation."""
        attempt = partial(self.call, CALCULATE, structure, methods, gradient, files, seconds=self._time_limit_seconds)
        started = time.monotonic()
        try:
            try:
                return attempt()
            except CrashError:
                # The cause may lie outside this calculation: an earlier one, or the system's out-of-memory killer.
                return attempt()
        except CalculationError as error:
            seconds = time.monotonic() - started
            # The cheaper steps of a chain may well fit where its last did not.
            last = max(method.step for method in methods)
            cheaper = [method for method in methods if method.step < last]
            saved = iter(self.calculate(structure, cheaper, gradient, files) if cheaper else ())
            return [
                next(saved) if method in cheaper else Calculation.failed(method.name, structure, str(error), seconds)
                for method in methods
            ]

    def calculate_batch(
        self, requests: Sequence[tuple[Structure, Sequence[Method]]], gradient: bool, files: Mapping[str, Path]
    ) -> list[list[Calculation]]:
        """The same for several quick ones in one trip. If it goes wrong they run singly, so only the culprit fails."""
        if len(requests) > 1:
            calls = [(structure, methods, gradient, files) for structure, methods in requests]
            with contextlib.suppress(CalculationError):
                return self.call(_EACH, CALCULATE, calls, seconds=self._time_limit_seconds)
        return [self.calculate(structure, methods, gradient, files) for structure, methods in requests]

    def call(self, function: str, *arguments: object, seconds: float = math.inf) -> Any:
        """Run `module:function` in the child. Anything that goes wrong there raises a `CalculationError`."""
        child = self._child or self._start()
        try:
            self._connection.send((function, arguments))
            kind, value = self._wait(child, seconds)
        except (EOFError, ConnectionError):
            cause = self._cause_of_death(child)
            self.close()
            raise CrashError(cause) from None
        except BaseException:
            self.close()
            raise
        if kind == "error":
            raise CalculationError(value)
        return value

    def close(self) -> None:
        if self._child is not None:
            child, self._child = self._child, None
            if child.poll() is None:
                child.kill()
            child.wait()
            self._connection.close()
            self._scratch.cleanup()

    def _start(self) -> psutil.Popen:
        self._scratch = tempfile.TemporaryDirectory(prefix="qcassay-")
        self._log = Path(self._scratch.name) / "output.log"
        self._connection, far_end = Pipe()
        environment = {name: value for name, value in os.environ.items() if not name.startswith("QCASSAY_")}
        environment["QCASSAY_MEMORY_LIMIT_MB"] = str(int(self._memory_limit_mb))
        # PySCF treats its setting as a target and overshoots it, so it gets only a part of the limit.
        environment |= {"TMPDIR": self._scratch.name, "PYSCF_MAX_MEMORY": str(int(0.6 * self._memory_limit_mb))}
        with far_end, self._log.open("wb") as log:
            self._child = psutil.Popen(
                [sys.executable, "-m", "qcassay.workers.sandbox_child", str(far_end.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[far_end.fileno()],
                cwd=self._scratch.name,
                env=environment | _ONE_THREAD,
                start_new_session=True,
            )
        return self._child

    def _wait(self, child: psutil.Popen, seconds: float) -> tuple[str, Any]:
        deadline = time.monotonic() + seconds
        message = ""
        while True:
            if self._connection.poll(_WATCH_SECONDS):
                kind, value = self._connection.recv()
                if kind != "progress":
                    return kind, value
                message = value
            if time.monotonic() > deadline:
                raise CalculationError(f"passed the time limit of {seconds:g} s")
            if child.memory_info().rss > self._memory_limit_mb * 2**20:
                raise CalculationError(f"passed the memory limit of {self._memory_limit_mb:.0f} MB")
            self._pulse(message)

    def _cause_of_death(self, child: psutil.Popen) -> str:
        status = int(child.wait())
        ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        last_words = self._log.read_text(errors="replace")[-500:].strip()
        return f"the engine's process died ({ending}). {last_words}".strip()
