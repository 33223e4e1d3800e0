"""Quotes of a study's CPU time, and plans that run new tasks within a budget."""

from typing import Annotated

from fastapi import Query, Response

from qcassay.analysis.selection.costs import Quote
from qcassay.analysis.service import plans
from qcassay.core.status import Artifact
from qcassay.server.access import TheStore, api_router
from qcassay.server.artifact_routes import add_artifact_routes
from qcassay.server.bodies import TAKES_SUBMISSION, SubmissionBody, json_response

router = api_router("plans and quotes")
add_artifact_routes(router, "quotes", plans.QUOTE, ".json")
add_artifact_routes(router, "plans", plans.PLAN, ".json")


@router.post("/quotes", status_code=202, openapi_extra=TAKES_SUBMISSION)
def start_quote(store: TheStore, submission: SubmissionBody) -> Artifact:
    """Queue a small pilot of this study. The result names it, as `pilot_study`."""
    return plans.start_quote(store, submission)


@router.get("/quotes/{quote_id}/estimate")
def estimate(store: TheStore, quote_id: str) -> Quote:
    """409 until the pilot has finished."""
    return plans.estimate(store, quote_id)


@router.post("/studies/{study_id}/plans", status_code=202, openapi_extra=TAKES_SUBMISSION)
def run_plan(
    store: TheStore, study_id: str, submission: SubmissionBody, query: Annotated[plans.PlanQuery, Query()]
) -> Artifact:
    """Run the body's tasks with the best of its methods, or mixture of two, by this study's ranking.

    The result has the `plan`, and for each method the id of the study that runs its tasks.
    """
    return plans.run_plan(store, study_id, submission, query)


@router.get("/plans/{plan_id}/predictions", response_model=list[plans.Prediction])
def predictions(store: TheStore, plan_id: str) -> Response:
    return json_response(plans.predictions(store, plan_id))
