"""Races: studies that stop as soon as their answer is known."""

from typing import Annotated

from fastapi import Query, Response

from qcassay.analysis.campaigns.race import RaceCampaign, RaceStatus
from qcassay.analysis.figures.answer import Answer, describe_answer
from qcassay.analysis.figures.race import RaceView
from qcassay.analysis.figures.report import report_html
from qcassay.analysis.selection.options import RaceOptions
from qcassay.analysis.service import races
from qcassay.core.campaign import CampaignStatus
from qcassay.core.ranking import Ranking
from qcassay.server.access import TheStore, api_router
from qcassay.server.bodies import TAKES_SUBMISSION, SubmissionBody, download, json_response
from qcassay.server.campaign_routes import add_campaign_routes
from qcassay.server.schemas import file_of

router = api_router("races")
add_campaign_routes(router, "races", RaceCampaign, has_record=False)


@router.post("/races", status_code=202, response_model=RaceStatus, openapi_extra=TAKES_SUBMISSION)
def start_race(store: TheStore, submission: SubmissionBody, options: Annotated[RaceOptions, Query()]) -> CampaignStatus:
    """Race this study's methods, for the best or, with `want`, for the cheapest that is good enough."""
    return races.start_race(store, submission, options)


@router.get("/races/{race_id}/ranking", response_model=Ranking)
def rank_race(store: TheStore, race_id: str) -> Response:
    """As of its last whole round, and 409 before the first. Each method is judged on the tasks that it ran."""
    return json_response(races.race_ranking(store, race_id)[0])


@router.get("/races/{race_id}/figures/answer")
def race_answer(store: TheStore, race_id: str) -> Answer:
    return describe_answer(races.race_ranking(store, race_id)[0])


@router.get("/races/{race_id}/figures/progress")
def race_progress(store: TheStore, race_id: str) -> RaceView:
    """Each method's interval as its tasks grow, its standing, and the saving."""
    return races.race_view(store, race_id)


@router.get("/races/{race_id}/report", response_class=file_of("text/html"))
def race_report(store: TheStore, race_id: str) -> Response:
    """The answer and its evidence as one HTML file."""
    name = store.campaigns.get(RaceCampaign.kind, race_id).status.name
    return download(report_html(name, *races.race_ranking(store, race_id)), "report.html", "text/html")
