"""What the dashboard shows, binned and paged here: sentences, tables, and figures as Vega specifications."""

from typing import Annotated

from fastapi import Path, Query, Response

from qcassay.analysis import pes
from qcassay.analysis.figures import Figure
from qcassay.analysis.figures.answer import Answer, describe_answer
from qcassay.analysis.figures.calculations import StructureView, TaskView, describe_structure, describe_task
from qcassay.analysis.figures.errors import ErrorChoice, ErrorView, describe_errors
from qcassay.analysis.figures.pair_potential import PairView, describe_pair_fit, pair_figures
from qcassay.analysis.figures.report import report_html
from qcassay.analysis.figures.scan import ScanView
from qcassay.analysis.figures.spectrum import SpectrumView
from qcassay.analysis.figures.surface import MinimumView, SurfaceView, describe_fit, describe_minimum
from qcassay.analysis.pes.requests import Start
from qcassay.analysis.selection.options import StudyQuery
from qcassay.analysis.service import figures, rankings
from qcassay.analysis.service.calculations import find_structure, study_results
from qcassay.analysis.service.pair_potentials import PAIR_POTENTIAL, load_fit
from qcassay.analysis.service.pes import placed, stored_surface
from qcassay.analysis.service.rankings import TableQuery
from qcassay.analysis.service.scans import ScanChoice, scan_view
from qcassay.analysis.service.spectra import SpectrumChoice, spectrum_view
from qcassay.analysis.service.tables import TABLE
from qcassay.core.limits import MAX_SPECTRUM_BYTES
from qcassay.server.access import TheStore, api_router, needs
from qcassay.server.bodies import download, part_of
from qcassay.server.schemas import file_of

router = api_router("figures")


class StudyErrorsQuery(StudyQuery, ErrorChoice):
    pass


class TableErrorsQuery(TableQuery, ErrorChoice):
    pass


class TaskQuery(StudyQuery):
    method: str | None = None


@router.get("/studies/{study_id}/figures/answer")
def study_answer(store: TheStore, study_id: str, query: Annotated[StudyQuery, Query()]) -> Answer:
    """The recommendation, cost against success, and the ranking."""
    return describe_answer(rankings.study_ranking(store, study_id, query))


@router.get("/studies/{study_id}/figures/errors")
def study_errors(store: TheStore, study_id: str, query: Annotated[StudyErrorsQuery, Query()]) -> ErrorView:
    """Histograms of the errors, and the tasks with the largest."""
    source = store, study_id, part_of(query, StudyQuery)
    return describe_errors(rankings.study_ranking(*source), rankings.study_comparison(*source), query)


@router.get("/studies/{study_id}/figures/tasks/{row}")
def study_task(
    store: TheStore, study_id: str, row: Annotated[int, Path(ge=0, le=2**31)], query: Annotated[TaskQuery, Query()]
) -> TaskView:
    """One task by each method. Rows count from 0."""
    comparison = rankings.study_comparison(store, study_id, part_of(query, StudyQuery))
    return describe_task(study_results(store, study_id), comparison, row, query.method, query.unit)


@router.get("/studies/{study_id}/figures/calculations")
def study_calculations(
    store: TheStore, study_id: str, choice: Annotated[figures.CalculationChoice, Query()]
) -> figures.CalculationsView:
    """The counts of failures and flags, and a page of calculations."""
    return figures.calculations_view(store, study_id, choice)


@router.get("/studies/{study_id}/figures/structures")
def study_structures(store: TheStore, study_id: str, in_group: str | None = None) -> figures.StructuresView:
    """Histograms of distances and of multi-reference character."""
    return figures.structures_view(store, study_id, in_group)


@router.get("/studies/{study_id}/figures/structure")
def study_structure(store: TheStore, study_id: str, name: str, method: str | None = None) -> StructureView:
    """One structure as a model, with its calculations."""
    return describe_structure(find_structure(store, study_id, name), method)


@router.get("/studies/{study_id}/report", response_class=file_of("text/html"))
def study_report(store: TheStore, study_id: str, query: Annotated[StudyQuery, Query()]) -> Response:
    """The answer and its evidence as one HTML file."""
    source, name = (store, study_id, query), store.studies.status(study_id).name
    html = report_html(name, rankings.study_ranking(*source), rankings.study_comparison(*source))
    return download(html, "report.html", "text/html")


@router.get("/tables/{table_id}/figures/answer")
def table_answer(store: TheStore, table_id: str, query: Annotated[TableQuery, Query()]) -> Answer:
    return describe_answer(rankings.table_ranking(store, table_id, query))


@router.get("/tables/{table_id}/figures/errors")
def table_errors(store: TheStore, table_id: str, query: Annotated[TableErrorsQuery, Query()]) -> ErrorView:
    source = store, table_id, part_of(query, TableQuery)
    return describe_errors(rankings.table_ranking(*source), rankings.table_comparison(*source), query)


@router.get("/tables/{table_id}/report", response_class=file_of("text/html"))
def table_report(store: TheStore, table_id: str, query: Annotated[TableQuery, Query()]) -> Response:
    source, name = (store, table_id, query), store.artifacts.get(TABLE, table_id).name
    html = report_html(name, rankings.table_ranking(*source), rankings.table_comparison(*source))
    return download(html, "report.html", "text/html")


@router.get("/pair-potentials/{artifact_id}/figures")
def pair_potential_figures(store: TheStore, artifact_id: str) -> list[Figure]:
    """The degree sweeps and the curves. One that was uploaded, or is not yet fitted, has none."""
    return pair_figures(load_fit(store, artifact_id)) if store.artifacts.get(PAIR_POTENTIAL, artifact_id).result else []


@router.get("/pair-potentials/{artifact_id}/figures/summary")
def pair_potential_summary(store: TheStore, artifact_id: str) -> PairView:
    """What a finished fit found, and the name of the method that it makes."""
    return describe_pair_fit(load_fit(store, artifact_id), artifact_id)


@router.get("/surfaces/{surface_id}/figures")
def surface_figures(store: TheStore, surface_id: str) -> SurfaceView:
    """The errors of the fit, the energies of its data, and correlation plots."""
    return describe_fit(stored_surface(store, surface_id))


@router.get("/surfaces/{surface_id}/figures/minimum")
def surface_minimum(store: TheStore, surface_id: str) -> MinimumView:
    """The minimum below the lowest frame of the data, and its frequencies."""
    return describe_minimum(pes.minimize(placed(store, surface_id, Start())))


@router.post("/surfaces/{surface_id}/figures/scan", openapi_extra=needs("read"))
def surface_scan(store: TheStore, surface_id: str, choice: ScanChoice) -> ScanView:
    """A scan, with its levels and with what a study has computed of it so far."""
    return scan_view(store, surface_id, choice)


@router.post("/surfaces/{surface_id}/figures/spectrum", openapi_extra=needs("read", MAX_SPECTRUM_BYTES))
def surface_spectrum(store: TheStore, surface_id: str, choice: SpectrumChoice) -> SpectrumView:
    """A spectrum, with the curve of a job's dynamics once that has finished."""
    return spectrum_view(store, surface_id, choice)
