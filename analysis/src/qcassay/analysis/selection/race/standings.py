"""What a race knows between two rounds, and what a rule makes of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from qcassay.analysis.selection.comparison import Comparison
from qcassay.analysis.selection.error_models import Floats
from qcassay.analysis.selection.likelihood import Indices, Mask
from qcassay.analysis.selection.outcomes import doubts, error_sizes

# How often a race may be wrong.
RISK = 0.05
# Errors are blurred in full from this interquartile range of log |error|. Normal errors about zero have 1.28.
_WIDE_SCATTER = 1.8
# An error so many times the tolerance, or so small a part of it, is beyond doubt.
_FAR = 1e6


@dataclass(frozen=True)
class Standings:
    """Tasks are in the order of their draw, and each method has run its first `counts` of them.

    So every method has a fair sample, however long its calculations take: a round is judged only once it is whole.
    `sizes` (methods, tasks drawn) is |error|/ε, infinite for a failure, and means nothing beyond a method's count.
    A task is `usable` unless its reference failed. `weights` are of all tasks, drawn or not, and add up to 1.
    `costs` are for one task.
    """

    sizes: Floats
    usable: Mask
    counts: Indices
    weights: Floats
    costs: Floats
    reference_cost: float

    @classmethod
    def of(
        cls,
        drawn: Comparison,
        methods: list[str],
        tolerance: float,
        counts: Indices,
        weights: Floats,
        costs: Floats,
        reference_cost: float,
    ) -> Self:
        sizes = error_sizes(np.array([drawn.fresh_errors(method) for method in methods]), tolerance)
        return cls(sizes, ~np.isnan(drawn.reference), counts, weights / weights.sum(), costs, reference_cost)

    @property
    def drawn(self) -> int:
        return int(self.counts.max())

    @cached_property
    def known(self) -> Mask:
        """(methods, tasks drawn): where a method has a result and the task a reference."""
        return (np.arange(self.drawn) < self.counts[:, None]) & self.usable[: self.drawn]

    @cached_property
    def hits(self) -> Floats:
        """1 for a success, and 0 for a miss or no result."""
        return ((self.sizes[:, : self.drawn] <= 1) & self.known).astype(float)

    @cached_property
    def doubts(self) -> Floats:
        """A soft success less a counted one. Each method's errors are blurred in proportion to their own scatter.

        A steady error just inside the tolerance is no luck, and a wide blur would make half a miss of it.
        """
        sizes = np.where(self.known, self.sizes[:, : self.drawn], np.inf)
        logs = np.log(np.clip(sizes, 1 / _FAR, _FAR))
        last = np.maximum(self.known.sum(axis=1, keepdims=True) - 1, 0)
        lower, upper = np.take_along_axis(np.sort(logs), last * [1, 3] // 4, axis=1).T
        scatter = np.clip((upper - lower) / _WIDE_SCATTER, 1 / _FAR, 1)
        return doubts(np.exp(np.clip(logs / scatter[:, None], -np.log(_FAR), np.log(_FAR))))

    @cached_property
    def weight_left(self) -> Floats:
        """Of the tasks from each place on; one entry more than there are tasks."""
        return np.append(np.cumsum(self.weights[::-1])[::-1], 0)


@dataclass(frozen=True)
class Verdict:
    """The race is over when no method is `running`. Until then, `winner` is the answer so far."""

    winner: int | None
    running: Mask
