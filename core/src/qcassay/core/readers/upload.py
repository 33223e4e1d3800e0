"""A study from uploaded files, loose or zipped.

The files are copied or unpacked into a scratch folder as plain files. Whatever a study file or a table names is
then looked up in the list of those copies, so no text of theirs ever becomes a path.
"""

import posixpath
import shutil
from collections import defaultdict
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any

from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_NAME_LENGTH
from qcassay.core.readers.archives import Unpacker, is_archive, vacant, visible
from qcassay.core.readers.spreadsheet import WORKBOOK_SUFFIXES
from qcassay.core.readers.structures import is_structure_file
from qcassay.core.readers.study_file import SOURCES, Note, ignore, read_toml, scratch_folder, to_submission
from qcassay.core.submission import Submission

_TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)


def read_upload(folder: Path, given: Mapping[str, Any] | None = None, note: Note = ignore) -> Submission:
    """`given` overrides a study file's keys. With no such file, a table gives reactions and the rest are structures."""
    with scratch_folder(note) as (scratch, note):
        upload = _Upload(folder, scratch)
        settings = upload.settings(given or {})
        return to_submission(settings, upload.study_file.name if upload.study_file else "the upload", upload, note)


class _Upload:
    """The copies of the uploaded files, by their names within the upload."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        self._scratch = scratch
        self._loose: list[Path] = []
        self._archives: dict[str, list[Path]] = {}
        unpacker = Unpacker()
        for path in visible(sorted(folder.iterdir())):
            if path.is_symlink() or not path.is_file():
                continue
            if is_archive(path):
                self._archives[path.name] = unpacker.unpack(path, scratch)
            else:
                self._loose.append(shutil.copyfile(path, vacant(scratch, path.name)))
        files = sorted([*self._loose, *(path for members in self._archives.values() for path in members)])
        self.study_file = self._only(files, (".toml",), "study files")
        self._named = {self._name(path): path for path in files if path != self.study_file}
        self._by_last_part: defaultdict[str, list[Path]] = defaultdict(list)
        for path in self._named.values():
            self._by_last_part[path.name].append(path)
        self._structures = {name: path for name, path in self._named.items() if is_structure_file(path)}

    def settings(self, given: Mapping[str, Any]) -> dict[str, Any]:
        written = {"name": self.study_file.stem, **read_toml(self.study_file)} if self.study_file else {}
        settings = written | dict(given)
        if not (written.keys() & set(SOURCES) or given.keys() & {"reactions", "structures"}):
            settings |= self._sources()
        if not settings.keys() & set(SOURCES):
            raise InputError("upload a study file, a reaction table with its species, or structure files")
        return {"name": self._usual_name(given)} | settings

    def _usual_name(self, given: Mapping[str, Any]) -> str:
        """That of its sets, its table, or its first file."""
        files = sorted([*self._loose, *map(Path, self._archives)], key=lambda path: path.suffix not in _TABLE_SUFFIXES)
        name = ", ".join(given.get("sets", ())) or next((path.stem for path in files), "")
        return name[:MAX_NAME_LENGTH] if name.strip() and name.isprintable() else "study"

    def _sources(self) -> dict[str, Any]:
        if table := self._only(list(self._named.values()), _TABLE_SUFFIXES, "tables"):
            return {"reactions": f"/{self._name(table)}"}
        return {"structures": [f"/{name}" for name in self._structures]} if self._structures else {}

    def find(self, pattern: str) -> list[Path]:
        """As the pattern says if the folders were kept, and otherwise by its last part, since browsers drop them."""
        home = PurePosixPath(self._name(self.study_file.parent) if self.study_file else "")
        wanted = posixpath.normpath(home / pattern).lstrip("/")
        last = PurePosixPath(wanted).name
        if wanted in self._named:
            return [self._named[wanted]]
        if last in self._archives:
            return list(filter(is_structure_file, self._archives[last]))
        if not set("*?[") & set(wanted):
            inside = [path for name, path in self._structures.items() if wanted == "." or name.startswith(f"{wanted}/")]
            return inside or self._by_last_part[last]
        # A lone * stays within one folder, as it does on disk.
        level = (name for name in self._named if "**" in wanted or name.count("/") == wanted.count("/"))
        kept = [self._named[name] for name in level if fnmatchcase(name, wanted.replace("**/", "*"))]
        loose = (path for name, path in self._named.items() if "/" not in name and fnmatchcase(name, last))
        return kept or self._by_last_part[last] or list(loose)

    def species(self, table: Path) -> list[Path]:
        """Whoever uploads a table with structures means them all, in whatever folder or archive."""
        return list(self._structures.values())

    def _name(self, path: Path) -> str:
        return path.relative_to(self._scratch).as_posix()

    def _only(self, files: list[Path], suffixes: tuple[str, ...], what: str) -> Path | None:
        """A loose file wins over those that came along in an archive."""
        found = [path for path in files if path.suffix.lower() in suffixes]
        found = [path for path in found if path in self._loose] or found
        if len(found) > 1:
            raise InputError(f"there are {len(found)} {what}, such as {found[0]} and {found[1]}; upload one")
        return found[0] if found else None
