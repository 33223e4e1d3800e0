"""STUDY.toml: the methods, and one of a reaction table, structure files or clusters."""

import glob
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_STUDY_STRUCTURES
from qcassay.core.readers.ensembles import named_frames, relative_energies
from qcassay.core.readers.reactions import read_reactions
from qcassay.core.readers.structures import Frame, read_structures, read_text
from qcassay.core.structure import Structure
from qcassay.core.submission import StudySettings, Submission
from qcassay.core.task import Task
from qcassay.core.validation import validated

Note = Callable[[str], None]
OnFile = Callable[[Path], None]
Finder = Callable[[str], list[Path]]


class StudyFile(StudySettings):
    """`charge` and `multiplicity` override what the `structures` files state."""

    reactions: str | None = Field(None, min_length=1)
    structures: list[str] = Field([], max_length=MAX_STUDY_STRUCTURES)
    charge: int | None = Field(None, strict=True)
    multiplicity: int | None = Field(None, strict=True, ge=1)

    @field_validator("methods", "structures", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value


def ignore(_: object) -> None:
    pass


def read_study(path: Path | str, note: Note = ignore, need_values: bool = True, on_file: OnFile = ignore) -> Submission:
    """Paths are relative to the file. `note` gets each doubt that the user should see, and `on_file` each file read.

    Without `need_values`, as for a plan that only predicts, `structures` give tasks whether or not any has a reference.
    """
    path = Path(path)
    study = parse_settings(path.name, {"name": path.stem} | read_toml(path))

    def find(pattern: str) -> list[Path]:
        pattern = str(Path(pattern).expanduser()) if pattern.startswith("~/") else pattern
        for spelling in (glob.escape(pattern), pattern):
            # Path.glob takes no absolute pattern.
            names = glob.glob(spelling, root_dir=path.parent, recursive=True)  # noqa: PTH207
            if found := [file for name in names if (file := path.parent / name).is_file() and file != path]:
                return found
        return []

    return to_submission(study, path.name, find, note, need_values, on_file)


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


def parse_settings(source: str, settings: dict[str, Any]) -> StudyFile:
    try:
        clusters = settings.get("clusters")
        if isinstance(clusters, dict) and (late := clusters.keys() & StudyFile.model_fields):
            raise InputError(f"move {min(late)!r} above the [clusters] line; every key below it belongs to clusters")
        study = validated(StudyFile, settings)
        given = [key for key in ("reactions", "structures", "clusters") if getattr(study, key)]
        if len(given) != 1:
            raise InputError(f"give one of reactions, structures or [clusters], not {' and '.join(given) or 'none'}")
        if not study.structures and (study.charge is not None or study.multiplicity is not None):
            raise InputError("charge and multiplicity go with structures; a reaction's species each state their own")
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    return study


def to_submission(
    study: StudyFile, source: str, find: Finder, note: Note, need_values: bool = True, on_file: OnFile = ignore
) -> Submission:
    """`find` gives the files that a path or a pattern names; no other path is made from the study's text."""

    def files(pattern: str) -> list[Path]:
        if "\0" in pattern or not (found := find(pattern.replace("\\", "/"))):
            raise InputError(f"{source}: no file matches {pattern!r:.200}")
        return sorted(found, key=_natural_order)

    def read_frames(path: Path) -> list[Frame]:
        on_file(path)
        frames = read_structures(path, study.charge, study.multiplicity)
        for frame in frames:
            for text in frame.notes:
                note(text)
        return frames

    structures: dict[str, Structure] = {}
    tasks: list[Task] = []
    if study.reactions:
        table, *others = files(study.reactions)
        if others:
            raise InputError(f"{source}: {study.reactions!r} matches {len(others) + 1} files; name one table")
        on_file(table)
        structures, tasks = read_reactions(table, read_frames)
    elif study.structures:
        paths = dict.fromkeys(path for pattern in study.structures for path in files(pattern))
        frames = named_frames({path: read_frames(path) for path in paths})
        structures = {name: frame.structure for name, frame in frames.items()}
        tasks = relative_energies(frames, from_comments=need_values and study.reference is None, note=note)
    settings = {key: getattr(study, key) for key in StudySettings.model_fields}
    named = [_fields(structure) | {"name": name} for name, structure in structures.items()]
    return validated(Submission, settings | {"structures": named, "tasks": list(map(_fields, tasks))})


def _fields(item: Structure | Task) -> dict[str, Any]:
    """As `dataclasses.asdict`, without its slow deep copy."""
    return {name: getattr(item, name) for name in item.__dataclass_fields__}


def _natural_order(path: Path) -> list[str]:
    """So that `scan-2` comes before `scan-10`."""
    return [word.zfill(20) if word.isdecimal() else word for word in re.split(r"(\d+)", str(path))]
