"""A file in which a worker shows how far it has come, for `qcassay batch` and for a container's health check."""

import logging
import threading
import time
from pathlib import Path
from typing import Any

from qcassay.core.queue import Claim, Offer, Queue, Report

log = logging.getLogger(__name__)

_STAGES = ("idle", "claimed", "delivered")
_REFRESH_SECONDS = 10.0


class WatchedQueue:
    """A `Queue` that keeps the furthest stage reached in a file, which stays fresh while the queue answers."""

    def __init__(self, queue: Queue, path: Path) -> None:
        self._queue, self._path = queue, path
        self._lock = threading.Lock()
        self._stage, self._written = -1, 0.0

    def claim(self, offer: Offer) -> Claim | None:
        claim = self._queue.claim(offer)
        self._reach("claimed" if claim else "idle")
        return claim

    def heartbeat(self, report: Report) -> bool:
        still_ours = self._queue.heartbeat(report)
        self._reported(report)
        return still_ours

    def finish(self, report: Report) -> None:
        self._queue.finish(report)
        self._reported(report)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._queue, name)

    def _reported(self, report: Report) -> None:
        self._reach("delivered" if report.outcomes or report.failure or report.result is not None else "idle")

    def _reach(self, name: str) -> None:
        with self._lock:
            stage = max(self._stage, _STAGES.index(name))
            if stage > self._stage or time.monotonic() - self._written > _REFRESH_SECONDS:
                self._stage, self._written = stage, time.monotonic()
                try:
                    self._path.write_text(_STAGES[stage])
                except OSError as error:
                    log.warning("The health file cannot be written: %s", error)
