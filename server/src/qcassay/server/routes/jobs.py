"""Jobs of every kind, while they wait or run."""

from qcassay.core.status import Artifact
from qcassay.server.access import QUICK, TheStore, api_router
from qcassay.server.bodies import Limit, Offset

router = api_router("jobs")


@router.get("/jobs", openapi_extra=QUICK)
def list_jobs(store: TheStore, offset: Offset = 0, limit: Limit = 100) -> list[Artifact]:
    """Fits and searches that have not ended, newest first."""
    return store.jobs.open(offset, limit)


@router.post("/jobs/{job_id}/cancel", openapi_extra=QUICK)
def cancel_job(store: TheStore, job_id: str) -> Artifact:
    """Its worker stops at its next heartbeat. A job that has ended stays as it is."""
    return store.jobs.cancel(job_id)
