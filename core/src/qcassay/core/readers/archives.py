"""Unpacking users' zip archives: within the limits, as plain files, and never outside one folder."""

import shutil
from pathlib import Path
from zipfile import ZipFile

from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_UNPACKED_BYTES, MAX_UNPACKED_FILES
from qcassay.core.readers.npz import ZIP_FAULTS, archive_size

_DEEPEST_FOLDERS = 32


class Unpacker:
    """The limits hold for all its archives together."""

    def __init__(self) -> None:
        self._bytes = self._files = 0

    def unpack(self, path: Path, folder: Path) -> list[Path]:
        """The files that the archive held, now in `folder`."""
        try:
            with ZipFile(path) as archive:
                members = [member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))]
                self._bytes += archive_size(archive)
                self._files += len(members)
                if self._bytes > MAX_UNPACKED_BYTES or self._files > MAX_UNPACKED_FILES:
                    limit = f"{MAX_UNPACKED_BYTES // 2**20} MiB in {MAX_UNPACKED_FILES:,} files"
                    raise InputError(f"it holds more than the limit of {limit}")
                copies = []
                for member in members:
                    copies.append(vacant(folder, member.filename))
                    with archive.open(member) as source, copies[-1].open("wb") as copy:
                        shutil.copyfileobj(source, copy)
        except (*ZIP_FAULTS, OSError, ValueError) as error:
            raise InputError(f"{path.name} cannot be unpacked: {error}") from None
        return visible(copies)


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def visible(paths: list[Path]) -> list[Path]:
    """macOS and Office leave hidden companions beside the real files."""
    return [path for path in paths if not path.name.startswith((".", "~$"))]


def vacant(folder: Path, name: str) -> Path:
    """A new file's place, which is inside `folder` whatever the name."""
    parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")]
    if len(parts) > _DEEPEST_FOLDERS:
        raise InputError(f"{name!r:.80} is too many folders deep")
    path = folder.joinpath(*parts)
    if path.exists():
        raise InputError(f"two files are named {name!r:.200}")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
