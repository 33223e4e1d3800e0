"""The routes that every kind of artifact has: list, follow, download, hide and delete."""

from fastapi import APIRouter, Response

from qcassay.core.status import Artifact
from qcassay.server.access import QUICK, TheStore
from qcassay.server.bodies import Limit, Offset, Private, download


def add_artifact_routes(router: APIRouter, collection: str, kind: str, suffix: str) -> None:
    """Under `/v1/<collection>`, for the artifacts of one kind, whose files end in `suffix`."""

    @router.get(f"/{collection}", name=f"list {collection}", openapi_extra=QUICK)
    def latest(store: TheStore, offset: Offset = 0, limit: Limit = 100) -> list[Artifact]:
        """Newest first."""
        return store.artifacts.latest(kind, offset, limit)

    @router.get(f"/{collection}/{{artifact_id}}", name=f"get {kind}", openapi_extra=QUICK)
    def get(store: TheStore, artifact_id: str) -> Artifact:
        return store.artifacts.get(kind, artifact_id)

    @router.get(f"/{collection}/{{artifact_id}}/file", name=f"download {kind}", response_class=Response)
    def file(store: TheStore, artifact_id: str) -> Response:
        return download(store.artifacts.file(kind, artifact_id), f"{artifact_id}{suffix}", "application/octet-stream")

    @router.patch(f"/{collection}/{{artifact_id}}", name=f"hide or share {kind}", openapi_extra=QUICK)
    def set_private(store: TheStore, artifact_id: str, private: Private) -> Artifact:
        store.artifacts.set_private(kind, artifact_id, private)
        return store.artifacts.get(kind, artifact_id)

    @router.delete(f"/{collection}/{{artifact_id}}", name=f"delete {kind}", status_code=204, openapi_extra=QUICK)
    def delete(store: TheStore, artifact_id: str) -> None:
        """Studies whose methods name it keep its file, and go on."""
        store.artifacts.delete(kind, artifact_id)
