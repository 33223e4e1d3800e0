"""What the service says about a campaign."""

from datetime import datetime
from typing import Generic, Literal, TypeVar

from pydantic import Field

from qcassay.core.status import Owned

OptionsT = TypeVar("OptionsT")
StateT = TypeVar("StateT")


class CampaignStatus(Owned, Generic[OptionsT, StateT]):
    """Studies and jobs that the server starts by turns, each from the results of those before."""

    id: str
    kind: str
    name: str
    state: Literal["running", "finished", "failed"]
    created: datetime
    options: OptionsT
    message: str = Field("", description="What it is waiting for.")
    result: StateT = Field(description="How far it has come; it grows while the campaign runs.")
    failure: str | None = None
