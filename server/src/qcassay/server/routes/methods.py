"""What the service can run."""

from qcassay.core.status import EngineStatus
from qcassay.server.access import QUICK, TheStore, api_router

router = api_router("methods")


@router.get("/methods", openapi_extra=QUICK)
def list_methods(store: TheStore) -> list[EngineStatus]:
    """Each engine, with examples of its methods. One is `found` if the server has it, or a worker has offered it."""
    return store.engines.statuses()
