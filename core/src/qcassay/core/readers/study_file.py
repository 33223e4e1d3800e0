"""STUDY.toml: the methods, and a reaction table, structure files, SMILES, benchmark sets or clusters."""

import glob
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol

from pydantic import Field, ValidationError, field_validator

from qcassay.core.errors import InputError
from qcassay.core.faults import Faults
from qcassay.core.limits import MAX_CONFORMERS, MAX_SMILES, MAX_STUDY_STRUCTURES
from qcassay.core.readers.archives import Unpacker, is_archive, visible
from qcassay.core.readers.ensembles import named_frames, refuse_mixed_methods, relative_energies, without_gfn_energies
from qcassay.core.readers.outputs.output import is_output_file
from qcassay.core.readers.reactions import read_reactions
from qcassay.core.readers.smiles import CONFORMERS, SMILES_SUFFIXES, smiles_lines
from qcassay.core.readers.smiles_tasks import SmilesStudy
from qcassay.core.readers.species import SpeciesFiles
from qcassay.core.readers.stated_units import units_per_hartree
from qcassay.core.readers.structures import Frame, is_structure_file, read_structures, read_text
from qcassay.core.structure import Structure
from qcassay.core.submission import AUTOMATIC, StudySettings, Submission, check_parts
from qcassay.core.task import Task
from qcassay.core.units import KCAL_MOL_PER_HARTREE
from qcassay.core.validation import validated_whole

Note = Callable[[str], None]
OnFile = Callable[[Path], None]

# As the `reference`, it asks for the files' own values, whatever made them.
FILES_AS_REFERENCE = "files"
# The keys that give a study its structures.
SOURCES = ("reactions", "structures", "smiles", "sets", "clusters")

_RELAXES_SMILES = "gfn2"
_MOST_FILES_NAMED = 5
# For faulty settings whose absence would be blamed on every task.
_STAND_INS = {"name": "study", "reference": AUTOMATIC, "energy_unit": "hartree"}


class StudyFile(StudySettings):
    """The keys of a study file."""

    reactions: str | None = Field(None, min_length=1, description="The reaction table.")
    structures: list[str] = Field(
        [], max_length=MAX_STUDY_STRUCTURES, description="Structure files; with `reactions`, where its species are."
    )
    smiles: list[str] = Field([], max_length=MAX_SMILES, description="Molecules or reactions.")
    conformers: int = Field(
        CONFORMERS, strict=True, ge=2, le=MAX_CONFORMERS, description="The most conformers that a SMILES gives."
    )
    sets: list[str] = Field([], max_length=MAX_STUDY_STRUCTURES, description="Benchmark sets, or single tasks of them.")
    charge: int | None = Field(None, strict=True, description="In place of that of each structure file.")
    multiplicity: int | None = Field(None, strict=True, ge=1, description="In place of that of each structure file.")
    energy_unit: str | None = Field(None, max_length=20, description="Of the files' energies, where they name none.")

    @field_validator("methods", "structures", "smiles", "sets", mode="before")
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


def read_study(
    path: Path | str | None,
    note: Note = ignore,
    need_values: bool = True,
    on_file: OnFile = ignore,
    given: Mapping[str, Any] | None = None,
) -> Submission:
    """Paths are relative to the file. `note` gets each doubt that the user should see, and `on_file` each file read.

    Without `need_values`, as for a plan that only predicts, `structures` give tasks whether or not any has a reference.
    The `given` keys override the file's. In place of a study file, `path` may be its `structures`, or None.
    """
    study, settings = Path("the study"), dict[str, Any](name="study")
    if path is not None and (Path(path).is_dir() or is_archive(Path(path)) or is_structure_file(Path(path))):
        settings = {"name": Path(path).resolve().stem or "study", "structures": str(path)}
    elif path is not None:
        study = Path(path)
        settings = {"name": study.stem} | read_toml(study)
    with scratch_folder(note) as (scratch, note):
        files = _OnDisk(study, scratch, on_file)
        return to_submission(settings | dict(given or {}), study.name, files, note, need_values, on_file)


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
        elif study.sets:
            structures, tasks = reader.sets()
        elif not study.clusters:
            structures, tasks = reader.ensembles(need_values)
    for doubt, count in reader.files_with_doubt.items():
        if count > _MOST_FILES_NAMED:
            note(f"in {count - _MOST_FILES_NAMED:,} more files too: {doubt}")

    fields = {key: getattr(study, key) for key in StudySettings.model_fields} | {"reference": _reference_method(study)}
    if reader.molecule_of:
        fields["reference"] = fields["reference"] or (AUTOMATIC if need_values else None)
    optimise = study.optimise or (_RELAXES_SMILES if reader.molecule_of else "none")
    fields["optimise"] = None if optimise.lower() == "none" else optimise
    fields["structures"] = [
        _fields(structure) | {"name": name, "conformer_of": reader.molecule_of.get(name)}
        for name, structure in structures.items()
    ]
    with faults.gathering():
        submission = validated_whole(Submission, fields | {"tasks": list(map(_fields, tasks))})
        if not faults:
            return submission
        check_parts(submission)
    raise faults.error()


