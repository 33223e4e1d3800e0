"""Stored surfaces at work."""

import io
from functools import lru_cache

from qcassay.analysis import pes, pip
from qcassay.analysis.pes.requests import HolesRequest, ReferenceRequest, Start
from qcassay.analysis.service.surfaces import KIND
from qcassay.core.errors import ConflictError
from qcassay.core.status import Artifact
from qcassay.store import Store

HOLES_KIND = "hole_search"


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


def search_holes(store: Store, surface_id: str, request: HolesRequest) -> Artifact:
    placed(store, surface_id, request)
    name, content = store.artifacts.get(KIND, surface_id).name, store.artifacts.file(KIND, surface_id)
    return store.jobs.submit(HOLES_KIND, name, {"surface": surface_id, "search": request}, {"surface": content})


@lru_cache(maxsize=4)
def _surface(store: Store, surface_id: str) -> "pip.Surface":
    return pip.load(io.BytesIO(store.artifacts.file(KIND, surface_id)))
