"""Processes: a real `qcassay serve`, work in a fresh interpreter, and the CPU time and memory that they take."""

import contextlib
import multiprocessing
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import IO, Any

import psutil

from qcassay.client import Client

QCASSAY = (sys.executable, "-m", "qcassay.cli")


@contextlib.contextmanager
def serving(
    data: Path, workers: int, *options: str, stderr: IO[bytes] | int = subprocess.DEVNULL
) -> Iterator[tuple[Client, psutil.Popen]]:
    url = data / "url"
    url.unlink(missing_ok=True)
    command = [*QCASSAY, "serve", "--data", str(data), "--port", "0", "--workers", str(workers), *options]
    server = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=stderr, start_new_session=True)
    try:
        while not url.exists():
            if server.poll() is not None:
                raise RuntimeError(f"the server ended with status {server.returncode}")
            time.sleep(0.05)
        with Client(url.read_text(), (data / "token").read_text()) as client:
            yield client, server
    finally:
        server.terminate()
        server.wait()


def in_new_process(work: Callable[..., Any], *arguments: object) -> Any:
    """So that the peak memory is this work's alone."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """This process's CPU seconds, and the result."""
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def children_cpu_seconds() -> float:
    """Of the child processes that have ended."""
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def cpu_seconds(process: psutil.Process) -> float:
    """Of the process and all its living descendants."""
    return sum(sum(each.cpu_times()[:2]) for each in (process, *process.children(recursive=True)))


def analysts_of(server: psutil.Process) -> list[psutil.Process]:
    found = []
    for child in server.children():
        with contextlib.suppress(psutil.Error):
            found += [child] if "qcassay.server.analyst" in child.cmdline() else []
    return found


def peak_memory_gb(process: psutil.Process) -> float:
    """With a server's analysts. Linux only."""
    statuses = (Path(f"/proc/{each.pid}/status").read_text() for each in (process, *analysts_of(process)))
    return sum(int(status.partition("VmHWM:")[2].split()[0]) for status in statuses) / 2**20
