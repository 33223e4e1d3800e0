"""All that a worker sees of the queue. The store serves it directly, and the client over HTTP."""

from collections.abc import Sequence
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
# JSON has no infinity.
FOREVER_SECONDS = 1e9
# Of a calculation or a job that fails through its node or a limit.
MOST_ATTEMPTS = 3

ReportSeconds = Annotated[float, Field(ge=0, le=3600, description="It may be silent this long, as its pace allows.")]


class Needs(BaseModel):
    """What a worker must have, for work that another could not finish."""

    model_config = ConfigDict(allow_inf_nan=False, frozen=True)

    memory_mb: float = 0.0
    seconds: float = 0.0
    other_than: tuple[Name, ...] = Field((), description="Nodes that have failed at it.")

    @classmethod
    def of_all(cls, several: Sequence["Needs"]) -> "Needs":
        return cls(
            memory_mb=max((each.memory_mb for each in several), default=0),
            seconds=max((each.seconds for each in several), default=0),
            other_than=tuple(sorted({node for each in several for node in each.other_than})),
        )

    def __str__(self) -> str:
        memory = f" with {self.memory_mb:,.0f} MB" if self.memory_mb else ""
        time = f" for {self.seconds:,.0f} s" if self.seconds else ""
        return f"worker{memory}{time}" + (f" that is not on {' or '.join(self.other_than)}" if self.other_than else "")


class Offer(BaseModel):
    """What one core of a node can serve. Its name begins with the node's, up to a colon."""

    model_config = ConfigDict(allow_inf_nan=False)

    worker: Name
    categories: list[Category] = Field(min_length=1, max_length=_MOST_CATEGORIES)
    memory_mb: float
    broken: dict[Category, str] = Field({}, description="Engines that it has found but cannot run, with the cause.")
    seconds: float = Field(FOREVER_SECONDS, description="How long it would let a calculation run.")
    most_memory_mb: float = Field(0.0, description="What it has at other times, if that is more.")
    most_seconds: float = Field(0.0, description="What it had at its start, if that is more.")
    paused_jobs: int = Field(0, description="Jobs that it holds, and that wait for their next turn.")
    rough_seconds: float = Field(FOREVER_SECONDS, description="It wants no calculation that is estimated to be longer.")
    report_seconds: ReportSeconds = 0.0

    @property
    def node(self) -> str:
        return self.worker.partition(":")[0] or self.worker

    def meets(self, needs: Needs) -> bool:
        return self.memory_mb >= needs.memory_mb and self.seconds >= needs.seconds and self.node not in needs.other_than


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
    """A lease on one Firework. It lapses after `lease_seconds` of silence, or four times the `report_seconds` that
    its worker last gave, if that is longer."""

    id: str
    work_id: str
    category: str
    work: BundleWork | JobWork
    lease_seconds: float


@dataclass(frozen=True, slots=True)
class Outcome:
    """A failure has `needs` if it came from the node or from a limit."""

    structure_id: HexId
    key: HexId
    calculation: Calculation
    needs: Needs | None = None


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
    needs: Needs | None = Field(None, description="What this worker lacked, to finish the work or not to fail the job.")
    report_seconds: ReportSeconds = 0.0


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

    def pace(self) -> float:
        """The seconds that a worker should leave between two reports or polls. They grow with the fleet."""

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
