"""What one worker may use."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from qcassay.core.errors import InputError
from qcassay.core.queue import JOBS
from qcassay.core.validation import suggestion
from qcassay.methods.registry import installed


def require_category(category: str) -> None:
    if category not in (known := [*installed().engines, JOBS]):
        hint = suggestion(category, known) or f"; there are {', '.join(known)}"
        raise InputError(f"{category!r} is no engine{hint}")


def offered_categories(only: Iterable[str] = ()) -> tuple[str, ...]:
    """Each engine that is found here, and jobs; or `only` these, which must be found."""
    registry, chosen = installed(), sorted(set(only))
    for category in set(chosen) - {JOBS}:
        require_category(category)
        registry.require(category)
    return tuple(chosen or [*registry.found(), JOBS])


@dataclass(frozen=True)
class WorkerSettings:
    """The limits are for each calculation. `spool` holds results through an outage.

    Work too large for `memory_mb` may have `whole_memory_mb`, while the rest of the pool is idle. Jobs are few and
    large, so one may have `borrowed_memory_mb` if that is more.
    """

    name: str
    spool: Path
    memory_mb: float
    whole_memory_mb: float | None = None
    borrowed_memory_mb: float = 0.0
    categories: tuple[str, ...] = field(default_factory=offered_categories)
    time_limit_seconds: float = 24 * 3600
    walltime_seconds: float = math.inf
    idle_seconds: float = math.inf
    cores_per_calculation: int = 1

    @property
    def job_memory_mb(self) -> float:
        return max(self.memory_mb, self.borrowed_memory_mb)
