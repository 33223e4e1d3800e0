"""What the service says about its studies, artifacts, workers and tokens."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from qcassay.core.calculation import Flag
from qcassay.core.structure import Fragment, Vectors

Role = Literal["read", "submit", "work", "admin"]

# The `failure` of a job or a campaign that its owner has stopped.
CANCELLED = "it was cancelled"


class Owned(BaseModel):
    owner: str | None = Field(None, description="The user who made it; null if it was stored before there were users.")
    private: bool = Field(False, description="Only its owner and the administrators see it.")


class Receipt(BaseModel):
    id: str
    calculations: int
    reused: int = Field(description="Calculations that were already done, or already queued.")
    notes: list[str] = Field([], description="Engines that the study needs, and that no worker has offered yet.")


class Counts(BaseModel):
    waiting: int
    running: int = Field(description="Calculations that a worker holds.")
    done: int
    failed: int

    @property
    def total(self) -> int:
        return self.waiting + self.running + self.done + self.failed


class StudyStatus(Owned):
    id: str
    name: str
    state: Literal["waiting", "running", "finished", "cancelled"]
    counts: Counts
    seconds_left: float | None = Field(description="An estimate, while workers are on the study.")
    waiting_for: str | None = Field(description="What its next bundle needs, while no worker is on the study.")
    workers: int | None = Field(None, description="With `waiting_for`, the connected workers that could take it.")
    obstacle: str | None = Field(
        None, description="Why it cannot go on: a missing or broken engine, or too small workers."
    )
    stuck: bool = Field(False, description="It has an obstacle, and this service expects no other workers.")
    methods: list[str]
    reference: str | None
    structures: int
    tasks: int
    gradients: bool
    dipoles: bool = False
    priority: int
    created: datetime
    campaign: str | None = Field(None, description="The id of the campaign that made it, if one did.")
    surface: str | None = Field(None, description="The id of the surface whose scan it checks, if it checks one.")


class StudyCalculation(BaseModel):
    structure: str
    method: str
    charge: int
    multiplicity: int | None
    energy_hartree: float | None
    cpu_seconds: float
    flags: list[Flag]
    failure: str | None
    gradient_hartree_per_angstrom: Vectors | None
    provenance: dict[str, Any]
    dipole_debye: tuple[float, float, float] | None = None


class StudyStructure(BaseModel):
    name: str
    symbols: tuple[str, ...]
    coordinates_angstrom: Vectors
    charge: int
    multiplicity: int | None
    fragments: tuple[Fragment, ...] = ()
    calculations: list[StudyCalculation]


class FlagCounts(BaseModel):
    """`flags` maps a flag's name to a count for each method; `failed` is a count for each method."""

    flags: dict[str, dict[str, int]]
    failed: dict[str, int]


class Artifact(Owned):
    """A file and what is known about it: uploaded, or made by a job, whose progress this shows."""

    id: str
    kind: str
    name: str
    state: Literal["waiting", "running", "finished", "failed"]
    created: datetime
    first_name: str | None = Field(None, description="What it was called at first, if it has been renamed.")
    options: dict[str, Any]
    message: str = ""
    result: Any = None
    failure: str | None = None
    workers: int | None = Field(None, description="Until its job ends, the connected workers that take jobs.")


class WorkerStatus(BaseModel):
    name: str
    categories: list[str]
    broken: dict[str, str] = Field({}, description="Engines that it has found but cannot run, with the cause.")
    memory_mb: float
    seen: datetime
    state: Literal["working", "idle", "gone"]
    study: str | None = None
    message: str = Field("", description="A job's progress, or why it last gave work back.")


class EngineStatus(BaseModel):
    engine: str
    found: bool
    version: str | None
    examples: list[str]
    install: str = Field(description="The command that brings it.")
    workers: int | None = Field(None, description="On a server, the workers that offer it now.")


class QueueStatus(BaseModel):
    workers: list[WorkerStatus]
    waiting: dict[str, int] = Field(description="Fireworks that wait, for each category.")


class TokenInfo(BaseModel):
    id: str
    name: str
    user: str
    roles: list[str]
    created: datetime
    expires: datetime | None = None
    session: bool = Field(False, description="Made by a sign-in link, and revoked by signing out.")


class NewToken(TokenInfo):
    token: str = Field(description="Shown this once: only its hash is stored.")
