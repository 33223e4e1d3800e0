"""A study with its calculations as one file, to carry to another store: gzipped JSON Lines.

The first line is a `Header`. Each later line is a `structure`, with its `calculations` in the order of the header's
methods (null where there is none yet), a `task`, or an `artifact`: a surface or pair potential that a
method names, whose file follows in `piece`s of base64.
"""

import base64
import gzip
import math
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import IO, Any, Literal

from pydantic import Base64Bytes, BaseModel, ConfigDict, ValidationError

from qcassay.core.calculation import Calculation
from qcassay.core.errors import ConflictError, InputError
from qcassay.core.jsonable import to_json
from qcassay.core.limits import MAX_STUDY_STRUCTURES, MAX_STUDY_TASKS, MAX_UNPACKED_BYTES
from qcassay.core.queue import HexId, Outcome
from qcassay.core.status import Receipt
from qcassay.core.structure import Structure
from qcassay.core.submission import StudySettings, Submission, SubmittedStructure
from qcassay.core.task import Name, Task
from qcassay.methods import Method
from qcassay.methods.parsing import stored_method
from qcassay.store.documents import in_chunks
from qcassay.store.store import Store

_LONGEST_LINE = 2**24
_PIECE_BYTES = 2**22
# A study of the largest allowed size holds several gigabytes of provenance.
_MOST_BYTES = 8 * MAX_UNPACKED_BYTES


class Header(BaseModel):
    format: Literal["qcassay-study"] = "qcassay-study"
    format_version: Literal[1, 2] = 2
    settings: StudySettings
    keys: list[HexId]
    structures: int
    tasks: int


class _Carried(BaseModel):
    id: HexId
    kind: str
    name: Name
    options: dict[str, Any]
    result: Any
    size: int


class _Line(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, extra="forbid")

    structure: SubmittedStructure | None = None
    calculations: list[Calculation | None] = []
    task: Task | None = None
    artifact: _Carried | None = None
    piece: Base64Bytes | None = None


def export_study(store: Store, study_id: str) -> Iterator[bytes]:
    packer = zlib.compressobj(1, wbits=zlib.MAX_WBITS | 16)
    yield from filter(None, (packer.compress(line + b"\n") for line in _lines(store, study_id)))
    yield packer.flush()


def import_study(store: Store, file: IO[bytes]) -> Receipt:
    """Read twice: once to check it whole, then to store its calculations. Those already in the store are kept."""
    header, lines = _read(file)
    structures, tasks = [], []
    carried: list[tuple[_Carried, bytearray]] = []
    lacks_calculations = False
    for line in lines:
        if line.artifact:
            carried.append((line.artifact, bytearray()))
        elif line.piece and carried:
            carried[-1][1].extend(line.piece)
        lacks_calculations |= None in line.calculations
        structures += [line.structure] if line.structure else []
        tasks += [line.task] if line.task else []
        if len(structures) > MAX_STUDY_STRUCTURES or len(tasks) > MAX_STUDY_TASKS:
            raise InputError("the export has more structures or tasks than a study may")
    if (len(structures), len(tasks)) != (header.structures, header.tasks):
        raise InputError("the export is cut short: it has fewer structures or tasks than its first line says")
    study = store.studies.build(Submission(**dict(header.settings), structures=structures, tasks=tasks))
    _add_artifacts(store, study.methods, carried, are_needed=lacks_calculations)
    registry, keys = store.engines.registry(), dict(zip(header.settings.methods, header.keys, strict=False))
    methods = (stored_method(each.name, keys.get(each.name, ""), study.properties, registry) for each in study.methods)
    study = replace(study, methods=tuple(methods))
    return store.studies.submit(study, imported=_outcomes(file, list(study.structures.values())))


def _add_artifacts(
    store: Store, methods: Sequence[Method], carried: list[tuple[_Carried, bytearray]], are_needed: bool
) -> None:
    """Each keeps its id, which is part of its method's name and so of its calculations' keys."""
    named = {file_id: kind for method in methods for file_id, kind in method.files.items()}
    for artifact, content in carried:
        if named.get(artifact.id) != artifact.kind or len(content) != artifact.size:
            raise InputError(f"the export's file {artifact.id} is cut short, or is none that its methods name")
        if store.artifacts.find(artifact.id) and store.artifacts.file(artifact.kind, artifact.id) != content:
            raise ConflictError(f"this store has another file with the id {artifact.id}")
    for file_id in named.keys() - {artifact.id for artifact, _ in carried}:
        if are_needed and not store.artifacts.is_finished(named[file_id], file_id):
            raise InputError(f"the study is unfinished, and neither the export nor this store has its file {file_id}")
    for artifact, content in carried:
        store.artifacts.add(
            artifact.kind, artifact.name, bytes(content), artifact.result, artifact.options, artifact.id
        )


def _lines(store: Store, study_id: str) -> Iterator[bytes]:
    status = store.studies.status(study_id)
    settings = StudySettings(**status.model_dump(include=set(StudySettings.model_fields)))
    keys = store.studies.keys(study_id)
    yield to_json(Header(settings=settings, keys=keys, structures=status.structures, tasks=status.tasks))
    for artifact in store.studies.artifacts(study_id):
        content = store.files.read(artifact.id)
        yield to_json({"artifact": _Carried(**dict(artifact), size=len(content))})
        yield from (b'{"piece":"%b"}' % base64.b64encode(bytes(piece)) for piece in in_chunks(content, _PIECE_BYTES))
    names = []
    for name, structure, records in store.studies.records(study_id):
        names.append(name)
        named = SubmittedStructure(
            structure.symbols,
            structure.coordinates_angstrom,
            name,
            structure.charge,
            structure.multiplicity,
            structure.fragments,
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
    if not (parsed.structure or parsed.task or parsed.artifact or parsed.piece):
        raise InputError(f"line {number} of the export holds no structure, task or file")
    return parsed
