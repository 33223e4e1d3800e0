"""Health and Prometheus metrics."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, ProcessCollector, generate_latest

from qcassay.core.errors import UnavailableError
from qcassay.server.access import QUICK, TheStore, api_router
from qcassay.server.schemas import file_of

router = APIRouter(tags=["monitoring"])
_with_token = api_router("monitoring", prefix="")


@router.get("/healthz")
def health(store: TheStore, request: Request) -> dict[str, str]:
    """Needs no token. 503 while the database does not answer, or once a local worker has stopped."""
    store.ping()
    if faults := request.app.state.faults:
        raise UnavailableError(faults[0])
    return {"status": "ok"}


@_with_token.get("/metrics", response_class=file_of("text/plain"), openapi_extra=QUICK)
def metrics(store: TheStore) -> Response:
    """Read from the database at each scrape, so that they cover workers that bypass this server too."""
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    waiting = Gauge("qcassay_fireworks_waiting", "Fireworks that wait for a worker", ["category"], registry=registry)
    for category, count in store.queue.waiting().items():
        waiting.labels(category).set(count)
    workers = Gauge("qcassay_workers", "Workers heard from in the last day", ["state"], registry=registry)
    for state, count in store.workers.census().items():
        workers.labels(state).set(count)
    calculations = Gauge("qcassay_calculations", "Of the latest 100 studies", ["study", "state"], registry=registry)
    for study in store.studies.latest():
        for name, count in study.counts:
            calculations.labels(study.id, name).set(count)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


router.include_router(_with_token)
