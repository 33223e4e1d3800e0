"""Runs our Fireworks for a stock `rlaunch`, with the same leases and reports as our own workers."""

import atexit
import contextlib
import logging
import os
import signal
import socket
import tempfile
import threading
from functools import cache
from pathlib import Path
from typing import Any

from qcassay.core.errors import QcassayError, UnavailableError
from qcassay.core.queue import Claim
from qcassay.store import DatabaseError, Store
from qcassay.store.documents import Database
from qcassay.store.launchpad import Checkout
from qcassay.workers.allocation import granted_memory_mb, stop_on_signals
from qcassay.workers.runner import Runner
from qcassay.workers.settings import WorkerSettings

log = logging.getLogger(__name__)


def run(database: Database, fw_id: int, spec: dict[str, Any]) -> None:
    """`rlaunch` closes the Firework when this returns, so it goes on until nothing is left."""
    _rocket(database).run(Checkout(fw_id, None, spec))


class _Rocket:
    def __init__(self, database: Database) -> None:
        self._store = Store(database)
        self._stop = threading.Event()
        name = f"{socket.gethostname()}:rlaunch-{os.getpid()}"
        self._resources = contextlib.ExitStack()
        atexit.register(self._resources.close)
        spool = Path(self._resources.enter_context(tempfile.TemporaryDirectory(prefix="qcassay-")))
        settings = WorkerSettings(name, spool, granted_memory_mb())
        self._runner = self._resources.enter_context(Runner(self._store.queue, settings, self._stop.is_set))
        self._offer = self._runner.offer(broken={})

    def run(self, checkout: Checkout) -> None:
        self._store.workers.greet(self._offer)
        launch = self._launch(checkout)
        with stop_on_signals(self._stop):
            while not self._stop.is_set():
                try:
                    if self._take_turn(checkout, launch) == "closed":
                        return
                except (UnavailableError, DatabaseError, OSError) as error:
                    log.warning("%s", error)
                    self._stop.wait(2)
                except QcassayError as error:
                    log.error("rlaunch stops: %s", error)
                    self._stop.set()
        with contextlib.suppress(DatabaseError):
            if self._launch(checkout) == launch:
                self._store.fireworks.requeue(checkout.fw_id, launch or ())
        self._resources.close()
        # FireWorks would catch any exception, even SystemExit, and go on to the next Firework.
        signal.raise_signal(signal.SIGTERM)

    def _take_turn(self, checkout: Checkout, launch: tuple[int, ...] | None) -> Claim | str:
        self._runner.outbox.flush()
        if self._launch(checkout) != launch:
            # FireWorks cannot close a launch that is gone, so there is no going on to the next one.
            raise QcassayError("its Firework was cancelled, or has gone to another worker")
        claim = self._store.queue.lease(checkout, self._offer)
        if isinstance(claim, Claim):
            self._runner.run_alone(claim, self._offer)
        elif claim == "held":
            self._stop.wait(1)
        return claim

    def _launch(self, checkout: Checkout) -> tuple[int, ...] | None:
        return dict(self._store.fireworks.checked_out()).get(checkout.fw_id)


# One for all Fireworks of a `rapidfire`, which saves starting the engine's process for each.
_rocket = cache(_Rocket)
