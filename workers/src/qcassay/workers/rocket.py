"""Runs one of our Fireworks for a stock `rlaunch`, with the same lease and reports as our own workers."""

import os
import socket
import time
from pathlib import Path
from typing import Any

from qcassay.core.queue import Claim
from qcassay.store import Store
from qcassay.store.documents import Database
from qcassay.store.launchpad import Checkout
from qcassay.workers.allocation import granted_memory_mb
from qcassay.workers.runner import Runner
from qcassay.workers.settings import WorkerSettings


def run(database: Database, fw_id: int, spec: dict[str, Any]) -> None:
    """`rlaunch` closes the Firework when this returns, so it goes on until nothing is left."""
    queue = Store(database).queue
    settings = WorkerSettings(f"{socket.gethostname()}:rlaunch-{os.getpid()}", Path("spool"), granted_memory_mb())
    with Runner(queue, settings, must_stop=lambda: False) as runner:
        while (claim := queue.lease(Checkout(fw_id, None, spec), settings.name)) != "closed":
            if isinstance(claim, Claim):
                runner.run(claim)
            else:
                time.sleep(1)
