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

_TOKEN_VARIABLE = "QCASSAY_TOKEN"
SECRET_VARIABLES = (_TOKEN_VARIABLE, URI_VARIABLE)


@contextlib.contextmanager
def open_queue(server: str | None) -> Iterator[Queue]:
    if server:
        with Client(server) as client:
            yield client.queue
    elif uri := os.environ.get(URI_VARIABLE):
        from qcassay.store import Store

        with Store.connect(uri, may_migrate=False) as store:
            yield store.queue
    else:
        raise InputError(f"give --server URL with {_TOKEN_VARIABLE} set, or set {URI_VARIABLE}")


def secret_variable(server: str | None) -> str:
    return _TOKEN_VARIABLE if server else URI_VARIABLE


def queue_address(server: str | None) -> str:
    """What tells this queue from others, without any password."""
    return server or os.environ.get(URI_VARIABLE, "").partition("?")[0].rpartition("@")[2]


def default_spool(server: str | None) -> Path:
    """One folder for each queue, so that results never go to another."""
    digest = hashlib.sha256(queue_address(server).encode()).hexdigest()
    return platformdirs.user_state_path("qcassay") / "spool" / digest[:16]
