"""What every kind of job has in common: surfaces, tables, pair potentials and the rest."""

from collections.abc import Callable
from urllib.parse import quote

from qcassay.client.connection import Connection
from qcassay.client.waiting import wait_for
from qcassay.core.errors import InputError
from qcassay.core.status import Job


class Jobs:
    def __init__(self, connection: Connection, collection: str) -> None:
        self._connection = connection
        self._collection = f"/v1/{collection}"

    def get(self, job_id: str) -> Job:
        return Job(**self._connection.request("GET", self._path(job_id)).json())

    def latest(self, offset: int = 0, limit: int = 100) -> list[Job]:
        response = self._connection.request("GET", self._collection, params={"offset": offset, "limit": limit})
        return [Job(**job) for job in response.json()]

    def wait(self, job_id: str, on_progress: Callable[[Job], None] | None = None) -> Job:
        """The finished job. If it failed, an `InputError` with the reason."""
        job = wait_for(lambda: self.get(job_id), on_progress)
        if job.state == "failed":
            raise InputError(job.failure)
        return job

    def download(self, job_id: str) -> bytes:
        return self._connection.request("GET", f"{self._path(job_id)}/file").content

    def delete(self, job_id: str) -> None:
        self._connection.request("DELETE", self._path(job_id))

    def _path(self, job_id: str) -> str:
        return f"{self._collection}/{quote(job_id, safe='')}"
