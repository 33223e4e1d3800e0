"""The routes that every kind of job has: list, follow, download and delete."""

from fastapi import APIRouter, Response

from qcassay.core.status import Job
from qcassay.server.access import TheStore
from qcassay.server.bodies import Limit, Offset, download


def add_job_routes(router: APIRouter, collection: str, kind: str, suffix: str) -> None:
    """Under `/v1/<collection>`, for the jobs of one kind, whose files end in `suffix`."""

    @router.get(f"/{collection}", name=f"list {collection}")
    def latest(store: TheStore, offset: Offset = 0, limit: Limit = 100) -> list[Job]:
        """Newest first."""
        return store.jobs.latest(kind, offset, limit)

    @router.get(f"/{collection}/{{job_id}}", name=f"get {kind}")
    def get(store: TheStore, job_id: str) -> Job:
        return store.jobs.get(kind, job_id)

    @router.get(f"/{collection}/{{job_id}}/file", name=f"download {kind}", response_class=Response)
    def file(store: TheStore, job_id: str) -> Response:
        return download(store.jobs.output(kind, job_id), f"{job_id}{suffix}", "application/octet-stream")

    @router.delete(f"/{collection}/{{job_id}}", name=f"delete {kind}", status_code=204)
    def delete(store: TheStore, job_id: str) -> None:
        store.jobs.delete(kind, job_id)
