"""From uploaded files to what other routes take as JSON. Nothing is stored."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

from fastapi import File, Form, UploadFile
from pydantic import BaseModel, Field, field_validator
from pydantic_core import from_json

from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_SPECTRUM_BYTES
from qcassay.core.readers.spectrum import read_spectrum
from qcassay.core.readers.structures import read_structures
from qcassay.core.readers.study_file import StudyFile, ignore, scratch_folder
from qcassay.core.readers.upload import read_upload
from qcassay.core.spectrum import MeasuredSpectrum
from qcassay.core.structure import Vectors
from qcassay.core.submission import Submission
from qcassay.core.task import Name
from qcassay.server.access import TheStore, api_router, needs

router = api_router("drafts")


class StudyForm(StudyFile):
    """The keys of a study file, which replace those of an uploaded one. `clusters` is written as JSON."""

    files: list[UploadFile] = Field(
        [], description="A study file, a reaction table with its species, structures or outputs; loose or zipped."
    )
    name: Name | None = None  # type: ignore[assignment]

    @field_validator(
        "charge", "multiplicity", "conformers", "priority", "gradients", "dipoles", "private", "clusters", mode="before"
    )
    @classmethod
    def _from_text(cls, value: object) -> object:
        """A study file's types are strict, and a form has only text."""
        with suppress(ValueError):
            return from_json(value) if isinstance(value, str) else value
        return value


class Draft(BaseModel):
    submission: Submission
    notes: list[str]
    idempotency_key: str = Field(description="With this as its `Idempotency-Key`, it is safe to submit twice.")
    methods: list[str] = Field(description="As a study would run them, with any that were left to be chosen.")
    reference: str | None


class StructureDraft(BaseModel):
    symbols: tuple[str, ...]
    coordinates_angstrom: Vectors
    charge: int | None = Field(description="Null if the file states none.")
    multiplicity: int | None


@router.post("/studies/draft", response_model_exclude_defaults=True)
def draft_study(store: TheStore, form: Annotated[StudyForm, File()]) -> Draft:
    """Turn files, SMILES or benchmark sets into a checked submission."""
    notes: list[str] = []
    given = form.model_dump(exclude={"files"}, exclude_defaults=True)
    with _copied(form.files) as folder:
        submission = read_upload(folder, given, notes.append)
    study = store.studies.build(submission.as_it_stands())
    return Draft(
        submission=submission,
        notes=notes + store.engines.missing([method.engine for method in study.methods]),
        idempotency_key=submission.digest(),
        methods=[method.name for method in study.methods if method.name != study.reference],
        reference=study.reference,
    )


@router.post("/structures/draft", openapi_extra=needs("read"))
def draft_structure(file: UploadFile, frame: Annotated[int | None, Form(ge=1)] = None) -> StructureDraft:
    """One structure of a file in any format, as the routes of surfaces take it. Frames count from 1."""
    with _copied([file]) as folder:
        frames = read_structures(next(folder.iterdir()))
    if (frame is None and len(frames) > 1) or (frame or 1) > len(frames):
        raise InputError(f"{file.filename} holds {len(frames):,} structures; choose a frame among them")
    chosen = frames[(frame or 1) - 1]
    return StructureDraft(
        symbols=chosen.structure.symbols,
        coordinates_angstrom=chosen.structure.coordinates_angstrom,
        charge=chosen.charge,
        multiplicity=chosen.structure.multiplicity,
    )


@router.post("/spectra/draft", openapi_extra=needs("read", MAX_SPECTRUM_BYTES))
def draft_spectrum(file: UploadFile) -> MeasuredSpectrum:
    """A measured spectrum, as JCAMP-DX or two columns of text, in the form that the routes of surfaces take."""
    with _copied([file]) as folder:
        return read_spectrum(next(folder.iterdir()))


@contextmanager
def _copied(files: list[UploadFile]) -> Iterator[Path]:
    with scratch_folder(ignore) as (folder, _):
        for file in files:
            try:
                with (folder / Path(file.filename or "").name).open("xb") as copy:
                    shutil.copyfileobj(file.file, copy)
            except (OSError, ValueError):
                raise InputError(f"the file name {file.filename!r} is given twice, or cannot be used") from None
        yield folder
