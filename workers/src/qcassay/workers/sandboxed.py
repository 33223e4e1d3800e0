"""Engine calls in a sandbox, where a crash or a limit is one failed calculation."""

import contextlib
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from qcassay.core.calculation import Calculation, Property
from qcassay.core.errors import CalculationError
from qcassay.core.structure import Structure
from qcassay.methods import Method
from qcassay.methods.calculations import Call, as_parts, attempt, calls_for, complete
from qcassay.methods.engine import Files
from qcassay.methods.sums import add_up
from qcassay.workers import process_tree
from qcassay.workers.sandbox import CrashError, Sandbox, SandboxError


class SandboxedEngines:
    """The time limit is for each model's calculation."""

    def __init__(self, sandbox: Sandbox, time_limit_seconds: float = math.inf) -> None:
        self._sandbox = sandbox
        self._seconds = time_limit_seconds

    def calculate(
        self, structure: Structure, methods: Sequence[Method], properties: Iterable[Property] = (), files: Files = {}
    ) -> list[Calculation]:
        """As `qcassay.methods.calculate`."""
        calls = calls_for(structure, methods, frozenset(properties), files)
        parts = as_parts(calls, self.run(calls, together=False))
        return [add_up(method, structure, parts) for method in methods]

    def run(self, calls: Sequence[Call], together: bool) -> list[list[Calculation]]:
        """Quick calls go `together`, in one trip. If that goes wrong they run singly, so only the culprit fails."""
        if together:
            with contextlib.suppress(CalculationError):
                return self._sandbox.call(f"{__name__}:complete_each", calls, seconds=self._seconds)
        return [complete(call, self._attempt) for call in calls]

    def _attempt(self, call: Call, crashes_allowed: int = 1) -> Iterator[Calculation]:
        done = 0
        try:
            for calculation in self._sandbox.stream(f"{__name__}:attempt_here", call, seconds=self._seconds):
                done += 1
                yield calculation
        except CalculationError as error:
            if not (rest := call.models[done:]):
                return
            if isinstance(error, CrashError) and crashes_allowed:
                # The cause may lie outside this calculation: an earlier one, or the system's out-of-memory killer.
                yield from self._attempt(call._replace(models=rest), crashes_allowed - 1)
            else:
                seconds = error.cpu_seconds if isinstance(error, SandboxError) else 0.0
                yield Calculation.failed(rest[0].name, call.structure, str(error), seconds)


# In the sandbox every descendant is an engine's, also one that it keeps running between calculations.
attempt_here = partial(attempt, clock=process_tree.own_cpu_seconds)


def complete_each(calls: Sequence[Call]) -> list[list[Calculation]]:
    return [complete(call, attempt_here) for call in calls]
