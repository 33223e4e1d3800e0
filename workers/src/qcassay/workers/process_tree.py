"""A process with all that it has started: their memory, their CPU time, and their end."""

import contextlib
import ctypes
import os
import signal
import sys
import time
from collections import defaultdict
from functools import lru_cache

import psutil

from qcassay.core.cpu_time import cpu_time

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
# Listing every process is slow on a large node, so all the sandboxes of a worker share one list for this long.
_LIST_SECONDS = 0.5


def adopt_orphans() -> None:
    """A program that detaches itself then stays among this process's descendants."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def resume_when_orphaned() -> None:
    """Or a process that is paused when its parent dies would stay so for ever."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGCONT), 0, 0, 0)


def signal_all(root: psutil.Process, number: int) -> None:
    with contextlib.suppress(psutil.Error):
        root.send_signal(number)
    for process in _descendants(root):
        with contextlib.suppress(psutil.Error):
            process.send_signal(number)


def memory_mb(root: psutil.Process) -> float:
    total, members = 0, [root.pid]
    children = _children(int(time.monotonic() / _LIST_SECONDS))
    for pid in members:
        members += [child for child in children.get(pid, ()) if child not in members]
        with contextlib.suppress(psutil.Error):
            total += psutil.Process(pid).memory_info().rss
    return total / 2**20


def cpu_seconds(root: psutil.Process) -> float:
    return sum(map(_cpu_seconds, [root, *root.children(recursive=True)]))


def own_cpu_seconds() -> float:
    """The same for this process, finer and far quicker while nothing that it has started is running."""
    running = psutil.Process().children(recursive=True) if _has_children() else ()
    return cpu_time() + sum(map(_cpu_seconds, running))


def _cpu_seconds(process: psutil.Process) -> float:
    """Its own, and that of the children that it has waited for."""
    with contextlib.suppress(psutil.Error):
        times = process.cpu_times()
        return times.user + times.system + times.children_user + times.children_system
    return 0.0


def _has_children() -> bool:
    """Far quicker than listing them."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def kill_descendants(root: psutil.Process, variable: str, mark: str) -> None:
    """Once `root` has died its descendants have other parents, and are known by the `mark` in their environment."""
    while found := {*_descendants(root), *_marked(variable, mark)} - {root}:
        for process in found:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        time.sleep(0.01)


def _descendants(root: psutil.Process) -> list[psutil.Process]:
    with contextlib.suppress(psutil.Error):
        return [each for each in root.children(recursive=True) if _is_alive(each)]
    return []


def _marked(variable: str, mark: str) -> list[psutil.Process]:
    """A dead process has no environment."""
    found = []
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error):
            if (process := psutil.Process(pid)).environ().get(variable) == mark:
                found.append(process)
    return found


def _is_alive(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@lru_cache(maxsize=1)
def _children(tick: int) -> dict[int, list[int]]:
    children = defaultdict(list)
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error):
            children[psutil.Process(pid).ppid()].append(pid)
    return children