def _parse_settings(settings: dict[str, Any], source: str, faults: Faults) -> StudyFile:
    """A faulty key is taken as it was meant, or else left out, so that the check can go on to the files."""
    place, known = f"{source}: ", StudyFile.model_fields
    if isinstance(clusters := settings.get("clusters"), dict) and (late := sorted(clusters.keys() & known)):
        faults.add(f"{place}move {late[0]!r} above the [clusters] line; every key below it belongs to clusters")
        settings = settings | {key: clusters.pop(key) for key in late}
    study = None
    with faults.gathering(place):
        study = validated_whole(StudyFile, settings)
    if study is None:
        study = _as_meant(settings)
        if not any(getattr(study, key) for key in SOURCES):
            raise faults.error()
    with faults.gathering(place):
        return _consistent(study, lambda fault: faults.add(place + fault))
    raise faults.error()


def _as_meant(settings: dict[str, Any]) -> StudyFile:
    known = StudyFile.model_fields
    meant = {close: value for key, value in settings.items() for close in get_close_matches(key, known, n=1)}
    try:
        return StudyFile.model_validate(meant, strict=False)
    except ValidationError as error:
        wrong = {fault["loc"][0] for fault in error.errors()}
    kept = {key: value for key, value in meant.items() if key not in wrong}
    return StudyFile.model_validate(kept | {key: _STAND_INS[key] for key in _STAND_INS if key in wrong}, strict=False)


