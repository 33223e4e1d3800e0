"""Learning loops, which grow a surface from one structure and a method."""

from qcassay.analysis.campaigns.loop import LoopCampaign, LoopStatus
from qcassay.analysis.pes.requests import LoopRequest
from qcassay.analysis.service import campaigns
from qcassay.core.campaign import CampaignStatus
from qcassay.server.access import TheStore, api_router
from qcassay.server.campaign_routes import add_campaign_routes

router = api_router("loops")
add_campaign_routes(router, "loops", LoopCampaign, has_record=False)


@router.post("/loops", status_code=202, response_model=LoopStatus)
def start_loop(store: TheStore, body: LoopRequest) -> CampaignStatus:
    """Start a loop, or take up the one that the same request began. It needs no client to go on."""
    return campaigns.start_loop(store, body)
