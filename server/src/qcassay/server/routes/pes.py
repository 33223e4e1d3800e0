"""A stored surface at work. What only reads the surface needs only the role `read`, though it takes a body."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Body, Response

from qcassay.analysis import pes
from qcassay.analysis.figures import Figure
from qcassay.analysis.pes.dvr import Levels
from qcassay.analysis.pes.paths import ReactionPath
from qcassay.analysis.pes.requests import (
    DmcRequest,
    DynamicSpectrumRequest,
    HolesRequest,
    LevelsRequest,
    MdRequest,
    ReferenceRequest,
    SaddleRequest,
    ScanRequest,
    SpectrumRequest,
    Start,
)
from qcassay.analysis.pes.saddles import Saddles
from qcassay.analysis.pes.scans import Scan
from qcassay.analysis.pes.spectra.result import Spectrum
from qcassay.analysis.pes.stationary import Frequencies, Stationary
from qcassay.analysis.service.pes import JOBS, placed, reference_scan, start_job, stored_surface
from qcassay.analysis.service.spectra import band_spectrum
from qcassay.core.limits import MAX_SPECTRUM_BYTES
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


@router.post("/surfaces/{surface_id}/saddle", responses=gives(Saddles), openapi_extra=_READS)
def saddle(store: TheStore, surface_id: str, body: _Saddle) -> Response:
    """The saddle point near a structure, with its `barriers_cm1`. From a minimum, `saddles` lists its passes."""
    molecule = placed(store, surface_id, body)
    return json_response(Saddles.of(pes.find_saddles(molecule, body.mode, body.checked_product(molecule))))


@router.post("/surfaces/{surface_id}/frequencies", responses=gives(Frequencies), openapi_extra=_READS)
def frequencies(store: TheStore, surface_id: str, body: _Start) -> Response:
    """The gradient, Hessian, normal modes and frequencies of a structure as it stands."""
    return json_response(pes.frequencies(placed(store, surface_id, body)))


@router.post("/surfaces/{surface_id}/irc", responses=gives(ReactionPath, Illustrated), openapi_extra=_READS)
def irc(store: TheStore, surface_id: str, body: _Saddle) -> Response:
    """The reaction path down both sides of a saddle point."""
    molecule = placed(store, surface_id, body)
    path = pes.reaction_path(molecule, body.mode, body.checked_product(molecule))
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
    result = pes.find_levels(placed(store, surface_id, body), body)
    return _illustrated(result, pes.levels_figure(result))


@router.post(
    "/surfaces/{surface_id}/spectrum",
    responses=gives(Spectrum, Illustrated),
    openapi_extra=needs("read", MAX_SPECTRUM_BYTES),
)
def spectrum(
    store: TheStore, surface_id: str, body: Annotated[SpectrumRequest, Body(default_factory=SpectrumRequest)]
) -> Response:
    """`harmonic_cm1`, `fundamentals_cm1` and `intensities_km_mol` for each mode, with all bands and their curves."""
    result = band_spectrum(store, surface_id, body)
    return _illustrated(result, pes.spectrum_figure(result, body.measured))


@router.get("/surfaces/{surface_id}/export", response_class=file_of("text/x-c"))
def export_surface(store: TheStore, surface_id: str) -> Response:
    """The surface as one self-contained C file."""
    return download(pes.c_source(stored_surface(store, surface_id)), f"{surface_id}.c", "text/x-c")


@router.post("/surfaces/{surface_id}/holes", status_code=202)
def holes(
    store: TheStore, surface_id: str, body: Annotated[HolesRequest, Body(default_factory=HolesRequest)]
) -> Artifact:
    """Start a search for holes, which also gives the zero-point energy. Follow it under `/v1/hole-searches`."""
    return start_job(store, "hole_search", surface_id, body)


@router.post("/surfaces/{surface_id}/md", status_code=202)
def md(store: TheStore, surface_id: str, body: Annotated[MdRequest, Body(default_factory=MdRequest)]) -> Artifact:
    """Start molecular dynamics. Follow it under `/v1/trajectories`."""
    return start_job(store, "trajectory", surface_id, body)


@router.post(
    "/surfaces/{surface_id}/dynamic-spectrum", status_code=202, openapi_extra=needs("submit", MAX_SPECTRUM_BYTES)
)
def dynamic_spectrum(
    store: TheStore,
    surface_id: str,
    body: Annotated[DynamicSpectrumRequest, Body(default_factory=DynamicSpectrumRequest)],
) -> Artifact:
    """Start a spectrum that also has the curve from dynamics. Follow it under `/v1/spectra`."""
    return start_job(store, "spectrum", surface_id, body)


@router.post("/surfaces/{surface_id}/dmc", status_code=202)
def dmc(store: TheStore, surface_id: str, body: Annotated[DmcRequest, Body(default_factory=DmcRequest)]) -> Artifact:
    """Start diffusion Monte Carlo, for the zero-point energy and the splitting. Follow it under `/v1/ground-states`."""
    return start_job(store, "ground_state", surface_id, body)


for kind, (collection, suffix) in JOBS.items():
    add_artifact_routes(router, collection, kind, suffix)


def _illustrated(result: object, figure: Figure) -> Response:
    return json_response(vars(result) | vars(Illustrated([figure])))
