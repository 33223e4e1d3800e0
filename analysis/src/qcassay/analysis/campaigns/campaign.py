"""What every campaign is: `step(state, results)` gives more studies, jobs or the end."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Generic, Protocol, TypeVar

from qcassay.core.campaign import CampaignStatus, OptionsT, StateT
from qcassay.core.results import Results
from qcassay.core.study import Study
from qcassay.core.submission import Submission
from qcassay.core.training import TrainingData

T = TypeVar("T")


class CampaignResults(Protocol):
    """All that a campaign may read."""

    def study(self, study_id: str) -> Results: ...

    def training_data(self, study_id: str, method: str) -> TrainingData: ...

    def first_failure(self, study_id: str) -> str | None:
        """The reason of the study's first failed calculation."""

    def job_result(self, job_id: str, result_type: type[T]) -> T: ...

    def job_file(self, job_id: str) -> bytes: ...

    def record(self, record_type: type[T]) -> T:
        """What the campaign's first step put on record."""


@dataclass(frozen=True)
class JobOrder:
    """Runs `qcassay.workers.jobs.<kind>`, which gets each input as a file."""

    kind: str
    options: object
    inputs: Mapping[str, bytes | TrainingData]


@dataclass(frozen=True)
class Product:
    """An artifact for the user, which outlives the campaign."""

    kind: str
    content: bytes
    result: object


@dataclass(frozen=True)
class Step(Generic[StateT]):
    """The new state, and what to make, each under an id from `Campaign.id_for`.

    The next step is taken when all these `studies` and `jobs` have finished; with none, this step is the end.
    An earlier job is deleted unless it is among the `kept_jobs`. `activity` is a word for the progress message.
    A first step may leave a `record` of whatever is too large for the state, which is sent with every status.
    """

    state: StateT
    activity: str = "computing"
    studies: Mapping[str, Submission | Study] = field(default_factory=dict)
    jobs: Mapping[str, JobOrder] = field(default_factory=dict)
    kept_jobs: Sequence[str] = ()
    products: Mapping[str, Product] = field(default_factory=dict)
    record: object = None


@dataclass(frozen=True)
class Campaign(ABC, Generic[OptionsT, StateT]):
    """A kind adds its own `begin`, which gives the first step from the user's request."""

    kind: ClassVar[str]
    status_type: ClassVar[type[CampaignStatus]]

    id: str
    name: str
    options: OptionsT

    @abstractmethod
    def step(self, state: StateT, results: CampaignResults) -> Step[StateT]:
        """Must depend on nothing else, since it is taken again after a crash.

        An `InputError` or a `CalculationError` ends the campaign as failed, with that message.
        """

    def id_for(self, label: str) -> str:
        """The id of something that the campaign makes. It is the same at each attempt, so nothing is made twice."""
        return hashlib.blake2b(f"{self.id}|{label}".encode(), digest_size=8).hexdigest()
