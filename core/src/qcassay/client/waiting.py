"""Polling until something on the server has ended."""

import time
from collections.abc import Callable
from typing import TypeVar

from qcassay.core.campaign import CampaignStatus
from qcassay.core.status import Artifact, StudyStatus

Status = TypeVar("Status", bound=StudyStatus | Artifact | CampaignStatus)


def wait_for(look: Callable[[], Status], on_progress: Callable[[Status], None] | None = None) -> Status:
    """The first status that is neither waiting nor running. `on_progress` sees every status."""
    started = time.monotonic()
    while True:
        status = look()
        if on_progress:
            on_progress(status)
        if status.state not in ("waiting", "running"):
            return status
        time.sleep(min(0.05 + (time.monotonic() - started) / 100, 2.0))
