"""Users' own tables of results, and of costs."""

from typing import Annotated

from fastapi import Query, Response, UploadFile

from qcassay.analysis.service.rankings import TableQuery, table_ranking
from qcassay.analysis.service.tables import TABLE, Outline, Upload, keep_table, table_outline
from qcassay.core.ranking import Ranking, ranking_csv
from qcassay.core.status import Artifact
from qcassay.server.access import QUICK, TheStore, api_router
from qcassay.server.artifact_routes import add_artifact_routes
from qcassay.server.bodies import download, json_response
from qcassay.server.schemas import file_of

router = api_router("tables")
add_artifact_routes(router, "tables", TABLE, "")


@router.post("/tables", status_code=201)
def upload_table(store: TheStore, file: UploadFile, reactions: UploadFile | None = None) -> Artifact:
    """A CSV file or a workbook. The result gives its number of `rows`, and its `columns`.

    A zip of programs' outputs is made into a table: of the `reactions` among them, if that reaction table is given.
    Its result also has `notes`, and the `options` to rank it with.
    """
    return keep_table(store, _read(file), _read(reactions) if reactions else None)


@router.get("/tables/{table_id}/outline")
def outline(store: TheStore, table_id: str, sheet: str | None = None) -> Outline:
    """The rows and the columns of a sheet, by default the largest."""
    return table_outline(store, table_id, sheet)


@router.put("/tables/{table_id}/options", openapi_extra=QUICK)
def remember_options(store: TheStore, table_id: str, query: TableQuery) -> Artifact:
    """Keep these as its `options`, with which the dashboard opens it. A ranking takes only those of its own query."""
    store.artifacts.set_options(TABLE, table_id, query.model_dump(exclude_defaults=True))
    return store.artifacts.get(TABLE, table_id)


@router.get("/tables/{table_id}/ranking", response_model=Ranking)
def rank_table(store: TheStore, table_id: str, query: Annotated[TableQuery, Query()]) -> Response:
    return json_response(table_ranking(store, table_id, query))


@router.get("/tables/{table_id}/ranking.csv", response_class=file_of("text/csv"))
def rank_table_as_csv(store: TheStore, table_id: str, query: Annotated[TableQuery, Query()]) -> Response:
    return download(ranking_csv(table_ranking(store, table_id, query)), "ranking.csv", "text/csv")


def _read(file: UploadFile) -> Upload:
    return Upload(file.filename or "", file.file.read())
