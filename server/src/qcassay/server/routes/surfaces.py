"""Surfaces. A fit is a job, and its id is the `<id>` of the method `pip:<id>`."""

from typing import Annotated

from fastapi import File, Form, Query, Response, UploadFile
from pydantic import Field

from qcassay.analysis.pip import FitOptions
from qcassay.analysis.pip.report import Sample
from qcassay.analysis.service import surfaces
from qcassay.core.limits import MAX_NAME_LENGTH
from qcassay.core.readers.training import DataConventions
from qcassay.core.status import Artifact
from qcassay.core.task import Name
from qcassay.server.access import TheStore, api_router
from qcassay.server.artifact_routes import add_artifact_routes
from qcassay.server.bodies import download, part_of
from qcassay.server.schemas import file_of

router = api_router("surfaces")


class FileFit(FitOptions, DataConventions):
    file: UploadFile = Field(description="Bowman points (also zipped), extended XYZ, or rMD17 npz.")
    name: Name | None = None


class StudyFit(FitOptions):
    study: str = Field(max_length=MAX_NAME_LENGTH, description="The id of a study whose structures are one molecule.")
    method: str = Field(max_length=MAX_NAME_LENGTH, description="Whose energies and gradients to fit.")
    name: Name | None = None


@router.post("/surfaces", status_code=202)
def fit_file(store: TheStore, form: Annotated[FileFit, File()]) -> Artifact:
    """Start a fit to uploaded data. The finished job's result holds the terms and the errors."""
    options, conventions = part_of(form, FitOptions), part_of(form, DataConventions)
    name, file_name = _name(form.name, form.file), _name(None, form.file)
    return surfaces.fit_file(store, name, file_name, form.file.file.read(), options, conventions)


@router.post("/surfaces/from-study", status_code=202)
def fit_study(store: TheStore, body: StudyFit) -> Artifact:
    """Start a fit to one method's energies, and its gradients if the study asked for them."""
    return surfaces.fit_study(store, body.name, body.study, body.method, part_of(body, FitOptions))


@router.post("/surfaces/import", status_code=201)
def import_surface(store: TheStore, file: UploadFile, name: Annotated[Name | None, Form()] = None) -> Artifact:
    """Store a surface file that was fitted elsewhere."""
    return surfaces.keep_surface(store, _name(name, file), file.file.read())


@router.get("/surfaces/{surface_id}/sample")
def surface_sample(store: TheStore, surface_id: str) -> Sample:
    """The histogram of the data's energies, and reference and fitted values for correlation plots."""
    return surfaces.surface_sample(store, surface_id)


@router.get("/studies/{study_id}/training-data", response_class=file_of("chemical/x-xyz"))
def study_training_data(store: TheStore, study_id: str, method: Annotated[str, Query()]) -> Response:
    """One method's calculations as extended XYZ, for `qcassay pip fit`."""
    content = surfaces.data_file(surfaces.study_data(store, study_id, method), ".xyz")
    return download(content, f"{study_id}.xyz", "chemical/x-xyz")


add_artifact_routes(router, "surfaces", surfaces.KIND, ".pip")


def _name(name: str | None, file: UploadFile) -> str:
    return name or (file.filename or "surface")[:MAX_NAME_LENGTH]
