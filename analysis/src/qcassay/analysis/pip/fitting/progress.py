"""A fit's progress, counted in the CPU seconds that its steps are expected to take."""

from collections.abc import Callable
from dataclasses import dataclass

Progress = Callable[[str, int, int], None]
Advance = Callable[[float], None]

_STEPS = 1000


@dataclass
class Meter:
    progress: Progress | None = None
    total_seconds: float = 1.0
    done_seconds: float = 0.0

    def stage(self, name: str, seconds_each: float = 1.0) -> Advance:
        """Announces a stage. The result is told the units of work as they are done."""

        def advance(units: float) -> None:
            self.done_seconds += units * seconds_each
            if self.progress:
                self.progress(name, min(round(_STEPS * self.done_seconds / self.total_seconds), _STEPS - 1), _STEPS)

        advance(0)
        return advance

    def finish(self) -> None:
        if self.progress:
            self.progress("Done", _STEPS, _STEPS)
