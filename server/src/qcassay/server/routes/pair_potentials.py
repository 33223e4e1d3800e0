"""Pair-potential corrections. The id of a finished one makes the method `<method>+pp:<id>`."""

from fastapi import UploadFile

from qcassay.analysis.pairs.options import PairOptions
from qcassay.analysis.service.pair_potentials import PAIR_POTENTIAL, keep_pair_potential, submit_fit
from qcassay.core.limits import MAX_SMALL_BODY_BYTES
from qcassay.core.status import Artifact
from qcassay.server.access import TheStore, api_router, needs
from qcassay.server.artifact_routes import add_artifact_routes

router = api_router("pair potentials")
add_artifact_routes(router, "pair-potentials", PAIR_POTENTIAL, ".json")


@router.post("/studies/{study_id}/pair-potentials", status_code=202)
def fit_pair_potential(store: TheStore, study_id: str, options: PairOptions) -> Artifact:
    """Queue the degree sweep. The corrected method will join the ranking, so only the study's owner may ask."""
    return submit_fit(store, study_id, options)


@router.get("/studies/{study_id}/pair-potentials")
def pair_potentials_of_study(store: TheStore, study_id: str) -> list[Artifact]:
    """Newest first."""
    return store.artifacts.part_of(store.studies.status(study_id).id)


@router.post("/pair-potentials", status_code=201, openapi_extra=needs("submit", MAX_SMALL_BODY_BYTES))
def upload_pair_potential(store: TheStore, file: UploadFile) -> Artifact:
    return keep_pair_potential(store, file.file.read())
