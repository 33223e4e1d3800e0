"""The queue that workers see, over HTTP."""

from pydantic import TypeAdapter

from qcassay.client.connection import Connection
from qcassay.core.jsonable import to_json
from qcassay.core.queue import Claim, Demand, EngineOffer, Offer, Report
from qcassay.core.status import QueueStatus

_CLAIM: TypeAdapter[Claim | None] = TypeAdapter(Claim | None)
# Short, so that a worker soon goes back to computing when the server hangs.
_TIMEOUT_SECONDS = 30


class HttpQueue:
    """Implements `qcassay.core.queue.Queue`."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def status(self) -> QueueStatus:
        return QueueStatus.model_validate_json(self._connection.request("GET", "/v1/workers").content)

    def announce(self, engines: list[EngineOffer]) -> None:
        self._post("engines", engines)

    def demand(self, offer: Offer) -> Demand:
        return Demand.model_validate_json(self._post("demand", offer))

    def pace(self) -> float:
        return self._connection.request("GET", "/v1/queue/pace", timeout=_TIMEOUT_SECONDS).json()

    def claim(self, offer: Offer) -> Claim | None:
        return _CLAIM.validate_json(self._post("claim", offer))

    def heartbeat(self, report: Report) -> bool:
        return self._post("heartbeat", report) == b"true"

    def finish(self, report: Report) -> None:
        self._post("finish", report)

    def read_file(self, file_id: str) -> bytes:
        return self._connection.request("GET", f"/v1/queue/files/{file_id}").content

    def write_file(self, job_id: str, content: bytes) -> None:
        self._connection.request("PUT", f"/v1/queue/files/{job_id}", files={"file": content})

    def _post(self, verb: str, body: object) -> bytes:
        return self._connection.send_json("POST", f"/v1/queue/{verb}", to_json(body), timeout=_TIMEOUT_SECONDS).content
