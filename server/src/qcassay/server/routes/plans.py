"""Plans that run new tasks within a budget."""

from typing import Annotated

from fastapi import Query, Response

from qcassay.analysis.campaigns.plan import PlanCampaign, PlanStatus, Prediction
from qcassay.analysis.selection.options import PlanOptions
from qcassay.analysis.service import campaigns
from qcassay.core.campaign import CampaignStatus
from qcassay.server.access import TheStore, api_router
from qcassay.server.bodies import TAKES_SUBMISSION, SubmissionBody, json_response
from qcassay.server.campaign_routes import add_campaign_routes

router = api_router("plans")
add_campaign_routes(router, "plans", PlanCampaign, has_record=True)


@router.post("/studies/{study_id}/plans", status_code=202, response_model=PlanStatus, openapi_extra=TAKES_SUBMISSION)
def run_plan(
    store: TheStore, study_id: str, submission: SubmissionBody, options: Annotated[PlanOptions, Query()]
) -> CampaignStatus:
    """Run the body's tasks with the best of its methods, or mixture of two, by this study's ranking.

    Its reference is not run, and its tasks need no values.
    """
    return campaigns.start_plan(store, study_id, submission, options)


@router.get("/plans/{plan_id}/predictions", response_model=list[Prediction])
def predictions(store: TheStore, plan_id: str) -> Response:
    return json_response(campaigns.predictions(store, plan_id))
