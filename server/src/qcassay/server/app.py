"""The application: its routes, and the one place where our errors become responses."""

import importlib
import logging
import pkgutil
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from qcassay.core.errors import AccessError, BusyError, ConflictError, NotFoundError, QcassayError, UnavailableError
from qcassay.core.validation import describe_fault
from qcassay.server import routes, schemas
from qcassay.server.access import Threads
from qcassay.store import DatabaseError, Store

log = logging.getLogger(__name__)

_STATUS: dict[type, int] = {
    AccessError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    BusyError: 429,
    UnavailableError: 503,
}


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Adds what the routes handle themselves: the token, and some bodies."""
        document = super().openapi()
        components = document["components"]
        components["schemas"] = schemas.definitions() | components["schemas"]
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return document


def create_app(store: Store) -> FastAPI:
    """It answers every request itself until `state.heavy_requests` is set. `state.faults` fail its health check."""
    app = _App(
        title="qcassay",
        version=version("qcassay"),
        summary="Which quantum chemistry method should I use for my problem, on my budget?",
        description="Each route's `x-role` is the role that its token needs. A refusal has one message, in `detail`.",
        docs_url=None,
        redoc_url=None,
        responses={"4XX": {"model": schemas.Refusal, "description": "A refusal"}},
    )
    app.state.store = store
    app.state.threads = Threads()
    app.state.heavy_requests = None
    app.state.faults = []
    for module in pkgutil.iter_modules(routes.__path__):
        app.include_router(importlib.import_module(f"{routes.__name__}.{module.name}").router)
    for kind in (QcassayError, RequestValidationError, DatabaseError):
        app.add_exception_handler(kind, _refuse)
    return app


async def _refuse(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        status, message = 422, _first_fault(error)
    elif isinstance(error, DatabaseError):
        log.warning("The database failed a request: %s", error)
        status, message = 503, "the database does not answer"
    else:
        status, message = _STATUS.get(type(error), 422), str(error)
    headers = {"Retry-After": "1"} if isinstance(error, BusyError) else None
    return JSONResponse({"detail": message.encode(errors="replace").decode()}, status, headers)


def _first_fault(error: RequestValidationError) -> str:
    fault = error.errors()[0]
    if fault["type"] == "json_invalid":
        return f"the body is not JSON: {fault['ctx']['error']}"
    # The first step, such as `query`, means nothing to the user of a command or a form.
    place = fault["loc"][1:] or (() if fault["type"] == "value_error" else fault["loc"])
    return describe_fault(fault | {"loc": place})
