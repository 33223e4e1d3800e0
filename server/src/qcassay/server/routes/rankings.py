"""A study's ranking."""

from typing import Annotated

from fastapi import Query, Response

from qcassay.analysis.selection.options import StudyQuery
from qcassay.analysis.service.rankings import study_ranking
from qcassay.core.ranking import Ranking, ranking_csv
from qcassay.server.access import TheStore, api_router
from qcassay.server.bodies import download, json_response
from qcassay.server.schemas import file_of

router = api_router("rankings")


@router.get("/studies/{study_id}/ranking", response_model=Ranking)
def rank_study(store: TheStore, study_id: str, query: Annotated[StudyQuery, Query()]) -> Response:
    """On the tasks that are complete so far. With a budget, it has a `plan`."""
    return json_response(study_ranking(store, study_id, query))


@router.get("/studies/{study_id}/ranking.csv", response_class=file_of("text/csv"))
def rank_study_as_csv(store: TheStore, study_id: str, query: Annotated[StudyQuery, Query()]) -> Response:
    return download(ranking_csv(study_ranking(store, study_id, query)), "ranking.csv", "text/csv")
