"""The far side of a `Sandbox`: answers calls until its parent goes away."""

import os
import pkgutil
import shutil
import signal
import sys
import threading
import time
from functools import cache
from inspect import isgenerator
from multiprocessing.connection import Connection
from pathlib import Path

import psutil

from qcassay.core.errors import QcassayError
from qcassay.workers import process_tree
from qcassay.workers.sandbox import MARK_VARIABLE


@cache
def _parent() -> Connection:
    return Connection(int(sys.argv[1]))


def tell_progress(message: str) -> None:
    _send("progress", message)


def _send(kind: str, value: object) -> None:
    _parent().send((kind, value, process_tree.own_cpu_seconds()))


def _leave(scratch: Path) -> None:
    process_tree.kill_descendants(psutil.Process(), MARK_VARIABLE, os.environ[MARK_VARIABLE])
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)


def _leave_when_orphaned(scratch: Path) -> None:
    parent = os.getppid()
    while os.getppid() == parent:
        time.sleep(1)
    _leave(scratch)


def _answer(function: str, arguments: tuple[object, ...]) -> None:
    try:
        result = pkgutil.resolve_name(function)(*arguments)
        for item in result if isgenerator(result) else [result]:
            _send("item", item)
    except Exception as error:
        is_foreseen = isinstance(error, QcassayError)
        _send("error" if is_foreseen else "fault", str(error) if is_foreseen else repr(error))
    else:
        _send("end", None)


def serve() -> None:
    # A batch system signals every process of a job; the parent decides when this one ends.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    process_tree.adopt_orphans()
    process_tree.resume_when_orphaned()
    scratch = Path.cwd()
    threading.Thread(target=_leave_when_orphaned, args=[scratch], daemon=True).start()
    try:
        while True:
            _answer(*_parent().recv())
    except (EOFError, ConnectionError):
        _leave(scratch)


if __name__ == "__main__":
    # Through the import, so that callers of `tell_progress` share this module's one connection.
    from qcassay.workers import sandbox_child

    sandbox_child.serve()
