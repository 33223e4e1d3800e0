"""The embedded MongoDB: a real `mongod` on a private socket, with authentication."""

import asyncio
import contextlib
import logging
import os
import re
import secrets
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any
from urllib.parse import quote

import platformdirs
import psutil
from filelock import FileLock
from pymongo import MongoClient
from pymongo.errors import ConnectionFailure, OperationFailure

from qcassay.core.data_folder import DataFolder
from qcassay.core.errors import UnavailableError
from qcassay.core.secrets import write_secret
from qcassay.store.documents import Document

log = logging.getLogger(__name__)

# 8.x is reported to crash on some Linux kernels. A change of series needs a migration of users' folders.
_SERIES = "7.0"
_USER = "qcassay"
_UNAUTHORIZED = 13
_AUTHENTICATION_FAILED = 18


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
        if not (password_file.exists() and re.fullmatch(rb"\w+", password_file.read_bytes().strip())):
            write_secret(password_file, secrets.token_hex(24))
        self._password = password_file.read_text().strip()

    @property
    def uri(self) -> str:
        return f"mongodb://{_USER}:{self._password}@{quote(str(self._socket), safe='')}/qcassay?authSource=admin"

    def keep_running(self) -> None:
        """Start the server unless it is up. It starts again if a cleaner of /tmp has removed its socket."""
        if self._process is not None and self._process.poll() is None and self._socket.exists():
            return
        self._start("--auth")
        if not self._create_user():
            # Whoever can write to the folder has the database's files, so this gives nobody more than they had.
            log.warning("%s does not hold the database's password, so that is reset", self._folder / "password")
            self._start("--noauth")
            self._command("updateUser", _USER, pwd=self._password)
            self._start("--auth")
            self._command("ping")

    def stop(self) -> None:
        self._end()
        shutil.rmtree(self._socket.parent, ignore_errors=True)

    def _start(self, authentication: str) -> None:
        self._end()
        self._end_leftover()
        self._require_private_socket_folder()
        self._process = subprocess.Popen(
            [
                *(self._program, "--dbpath", self._files, authentication, "--quiet", "--wiredTigerCacheSizeGB", "0.5"),
                *("--bind_ip", self._socket, "--nounixsocket"),
                *("--logpath", self._folder / "mongod.log", "--logappend", "--slowms", "10000"),
                *("--setParameter", "diagnosticDataCollectionEnabled=false"),
            ],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            # Ctrl-C must not reach it: workers still have results to write.
            start_new_session=True,
        )

    def _end(self) -> None:
        if self._process is not None:
            self._process.terminate()
            self._process.wait()

    def _require_private_socket_folder(self) -> None:
        """Once it has been removed, anyone could have made another of its name."""
        self._socket.parent.mkdir(mode=0o700, exist_ok=True)
        if self._socket.parent.lstat().st_uid != os.geteuid():
            raise UnavailableError(f"{self._socket.parent} now belongs to another user; start qcassay again")

    def _end_leftover(self) -> None:
        """End the server that a killed predecessor left on this folder."""
        with contextlib.suppress(FileNotFoundError, ValueError, psutil.Error):
            leftover = psutil.Process(int((self._files / "mongod.lock").read_text()))
            if str(self._files) in leftover.cmdline():
                leftover.terminate()
                while leftover.status() != psutil.STATUS_ZOMBIE:
                    time.sleep(0.05)

    def _create_user(self) -> bool:
        """Whether the user has our password. The server lets a local client create the first, and no other."""
        try:
            self._command("createUser", _USER, pwd=self._password, roles=["root"], writeConcern={"j": True})
        except OperationFailure as error:
            if error.code != _UNAUTHORIZED:
                raise
        try:
            with MongoClient[Document](self.uri) as client:
                client.admin.command("ping")
        except OperationFailure as error:
            if error.code != _AUTHENTICATION_FAILED:
                raise
            return False
        return True

    def _command(self, *words: Any, **fields: Any) -> None:
        """Without authentication, as soon as the server is up."""
        address = f"mongodb://{quote(str(self._socket), safe='')}"
        while self._process and self._process.poll() is None:
            with (
                contextlib.suppress(ConnectionFailure),
                MongoClient[Document](address, serverSelectionTimeoutMS=50) as client,
            ):
                client.admin.command(*words, **fields)
                return
        status = self._process and self._process.returncode
        raise UnavailableError(f"mongod ended with status {status}; see {self._folder / 'mongod.log'}")
