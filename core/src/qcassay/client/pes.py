"""Stored surfaces at work. Keywords are the fields of each route's body."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from qcassay.client.collections import Artifacts
from qcassay.client.connection import Connection
from qcassay.client.studies import Studies
from qcassay.core.jsonable import to_json
from qcassay.core.status import Artifact


class Pes:
    """A `structure` is a `Structure` or a mapping with its fields. Results are plain JSON values."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.hole_searches = Artifacts(connection, "hole-searches")
        self.trajectories = Artifacts(connection, "trajectories")
        self.spectra = Artifacts(connection, "spectra")
        self.ground_states = Artifacts(connection, "ground-states")

    def minimize(self, surface_id: str, **body: Any) -> dict[str, Any]:
        return self._ask(surface_id, "minimize", body)

    def saddle(self, surface_id: str, **body: Any) -> dict[str, Any]:
        return self._ask(surface_id, "saddle", body)

    def frequencies(self, surface_id: str, **body: Any) -> dict[str, Any]:
        return self._ask(surface_id, "frequencies", body)

    def irc(self, surface_id: str, **body: Any) -> dict[str, Any]:
        return self._ask(surface_id, "irc", body)

    def scan(self, surface_id: str, reference: str | None = None, **body: Any) -> dict[str, Any]:
        """With a `reference` method, this waits for the workers."""
        if reference is None:
            return self._ask(surface_id, "scan", body)
        body["method"] = reference
        Studies(self._connection).wait(self._ask(surface_id, "reference-scan", body)["reference"]["study"])
        return self._ask(surface_id, "reference-scan", body)

    def levels(self, surface_id: str, **body: Any) -> dict[str, Any]:
        return self._ask(surface_id, "levels", body)

    def holes(self, surface_id: str, **body: Any) -> Artifact:
        """Start a search; `hole_searches.wait` follows it."""
        return Artifact(**self._ask(surface_id, "holes", body))

    def spectrum(self, surface_id: str, **body: Any) -> dict[str, Any]:
        return self._ask(surface_id, "spectrum", body)

    def dynamic_spectrum(self, surface_id: str, **body: Any) -> Artifact:
        """Start it; `spectra.wait` follows it."""
        return Artifact(**self._ask(surface_id, "dynamic-spectrum", body))

    def md(self, surface_id: str, **body: Any) -> Artifact:
        """Start it; `trajectories.wait` follows it."""
        return Artifact(**self._ask(surface_id, "md", body))

    def dmc(self, surface_id: str, **body: Any) -> Artifact:
        """Start it; `ground_states.wait` follows it."""
        return Artifact(**self._ask(surface_id, "dmc", body))

    def export(self, surface_id: str) -> str:
        return self._connection.request("GET", f"{_path(surface_id)}/export").text

    def _ask(self, surface_id: str, route: str, body: Mapping[str, Any]) -> dict[str, Any]:
        return self._connection.send_json("POST", f"{_path(surface_id)}/{route}", to_json(body)).json()


def _path(surface_id: str) -> str:
    return f"/v1/surfaces/{quote(surface_id, safe='')}"
