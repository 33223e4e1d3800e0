"""Submit, follow and steer studies."""

from typing import Annotated

from fastapi import Header, Response, UploadFile
from pydantic import Field

from qcassay.core.limits import MAX_NAME_LENGTH
from qcassay.core.status import Receipt, StudyStatus
from qcassay.server.access import QUICK, TheStore, api_router, needs
from qcassay.server.bodies import TAKES_SUBMISSION, Change, Limit, Offset, Search, SubmissionBody, download
from qcassay.server.schemas import file_of
from qcassay.store.exchange import export_study, import_study

router = api_router("studies")


class StudyChange(Change):
    priority: int | None = Field(None, ge=-1000, le=1000, description="Among its owner's studies.")


@router.post("/studies", status_code=202, openapi_extra=TAKES_SUBMISSION)
def submit_study(
    store: TheStore,
    submission: SubmissionBody,
    idempotency_key: Annotated[str | None, Header(max_length=MAX_NAME_LENGTH)] = None,
) -> Receipt:
    """Check a study whole, then queue it. Sent again with the user's same `Idempotency-Key`, it resumes the first."""
    return store.studies.submit(store.studies.build(submission), idempotency_key)


@router.post("/studies/import", status_code=202, openapi_extra=needs("admin"))
def import_exported_study(store: TheStore, file: UploadFile) -> Receipt:
    """For administrators, since its calculations are taken on trust and shared with other studies."""
    return import_study(store, file.file)


@router.get("/studies", openapi_extra=QUICK)
def list_studies(
    store: TheStore, offset: Offset = 0, limit: Limit = 100, campaigns: bool = True, search: Search = ""
) -> list[StudyStatus]:
    """Newest first. With `campaigns=false`, those that campaigns and the checks of scans made are left out."""
    return store.studies.latest(offset, limit, campaigns, search)


@router.get("/studies/{study_id}", openapi_extra=QUICK)
def study_status(store: TheStore, study_id: str) -> StudyStatus:
    return store.studies.status(study_id)


@router.patch("/studies/{study_id}", openapi_extra=QUICK)
def change_study(store: TheStore, study_id: str, change: StudyChange) -> StudyStatus:
    """Hiding or sharing it does the same to its pair potentials."""
    if change.private is not None:
        store.studies.set_private(study_id, change.private)
    if change.name is not None:
        store.studies.rename(study_id, change.name)
    if change.priority is not None:
        store.studies.prioritise(study_id, change.priority)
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


@router.get("/studies/{study_id}/export", response_class=file_of("application/gzip"))
def export(store: TheStore, study_id: str) -> Response:
    status = store.studies.status(study_id)
    return download(export_study(store, status.id), f"study-{status.id}.jsonl.gz", "application/gzip")
