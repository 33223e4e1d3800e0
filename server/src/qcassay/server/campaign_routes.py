"""The routes that every kind of campaign has: list, follow, rename, hide, cancel and delete."""

from types import GenericAlias
from typing import Any

from fastapi import APIRouter, Response

from qcassay.analysis.campaigns.campaign import Campaign
from qcassay.analysis.service import campaign_driver
from qcassay.core.campaign import CampaignStatus
from qcassay.server.access import QUICK, TheStore
from qcassay.server.bodies import Change, Limit, Offset, Search, download


def add_campaign_routes(router: APIRouter, collection: str, campaign: type[Campaign], has_record: bool) -> None:
    """Under `/v1/<collection>`. The record of a kind that has one is its `file`."""
    kind, status_type, one = campaign.kind, campaign.status_type, f"/{collection}/{{campaign_id}}"

    @router.get(
        f"/{collection}", name=f"list {collection}", response_model=GenericAlias(list, status_type), openapi_extra=QUICK
    )
    def latest(store: TheStore, offset: Offset = 0, limit: Limit = 100, search: Search = "") -> list[CampaignStatus]:
        """Newest first."""
        return list(map(campaign_driver.typed_status, store.campaigns.latest(kind, offset, limit, search=search)))

    @router.get(one, name=f"get {kind}", response_model=status_type, openapi_extra=QUICK)
    def get(store: TheStore, campaign_id: str) -> CampaignStatus:
        return campaign_driver.typed_status(store.campaigns.get(kind, campaign_id))

    @router.patch(one, name=f"change {kind}", response_model=status_type, openapi_extra=QUICK)
    def patch(store: TheStore, campaign_id: str, change: Change) -> CampaignStatus:
        """Hiding or sharing it does the same to all that it makes."""
        if change.private is not None:
            campaign_driver.set_private(store, kind, campaign_id, change.private)
        if change.name is not None:
            store.campaigns.rename(kind, campaign_id, change.name)
        return get(store, campaign_id)

    @router.post(f"{one}/cancel", name=f"cancel {kind}", response_model=status_type, openapi_extra=QUICK)
    def cancel(store: TheStore, campaign_id: str) -> CampaignStatus:
        """Stops its work, and keeps its result so far. The same request starts it again, reusing what is computed."""
        campaign_driver.cancel(store, kind, campaign_id)
        return get(store, campaign_id)

    @router.delete(one, name=f"delete {kind}", status_code=204, openapi_extra=QUICK)
    def delete(store: TheStore, campaign_id: str) -> None:
        """Stops its work. What it has computed stays."""
        campaign_driver.delete(store, kind, campaign_id)

    if has_record:

        @router.get(f"{one}/file", name=f"download {kind}", response_model=dict[str, Any] | list[Any])
        def file(store: TheStore, campaign_id: str) -> Response:
            store.campaigns.get(kind, campaign_id)
            return download(store.files.read(campaign_id), f"{campaign_id}.json", "application/json")
