"""A worker's way to its queue: over HTTP, or straight to the database."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from qcassay.client import Client
from qcassay.core.data_folder import URI_VARIABLE
from qcassay.core.errors import InputError
from qcassay.core.queue import Queue


@contextlib.contextmanager
def open_queue(server: str | None) -> Iterator[Queue]:
    if server:
        with Client(server) as client:
            yield client.queue
    elif uri := os.environ.get(URI_VARIABLE):
        from qcassay.store import Store

        with Store.connect(uri) as store:
            yield store.queue
    else:
        raise InputError(f"give --server URL with QCASSAY_TOKEN set, or set {URI_VARIABLE}")


def default_spool(server: str | None) -> Path:
    """One folder for each queue, so that results never go to another."""
    address = server or os.environ.get(URI_VARIABLE, "")
    return platformdirs.user_state_path("qcassay") / "spool" / hashlib.sha256(address.encode()).hexdigest()[:16]
