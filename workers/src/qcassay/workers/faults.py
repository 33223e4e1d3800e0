"""Telling the faults of a node, and of its limits, from those of the work."""

from collections.abc import Iterable

from qcassay.core.errors import QcassayError
from qcassay.core.queue import Needs, Offer
from qcassay.methods.calculations import Cause
from qcassay.workers.sandbox import Sandbox
from qcassay.workers.sandboxed import SandboxedEngines
from qcassay.workers.scratch import require_scratch

_SELF_TEST_SECONDS = 300.0
# Another attempt is worth its time only with this much more than the last had.
MORE = 1.2


class BrokenNodeError(QcassayError):
    """This node cannot serve a category of work, through no fault of the work."""

    def __init__(self, category: str, cause: object) -> None:
        super().__init__(f"this node cannot run {category}: {cause}")
        self.category = category


def require_engines(sandbox: Sandbox, engines: Iterable[str], category: str) -> None:
    """Raise a `BrokenNodeError` if one fails its self-test, or an `OSError` if that may be the disk's doing."""
    unhurried = SandboxedEngines(sandbox, _SELF_TEST_SECONDS)
    for engine in engines:
        if fault := unhurried.self_test(engine):
            require_scratch(sandbox.scratch_files())
            raise BrokenNodeError(category, fault)


def needs_after(cause: Cause, offer: Offer, memory_mb: float, seconds: float) -> Needs:
    """What another attempt needs, after one that had this memory and this time."""
    if cause == "node":
        return Needs(other_than=(offer.node,))
    return Needs(memory_mb=MORE * memory_mb) if cause == "memory" else Needs(seconds=MORE * seconds)
