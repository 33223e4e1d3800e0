"""The files of a data folder."""

import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from filelock import BaseFileLock, FileLock

from qcassay.core.errors import NotFoundError

# Names the user's own MongoDB. It is no option, because a process list would show its password.
URI_VARIABLE = "QCASSAY_MONGODB_URI"


def default_data_folder() -> Path:
    return Path(os.environ.get("QCASSAY_DATA") or platformdirs.user_data_path("qcassay"))


@dataclass(frozen=True)
class DataFolder:
    path: Path

    def lock(self) -> BaseFileLock:
        """Held by the one process that runs the folder's database. Entering it raises `filelock.Timeout` if held."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(self.path / "lock", timeout=0)

    def require_store(self) -> None:
        """For a command that only reads or steers, to which a mistyped folder must not look like an empty store."""
        if not (os.environ.get(URI_VARIABLE) or self.database.is_dir() or self.launchpad.exists()):
            raise NotFoundError(
                f"{self.path} holds no database; check --data, or make one with `qcassay run` or `serve`"
            )

    @property
    def database(self) -> Path:
        """The embedded MongoDB's files."""
        return self.path / "db"

    @property
    def token(self) -> Path:
        return self.path / "token"

    @property
    def url(self) -> Path:
        """There while a server runs on the folder."""
        return self.path / "url"

    @property
    def launchpad(self) -> Path:
        """The database's address, for `lpad -l`. It is JSON, which is also YAML."""
        return self.path / "my_launchpad.yaml"

    @property
    def spool(self) -> Path:
        return self.path / "spool"
