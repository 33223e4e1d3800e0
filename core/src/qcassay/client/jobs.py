"""Jobs of every kind, while they wait or run."""

from urllib.parse import quote

from qcassay.client.connection import Connection
from qcassay.core.status import Artifact


class Jobs:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def latest(self, offset: int = 0, limit: int = 100) -> list[Artifact]:
        response = self._connection.request("GET", "/v1/jobs", params={"offset": offset, "limit": limit})
        return [Artifact(**job) for job in response.json()]

    def cancel(self, job_id: str) -> Artifact:
        return Artifact(**self._connection.request("POST", f"/v1/jobs/{quote(job_id, safe='')}/cancel").json())
