"""Delivers a worker's reports, and keeps on the node's disk those that cannot be delivered yet."""

import contextlib
import logging
import secrets
import time
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from qcassay.core.errors import QcassayError, UnavailableError
from qcassay.core.queue import Queue, Report

log = logging.getLogger(__name__)

Kind = Literal["heartbeat", "finish"]


class Outbox:
    """Any worker that shares the folder delivers what another has left, since a repeated report does no harm."""

    def __init__(self, queue: Queue, folder: Path) -> None:
        self._queue = queue
        self._folder = folder
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def send(self, kind: Kind, report: Report) -> bool:
        """False only if the queue has said that the lease is lost."""
        try:
            self.flush()
            return self._deliver(kind, report)
        except QcassayError as error:
            if report.outcomes or kind == "finish":
                draft = self._folder / f"{time.time_ns()}-{secrets.token_hex(4)}.draft"
                draft.write_text(report.model_dump_json(), encoding="utf-8")
                draft.rename(draft.with_suffix(f".{kind}"))
            if not isinstance(error, UnavailableError):
                raise
            log.warning("%s; results wait in %s", error, self._folder)
            return True

    def flush(self) -> None:
        """Deliver what waits, oldest first, or raise an `UnavailableError`."""
        for path in sorted([*self._folder.glob("*.heartbeat"), *self._folder.glob("*.finish")]):
            with contextlib.suppress(FileNotFoundError):
                # A file cut short by a power failure is dropped: its calculations simply run again.
                with contextlib.suppress(ValidationError):
                    self._deliver(path.suffix[1:], Report.model_validate_json(path.read_bytes()))
                path.unlink()

    def _deliver(self, kind: str, report: Report) -> bool:
        if kind == "heartbeat":
            return self._queue.heartbeat(report)
        self._queue.finish(report)
        return True
