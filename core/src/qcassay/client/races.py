"""Races, and the relaxation that a study with `optimise` needs first."""

from collections.abc import Mapping
from typing import Any

from qcassay.client.collections import Artifacts, Campaigns
from qcassay.client.studies import submission_body
from qcassay.core.campaign import CampaignStatus
from qcassay.core.ranking import Ranking, as_ranking
from qcassay.core.submission import Submission, parse_submission


class Races(Campaigns):
    def start(self, study: Submission | Mapping[str, Any], **options: Any) -> CampaignStatus:
        """`options` are those of `RaceOptions`. The same request again takes up the race that it began."""
        response = self._connection.send_json("POST", self._collection, submission_body(study), params=options)
        return CampaignStatus(**response.json())

    def ranking(self, race_id: str) -> Ranking:
        """As of its last whole round."""
        return as_ranking(self._connection.request("GET", f"{self._path(race_id)}/ranking").json())

    def report(self, race_id: str) -> bytes:
        return self._connection.request("GET", f"{self._path(race_id)}/report").content


class Relaxations(Campaigns):
    def start(self, study: Submission | Mapping[str, Any]) -> CampaignStatus:
        return CampaignStatus(**self._connection.send_json("POST", self._collection, submission_body(study)).json())

    def download(self, item_id: str) -> bytes:
        """The relaxed study as JSON, once the relaxation has finished."""
        return Artifacts(self._connection, "relaxed-studies").download(self.wait(item_id).result["study"])

    def study(self, relaxation_id: str) -> Submission:
        return parse_submission(self.download(relaxation_id))
