"""Quotes of a study's CPU time."""

from qcassay.analysis.campaigns.quote import QuoteCampaign, QuoteStatus
from qcassay.analysis.selection.costs import Quote
from qcassay.analysis.service import campaigns
from qcassay.core.campaign import CampaignStatus
from qcassay.server.access import TheStore, api_router
from qcassay.server.bodies import TAKES_SUBMISSION, SubmissionBody
from qcassay.server.campaign_routes import add_campaign_routes

router = api_router("quotes")
add_campaign_routes(router, "quotes", QuoteCampaign, has_record=True)


@router.post("/quotes", status_code=202, response_model=QuoteStatus, openapi_extra=TAKES_SUBMISSION)
def start_quote(store: TheStore, submission: SubmissionBody) -> CampaignStatus:
    """Queue a small pilot of this study. The result names it, as `pilot_study`."""
    return campaigns.start_quote(store, submission)


@router.get("/quotes/{quote_id}/estimate")
def estimate(store: TheStore, quote_id: str) -> Quote:
    """409 until the pilot has finished."""
    return campaigns.estimate(store, quote_id)