def _consistent(study: StudyFile, fault: Note) -> StudyFile:
    """Raises only what leaves no files to check."""
    given = [key for key in SOURCES if getattr(study, key)]
    if len(given) != 1 and given not in (["reactions", "structures"], ["structures", "smiles"]):
        raise InputError(
            f"give one of reactions, structures, smiles, sets or [clusters], not {' and '.join(given) or 'none'}"
        )
    if study.sets and (study.optimise or study.solvent) and not _reference_method(study):
        fault("a set's values are for its own geometries in vacuum; with optimise or solvent, give a reference")
    if given != ["structures"] and (study.charge is not None or study.multiplicity is not None):
        fault("charge and multiplicity go with structures alone; a reaction's species each state their own")
        study = study.model_copy(update={"charge": None, "multiplicity": None})
    try:
        units_per_hartree(study.energy_unit or _STAND_INS["energy_unit"])
    except InputError as error:
        fault(str(error))
        study = study.model_copy(update={"energy_unit": _STAND_INS["energy_unit"]})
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
    molecule_of: dict[str, str] = field(default_factory=dict)

    def sets(self) -> tuple[dict[str, Structure], list[Task]]:
        from qcassay.core.sets.catalogue import load_catalogue
        from qcassay.core.sets.source import CREDIT

        found = load_catalogue(self.note).study(self.study.sets)
        self.note(CREDIT)
        return found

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
        wants_energies = bool(self.study.reference) and not _reference_method(self.study)
        species = SpeciesFiles(_one_for_each_job(paths, outputs=wants_energies), table, self._frames)
        structures, tasks = read_reactions(table, species, self.study.energy_unit, self.faults, self.note)
        if not _reference_method(self.study) and all(task.reference_kcal_mol is None for task in tasks):
            tasks = _with_values_of_outputs(tasks, species.frames)
        return structures, tasks

    def ensembles(self, need_values: bool) -> tuple[dict[str, Structure], list[Task]]:
        paths = _one_for_each_job(self._structure_files(), outputs=True)
        lists = [path for path in paths if path.suffix.lower() in SMILES_SUFFIXES]
        built = self._from_smiles(lists)
        files = [path for path in paths if path not in lists]
        structures, tasks = self._from_files(files, need_values and not built.structures) if files else ({}, [])
        if twice := structures.keys() & built.structures:
            raise InputError(f"both a file and a SMILES give a structure the name {min(twice)!r}")
        return structures | built.structures, tasks + built.tasks

    def _from_smiles(self, paths: list[Path]) -> SmilesStudy:
        lines = [("", text) for _, text in smiles_lines("\n".join(self.study.smiles))]
        for path in paths:
            self.on_file(path)
            with self.faults.gathering(f"{path.name}, "):
                lines += [(f"{path.name}, line {number}: ", text) for number, text in smiles_lines(read_text(path))]
        if len(lines) > MAX_SMILES:
            raise InputError(f"there are {len(lines):,} SMILES, and the limit is {MAX_SMILES:,}")
        if lines and (self.study.charge is not None or self.study.multiplicity is not None):
            raise InputError("charge and multiplicity do not go with SMILES, which state their own")
        built = SmilesStudy(self.study.conformers, self.faults, self.note)
        built.read(lines)
        self.molecule_of.update(built.molecule_of)
        return built

    def _from_files(self, paths: list[Path], need_values: bool) -> tuple[dict[str, Structure], list[Task]]:
        read: dict[Path, list[Frame]] = {}
        for path in paths:
            with self.faults.gathering():
                read[path] = self._frames(path, self.study.charge, self.study.multiplicity)
        frames = named_frames(read) if read else {}
        from_comments = need_values and not _reference_method(self.study)
        if from_comments and not self.study.reference:
            frames = without_gfn_energies(frames, self.note)
        has_values = any(frame.energy_hartree is not None for frame in frames.values())
        # A study that leaves its methods to be chosen has its reference chosen too.
        from_comments &= has_values or bool(self.study.methods or self.study.reference)
        if from_comments and has_values and (self.study.optimise or "none").lower() != "none":
            raise InputError("the files' energies are for the geometries before optimise; give a reference method")
        tasks = [] if self.faults else relative_energies(frames, from_comments, self.note if need_values else ignore)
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


def _one_for_each_job(paths: list[Path], outputs: bool) -> list[Path]:
    """Of an input and an output that differ only in suffix, the kind that is preferred."""
    kinds = {path: is_output_file(path) for path in paths}
    preferred = {path.with_suffix("") for path, is_output in kinds.items() if is_output == outputs}
    return [path for path, is_output in kinds.items() if is_output == outputs or path.with_suffix("") not in preferred]


def _with_values_of_outputs(tasks: list[Task], species: dict[str, Frame]) -> list[Task]:
    """A reaction whose species are all outputs gets its value from them. A bare proton's energy is zero."""
    outputs = {name: frame for name, frame in species.items() if frame.method}
    refuse_mixed_methods(outputs)

    def valued(task: Task) -> Task:
        terms = {name: coefficient for name, coefficient in task.terms.items() if name in species}
        if not terms.keys() <= outputs.keys():
            return task
        hartree = sum(coefficient * (outputs[name].energy_hartree or 0.0) for name, coefficient in terms.items())
        return replace(task, reference_kcal_mol=hartree * KCAL_MOL_PER_HARTREE)

    return list(map(valued, tasks))


def _fields(item: Structure | Task) -> dict[str, Any]:
    """As `dataclasses.asdict`, without its slow deep copy."""
    return {name: getattr(item, name) for name in item.__dataclass_fields__}


def _natural_order(path: Path) -> list[str]:
    """So that `scan-2` comes before `scan-10`."""
    return [word.zfill(20) if word.isdecimal() else word for word in re.split(r"(\d+)", str(path))]
