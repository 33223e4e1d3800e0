"""Learning loops, which grow a surface from one structure and a method."""

from qcassay.analysis.pes.requests import LoopRequest
from qcassay.analysis.service import loops
from qcassay.core.status import Artifact
from qcassay.server.access import TheStore, api_router
from qcassay.server.bodies import Limit, Offset

router = api_router("loops")


@router.post("/loops", status_code=202)
def start_loop(store: TheStore, body: LoopRequest) -> Artifact:
    """Start a loop, or take up the one that the same request began. It needs no client to go on."""
    return loops.start_loop(store, body)


@router.get("/loops")
def list_loops(store: TheStore, offset: Offset = 0, limit: Limit = 100) -> list[Artifact]:
    """Newest first."""
    return store.loops.latest(offset, limit)


@router.get("/loops/{loop_id}")
def get_loop(store: TheStore, loop_id: str) -> Artifact:
    """`result` holds the `rounds` so far and the `studies` that labelled them, and at the end the `surface`."""
    return store.loops.get(loop_id)


@router.delete("/loops/{loop_id}", status_code=204)
def delete_loop(store: TheStore, loop_id: str) -> None:
    """Stops its work. Its studies and its finished surface stay."""
    loops.delete_loop(store, loop_id)
