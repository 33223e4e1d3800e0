import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from qcassay.core.submission import Submission


@pytest.fixture
def bonds():
    """A study of H2 at several lengths."""

    def study(count, methods=("gfn2",)):
        structures = [
            {"symbols": ["H", "H"], "coordinates_angstrom": [[0, 0, 0], [0, 0, 0.6 + 0.4 * step / count]]}
            | {"multiplicity": 1}
            for step in range(count)
        ]
        return Submission.model_validate({"name": "bonds", "methods": methods, "structures": structures})

    return study


@pytest.fixture
def eventually():
    def wait(condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, "timed out"
            time.sleep(0.1)
        return value

    return wait


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Puts a shell script on the PATH, where this environment's own commands are too."""
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]]))

    def write(name, script):
        (folder / name).write_text(f"#!/bin/bash\n{script}\n")
        (folder / name).chmod(0o700)

    return write


class Processes:
    """Runs commands in `folder`, behind `prefix`."""

    def __init__(self, folder):
        self.folder, self.prefix, self.started = folder, [], []

    def run(self, *command, check=True, **options):
        done = subprocess.run(
            [*self.prefix, *map(str, command)], cwd=self.folder, capture_output=True, text=True, timeout=900, **options
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def start(self, name, *command, **options):
        """Its output goes to `<name>.log`."""
        with (self.folder / f"{name}.log").open("w") as log:
            words = [*self.prefix, *map(str, command)]
            self.started.append(subprocess.Popen(words, cwd=self.folder, stdout=log, stderr=log, **options))
        return self.started[-1]


@pytest.fixture
def processes(tmp_path, monkeypatch, program):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    running = Processes(tmp_path)
    yield running
    for process in reversed(running.started):
        process.terminate()
        try:
            process.wait(60)
        except subprocess.TimeoutExpired:
            process.kill()


@pytest.fixture
def isolated(processes):
    """Processes with mounts of their own, and a network of their own that has only loopback. Both end with them."""
    from qcassay.store.mongod import installed_mongod

    if not all(map(shutil.which, ("unshare", "nsenter", "ip"))):
        pytest.skip("util-linux and iproute2 are needed")
    if processes.run("unshare", "--net", "--mount", "true", check=False).returncode:
        pytest.skip("this user may not make network namespaces")
    # While there still is a network to install it from.
    installed_mongod()
    hold = ["unshare", "--net", "--mount", "sh", "-c", "echo; exec sleep 3600"]
    holder = subprocess.Popen(hold, stdout=subprocess.PIPE)
    processes.started.append(holder)
    with holder.stdout:
        holder.stdout.readline()
    processes.prefix = ["nsenter", f"--target={holder.pid}", "--net", "--mount", f"--wd={processes.folder}"]
    processes.run("ip", "link", "set", "lo", "up")
    return processes
