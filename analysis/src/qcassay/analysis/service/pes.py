"""Stored surfaces at work."""

import io
from functools import lru_cache

from qcassay.analysis import pes, pip
from qcassay.analysis.pes.requests import MdRequest, ReferenceRequest, Start
from qcassay.analysis.service.surfaces import KIND
from qcassay.core.errors import ConflictError, InputError
from qcassay.core.limits import MAX_BODY_BYTES
from qcassay.core.status import Artifact
from qcassay.store import Store

# The kinds of job that work on a surface, each with its collection and the suffix of its file.
JOBS = {
    "hole_search": ("hole-searches", ".xyz"),
    "trajectory": ("trajectories", ".xyz"),
    "spectrum": ("spectra", ".csv"),
    "ground_state": ("ground-states", ".xyz"),
}


def stored_surface(store: Store, surface_id: str) -> "pip.Surface":
    store.artifacts.get(KIND, surface_id)  # The cache would go on serving a deleted surface.
    return _surface(store, surface_id)


def placed(store: Store, surface_id: str, start: Start) -> "pes.Molecule":
    if (surface := stored_surface(store, surface_id)).base:
        raise ConflictError(
            f"this surface is a correction to {surface.base}, and the server runs no method itself; "
            f"use it in a study as pip:{surface_id}, or download it"
        )
    return start.on(surface)


def reference_scan(store: Store, surface_id: str, request: ReferenceRequest) -> "pes.Scan":
    """Queues the reference calculations, once, and holds those that are done so far."""
    molecule = placed(store, surface_id, request)
    result = pes.scan(molecule, request)
    submission = pes.reference_study(molecule.potential, result, request.method)
    study = store.studies.build(submission)
    study_id = store.studies.submit(study, submission.digest(), surface=surface_id).id
    energies = store.studies.results(study_id).energies_hartree[:, 0]
    return pes.with_reference(result, study.methods[0].name, study_id, energies)


def start_job(store: Store, kind: str, surface_id: str, request: Start) -> Artifact:
    """The start is checked at once, unless that needs a base method, which only a worker runs."""
    surface = stored_surface(store, surface_id)
    if not surface.base:
        request.on(surface)
    if isinstance(request, MdRequest) and (size := request.file_bytes(len(surface.symbols))) > MAX_BODY_BYTES:
        raise InputError(
            f"the frames would take {size / 2**20:,.0f} MiB, and the limit is {MAX_BODY_BYTES // 2**20} MiB; "
            "set a longer time between frames"
        )
    name, content = store.artifacts.get(KIND, surface_id).name, store.artifacts.file(KIND, surface_id)
    return store.jobs.submit(kind, name, {"surface": surface_id, "search": request}, {"surface": content})


@lru_cache(maxsize=4)
def _surface(store: Store, surface_id: str) -> "pip.Surface":
    return pip.load(io.BytesIO(store.artifacts.file(KIND, surface_id)))
