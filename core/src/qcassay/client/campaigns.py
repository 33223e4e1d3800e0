"""Learning loops, quotes and plans. The same request again takes up the campaign that it began."""

from collections.abc import Mapping
from typing import Any

from qcassay.client.collections import Campaigns
from qcassay.client.studies import study_path, submission_body
from qcassay.client.surfaces import Surfaces
from qcassay.core.campaign import CampaignStatus
from qcassay.core.jsonable import to_json
from qcassay.core.structure import Structure
from qcassay.core.submission import Submission


class Loops(Campaigns):
    def start(self, structure: Structure | Mapping[str, Any], method: str, **options: Any) -> CampaignStatus:
        """`options` are those of `LearningOptions`, and a name."""
        body = to_json({"structure": structure, "method": method, **options})
        return CampaignStatus(**self._connection.send_json("POST", self._collection, body).json())

    def download_latest(self, loop: CampaignStatus) -> bytes | None:
        """The surface of its latest round, whether it has finished, failed or is still running."""
        return Surfaces(self._connection).download(loop.result["surface"]) if loop.result["surface"] else None

    def download(self, item_id: str) -> bytes:
        """The surface of a loop, once it has finished."""
        return Surfaces(self._connection).download(self.wait(item_id).result["surface"])


class Plans(Campaigns):
    def run(
        self, study_id: str, tasks: Submission | Mapping[str, Any], budget_cpu_seconds: float, **options: Any
    ) -> CampaignStatus:
        """Run new tasks by this study's ranking. The result has the `plan`, and its `studies` by method."""
        path, query = f"{study_path(study_id)}/plans", {"budget_cpu_seconds": budget_cpu_seconds, **options}
        return CampaignStatus(**self._connection.send_json("POST", path, submission_body(tasks), params=query).json())

    def predictions(self, plan_id: str) -> list[dict[str, Any]]:
        return self._connection.request("GET", f"{self._path(plan_id)}/predictions").json()


class Quotes(Campaigns):
    def start(self, study: Submission | Mapping[str, Any]) -> CampaignStatus:
        """Queue a pilot of the study. The result names it, as `pilot_study`."""
        return CampaignStatus(**self._connection.send_json("POST", self._collection, submission_body(study)).json())

    def estimate(self, quote_id: str) -> dict[str, Any]:
        """A `ConflictError` until the pilot has finished."""
        return self._connection.request("GET", f"{self._path(quote_id)}/estimate").json()
