"""The routes that every kind of artifact has: list, follow, download and delete."""

from fastapi import APIRouter, Response

from qcassay.core.status import Artifact
from qcassay.server.access import TheStore
from qcassay.server.bodies import Limit, Offset, download


def add_artifact_routes(router: APIRouter, collection: str, kind: str, suffix: str) -> None:
    """Under `/v1/<collection>`, for the artifacts of one kind, whose files end in `suffix`."""

    @router.get(f"/{collection}", name=f"list {collection}")
    def latest(store: TheStore, offset: Offset = 0, limit: Limit = 100) -> list[Artifact]:
        """Newest first."""
        return store.artifacts.latest(kind, offset, limit)

    @router.get(f"/{collection}/{{artifact_id}}", name=f"get {kind}")
    def get(store: TheStore, artifact_id: str) -> Artifact:
        return store.artifacts.get(kind, artifact_id)

    @router.get(f"/{collection}/{{artifact_id}}/file", name=f"download {kind}", response_class=Response)
    def file(store: TheStore, artifact_id: str) -> Response:
        return download(store.artifacts.file(kind, artifact_id), f"{artifact_id}{suffix}", "application/octet-stream")

    @router.delete(f"/{collection}/{{artifact_id}}", name=f"delete {kind}", status_code=204)
    def delete(store: TheStore, artifact_id: str) -> None:
        store.artifacts.delete(kind, artifact_id)
