"""A study from uploaded files, loose or zipped.

The files are copied or unpacked into a scratch folder as plain files. Whatever a study file or a table names is
then looked up in the list of those copies, so no text of theirs ever becomes a path.
"""

import posixpath
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_UNPACKED_BYTES
from qcassay.core.readers.npz import ZIP_FAULTS, archive_size
from qcassay.core.readers.spreadsheet import WORKBOOK_SUFFIXES
from qcassay.core.readers.structures import PARSERS
from qcassay.core.readers.study_file import Note, ignore, parse_settings, read_toml, to_submission
from qcassay.core.submission import Submission

MAX_UPLOADED_FILES = 100_000

_TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)


def read_upload(
    folder: Path,
    name: str | None = None,
    methods: Sequence[str] | None = None,
    reference: str | None = None,
    note: Note = ignore,
) -> Submission:
    """The arguments override a study file's. With no such file, a table gives reactions and the rest are structures."""
    form = {"name": name, "methods": list(methods or ()), "reference": reference}
    with TemporaryDirectory(prefix="qcassay-upload-") as scratch:

        def unplaced(message: object) -> str:
            return str(message).replace(f"{scratch}/", "")

        try:
            files = _gather(folder, Path(scratch))
            given = {key: value for key, value in form.items() if value}
            return _submission(files, Path(scratch), given, lambda text: note(unplaced(text)))
        except InputError as error:
            raise InputError(unplaced(error)) from None


def _gather(folder: Path, scratch: Path) -> list[Path]:
    budget_bytes, budget_files = MAX_UNPACKED_BYTES, MAX_UPLOADED_FILES
    for upload in sorted(folder.iterdir()):
        if upload.is_symlink() or not upload.is_file():
            continue
        try:
            if upload.suffix.lower() != ".zip":
                shutil.copyfile(upload, _vacant(scratch, upload.name))
                continue
            with zipfile.ZipFile(upload) as archive:
                members = [member for member in archive.infolist() if not member.is_dir()]
                budget_bytes -= archive_size(archive)
                budget_files -= len(members)
                if budget_bytes < 0 or budget_files < 0:
                    limit = f"{MAX_UNPACKED_BYTES // 2**20} MiB in {MAX_UPLOADED_FILES:,} files"
                    raise InputError(f"it holds more than the limit of {limit}")
                for member in members:
                    with archive.open(member) as source, _vacant(scratch, member.filename).open("wb") as copy:
                        shutil.copyfileobj(source, copy)
        except (*ZIP_FAULTS, OSError, ValueError) as error:
            raise InputError(f"{upload.name} cannot be taken in: {error}") from None
    # macOS and Office leave hidden companions beside the real files.
    return [path for path in sorted(scratch.rglob("*")) if path.is_file() and not path.name.startswith((".", "~$"))]


def _vacant(scratch: Path, name: str) -> Path:
    """A new file's place, which is inside `scratch` whatever the name."""
    parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")]
    if len(parts) > 32:
        raise InputError(f"{name!r:.80} is too many folders deep")
    path = scratch.joinpath(*parts)
    if path.exists():
        raise InputError(f"two files are named {name!r:.200}")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _submission(files: list[Path], scratch: Path, form: dict[str, Any], note: Note) -> Submission:
    study_file = _only(files, (".toml",), "study files")
    names = {path.relative_to(scratch).as_posix(): path for path in files if path != study_file}
    settings: dict[str, Any] = {"name": study_file.stem, **read_toml(study_file)} if study_file else {"name": "study"}
    if not settings.keys() & {"reactions", "structures", "clusters"}:
        if table := _only(files, _TABLE_SUFFIXES, "tables"):
            settings["reactions"] = f"/{table.relative_to(scratch)}"
        elif loose := [f"/{name}" for name, path in names.items() if _is_structure(path)]:
            settings["structures"] = loose
        else:
            raise InputError("upload a study file, a reaction table with its species, or structure files")
    home = PurePosixPath(study_file.parent.relative_to(scratch) if study_file else "")

    by_name = defaultdict(list)
    for path in names.values():
        by_name[path.name].append(path)

    def find(pattern: str) -> list[Path]:
        """As the pattern says if the folders were kept, and otherwise by its last part, since browsers drop them."""
        wanted = posixpath.normpath(home / pattern).lstrip("/")
        if wanted in names:
            return [names[wanted]]
        last = PurePosixPath(wanted).name
        if not set("*?[") & set(wanted):
            return by_name[last]
        # A lone * stays within one folder, as it does on disk.
        level = (name for name in names if "**" in wanted or name.count("/") == wanted.count("/"))
        kept = [names[name] for name in level if fnmatchcase(name, wanted.replace("**/", "*"))]
        loose = (path for name, path in names.items() if "/" not in name and fnmatchcase(name, last))
        return kept or by_name[last] or list(loose)

    source = study_file.name if study_file else "the upload"
    return to_submission(parse_settings(source, settings | form), source, find, note)


def _is_structure(path: Path) -> bool:
    return path.suffix.lower() in PARSERS or path.name in ("coord", "xtbopt.log")


def _only(files: list[Path], suffixes: tuple[str, ...], what: str) -> Path | None:
    found = [path for path in files if path.suffix.lower() in suffixes]
    if len(found) > 1:
        raise InputError(f"there are {len(found)} {what}, such as {found[0]} and {found[1]}; upload one")
    return found[0] if found else None
