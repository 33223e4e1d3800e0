"""What one worker may use."""

import math
from dataclasses import dataclass
from pathlib import Path

from qcassay.core.queue import CATEGORIES


@dataclass(frozen=True)
class WorkerSettings:
    """The limits are for each calculation. `spool` holds results through an outage.

    Work too large for `memory_mb` may have `whole_memory_mb`, while the rest of the pool is idle.
    """

    name: str
    spool: Path
    memory_mb: float
    whole_memory_mb: float | None = None
    categories: tuple[str, ...] = CATEGORIES
    time_limit_seconds: float = 24 * 3600
    walltime_seconds: float = math.inf
    idle_seconds: float = math.inf
