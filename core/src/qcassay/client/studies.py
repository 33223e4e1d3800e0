"""Studies and their calculations."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from qcassay.client.connection import Connection
from qcassay.client.waiting import wait_for
from qcassay.core.drafts import replacing
from qcassay.core.errors import QcassayError
from qcassay.core.jsonable import to_json
from qcassay.core.status import FlagCounts, Receipt, StudyCalculation, StudyStatus, StudyStructure
from qcassay.core.submission import Submission


def study_path(study_id: str) -> str:
    return f"/v1/studies/{quote(study_id, safe='')}"


def submission_body(study: Submission | Mapping[str, Any]) -> bytes:
    return study.model_dump_json(exclude_defaults=True).encode() if isinstance(study, Submission) else to_json(study)


class Studies:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def submit(self, study: Submission | Mapping[str, Any], resume: bool = True) -> Receipt:
        """With `resume`, the very same study submitted before is taken up again in place of a second one."""
        body = submission_body(study)
        headers = {"Idempotency-Key": hashlib.sha256(body).hexdigest()} if resume else {}
        return Receipt(**self._connection.send_json("POST", "/v1/studies", body, headers=headers).json())

    def status(self, study_id: str) -> StudyStatus:
        return self._status("GET", study_path(study_id))

    def latest(self, offset: int = 0, limit: int = 100, campaigns: bool = True, search: str = "") -> list[StudyStatus]:
        """Without `campaigns`, the studies that campaigns and the checks of scans made are left out."""
        query = {"offset": offset, "limit": limit, "campaigns": campaigns, "search": search}
        response = self._connection.request("GET", "/v1/studies", params=query)
        return [StudyStatus(**study) for study in response.json()]

    def wait(self, study_id: str, on_progress: Callable[[StudyStatus], None] | None = None) -> StudyStatus:
        """Until the study has finished or been cancelled. If it is `stuck`, an error with the cause."""

        def look() -> StudyStatus:
            status = self.status(study_id)
            if status.stuck:
                raise QcassayError(f"study {study_id} cannot go on, and keeps what it has: {status.obstacle}")
            return status

        return wait_for(look, on_progress)

    def calculations(
        self, study_id: str, flag: str | None = None, method: str | None = None, failed: bool | None = None
    ) -> Iterator[StudyCalculation]:
        """Those that have ended. `flag` is a flag's name, or `any`."""
        wanted = {"flag": flag, "method": method, "failed": failed}
        with self._connection.stream("GET", f"{study_path(study_id)}/calculations", wanted) as response:
            # Not `iter_lines`, which also splits at the Unicode separators that a name may hold.
            rest = b""
            for chunk in response.iter_bytes():
                *lines, rest = (rest + chunk).split(b"\n")
                yield from map(StudyCalculation.model_validate_json, lines)

    def flags(self, study_id: str) -> FlagCounts:
        return FlagCounts(**self._connection.request("GET", f"{study_path(study_id)}/flags").json())

    def structure(self, study_id: str, name: str) -> StudyStructure:
        response = self._connection.request("GET", f"{study_path(study_id)}/structure", params={"name": name})
        return StudyStructure(**response.json())

    def prioritise(self, study_id: str, priority: int) -> StudyStatus:
        return self._status("PATCH", study_path(study_id), json={"priority": priority})

    def rename(self, study_id: str, name: str) -> StudyStatus:
        return self._status("PATCH", study_path(study_id), json={"name": name})

    def set_private(self, study_id: str, private: bool = True) -> StudyStatus:
        return self._status("PATCH", study_path(study_id), json={"private": private})

    def cancel(self, study_id: str) -> StudyStatus:
        return self._status("POST", f"{study_path(study_id)}/cancel")

    def retry(self, study_id: str) -> StudyStatus:
        return self._status("POST", f"{study_path(study_id)}/retry")

    def delete(self, study_id: str) -> None:
        self._connection.request("DELETE", study_path(study_id))

    def export(self, study_id: str, path: Path) -> None:
        with (
            self._connection.stream("GET", f"{study_path(study_id)}/export") as response,
            replacing(path) as draft,
            draft.open("wb") as file,
        ):
            file.writelines(response.iter_bytes())

    def import_(self, path: Path) -> Receipt:
        with path.open("rb") as file:
            return Receipt(**self._connection.request("POST", "/v1/studies/import", files={"file": file}).json())

    def _status(self, method: str, path: str, **options: Any) -> StudyStatus:
        return StudyStatus(**self._connection.request(method, path, **options).json())
