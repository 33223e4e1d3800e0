"""A real `qcassay serve`, as a process of its own."""

import contextlib
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from qcassay.client import Client

QCASSAY = (sys.executable, "-m", "qcassay.cli")


@contextlib.contextmanager
def serving(data: Path, workers: int) -> Iterator[tuple[Client, psutil.Popen]]:
    url = data / "url"
    url.unlink(missing_ok=True)
    command = [*QCASSAY, "serve", "--data", str(data), "--port", "0", "--workers", str(workers)]
    server = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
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


def cpu_seconds(process: psutil.Process) -> float:
    """Of the process and all its living descendants."""
    return sum(sum(each.cpu_times()[:2]) for each in (process, *process.children(recursive=True)))


def peak_memory_gb(process: psutil.Process) -> float:
    """Linux only."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 2**20
