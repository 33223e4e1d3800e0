"""Artifacts: surfaces, tables, pair potentials and hole searches. Each is a file with what is known about it, and is
either uploaded or made by a job.

A `deleted` one is hidden at once. Its file stays for as long as a study's method names it.
"""

import json

from qcassay.core.errors import ConflictError, NotFoundError
from qcassay.core.jsonable import to_json
from qcassay.core.status import Artifact
from qcassay.store import owners
from qcassay.store.documents import Database, Document, new_id, now
from qcassay.store.files import Files
from qcassay.store.launchpad import Fireworks


class Artifacts:
    def __init__(self, database: Database, fireworks: Fireworks, files: Files) -> None:
        self._artifacts = database.artifacts
        self._leases = database.leases
        self._studies = database.studies
        self._fireworks = fireworks
        self._files = files

    def prepare(self) -> None:
        self._artifacts.create_index("deleted", sparse=True)
        self._studies.create_index("files")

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
        artifact: Document = {
            "_id": artifact_id,
            "kind": kind,
            "name": name,
            "created": now(),
            "options": to_json(options),
        }
        artifact |= owners.stamp() | fields
        self._artifacts.delete_one({"_id": artifact_id, "deleted": True})
        self._artifacts.insert_one(artifact)
        return as_artifact(artifact)

    def get(self, kind: str, artifact_id: str) -> Artifact:
        return as_artifact(self._get(kind, artifact_id))

    def find(self, artifact_id: str) -> Artifact | None:
        """Of whatever kind."""
        artifact = self._find({"_id": artifact_id})
        return as_artifact(artifact) if artifact else None

    def is_finished(self, kind: str, artifact_id: str) -> bool:
        return self._find({"_id": artifact_id, "kind": kind, "state": "finished"}) is not None

    def latest(self, kind: str, offset: int = 0, limit: int = 100, name: str | None = None) -> list[Artifact]:
        wanted = {"kind": kind} | ({} if name is None else {"name": name}) | shown()
        return list(map(as_artifact, self._artifacts.find(wanted, sort=[("created", -1)], skip=offset, limit=limit)))

    def named_by(self, study: Document) -> list[Artifact]:
        """Those that the study's methods name, deleted or not."""
        return list(map(as_artifact, self._artifacts.find({"_id": {"$in": study["files"]}} | owners.visible())))

    def file(self, kind: str, artifact_id: str) -> bytes:
        artifact = self._get(kind, artifact_id)
        if artifact["state"] == "failed":
            raise ConflictError(f"{kind} {artifact_id} failed: {artifact['failure']}")
        if artifact["state"] != "finished":
            raise ConflictError(f"{kind} {artifact_id} is still {artifact['state']}")
        return self._files.read(artifact_id)

    def set_private(self, kind: str, artifact_id: str, private: bool) -> None:
        owners.require_owner(self._get(kind, artifact_id), kind)
        self._artifacts.update_one({"_id": artifact_id}, {"$set": {"private": private}})

    def delete(self, kind: str, artifact_id: str) -> None:
        """A job that is still making it is stopped at its worker's next heartbeat."""
        owners.require_owner(self._get(kind, artifact_id), kind)
        self._artifacts.update_one({"_id": artifact_id}, {"$set": {"deleted": True}})
        self.purge_deleted()

    def purge_deleted(self) -> None:
        for artifact in self._artifacts.find({"deleted": True}, ["inputs"]):
            artifact_id = artifact["_id"]
            if not self._studies.count_documents({"files": artifact_id}, limit=1):
                self.take_off_queue(artifact_id)
                for file_id in (artifact_id, *dict(artifact["inputs"]).values()):
                    self._files.delete(file_id)
                self._artifacts.delete_one({"_id": artifact_id, "deleted": True})

    def take_off_queue(self, job_id: str) -> None:
        self._fireworks.remove(job_id)
        self._leases.delete_many({"work": job_id})

    def _find(self, wanted: Document) -> Document | None:
        artifact = self._artifacts.find_one(wanted | shown())
        return artifact and owners.used(artifact)

    def _get(self, kind: str, artifact_id: str) -> Document:
        if artifact := self._find({"_id": artifact_id, "kind": kind}):
            return artifact
        raise NotFoundError(f"there is no {kind.replace('_', ' ')} {artifact_id!r}")


def shown() -> Document:
    """A filter for the artifacts that the actor can see."""
    return {"deleted": None} | owners.visible()


def as_artifact(artifact: Document) -> Artifact:
    parsed = {field: json.loads(artifact[field]) for field in ("options", "result") if field in artifact}
    return Artifact.model_validate(artifact | parsed | {"id": artifact["_id"]})
