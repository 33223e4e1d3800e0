"""Temporary folders, on a disk that may fill up or be cleaned at any time."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

_ROOM_BYTES = 2**20


def new_scratch() -> tempfile.TemporaryDirectory[str]:
    Path(tempfile.gettempdir()).mkdir(mode=0o700, parents=True, exist_ok=True)
    return tempfile.TemporaryDirectory(prefix="qcassay-", ignore_cleanup_errors=True)


def require_scratch(expected: Iterable[Path] = ()) -> None:
    """Raise an `OSError` if one of these paths has been cleaned away, or if there is no room for more."""
    for path in expected:
        path.stat()
    with new_scratch() as folder:
        Path(folder, "room").write_bytes(bytes(_ROOM_BYTES))
