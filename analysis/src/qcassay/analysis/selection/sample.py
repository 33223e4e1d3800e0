"""Tasks as a sample of all tasks of their kind: their weights, and which of them stand or fall together."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from qcassay.analysis.selection.error_models import Floats
from qcassay.analysis.selection.likelihood import Indices

TAIL = 0.025
FOLDS = 5


@dataclass(frozen=True)
class Sample:
    """`weights` add up to 1. `units` numbers the independent draws from 0: the conformers of one molecule are one.

    `unseen` is the share of the kind from which no task could be drawn, such as a group that has yet to run.
    """

    weights: Floats
    units: Indices
    unseen: float = 0.0

    @classmethod
    def of(cls, weights: ArrayLike, units: ArrayLike | None = None, unseen: float = 0.0) -> Self:
        """`units` are whole numbers from 0, with or without gaps. Without them each task is independent."""
        weights = np.asarray(weights, float)
        labels = np.arange(len(weights)) if units is None else np.asarray(units)
        return cls(weights / weights.sum(), (np.cumsum(np.bincount(labels) > 0) - 1)[labels], unseen)

    @cached_property
    def unit_weights(self) -> Floats:
        return np.bincount(self.units, self.weights).astype(float)

    @cached_property
    def effective_tasks(self) -> float:
        """Kish's count: so many equally weighted tasks would give as sure a mean."""
        return 1 / float(self.weights @ self.weights)

    @cached_property
    def effective_units(self) -> float:
        return 1 / float(self.unit_weights @ self.unit_weights)

    @property
    def degrees_of_freedom(self) -> float:
        """Of a variance among the units, and at least 1."""
        return max(self.effective_units - 1, 1.0)

    def moments(self, values: Floats) -> tuple[Floats, Floats]:
        """For (methods, tasks) values: their means, and the covariance of those means over samples like this one."""
        means = values @ self.weights
        deviations = np.empty((len(values), len(self.unit_weights)))
        for deviation, row, mean in zip(deviations, values, means, strict=True):
            np.subtract(np.bincount(self.units, row * self.weights), mean * self.unit_weights, out=deviation)
        return means, deviations @ deviations.T * (self.effective_units / self.degrees_of_freedom)


def deal_folds(units: Indices) -> Indices:
    """Each task's fold for cross-validation. A unit stays within one fold."""
    return shuffled(units) % FOLDS


def shuffled(units: Indices) -> Indices:
    """The same units, numbered from 0 in a random order with a fixed seed."""
    present = np.flatnonzero(np.bincount(units))
    numbers = np.zeros(present[-1] + 1, np.intp)
    numbers[present] = np.random.default_rng(0).permutation(len(present))
    return numbers[units]
