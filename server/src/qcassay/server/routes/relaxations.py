"""Relaxations of studies that have `optimise`, and the studies that they give."""

from qcassay.analysis.campaigns.relaxation import RELAXED_STUDY, RelaxationCampaign, RelaxationStatus
from qcassay.analysis.service import races
from qcassay.core.campaign import CampaignStatus
from qcassay.server.access import TheStore, api_router
from qcassay.server.artifact_routes import add_artifact_routes
from qcassay.server.bodies import TAKES_SUBMISSION, SubmissionBody
from qcassay.server.campaign_routes import add_campaign_routes

router = api_router("relaxations")
add_campaign_routes(router, "relaxations", RelaxationCampaign, has_record=False)
add_artifact_routes(router, "relaxed-studies", RELAXED_STUDY, ".json")


@router.post("/relaxations", status_code=202, response_model=RelaxationStatus, openapi_extra=TAKES_SUBMISSION)
def start_relaxation(store: TheStore, submission: SubmissionBody) -> CampaignStatus:
    """Relax this study's structures. The result names a relaxed `study`, whose file is a submission to run or race."""
    return races.start_relaxation(store, submission)
