"""Rankings, tables and pair potentials. `options` are those of the REST routes."""

from pathlib import Path
from typing import Any

from qcassay.client.collections import Artifacts
from qcassay.client.connection import Connection
from qcassay.client.studies import study_path
from qcassay.core.ranking import Ranking, as_ranking
from qcassay.core.status import Artifact


class Rankings:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def of_study(self, study_id: str, **options: Any) -> Ranking:
        """With `budget_cpu_seconds`, it has a `plan`."""
        return as_ranking(self._connection.request("GET", f"{study_path(study_id)}/ranking", params=options).json())

    def report(self, study_id: str, **options: Any) -> bytes:
        """The ranking and its figures as one HTML file."""
        return self._connection.request("GET", f"{study_path(study_id)}/report", params=options).content


class _Uploads(Artifacts):
    def upload(self, path: Path | str) -> Artifact:
        with Path(path).open("rb") as file:
            return Artifact(**self._connection.request("POST", self._collection, files={"file": file}).json())


class Tables(_Uploads):
    def rank(self, table_id: str, **options: Any) -> Ranking:
        """`costs` is the id of a second table."""
        return as_ranking(self._connection.request("GET", f"{self._path(table_id)}/ranking", params=options).json())


class PairPotentials(_Uploads):
    def fit(self, study_id: str, method: str, **options: Any) -> Artifact:
        """Once the job has finished, `<method>+pp:<job id>` is a method."""
        path = f"{study_path(study_id)}/pair-potentials"
        return Artifact(**self._connection.request("POST", path, json={"method": method, **options}).json())
