"""What a worker tells the queue about one claim, and how often."""

import contextlib
import time
from typing import Any

from qcassay.core.errors import UnavailableError
from qcassay.core.queue import Claim, Outcome, Queue, Report
from qcassay.workers.outbox import Outbox

_NEWS_SECONDS = 2.0
_QUIET_SECONDS = 10.0
_REPORTS_IN_A_LEASE = 4
_PACE_KEPT_SECONDS = 30.0
_PACE_KEPT_REPORTS = 4


class Interrupt(Exception):
    """The claim must end now."""


class Pace:
    """The queue's pace, asked for now and then on behalf of a whole pool."""

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._seconds = 0.0
        self._kept_until = 0.0

    def seconds(self) -> float:
        if time.monotonic() > self._kept_until:
            self._kept_until = time.monotonic() + max(_PACE_KEPT_SECONDS, _PACE_KEPT_REPORTS * self._seconds)
            with contextlib.suppress(UnavailableError):
                self._seconds = self._queue.pace()
        return self._seconds


class Reporter:
    """Each report says how long the next may take, so the pace can change without putting the lease at risk."""

    def __init__(self, claim: Claim, outbox: Outbox, pace: Pace, promised_seconds: float) -> None:
        self.claim = claim
        self.outcomes: list[Outcome] = []
        self._outbox = outbox
        self._pace = pace
        self._promised_seconds = promised_seconds
        self._reported = time.monotonic()

    def beat(self, message: str = "", starting: str | None = None) -> None:
        """Send a heartbeat if one is due. With nothing to tell, one is needed only to keep the lease."""
        wished = _NEWS_SECONDS if self.outcomes or message else _QUIET_SECONDS
        interval = max(min(wished, self.claim.lease_seconds / _REPORTS_IN_A_LEASE), self._promised_seconds)
        if starting or time.monotonic() - self._reported > interval:
            self._promised_seconds = self._pace.seconds()
            still_ours = self._outbox.send("heartbeat", self._report(message=message, starting=starting))
            self._reported = time.monotonic()
            if not still_ours:
                raise Interrupt("the work was cancelled, or its lease lapsed")

    def finish(self, **fields: Any) -> None:
        self._outbox.send("finish", self._report(**fields))

    def _report(self, **fields: Any) -> Report:
        outcomes, self.outcomes = self.outcomes, []
        return Report(
            claim_id=self.claim.id,
            work_id=self.claim.work_id,
            seconds=time.monotonic() - self._reported,
            outcomes=outcomes,
            report_seconds=self._promised_seconds,
            **fields,
        )
