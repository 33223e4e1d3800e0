"""Learning loops. A loop has no Firework of its own: it waits for a study or a job, and the server moves it on."""

import hashlib

from qcassay.core.errors import NotFoundError
from qcassay.core.jsonable import to_json
from qcassay.core.status import Artifact
from qcassay.store.artifacts import as_artifact
from qcassay.store.documents import Database, Document, new_id, now


class Loops:
    """A loop is told of as a `Artifact`, whose result grows while it runs."""

    def __init__(self, database: Database) -> None:
        self._loops = database.loops

    def create(self, name: str, options: object, result: object) -> Artifact:
        request = to_json(options)
        loop = {"_id": new_id(), "name": name, "created": now(), "state": "running", "key": _key(request)}
        self._loops.insert_one(loop := loop | {"options": request, "result": to_json(result)})
        return _job(loop)

    def earlier(self, options: object) -> Artifact | None:
        """The newest loop with these very options."""
        loop = self._loops.find_one({"key": _key(to_json(options))}, sort=[("created", -1)])
        return None if loop is None else _job(loop)

    def get(self, loop_id: str) -> Artifact:
        if loop := self._loops.find_one({"_id": loop_id}):
            return _job(loop)
        raise NotFoundError(f"there is no loop {loop_id!r}")

    def latest(self, offset: int = 0, limit: int = 100) -> list[Artifact]:
        return [_job(loop) for loop in self._loops.find(sort=[("created", -1)], skip=offset, limit=limit)]

    def running(self) -> list[Artifact]:
        return [_job(loop) for loop in self._loops.find({"state": "running"})]

    def update(self, loop_id: str, result: object, state: str, message: str = "", failure: str | None = None) -> None:
        fields = {"result": to_json(result), "state": state, "message": message, "failure": failure}
        self._loops.update_one({"_id": loop_id, "state": "running"}, {"$set": fields})

    def delete(self, loop_id: str) -> None:
        self._loops.delete_one({"_id": loop_id})


def _key(request: bytes) -> str:
    return hashlib.sha256(request).hexdigest()


def _job(loop: Document) -> Artifact:
    return as_artifact(loop | {"kind": "loop"})
