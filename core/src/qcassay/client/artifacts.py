"""What every kind of artifact has in common: surfaces, tables, pair potentials and the rest."""

from collections.abc import Callable
from urllib.parse import quote

from qcassay.client.connection import Connection
from qcassay.client.waiting import wait_for
from qcassay.core.errors import InputError
from qcassay.core.status import Artifact


class Artifacts:
    def __init__(self, connection: Connection, collection: str) -> None:
        self._connection = connection
        self._collection = f"/v1/{collection}"

    def get(self, artifact_id: str) -> Artifact:
        return Artifact(**self._connection.request("GET", self._path(artifact_id)).json())

    def latest(self, offset: int = 0, limit: int = 100) -> list[Artifact]:
        response = self._connection.request("GET", self._collection, params={"offset": offset, "limit": limit})
        return [Artifact(**artifact) for artifact in response.json()]

    def wait(self, artifact_id: str, on_progress: Callable[[Artifact], None] | None = None) -> Artifact:
        """The finished artifact. If it failed, an `InputError` with the reason."""
        artifact = wait_for(lambda: self.get(artifact_id), on_progress)
        if artifact.state == "failed":
            raise InputError(artifact.failure)
        return artifact

    def download(self, artifact_id: str) -> bytes:
        return self._connection.request("GET", f"{self._path(artifact_id)}/file").content

    def delete(self, artifact_id: str) -> None:
        self._connection.request("DELETE", self._path(artifact_id))

    def _path(self, artifact_id: str) -> str:
        return f"{self._collection}/{quote(artifact_id, safe='')}"
