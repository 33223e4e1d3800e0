"""A study's calculations and their flags."""

from typing import Annotated

from fastapi import Query, Response

from qcassay.analysis.service.calculations import CalculationFilter, count_flags, find_structure, select_calculations
from qcassay.core.status import FlagCounts, StudyCalculation, StudyStructure
from qcassay.server.access import TheStore, api_router
from qcassay.server.bodies import json_lines

router = api_router("calculations")


@router.get("/studies/{study_id}/calculations", response_model=StudyCalculation)
def stream_calculations(store: TheStore, study_id: str, wanted: Annotated[CalculationFilter, Query()]) -> Response:
    """JSON Lines: one line for each calculation that is done or has failed."""
    return json_lines(select_calculations(store, study_id, wanted))


@router.get("/studies/{study_id}/flags")
def flag_counts(store: TheStore, study_id: str) -> FlagCounts:
    return count_flags(store, study_id)


@router.get("/studies/{study_id}/structure")
def structure(store: TheStore, study_id: str, name: str) -> StudyStructure:
    """One structure, with its calculation by each method."""
    return find_structure(store, study_id, name)
