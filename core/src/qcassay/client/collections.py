"""The calls that every collection of artifacts or of campaigns has."""

from collections.abc import Callable
from typing import Generic, TypeVar
from urllib.parse import quote

from qcassay.client.connection import Connection
from qcassay.client.waiting import wait_for
from qcassay.core.campaign import CampaignStatus
from qcassay.core.errors import InputError
from qcassay.core.status import Artifact

Item = TypeVar("Item", bound=Artifact | CampaignStatus)


class Collection(Generic[Item]):
    _item: Callable[..., Item]

    def __init__(self, connection: Connection, collection: str) -> None:
        self._connection = connection
        self._collection = f"/v1/{collection}"

    def get(self, item_id: str) -> Item:
        return self._item(**self._connection.request("GET", self._path(item_id)).json())

    def latest(self, offset: int = 0, limit: int = 100, search: str = "") -> list[Item]:
        query = {"offset": offset, "limit": limit, "search": search}
        response = self._connection.request("GET", self._collection, params=query)
        return [self._item(**item) for item in response.json()]

    def wait(self, item_id: str, on_progress: Callable[[Item], None] | None = None) -> Item:
        """Until it has finished. If it failed, an `InputError` with the reason."""
        item = wait_for(lambda: self.get(item_id), on_progress)
        if item.state == "failed":
            raise InputError(item.failure)
        return item

    def download(self, item_id: str) -> bytes:
        return self._connection.request("GET", f"{self._path(item_id)}/file").content

    def rename(self, item_id: str, name: str) -> Item:
        return self._item(**self._connection.request("PATCH", self._path(item_id), json={"name": name}).json())

    def set_private(self, item_id: str, private: bool = True) -> Item:
        return self._item(**self._connection.request("PATCH", self._path(item_id), json={"private": private}).json())

    def delete(self, item_id: str) -> None:
        self._connection.request("DELETE", self._path(item_id))

    def _path(self, item_id: str) -> str:
        return f"{self._collection}/{quote(item_id, safe='')}"


class Artifacts(Collection[Artifact]):
    _item = Artifact


class Campaigns(Collection[CampaignStatus]):
    """A status's `options` and `result` are plain JSON values, as the route's schema has them."""

    _item = CampaignStatus

    def cancel(self, item_id: str) -> CampaignStatus:
        return CampaignStatus(**self._connection.request("POST", f"{self._path(item_id)}/cancel").json())
