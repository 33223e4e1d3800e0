"""Engine calls in a sandbox, where a crash or a limit is one failed calculation."""

import contextlib
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial

from qcassay.core.calculation import Calculation, Property
from qcassay.core.errors import CalculationError
from qcassay.core.structure import Structure
from qcassay.methods import Method
from qcassay.methods.calculations import Call, as_parts, attempt, calls_for, complete, failed_through
from qcassay.methods.engine import Files
from qcassay.methods.parsing import parse_method
from qcassay.methods.registry import installed
from qcassay.methods.sums import add_up
from qcassay.workers import process_tree
from qcassay.workers.sandbox import Sandbox, SandboxError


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

    def self_test(self, name: str) -> str | None:
        """What is wrong with this engine on this node, if anything."""
        if (engine := installed().engines[name]).probe:
            return self.calculate(engine.probe, [parse_method(engine.examples[0])])[0].failure
        try:
            return self._sandbox.call(f"{__name__}:self_test_here", name, seconds=self._seconds)
        except CalculationError as error:
            return str(error)

    def _attempt(self, call: Call, may_repeat: bool = True) -> Iterator[Calculation]:
        done, failure = 0, None
        try:
            for calculation in self._sandbox.stream(f"{__name__}:attempt_here", call, seconds=self._seconds):
                if calculation.failure:
                    failure = calculation
                else:
                    done += 1
                    yield calculation
        except CalculationError as error:
            if rest := call.models[done:]:
                cause, seconds = (error.cause, error.cpu_seconds) if isinstance(error, SandboxError) else (None, 0.0)
                failure = failure or failed_through(cause, rest[0], call.structure, str(error), seconds)
        if failure and failure.provenance.get("cause") == "node":
            self._sandbox.close()
            if may_repeat:
                # It may have passed: the state that an earlier calculation left, a full disk, the out-of-memory killer.
                yield from self._attempt(call._replace(models=call.models[done:]), may_repeat=False)
                return
        if failure:
            yield failure


# In the sandbox every descendant is an engine's, also one that it keeps running between calculations.
attempt_here = partial(attempt, clock=process_tree.own_cpu_seconds)


def complete_each(calls: Sequence[Call]) -> list[list[Calculation]]:
    return [complete(call, attempt_here) for call in calls]


@cache
def self_test_here(name: str) -> None:
    installed().engines[name].self_test()
