"""What the service can run."""

from qcassay.client.connection import Connection
from qcassay.core.status import EngineStatus


class Methods:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def engines(self) -> list[EngineStatus]:
        return [EngineStatus(**engine) for engine in self._connection.request("GET", "/v1/methods").json()]
