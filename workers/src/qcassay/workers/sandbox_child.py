"""The far side of a `Sandbox`: answers calls until its parent goes away."""

import os
import pkgutil
import shutil
import signal
import sys
import threading
import time
from functools import cache
from itertools import starmap
from multiprocessing.connection import Connection
from pathlib import Path

from qcassay.core.errors import QcassayError


@cache
def _parent() -> Connection:
    return Connection(int(sys.argv[1]))


def tell_progress(message: str) -> None:
    _parent().send(("progress", message))


def call_each(function: str, calls: list[tuple[object, ...]]) -> list[object]:
    return list(starmap(pkgutil.resolve_name(function), calls))


def _leave(scratch: Path) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)


def _leave_when_orphaned(scratch: Path) -> None:
    parent = os.getppid()
    while os.getppid() == parent:
        time.sleep(1)
    _leave(scratch)


def serve() -> None:
    # A batch system signals every process of a job; the parent decides when this one ends.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    scratch = Path.cwd()
    threading.Thread(target=_leave_when_orphaned, args=[scratch], daemon=True).start()
    try:
        while True:
            function, arguments = _parent().recv()
            try:
                answer = ("result", pkgutil.resolve_name(function)(*arguments))
            except Exception as error:
                answer = ("error", str(error) if isinstance(error, QcassayError) else repr(error))
            _parent().send(answer)
    except (EOFError, ConnectionError):
        _leave(scratch)


if __name__ == "__main__":
    # Through the import, so that callers of `tell_progress` share this module's one connection.
    from qcassay.workers import sandbox_child

    sandbox_child.serve()
