"""Artifacts: surfaces, tables, pair potentials and hole searches. Each is a file with what is known about it, and is
either uploaded or made by a job."""

import json

from qcassay.core.errors import ConflictError, NotFoundError
from qcassay.core.jsonable import to_json
from qcassay.core.status import Artifact
from qcassay.store.documents import Database, Document, new_id, now
from qcassay.store.files import Files
from qcassay.store.launchpad import Fireworks


class Artifacts:
    def __init__(self, database: Database, fireworks: Fireworks, files: Files) -> None:
        self._artifacts = database.artifacts
        self._leases = database.leases
        self._fireworks = fireworks
        self._files = files

    def add(
        self,
        kind: str,
        name: str,
        content: bytes,
        result: object = None,
        options: object = None,
        artifact_id: str | None = None,
    ) -> Artifact:
        """Store a finished file, with what is known about it as its result. An id that is there is left as it is."""
        artifact_id = artifact_id or new_id()
        if earlier := self.find(artifact_id):
            return earlier
        self._files.write(artifact_id, content)
        return self.insert(artifact_id, kind, name, options or {}, state="finished", inputs=[], result=to_json(result))

    def insert(self, artifact_id: str, kind: str, name: str, options: object, **fields: object) -> Artifact:
        # Options and results are kept as JSON text, so that no key of a user's can mean anything to MongoDB.
        artifact = {"_id": artifact_id, "kind": kind, "name": name, "created": now(), "options": to_json(options)}
        self._artifacts.insert_one(artifact | fields)
        return _as_artifact(artifact | fields)

    def get(self, kind: str, artifact_id: str) -> Artifact:
        return _as_artifact(self._get(kind, artifact_id))

    def find(self, artifact_id: str) -> Artifact | None:
        """Of whatever kind."""
        artifact = self._artifacts.find_one({"_id": artifact_id})
        return _as_artifact(artifact) if artifact else None

    def is_finished(self, kind: str, artifact_id: str) -> bool:
        return bool(self._artifacts.count_documents({"_id": artifact_id, "kind": kind, "state": "finished"}))

    def latest(self, kind: str, offset: int = 0, limit: int = 100, name: str | None = None) -> list[Artifact]:
        wanted = {"kind": kind} | ({} if name is None else {"name": name})
        return list(map(_as_artifact, self._artifacts.find(wanted, sort=[("created", -1)], skip=offset, limit=limit)))

    def file(self, kind: str, artifact_id: str) -> bytes:
        artifact = self._get(kind, artifact_id)
        if artifact["state"] == "failed":
            raise ConflictError(f"{kind} {artifact_id} failed: {artifact['failure']}")
        if artifact["state"] != "finished":
            raise ConflictError(f"{kind} {artifact_id} is still {artifact['state']}")
        return self._files.read(artifact_id)

    def delete(self, kind: str, artifact_id: str) -> None:
        """A job that is still making it is stopped at its worker's next heartbeat."""
        artifact = self._get(kind, artifact_id)
        self._fireworks.remove(artifact_id)
        self._leases.delete_many({"work": artifact_id})
        for file_id in (artifact_id, *dict(artifact["inputs"]).values()):
            self._files.delete(file_id)
        self._artifacts.delete_one({"_id": artifact_id})

    def _get(self, kind: str, artifact_id: str) -> Document:
        if artifact := self._artifacts.find_one({"_id": artifact_id, "kind": kind}):
            return artifact
        raise NotFoundError(f"there is no {kind.replace('_', ' ')} {artifact_id!r}")


def _as_artifact(artifact: Document) -> Artifact:
    parsed = {field: json.loads(artifact[field]) for field in ("options", "result") if field in artifact}
    return Artifact.model_validate(artifact | parsed | {"id": artifact["_id"]})
