"""Rankings, tables, pair potentials, plans and quotes. `options` are those of the REST routes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qcassay.client.artifacts import Artifacts
from qcassay.client.connection import Connection
from qcassay.client.studies import study_path, submission_body
from qcassay.core.ranking import Ranking, as_ranking
from qcassay.core.status import Artifact
from qcassay.core.submission import Submission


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


class Plans(Artifacts):
    def run(
        self, study_id: str, tasks: Submission | Mapping[str, Any], budget_cpu_seconds: float, **options: Any
    ) -> Artifact:
        """Run new tasks by this study's ranking. The job's result has the `plan`, and its `studies` by method."""
        path, query = f"{study_path(study_id)}/plans", {"budget_cpu_seconds": budget_cpu_seconds, **options}
        return Artifact(**self._connection.send_json("POST", path, submission_body(tasks), params=query).json())

    def predictions(self, plan_id: str) -> list[dict[str, Any]]:
        return self._connection.request("GET", f"{self._path(plan_id)}/predictions").json()


class Quotes(Artifacts):
    def start(self, study: Submission | Mapping[str, Any]) -> Artifact:
        """Queue a pilot of the study. The job's result names it, as `pilot_study`."""
        return Artifact(**self._connection.send_json("POST", self._collection, submission_body(study)).json())

    def estimate(self, quote_id: str) -> dict[str, Any]:
        """A `ConflictError` until the pilot has finished."""
        return self._connection.request("GET", f"{self._path(quote_id)}/estimate").json()
