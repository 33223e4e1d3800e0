"""STUDY.toml: the methods, and a reaction table, structure files or clusters."""

import glob
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol

from pydantic import Field, field_validator

from qcassay.core.errors import InputError
from qcassay.core.faults import Faults
from qcassay.core.limits import MAX_STUDY_STRUCTURES
from qcassay.core.readers.archives import Unpacker, is_archive, visible
from qcassay.core.readers.ensembles import named_frames, relative_energies, without_gfn_energies
from qcassay.core.readers.reactions import read_reactions
from qcassay.core.readers.species import SpeciesFiles
from qcassay.core.readers.stated_units import units_per_hartree
from qcassay.core.readers.structures import Frame, is_structure_file, read_structures, read_text
from qcassay.core.structure import Structure
from qcassay.core.submission import StudySettings, Submission, check_parts
from qcassay.core.task import Task
from qcassay.core.validation import validated_whole

Note = Callable[[str], None]
OnFile = Callable[[Path], None]

# As the `reference`, it asks for the files' own values, whatever made them.
FILES_AS_REFERENCE = "files"
_MOST_FILES_NAMED = 5


class StudyFile(StudySettings):
    """With `reactions`, `structures` says where the species are. Without, `charge` and `multiplicity` override theirs.

    `energy_unit` is that of the files' energies where they name none.
    """

    reactions: str | None = Field(None, min_length=1)
    structures: list[str] = Field([], max_length=MAX_STUDY_STRUCTURES)
    charge: int | None = Field(None, strict=True)
    multiplicity: int | None = Field(None, strict=True, ge=1)
    energy_unit: str | None = Field(None, max_length=20)

    @field_validator("methods", "structures", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value


class Files(Protocol):
    """Where a study's files are. No path is made from a study's text but through this."""

    def find(self, pattern: str) -> list[Path]:
        """The files that a path or a pattern names. A folder or a zip archive stands for its structure files."""

    def species(self, table: Path) -> list[Path]:
        """The structure files that a table's species are looked up among, if the study names none."""


class _OnDisk:
    def __init__(self, study: Path, scratch: Path, on_file: OnFile) -> None:
        self._study, self._scratch, self._on_file = study, scratch, on_file
        self._unpacker = Unpacker()
        self._unpacked: dict[Path, list[Path]] = {}

    def find(self, pattern: str) -> list[Path]:
        pattern = str(Path(pattern).expanduser()) if pattern.startswith("~/") else pattern
        folder = self._study.parent
        if (folder / pattern).is_dir():
            return _structure_files(list((folder / pattern).rglob("*")))
        for spelling in (glob.escape(pattern), pattern):
            # Path.glob takes no absolute pattern.
            names = glob.glob(spelling, root_dir=folder, recursive=True)  # noqa: PTH207
            if found := [file for name in names if (file := folder / name).is_file() and file != self._study]:
                return [file for path in found for file in (self._members(path) if is_archive(path) else [path])]
        return []

    def species(self, table: Path) -> list[Path]:
        return _structure_files(list(table.parent.iterdir()))

    def _members(self, archive: Path) -> list[Path]:
        if archive not in self._unpacked:
            self._on_file(archive)
            self._unpacked[archive] = _structure_files(self._unpacker.unpack(archive, self._scratch / archive.name))
        return self._unpacked[archive]


def _structure_files(paths: list[Path]) -> list[Path]:
    return [path for path in visible(paths) if is_structure_file(path) and path.is_file()]


def ignore(_: object) -> None:
    pass


def read_study(path: Path | str, note: Note = ignore, need_values: bool = True, on_file: OnFile = ignore) -> Submission:
    """Paths are relative to the file. `note` gets each doubt that the user should see, and `on_file` each file read.

    Without `need_values`, as for a plan that only predicts, `structures` give tasks whether or not any has a reference.
    """
    path = Path(path)
    with scratch_folder(note) as (scratch, note):
        settings = {"name": path.stem} | read_toml(path)
        return to_submission(settings, path.name, _OnDisk(path, scratch, on_file), note, need_values, on_file)


@contextmanager
def scratch_folder(note: Note) -> Iterator[tuple[Path, Note]]:
    """A folder to unpack into, whose own name reaches the user neither in notes nor in errors."""
    with TemporaryDirectory(prefix="qcassay-files-") as scratch:
        try:
            yield Path(scratch), lambda text: note(text.replace(f"{scratch}/", ""))
        except InputError as error:
            raise InputError(str(error).replace(f"{scratch}/", "")) from None


def read_toml(path: Path) -> dict[str, Any]:
    # Text copied from a web page brings no-break spaces.
    text = read_text(path).replace("\u00a0", " ")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1].strip() if place else ""
        hint = ""
        if "\\" in line:
            hint = "; write paths with /"
        elif "Invalid value" in str(error):
            hint = '; text needs straight quotes, as in name = "barriers"'
        raise InputError(f"{path.name} is not valid TOML: {error}{line and f': {line!r:.100}'}{hint}") from None


