"""All that a worker sees of the queue. The store serves it directly, and the client over HTTP."""

from dataclasses import dataclass
from typing import Annotated, Any, Protocol

from pydantic import BaseModel, ConfigDict, Field

from qcassay.core.calculation import Calculation, Property
from qcassay.core.structure import Structure
from qcassay.core.task import Name

HexId = Annotated[str, Field(pattern="^([0-9a-f]{2}){4,16}$")]

Category = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_.-]{0,39}$")]

# Work is of this category, or of that of its engine.
JOBS = "jobs"
_MOST_CATEGORIES = 200


class Offer(BaseModel):
    """What one core of a node can serve."""

    model_config = ConfigDict(allow_inf_nan=False)

    worker: Name
    categories: list[Category] = Field(min_length=1, max_length=_MOST_CATEGORIES)
    memory_mb: float
    broken: dict[Category, str] = Field({}, description="Engines that it has found but cannot run, with the cause.")


class EngineOffer(BaseModel):
    """An engine that a worker has found. `models` describes its examples, for a server that lacks its plug-in."""

    engine: Category
    version: str
    examples: list[str]
    install: str
    models: list[dict[str, Any]]


@dataclass(frozen=True, slots=True)
class Item:
    """A structure, and those of its bundle's methods that it still lacks. `known` are parts of their sums."""

    structure_id: str
    structure: Structure
    methods: tuple[str, ...]
    known: tuple[Calculation, ...] = ()


class BundleWork(BaseModel):
    """`keys` maps each method to the hash of its settings. A `careful` bundle has outlived a worker: each
    calculation is announced before it starts, so that a second death has one suspect."""

    keys: dict[str, str]
    properties: list[Property]
    careful: bool
    items: list[Item]


class JobWork(BaseModel):
    """`inputs` maps a name to the id of a stored file."""

    kind: str
    options: dict[str, Any]
    inputs: dict[str, str]


class Claim(BaseModel):
    """A lease on one Firework. It lapses unless a heartbeat comes within `lease_seconds`."""

    id: str
    work_id: str
    category: str
    work: BundleWork | JobWork
    lease_seconds: float


@dataclass(frozen=True, slots=True)
class Outcome:
    structure_id: HexId
    key: HexId
    calculation: Calculation


class Report(BaseModel):
    """What has happened since the last report. Delivering one late, or twice, does no harm."""

    model_config = ConfigDict(allow_inf_nan=False)

    claim_id: HexId
    work_id: HexId
    seconds: float = Field(0.0, ge=0, le=1e9)
    outcomes: list[Outcome] = []
    starting: HexId | None = Field(None, description="In a careful bundle, the structure that runs next.")
    message: str = Field("", description="A job's progress, or why the worker gives the work back.")
    result: Any = Field(None, description="What a job found.")
    failure: str | None = Field(None, description="Why a job failed.")


class Demand(BaseModel):
    """Fireworks that suit an offer."""

    waiting: int
    running: int


class Queue(Protocol):
    """Every call raises `UnavailableError` during an outage, and may then be repeated."""

    def announce(self, engines: list[EngineOffer]) -> None:
        """Say which engines this node has."""

    def demand(self, offer: Offer) -> Demand:
        """How much work there is for such a worker."""

    def claim(self, offer: Offer) -> Claim | None:
        """The most urgent work that suits the offer."""

    def heartbeat(self, report: Report) -> bool:
        """Keep the report's results and renew the lease. False once the lease is lost or the work cancelled."""

    def finish(self, report: Report) -> None:
        """Keep the report's results and end the claim. Whatever is not done is released for other workers."""

    def read_file(self, file_id: str) -> bytes:
        """A job's input, or the output of a finished job."""

    def write_file(self, job_id: str, content: bytes) -> None:
        """A job's output."""
