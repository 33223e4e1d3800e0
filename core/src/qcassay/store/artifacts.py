"""Artifacts: surfaces, tables, pair potentials and hole searches. Each is a file with what is known about it, and is
either uploaded or made by a job.

A `deleted` one is hidden at once. Its file stays for as long as a study's method names it.
"""

import hashlib
import json
from collections.abc import Callable, Iterable

from qcassay.core.errors import ConflictError, NotFoundError
from qcassay.core.jsonable import to_json
from qcassay.core.status import Artifact
from qcassay.store import owners
from qcassay.store.documents import Database, Document, named_like, new_id, now
from qcassay.store.files import Files
from qcassay.store.launchpad import Fireworks
from qcassay.store.locks import Locks


class Artifacts:
    def __init__(self, database: Database, fireworks: Fireworks, files: Files) -> None:
        self._artifacts = database.artifacts
        self._leases = database.leases
        self._studies = database.studies
        self._locks = Locks(database)
        self._fireworks = fireworks
        self._files = files

    def prepare(self) -> None:
        for field in ("deleted", "request", "study"):
            self._artifacts.create_index(field, sparse=True)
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

        def make(fields: Document) -> Artifact:
            self._files.write(artifact_id, content)
            finished = {"state": "finished", "inputs": [], "result": to_json(result)}
            return self.insert(artifact_id, kind, name, options or {}, **finished, **fields)

        return self.make_once([to_json([kind, name, options]), content], make)

    def make_once(self, made_from: Iterable[bytes], make: Callable[[Document], Artifact]) -> Artifact:
        """What this user has made from the same, under the same idempotency key; or else what `make` makes.

        `make` must give the artifact the fields that it is passed.
        """
        who = owners.actor()
        if not who.idempotency_key:
            return make({})
        parts = [to_json([who.user, who.idempotency_key, who.keeps_private]), *made_from]
        request = hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()
        with self._locks.hold(request):
            earlier = self._find({"request": request, "state": {"$ne": "failed"}})
            return as_artifact(earlier) if earlier else make({"request": request})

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

    def latest(self, kind: str, offset: int = 0, limit: int = 100, search: str = "") -> list[Artifact]:
        wanted = {"kind": kind} | named_like(search) | shown()
        return list(map(as_artifact, self._artifacts.find(wanted, sort=[("created", -1)], skip=offset, limit=limit)))

    def part_of(self, study_id: str) -> list[Artifact]:
        """Those that belong to the study's answer, newest first."""
        return list(map(as_artifact, self._artifacts.find({"study": study_id} | shown(), sort=[("created", -1)])))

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

    def follow_privacy(self, study_id: str, private: bool) -> None:
        """So that all who see a study see the same answer."""
        self._artifacts.update_many({"study": study_id}, {"$set": {"private": private}})

    def rename(self, kind: str, artifact_id: str, name: str) -> None:
        before = self.get(kind, artifact_id)
        self._steer(kind, artifact_id, name=name, first_name=before.first_name or before.name)

    def set_options(self, kind: str, artifact_id: str, options: object) -> None:
        """For an upload, whose options say how it is to be read."""
        self._steer(kind, artifact_id, options=to_json(options))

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

    def _steer(self, kind: str, artifact_id: str, **fields: object) -> None:
        owners.require_owner(self._get(kind, artifact_id), kind, or_unowned=True)
        self._artifacts.update_one({"_id": artifact_id}, {"$set": fields})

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
