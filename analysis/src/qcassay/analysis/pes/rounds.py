"""What a round of the learning loop is given, and what it gives back. The server reads these without Numba."""

from dataclasses import dataclass
from typing import Literal

from qcassay.analysis.pes.options import LearningOptions
from qcassay.core.structure import Vectors


@dataclass(frozen=True)
class Round:
    """`error_cm1` is the RMSE of the round before's surface on this round's labels, which it had never seen.

    Doubtful geometries are labelled more often and count less there, so it is that of a fair sample. `ended` says why
    there is no further round. `expected_cm1` is that error, less its rare outliers, scaled to this round's labels.
    """

    labelled: int
    frames: int
    terms: int
    error_cm1: float | None
    target_cm1: float
    ceiling_cm1: float
    holes: int
    frequencies_cm1: list[float] | None
    ended: Literal["target", "budget"] | None
    expected_cm1: float | None = None


@dataclass(frozen=True)
class RoundOrder:
    """`labelled` counts failures too. The last `new_frames` of the data are those that `before` asked for."""

    learning: LearningOptions
    labelled: int
    new_frames: int
    before: Round | None


@dataclass(frozen=True)
class RoundResult:
    """`geometries` are those to label next, in ångström. The first are chosen before there is any `round`."""

    round: Round | None
    geometries: list[Vectors]
