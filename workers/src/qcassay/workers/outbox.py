"""Delivers a worker's reports, and keeps on the node's disk those that cannot be delivered yet."""

import contextlib
import logging
import secrets
import time
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from qcassay.core.errors import AccessError, InputError, UnavailableError
from qcassay.core.queue import Queue, Report

log = logging.getLogger(__name__)

Kind = Literal["heartbeat", "finish"]


class Outbox:
    """Any worker that shares the folder delivers what another has left, since a repeated report does no harm."""

    def __init__(self, queue: Queue, folder: Path) -> None:
        self._queue = queue
        self._folder = folder

    def send(self, kind: Kind, report: Report) -> bool:
        """Whether the claim may go on."""
        try:
            self.flush()
            return self._deliver(kind, report)
        except UnavailableError as error:
            log.warning("%s; results wait in %s", error, self._folder)
            self._keep(kind, report)
            return True
        except AccessError:
            self._keep(kind, report)
            raise

    def flush(self) -> None:
        """Deliver what waits, oldest first, or raise an `UnavailableError`."""
        for path in sorted([*self._folder.glob("*.heartbeat"), *self._folder.glob("*.finish")]):
            with contextlib.suppress(FileNotFoundError):
                # A file cut short by a power failure is dropped: its calculations simply run again.
                with contextlib.suppress(ValidationError):
                    self._deliver(path.suffix[1:], Report.model_validate_json(path.read_bytes()))
                path.unlink()

    def _deliver(self, kind: str, report: Report) -> bool:
        try:
            if kind == "heartbeat":
                return self._queue.heartbeat(report)
            self._queue.finish(report)
        except AccessError:
            raise
        except InputError as error:
            # It would be refused for ever. Its work runs again, and is set aside if that keeps happening.
            log.error("The server refused a report, which is dropped: %s", error)
        return False

    def _keep(self, kind: Kind, report: Report) -> None:
        if report.outcomes or kind == "finish":
            draft = self._folder / f"{time.time_ns()}-{secrets.token_hex(4)}.draft"
            try:
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                draft.write_text(report.model_dump_json(), encoding="utf-8")
                draft.rename(draft.with_suffix(f".{kind}"))
            except OSError as error:
                log.error("Results cannot be kept, and will be computed again: %s", error)
