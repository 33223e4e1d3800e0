"""A stored surface at work. What only reads the surface needs only the role `read`, though it takes a body."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Body, Response

from qcassay.analysis import pes
from qcassay.analysis.figures import Figure
from qcassay.analysis.pes.dvr import Levels
from qcassay.analysis.pes.paths import ReactionPath
from qcassay.analysis.pes.requests import (
    HolesRequest,
    LevelsRequest,
    ReferenceRequest,
    SaddleRequest,
    ScanRequest,
    Start,
)
from qcassay.analysis.pes.scans import Scan
from qcassay.analysis.pes.stationary import Frequencies, Saddle, Stationary
from qcassay.analysis.service.pes import HOLES_KIND, placed, reference_scan, search_holes, stored_surface
from qcassay.core.status import Artifact
from qcassay.server.access import TheStore, api_router, needs
from qcassay.server.artifact_routes import add_artifact_routes
from qcassay.server.bodies import download, json_response
from qcassay.server.schemas import file_of, gives

router = api_router("using surfaces")

_READS = needs("read")
_Start = Annotated[Start, Body(default_factory=Start)]
_Saddle = Annotated[SaddleRequest, Body(default_factory=SaddleRequest)]


@dataclass(frozen=True)
class Illustrated:
    figures: list[Figure]


@router.post("/surfaces/{surface_id}/minimize", responses=gives(Stationary), openapi_extra=_READS)
def minimize(store: TheStore, surface_id: str, body: _Start) -> Response:
    """The minimum below a structure: `energy_hartree`, `coordinates_angstrom` and `frequencies_cm1`."""
    return json_response(pes.minimize(placed(store, surface_id, body)))


@router.post("/surfaces/{surface_id}/saddle", responses=gives(Saddle), openapi_extra=_READS)
def saddle(store: TheStore, surface_id: str, body: _Saddle) -> Response:
    """The saddle point near a structure, or the lowest that is found from a minimum, with its `barriers_cm1`."""
    return json_response(pes.find_saddle(placed(store, surface_id, body), body.mode))


@router.post("/surfaces/{surface_id}/frequencies", responses=gives(Frequencies), openapi_extra=_READS)
def frequencies(store: TheStore, surface_id: str, body: _Start) -> Response:
    """The gradient, Hessian, normal modes and frequencies of a structure as it stands."""
    return json_response(pes.frequencies(placed(store, surface_id, body)))


@router.post("/surfaces/{surface_id}/irc", responses=gives(ReactionPath, Illustrated), openapi_extra=_READS)
def irc(store: TheStore, surface_id: str, body: _Saddle) -> Response:
    """The reaction path down both sides of a saddle point."""
    path = pes.reaction_path(placed(store, surface_id, body), body.mode)
    return _illustrated(path, pes.path_figure(path))


@router.post("/surfaces/{surface_id}/scan", responses=gives(Scan, Illustrated), openapi_extra=_READS)
def scan(store: TheStore, surface_id: str, body: ScanRequest) -> Response:
    """The energy along a bond, an angle or a dihedral, with the training data's histogram."""
    result = pes.scan(placed(store, surface_id, body), body)
    return _illustrated(result, pes.scan_figure(result))


@router.post("/surfaces/{surface_id}/reference-scan", responses=gives(Scan, Illustrated))
def scan_with_reference(store: TheStore, surface_id: str, body: ReferenceRequest) -> Response:
    """A scan that the workers also compute with `method`. Send it again once `reference.study` has finished."""
    result = reference_scan(store, surface_id, body)
    return _illustrated(result, pes.scan_figure(result))


@router.post("/surfaces/{surface_id}/levels", responses=gives(Levels, Illustrated), openapi_extra=_READS)
def levels(store: TheStore, surface_id: str, body: LevelsRequest) -> Response:
    """The vibrational levels along a scan."""
    result = pes.levels(pes.scan(placed(store, surface_id, body), body), body.count)
    return _illustrated(result, pes.levels_figure(result))


@router.get("/surfaces/{surface_id}/export", response_class=file_of("text/x-c"))
def export_surface(store: TheStore, surface_id: str) -> Response:
    """The surface as one self-contained C file."""
    return download(pes.c_source(stored_surface(store, surface_id)), f"{surface_id}.c", "text/x-c")


@router.post("/surfaces/{surface_id}/holes", status_code=202)
def holes(
    store: TheStore, surface_id: str, body: Annotated[HolesRequest, Body(default_factory=HolesRequest)]
) -> Artifact:
    """Start a search for holes, which also gives the zero-point energy. Follow it under `/v1/hole-searches`."""
    return search_holes(store, surface_id, body)


add_artifact_routes(router, "hole-searches", HOLES_KIND, ".xyz")


def _illustrated(result: object, figure: Figure) -> Response:
    return json_response(vars(result) | vars(Illustrated([figure])))
