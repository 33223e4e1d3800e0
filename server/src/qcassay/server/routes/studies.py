"""Submit, follow and steer studies."""

import shutil
import tempfile
from pathlib import Path
from typing import Annotated

from fastapi import Body, Form, Header, Response, UploadFile
from pydantic import BaseModel

from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_NAME_LENGTH
from qcassay.core.readers.upload import read_upload
from qcassay.core.status import Receipt, StudyStatus
from qcassay.core.submission import Submission
from qcassay.server.access import QUICK, TheStore, api_router, needs
from qcassay.server.bodies import TAKES_SUBMISSION, Limit, Offset, SubmissionBody, download
from qcassay.store.exchange import export_study, import_study

router = api_router("studies")


class Draft(BaseModel):
    submission: Submission
    notes: list[str]


@router.post("/studies", status_code=202, openapi_extra=TAKES_SUBMISSION)
def submit_study(
    store: TheStore,
    submission: SubmissionBody,
    idempotency_key: Annotated[str | None, Header(max_length=MAX_NAME_LENGTH)] = None,
) -> Receipt:
    """Check a study whole, then queue it. Sent again with the user's same `Idempotency-Key`, it resumes the first."""
    return store.studies.submit(store.studies.build(submission), idempotency_key)


@router.post("/studies/draft", response_model_exclude_defaults=True)
def draft_study(
    store: TheStore,
    files: list[UploadFile],
    name: Annotated[str | None, Form()] = None,
    methods: Annotated[list[str] | None, Form()] = None,
    reference: Annotated[str | None, Form()] = None,
    solvent: Annotated[str | None, Form()] = None,
) -> Draft:
    """Turn a study file, a reaction table and structure or SMILES files, loose or zipped, into a checked submission."""
    notes: list[str] = []
    with tempfile.TemporaryDirectory(prefix="qcassay-") as folder:
        for file in files:
            try:
                with Path(folder, Path(file.filename or "").name).open("xb") as copy:
                    shutil.copyfileobj(file.file, copy)
            except (OSError, ValueError):
                raise InputError(f"the file name {file.filename!r} is given twice, or cannot be used") from None
        submission = read_upload(Path(folder), name, methods, reference, notes.append, solvent)
    store.studies.build(submission.as_it_stands())
    return Draft(submission=submission, notes=notes)


@router.post("/studies/import", status_code=202, openapi_extra=needs("admin"))
def import_exported_study(store: TheStore, file: UploadFile) -> Receipt:
    """For administrators, since its calculations are taken on trust and shared with other studies."""
    return import_study(store, file.file)


@router.get("/studies", openapi_extra=QUICK)
def list_studies(store: TheStore, offset: Offset = 0, limit: Limit = 100, campaigns: bool = True) -> list[StudyStatus]:
    """Newest first. With `campaigns=false`, those that loops, quotes and plans made are left out."""
    return store.studies.latest(offset, limit, campaigns)


@router.get("/studies/{study_id}", openapi_extra=QUICK)
def study_status(store: TheStore, study_id: str) -> StudyStatus:
    return store.studies.status(study_id)


@router.patch("/studies/{study_id}", openapi_extra=QUICK)
def change_study(
    store: TheStore,
    study_id: str,
    priority: Annotated[int | None, Body(ge=-1000, le=1000, description="Among its owner's studies.")] = None,
    private: Annotated[bool | None, Body(strict=True, description="Hide it from other users.")] = None,
) -> StudyStatus:
    if priority is None and private is None:
        raise InputError("give a `priority`, or say whether it is `private`")
    if private is not None:
        store.studies.set_private(study_id, private)
    if priority is not None:
        store.studies.prioritise(study_id, priority)
    return store.studies.status(study_id)


@router.post("/studies/{study_id}/cancel", openapi_extra=QUICK)
def cancel_study(store: TheStore, study_id: str) -> StudyStatus:
    """Results are kept, and other studies go on with any calculations that they share."""
    store.studies.cancel(study_id)
    return store.studies.status(study_id)


@router.post("/studies/{study_id}/retry")
def retry_study(store: TheStore, study_id: str) -> StudyStatus:
    """Run the failed calculations again, and resume the study if it was cancelled."""
    store.studies.reschedule(study_id, retry=True)
    return store.studies.status(study_id)


@router.delete("/studies/{study_id}", status_code=204)
def delete_study(store: TheStore, study_id: str) -> None:
    """Its calculations go too, but for those on structures that another study has."""
    store.studies.delete(study_id)


@router.get("/studies/{study_id}/export", response_class=Response)
def export(store: TheStore, study_id: str) -> Response:
    status = store.studies.status(study_id)
    return download(export_study(store, status.id), f"study-{status.id}.jsonl.gz", "application/gzip")
