"""Surfaces. Options are those of `FitOptions` and, for a file, of `DataConventions`."""

from pathlib import Path
from typing import Any

from qcassay.client.collections import Artifacts
from qcassay.client.connection import Connection
from qcassay.client.studies import study_path
from qcassay.core.status import Artifact


class Surfaces(Artifacts):
    def __init__(self, connection: Connection) -> None:
        super().__init__(connection, "surfaces")

    def fit(self, data: str | Path, name: str | None = None, **options: Any) -> Artifact:
        """Start a fit to a file of training data; `wait` follows it."""
        return self._upload("", data, name=name, **options)

    def fit_study(self, study_id: str, method: str, name: str | None = None, **options: Any) -> Artifact:
        body = {"study": study_id, "method": method, "name": name, **options}
        return Artifact(**self._connection.request("POST", f"{self._collection}/from-study", json=body).json())

    def upload(self, surface: str | Path, name: str | None = None) -> Artifact:
        return self._upload("/import", surface, name=name)

    def sample(self, surface_id: str) -> dict[str, Any]:
        return self._connection.request("GET", f"{self._path(surface_id)}/sample").json()

    def training_data(self, study_id: str, method: str) -> bytes:
        """A study's calculations with one method, as extended XYZ."""
        return self._connection.request(
            "GET", f"{study_path(study_id)}/training-data", params={"method": method}
        ).content

    def _upload(self, route: str, path: str | Path, **fields: Any) -> Artifact:
        given = {key: value for key, value in fields.items() if value is not None}
        with Path(path).open("rb") as file:
            response = self._connection.request("POST", self._collection + route, data=given, files={"file": file})
        return Artifact(**response.json())
