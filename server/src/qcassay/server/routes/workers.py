"""The queue over HTTP, for nodes that cannot reach the database; and who is working on it."""

from fastapi import Response, UploadFile

from qcassay.core.queue import Claim, Demand, EngineOffer, Offer, Report
from qcassay.core.status import QueueStatus
from qcassay.server.access import QUICK, TheStore, api_router, needs
from qcassay.server.schemas import file_of

router = api_router("workers")

_WORK = needs("work", max_body_bytes=15 * 2**20) | QUICK
_FILES = needs("work") | QUICK


@router.get("/workers", openapi_extra=QUICK)
def queue_status(store: TheStore) -> QueueStatus:
    workers = store.workers.latest()
    hidden = store.studies.hidden(worker.study for worker in workers if worker.study)
    shown = [worker.model_copy(update={"study": None}) if worker.study in hidden else worker for worker in workers]
    return QueueStatus(workers=shown, waiting=store.queue.waiting())


@router.post("/queue/engines", status_code=204, openapi_extra=_WORK)
def announce(store: TheStore, engines: list[EngineOffer]) -> None:
    """Say which engines a node has, so that the server accepts their methods."""
    store.queue.announce(engines)


@router.post("/queue/demand", openapi_extra=_WORK)
def demand(store: TheStore, offer: Offer) -> Demand:
    """How much work there is for such a worker."""
    return store.queue.demand(offer)


@router.get("/queue/pace", openapi_extra=_WORK)
def pace(store: TheStore) -> float:
    """The seconds that a worker should leave between two reports or polls. They grow with the fleet."""
    return store.queue.pace()


@router.post("/queue/claim", openapi_extra=_WORK)
def claim(store: TheStore, offer: Offer) -> Claim | None:
    """The most urgent work that suits the offer, of the user who has been served least; or null."""
    return store.queue.claim(offer)


@router.post("/queue/heartbeat", openapi_extra=_WORK)
def heartbeat(store: TheStore, report: Report) -> bool:
    """Keep the results and renew the lease. False once the lease is lost or the work cancelled."""
    return store.queue.heartbeat(report)


@router.post("/queue/finish", status_code=204, openapi_extra=_WORK)
def finish(store: TheStore, report: Report) -> None:
    """Keep the results and end the claim. Whatever is not done is released for other workers."""
    store.queue.finish(report)


@router.get("/queue/files/{file_id}", response_class=file_of("application/octet-stream"), openapi_extra=_FILES)
def read_file(store: TheStore, file_id: str) -> Response:
    """Only a file that a claim of this token needs."""
    return Response(store.queue.read_file(file_id), media_type="application/octet-stream")


@router.put("/queue/files/{job_id}", status_code=204, openapi_extra=_FILES)
def write_file(store: TheStore, job_id: str, file: UploadFile) -> None:
    store.queue.write_file(job_id, file.file.read())
