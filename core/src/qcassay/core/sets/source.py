"""GSCDB's files at one commit: from its repository, from an archive at another address, or from a folder."""

import hashlib
import os
import re
import tarfile
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.parse import urlsplit

from qcassay.core.addresses import is_loopback
from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_BODY_BYTES

COMMIT = "c6da4d8dbcd19a468c7006e006f7e344d3102959"
ARCHIVE = f"https://github.com/JiashuLiang/GSCDB/archive/{COMMIT}.tar.gz"
CREDIT = (
    "The data are from GSCDB137, by Jiashu Liang and Martin Head-Gordon (arXiv:2508.13468) and each set's authors, "
    "under CC BY 4.0."
)
SOURCE_VARIABLE = "QCASSAY_SETS"

DESCRIPTIONS = "Info/Datasets.xlsx"
REACTIONS = "Info/DatasetEval.xlsx"
PUBLISHED = "Analysis/Reaction_Energies.xlsx"
STRUCTURES = "xyz_files"

# Of the contents, since the bytes of an archive that a host makes on demand may change.
_SHA256 = {
    DESCRIPTIONS: "41e404e3becdb58a0d7219ebf16826301d46187664e5d1709a7ab16597186289",
    REACTIONS: "139671dd2e70470e52c254abd6083d974fe907c37ba79437db57316b70fe012d",
    PUBLISHED: "2a2f4304b382a812d49d9f19d6d83295c2e54267fc961ccb9f80b9a44bc8f2ef",
    STRUCTURES: "90d6d7624388a004e3cfb79a5faf0c9859b26943253082eedacdd22513c85329",
}
_WANTED = re.compile(rf"(?:^|/)({DESCRIPTIONS}|{REACTIONS}|{PUBLISHED}|{STRUCTURES}/[^/]+\.xyz)$")
_PATIENCE_SECONDS = 30
_LARGEST_ARCHIVE_BYTES = 4 * 2**30


class Files(NamedTuple):
    """`structures` has each one's XYZ text by its name. A folder may lack the `published` values."""

    descriptions: bytes
    reactions: bytes
    published: bytes | None
    structures: dict[str, str]


def source() -> str:
    return os.environ.get(SOURCE_VARIABLE) or ARCHIVE


def fetch(origin: str) -> Files:
    """Nothing is given unless all of it has the pinned commit's checksums."""
    if urlsplit(origin).scheme in ("http", "https"):
        with TemporaryDirectory(prefix="qcassay-") as folder:
            _download(origin, archive := Path(folder, "archive"))
            found = dict(_members(archive, _shown(origin)))
    else:
        found = dict(_local_files(Path(origin).expanduser()))
    structures = {name.partition("/")[2]: content for name, content in found.items() if name.startswith(STRUCTURES)}
    joined = b"".join(name.encode() + b"\0" + structures[name] + b"\0" for name in sorted(structures))
    for name, content in ({name: found.get(name) for name in _SHA256} | {STRUCTURES: joined}).items():
        if not content and name != PUBLISHED:
            raise InputError(f"{_shown(origin)} lacks GSCDB's {name}")
        if content and hashlib.sha256(content).hexdigest() != _SHA256[name]:
            raise InputError(f"{name} in {_shown(origin)} does not have the checksum of GSCDB's commit {COMMIT[:7]}")
    texts = {name.removesuffix(".xyz"): content.decode() for name, content in structures.items()}
    return Files(found[DESCRIPTIONS], found[REACTIONS], found.get(PUBLISHED), texts)


def _shown(origin: str) -> str:
    """Without a mirror's password."""
    return re.sub("//[^/]*@", "//", origin)


def _download(url: str, path: Path) -> None:
    import httpx

    # A proxy cannot reach this machine's own addresses.
    options = {"trust_env": not is_loopback(urlsplit(url).hostname or ""), "follow_redirects": True}
    try:
        with httpx.stream("GET", url, timeout=_PATIENCE_SECONDS, **options) as response, path.open("wb") as file:  # type: ignore[arg-type]
            if not response.is_success:
                raise httpx.TransportError(f"status {response.status_code}")
            for chunk in response.iter_bytes():
                if file.tell() + file.write(chunk) > _LARGEST_ARCHIVE_BYTES:
                    raise httpx.TransportError("it is far too large")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise InputError(
            f"the benchmark sets cannot be downloaded from {_shown(url)} ({error}); with no network, fetch that "
            f"archive elsewhere and set {SOURCE_VARIABLE} to its path"
        ) from None


def _local_files(path: Path) -> Iterator[tuple[str, bytes]]:
    if path.is_file():
        yield from _members(path, str(path))
        return
    if not path.is_dir():
        raise InputError(f"{SOURCE_VARIABLE} names {path}, which does not exist")
    for file in [*(path / name for name in (DESCRIPTIONS, REACTIONS, PUBLISHED)), *path.glob(f"{STRUCTURES}/*.xyz")]:
        if file.is_file():
            yield file.relative_to(path).as_posix(), file.read_bytes()
    for archive in [] if (path / STRUCTURES).is_dir() else path.glob(f"{STRUCTURES}.tar*"):
        yield from _members(archive, str(archive))


def _members(archive: Path, name: str) -> Iterator[tuple[str, bytes]]:
    """Read into memory, so that no member's name becomes a path."""
    size = 0
    try:
        with tarfile.open(archive, "r|*") as members:
            for member in members:
                if member.isfile() and (wanted := _WANTED.search(member.name)):
                    if (size := size + member.size) > MAX_BODY_BYTES:
                        raise tarfile.ReadError("it is far too large")
                    yield wanted[1], members.extractfile(member).read()  # type: ignore[union-attr]
    except (tarfile.TarError, EOFError) as error:
        raise InputError(f"{name} cannot be read as a tar archive: {error}") from None