def to_submission(
    settings: dict[str, Any], source: str, files: Files, note: Note, need_values: bool = True, on_file: OnFile = ignore
) -> Submission:
    """An `InputError` lists the faults of the settings and the files, and with them those of the study itself."""
    faults = Faults()
    study = _parse_settings(settings, source, faults)
    reader = _Reader(study, source, files, faults, note, on_file)
    structures: dict[str, Structure] = {}
    tasks: list[Task] = []
    with faults.gathering():
        if study.reactions:
            structures, tasks = reader.reactions(study.reactions)
        elif study.structures:
            structures, tasks = reader.ensembles(need_values)
    for doubt, count in reader.files_with_doubt.items():
        if count > _MOST_FILES_NAMED:
            note(f"in {count - _MOST_FILES_NAMED:,} more files too: {doubt}")

    fields = {key: getattr(study, key) for key in StudySettings.model_fields} | {"reference": _reference_method(study)}
    fields["structures"] = [_fields(structure) | {"name": name} for name, structure in structures.items()]
    with faults.gathering():
        submission = validated_whole(Submission, fields | {"tasks": list(map(_fields, tasks))})
        if not faults:
            return submission
        check_parts(submission)
    raise faults.error()


def _parse_settings(settings: dict[str, Any], source: str, faults: Faults) -> StudyFile:
    """A misspelt or misplaced key is a fault, but is taken as it was meant, so that the check can go on."""
    place, known = f"{source}: ", StudyFile.model_fields
    if isinstance(clusters := settings.get("clusters"), dict) and (late := sorted(clusters.keys() & known)):
        faults.add(f"{place}move {late[0]!r} above the [clusters] line; every key below it belongs to clusters")
        settings = settings | {key: clusters.pop(key) for key in late}
    with faults.gathering(place):
        return _consistent(validated_whole(StudyFile, settings))
    meant = {close: value for key, value in settings.items() for close in get_close_matches(key, known, n=1)}
    try:
        return _consistent(validated_whole(StudyFile, meant))
    except InputError:
        raise faults.error() from None


def _consistent(study: StudyFile) -> StudyFile:
    given = [key for key in ("reactions", "structures", "clusters") if getattr(study, key)]
    if not given or (study.clusters and len(given) > 1):
        raise InputError(f"give one of reactions, structures or [clusters], not {' and '.join(given) or 'none'}")
    if given != ["structures"] and (study.charge is not None or study.multiplicity is not None):
        raise InputError("charge and multiplicity go with structures alone; a reaction's species each state their own")
    if study.energy_unit:
        units_per_hartree(study.energy_unit)
    return study


def _reference_method(study: StudyFile) -> str | None:
    return None if (study.reference or "").lower() == FILES_AS_REFERENCE else study.reference


@dataclass(frozen=True)
class _Reader:
    study: StudyFile
    source: str
    files: Files
    faults: Faults
    note: Note
    on_file: OnFile
    files_with_doubt: Counter[str] = field(default_factory=Counter)

    def reactions(self, pattern: str) -> tuple[dict[str, Structure], list[Task]]:
        table, *others = self._find(pattern)
        if others:
            raise InputError(f"{self.source}: {pattern!r} matches {len(others) + 1} files; name one table")
        self.on_file(table)
        paths = self._structure_files() if self.study.structures else self.files.species(table)
        if not paths and self.study.structures:
            return {}, []
        if not paths:
            raise InputError(f"{table.name} has no structure files beside it; name their folder or zip as structures")
        species = SpeciesFiles(paths, table, self._frames)
        return read_reactions(table, species, self.study.energy_unit, self.faults, self.note)

    def ensembles(self, need_values: bool) -> tuple[dict[str, Structure], list[Task]]:
        read: dict[Path, list[Frame]] = {}
        for path in self._structure_files():
            with self.faults.gathering():
                read[path] = self._frames(path, self.study.charge, self.study.multiplicity)
        frames = named_frames(read) if read else {}
        from_comments = need_values and not _reference_method(self.study)
        if from_comments and not self.study.reference:
            frames = without_gfn_energies(frames, self.note)
        tasks = [] if self.faults else relative_energies(frames, from_comments, self.note)
        return {name: frame.structure for name, frame in frames.items()}, tasks

    def _structure_files(self) -> list[Path]:
        paths: list[Path] = []
        for pattern in self.study.structures:
            with self.faults.gathering():
                paths += self._find(pattern)
        return list(dict.fromkeys(paths))

    def _find(self, pattern: str) -> list[Path]:
        if "\0" in pattern or not (found := self.files.find(pattern.replace("\\", "/"))):
            raise InputError(f"{self.source}: no file matches {pattern!r:.200}")
        return sorted(found, key=_natural_order)

    def _frames(self, path: Path, charge: int | None, multiplicity: int | None) -> list[Frame]:
        self.on_file(path)
        frames = read_structures(path, charge, multiplicity, self.study.energy_unit)
        for frame in frames:
            for text in frame.notes:
                self.files_with_doubt[doubt := text.removeprefix(f"{path}: ")] += 1
                if self.files_with_doubt[doubt] <= _MOST_FILES_NAMED:
                    self.note(text)
        return frames


def _fields(item: Structure | Task) -> dict[str, Any]:
    """As `dataclasses.asdict`, without its slow deep copy."""
    return {name: getattr(item, name) for name in item.__dataclass_fields__}


def _natural_order(path: Path) -> list[str]:
    """So that `scan-2` comes before `scan-10`."""
    return [word.zfill(20) if word.isdecimal() else word for word in re.split(r"(\d+)", str(path))]
