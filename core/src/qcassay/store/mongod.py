"""The embedded MongoDB: a real `mongod` on a private socket, with authentication."""

import asyncio
import contextlib
import logging
import os
import secrets
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import quote

import platformdirs
import psutil
from filelock import FileLock
from pymongo import MongoClient
from pymongo.errors import ConnectionFailure, OperationFailure

from qcassay.core.data_folder import DataFolder
from qcassay.core.errors import UnavailableError
from qcassay.core.secrets import write_secret

log = logging.getLogger(__name__)

# 8.x is reported to crash on some Linux kernels. A change of series needs a migration of users' folders.
_SERIES = "7.0"
_USER = "qcassay"
_UNAUTHORIZED = 13


def installed_mongod() -> Path:
    """The program, installed from conda-forge into the user's cache at the first call."""
    if chosen := os.environ.get("QCASSAY_MONGOD"):
        return Path(chosen)
    prefix = platformdirs.user_cache_path("qcassay", ensure_exists=True) / f"mongodb-{_SERIES}"
    complete = prefix / "complete"
    with FileLock(f"{prefix}.lock"):
        if not complete.exists():
            log.info("Installing MongoDB %s into %s (once)", _SERIES, prefix)
            asyncio.run(_install(prefix))
            complete.touch()
    return prefix / "bin" / "mongod"


async def _install(prefix: Path) -> None:
    import rattler

    try:
        records = await rattler.solve(
            ["conda-forge"], [f"mongodb {_SERIES}.*"], virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, show_progress=False)
    except Exception as error:
        raise UnavailableError(
            f"MongoDB could not be installed from conda-forge: {error}. "
            "Set QCASSAY_MONGOD to a mongod program, or QCASSAY_MONGODB_URI to a running server."
        ) from error


class Mongod:
    """One `mongod` on `folder`. The caller makes sure that no other `Mongod` is using that folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._files = DataFolder(self._folder).database
        self._files.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._program = installed_mongod()
        # A socket's path is limited to about 100 bytes, which rules out the data folder and TMPDIR.
        self._socket = Path(tempfile.mkdtemp(prefix="qcassay-", dir="/tmp")) / "mongod.sock"
        self._process: subprocess.Popen[bytes] | None = None
        password_file = self._folder / "password"
        if not password_file.exists():
            write_secret(password_file, secrets.token_hex(24))
        self._password = password_file.read_text().strip()

    @property
    def uri(self) -> str:
        return f"mongodb://{_USER}:{self._password}@{quote(str(self._socket), safe='')}/qcassay?authSource=admin"

    def keep_running(self) -> None:
        """Start the server unless it is up."""
        if self._process is None or self._process.poll() is not None:
            self._end_leftover()
            self._process = subprocess.Popen(
                [
                    *(self._program, "--dbpath", self._files, "--auth", "--quiet", "--wiredTigerCacheSizeGB", "0.5"),
                    *("--bind_ip", self._socket, "--nounixsocket"),
                    *("--logpath", self._folder / "mongod.log", "--logappend", "--slowms", "10000"),
                    *("--setParameter", "diagnosticDataCollectionEnabled=false"),
                ],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                # Ctrl-C must not reach it: workers still have results to write.
                start_new_session=True,
            )
            self._create_user(self._process)

    def stop(self) -> None:
        if self._process is not None:
            self._process.terminate()
            self._process.wait()
        shutil.rmtree(self._socket.parent, ignore_errors=True)

    def _end_leftover(self) -> None:
        """End the server that a killed predecessor left on this folder."""
        with contextlib.suppress(FileNotFoundError, ValueError, psutil.Error):
            leftover = psutil.Process(int((self._files / "mongod.lock").read_text()))
            if str(self._files) in leftover.cmdline():
                leftover.terminate()
                while leftover.status() != psutil.STATUS_ZOMBIE:
                    time.sleep(0.05)

    def _create_user(self, process: subprocess.Popen[bytes]) -> None:
        """Wait for the server. It lets a local client create the first user, and refuses once there is one."""
        address = f"mongodb://{quote(str(self._socket), safe='')}"
        while process.poll() is None:
            try:
                with MongoClient[dict[str, object]](address, serverSelectionTimeoutMS=50) as client:
                    client.admin.command(
                        "createUser", _USER, pwd=self._password, roles=["root"], writeConcern={"j": True}
                    )
            except ConnectionFailure:
                continue
            except OperationFailure as error:
                if error.code != _UNAUTHORIZED:
                    raise
            return
        raise UnavailableError(f"mongod ended with status {process.returncode}; see {self._folder / 'mongod.log'}")
