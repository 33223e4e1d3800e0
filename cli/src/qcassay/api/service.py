"""Reaching a service: a remote one, the one already running on a data folder, or one started for this call."""

import contextlib
import hashlib
import logging
import signal
import socket
import threading
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import Timeout

from qcassay.client import Client
from qcassay.core.data_folder import DataFolder
from qcassay.core.errors import ConflictError

if TYPE_CHECKING:
    from concurrent.futures import Future

    from qcassay.server.service import Service

log = logging.getLogger(__name__)

_MB_PER_WORKER = 2000


@contextlib.contextmanager
def connected(data: Path, server: str | None, workers: int | None = 0) -> Iterator[Client]:
    """`workers` (None for one a core) applies only where the service is started here."""
    with contextlib.ExitStack() as stack:
        address = (server, None) if server else _running_on(DataFolder(data))
        while address is None:
            try:
                service = stack.enter_context(local_service(data, workers, is_shared=False))
                service.store.engines.are_final = workers != 0
                address = service.url, service.token
            except ConflictError:
                address = _running_on(DataFolder(data))
        yield stack.enter_context(Client(*address))


@contextlib.contextmanager
def local_service(data: Path, workers: int | None, **options: Any) -> Iterator["Service"]:
    """The database, the server and workers, in this process. `options` are those of `run_service`."""
    from qcassay.server.service import run_service
    from qcassay.workers.allocation import granted_cores, granted_memory_mb
    from qcassay.workers.daemon import pool
    from qcassay.workers.settings import WorkerSettings

    folder = DataFolder(data)
    memory_mb = granted_memory_mb()
    cores = min(granted_cores(), max(1, int(memory_mb // _MB_PER_WORKER))) if workers is None else workers
    name = f"{socket.gethostname()}:local-{hashlib.sha256(bytes(data.resolve())).hexdigest()[:6]}"
    settings = WorkerSettings(
        name,
        folder.spool,
        memory_mb / max(cores, 1),
        whole_memory_mb=memory_mb if cores > 1 else None,
        borrowed_memory_mb=memory_mb / 2,
    )
    with _terminate_as_interrupt(), run_service(folder, **options) as service:
        # Only one process holds the folder, so any lease in this name is a dead one's.
        service.reaper.reap_workers(name)
        with pool(service.store.queue, settings, cores, threading.Event()) as running:
            for worker in running:
                worker.add_done_callback(partial(_report_failure, service))
            yield service


def _running_on(folder: DataFolder) -> tuple[str, str] | None:
    """The address and token of the folder's server, once it is up; None if nothing holds the folder."""
    while True:
        with contextlib.suppress(Timeout), folder.lock():
            return None
        with contextlib.suppress(FileNotFoundError):
            return folder.url.read_text(), folder.token.read_text()
        time.sleep(0.1)


@contextlib.contextmanager
def _terminate_as_interrupt() -> Iterator[None]:
    """So that SIGTERM and a closed terminal also stop the workers and the database in good order."""
    endings = (signal.SIGTERM, signal.SIGHUP) if threading.current_thread() is threading.main_thread() else ()
    signals = [number for number in endings if signal.getsignal(number) == signal.SIG_DFL]
    for number in signals:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in signals:
            signal.signal(number, signal.SIG_DFL)


def _report_failure(service: "Service", worker: "Future[None]") -> None:
    if error := worker.exception():
        log.error("A worker has stopped: %s", error)
        service.faults.append("a local worker has stopped; see the log")
