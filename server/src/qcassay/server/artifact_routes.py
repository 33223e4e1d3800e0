"""The routes that every kind of artifact has: list, follow, download, rename, hide and delete."""

from fastapi import APIRouter, Response

from qcassay.core.status import Artifact
from qcassay.server.access import QUICK, TheStore
from qcassay.server.bodies import Change, Limit, Offset, Search, download
from qcassay.server.schemas import file_of

_BYTES = "application/octet-stream"


def add_artifact_routes(router: APIRouter, collection: str, kind: str, suffix: str) -> None:
    """Under `/v1/<collection>`, for the artifacts of one kind, whose files end in `suffix`."""

    @router.get(f"/{collection}", name=f"list {collection}", openapi_extra=QUICK)
    def latest(store: TheStore, offset: Offset = 0, limit: Limit = 100, search: Search = "") -> list[Artifact]:
        """Newest first."""
        return store.artifacts.latest(kind, offset, limit, search)

    @router.get(f"/{collection}/{{artifact_id}}", name=f"get {kind}", openapi_extra=QUICK)
    def get(store: TheStore, artifact_id: str) -> Artifact:
        return store.jobs.with_workers(store.artifacts.get(kind, artifact_id))

    @router.get(f"/{collection}/{{artifact_id}}/file", name=f"download {kind}", response_class=file_of(_BYTES))
    def file(store: TheStore, artifact_id: str) -> Response:
        return download(store.artifacts.file(kind, artifact_id), f"{artifact_id}{suffix}", _BYTES)

    @router.patch(f"/{collection}/{{artifact_id}}", name=f"change {kind}", openapi_extra=QUICK)
    def patch(store: TheStore, artifact_id: str, change: Change) -> Artifact:
        if change.private is not None:
            store.artifacts.set_private(kind, artifact_id, change.private)
        if change.name is not None:
            store.artifacts.rename(kind, artifact_id, change.name)
        return store.artifacts.get(kind, artifact_id)

    @router.delete(f"/{collection}/{{artifact_id}}", name=f"delete {kind}", status_code=204, openapi_extra=QUICK)
    def delete(store: TheStore, artifact_id: str) -> None:
        """Studies whose methods name it keep its file, and go on."""
        store.artifacts.delete(kind, artifact_id)
