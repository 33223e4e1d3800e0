"""A study with its calculations as one file, to carry to another store: gzipped JSON Lines.

The first line is a `Header`. Each later line is a `structure`, with its `calculations` in the order of the header's
methods (null where there is none yet), or a `task`.
"""

import gzip
import math
import zlib
from collections.abc import Iterator
from typing import IO, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from qcassay.core.calculation import Calculation
from qcassay.core.errors import InputError
from qcassay.core.jsonable import to_json
from qcassay.core.limits import MAX_STUDY_STRUCTURES, MAX_STUDY_TASKS, MAX_UNPACKED_BYTES
from qcassay.core.queue import HexId, Outcome
from qcassay.core.status import Receipt
from qcassay.core.structure import Structure
from qcassay.core.submission import StudySettings, Submission, SubmittedStructure
from qcassay.core.task import Task
from qcassay.store.store import Store

_LONGEST_LINE = 2**24
# A study of the largest allowed size holds several gigabytes of provenance.
_MOST_BYTES = 8 * MAX_UNPACKED_BYTES


class Header(BaseModel):
    format: Literal["qcassay-study"] = "qcassay-study"
    format_version: Literal[1, 2] = 2
    settings: StudySettings
    keys: list[HexId]
    structures: int
    tasks: int


class _Line(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, extra="forbid")

    structure: SubmittedStructure | None = None
    calculations: list[Calculation | None] = []
    task: Task | None = None


def export_study(store: Store, study_id: str) -> Iterator[bytes]:
    packer = zlib.compressobj(1, wbits=zlib.MAX_WBITS | 16)
    yield from filter(None, (packer.compress(line + b"\n") for line in _lines(store, study_id)))
    yield packer.flush()


def import_study(store: Store, file: IO[bytes]) -> Receipt:
    """Read twice: once to check it whole, then to store its calculations. Those already in the store are kept."""
    header, lines = _read(file)
    structures, tasks = [], []
    for line in lines:
        structures += [line.structure] if line.structure else []
        tasks += [line.task] if line.task else []
        if len(structures) > MAX_STUDY_STRUCTURES or len(tasks) > MAX_STUDY_TASKS:
            raise InputError("the export has more structures or tasks than a study may")
    if (len(structures), len(tasks)) != (header.structures, header.tasks):
        raise InputError("the export is cut short: it has fewer structures or tasks than its first line says")
    study = store.studies.build(Submission(**dict(header.settings), structures=structures, tasks=tasks))
    return store.studies.submit(study, imported=_outcomes(file, list(study.structures.values())))


def _lines(store: Store, study_id: str) -> Iterator[bytes]:
    status = store.studies.status(study_id)
    settings = StudySettings(**status.model_dump(include=set(StudySettings.model_fields)))
    keys = store.studies.keys(study_id)
    yield to_json(Header(settings=settings, keys=keys, structures=status.structures, tasks=status.tasks))
    names = []
    for name, structure, records in store.studies.records(study_id):
        names.append(name)
        named = SubmittedStructure(
            structure.symbols, structure.coordinates_angstrom, name, structure.charge, structure.multiplicity
        )
        yield b'{"structure":%b,"calculations":[%b]}' % (to_json(named), b",".join(r or b"null" for r in records))
    tasks = store.studies.file(study_id).tasks()
    offsets, rows, coefficients = tasks.coefficients.indptr, tasks.coefficients.indices, tasks.coefficients.data
    for index, reference in enumerate(tasks.reference_kcal_mol.tolist()):
        terms = {names[rows[term]]: float(coefficients[term]) for term in range(offsets[index], offsets[index + 1])}
        name, group, bound = (labels[index].item() for labels in (tasks.names, tasks.groups, tasks.bounds))
        task = Task(
            name, terms, None if math.isnan(reference) else reference, group, bound, tasks.weights[index].item()
        )
        yield to_json({"task": task})


def _outcomes(file: IO[bytes], structures: list[Structure]) -> Iterator[Outcome]:
    header, lines = _read(file)
    for structure, line in zip(structures, (line for line in lines if line.structure), strict=False):
        identity = structure.identity.hex()
        for key, calculation in zip(header.keys, line.calculations, strict=False):
            if calculation:
                yield Outcome(identity, key, calculation)


def _read(file: IO[bytes]) -> tuple[Header, Iterator[_Line]]:
    file.seek(0)
    lines = _unpacked_lines(file)
    first = next(lines, b"")
    try:
        header = Header.model_validate_json(first)
    except ValidationError:
        raise InputError("the file is not a study export of format version 1 or 2") from None
    return header, (_parsed(line, number) for number, line in enumerate(lines, 2))


def _unpacked_lines(file: IO[bytes]) -> Iterator[bytes]:
    try:
        with gzip.open(file) as unpacked:
            while line := unpacked.readline(_LONGEST_LINE):
                if unpacked.tell() > _MOST_BYTES:
                    raise InputError(f"the export unpacks to more than {_MOST_BYTES:,} bytes")
                yield line
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"the file is not a whole study export: {error}") from None


def _parsed(line: bytes, number: int) -> _Line:
    try:
        parsed = _Line.model_validate_json(line)
    except ValidationError as error:
        raise InputError(f"line {number} of the export: {error.errors()[0]['msg']}") from None
    if not parsed.structure and not parsed.task:
        raise InputError(f"line {number} of the export holds neither a structure nor a task")
    return parsed
