"""Each method's own rate of success on a sample: a count, which a model of the errors corrects where tasks are few.

A normal model's estimate of a share has about 2/π of the count's variance, so it saves (1 − 2/π)·p(1 − p)/n. Against
that stands its misfit, of variance p(1 − p)/M. The blend with the least error gives it the weight α/(α + n), where
α = (1 − 2/π)·M. So the model leads on ten tasks, and the count on a thousand.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from qcassay.analysis.selection.error_models import Floats
from qcassay.analysis.selection.sample import Sample
from qcassay.analysis.selection.size_model import modelled_chance

Count = TypeVar("Count", float, Floats)

VARIANCE_SAVED = 1 - 2 / math.pi

# M = 100: on real errors the model is trusted to be right to five points.
_MODEL_TASKS = VARIANCE_SAVED * 100
# Below this weight the model would move a chance by a small part of its standard error.
_LEAST_MODEL_WEIGHT = 0.005
# An error that equals ε in a table's decimals is a success, whichever way its binary digits round.
_ROUNDING = 1e-9
# Errors this small are zeros, as of a value on its bound, and say nothing about the size of the others.
_EXACT = 1e-7


@dataclass(frozen=True)
class Outcomes:
    """`observed` is each method's share of successes, and `estimates` the same with the model's correction.

    `values` is (methods, tasks): what each task gives to the estimate, to first order. `sizes` is |error|/ε in the
    same shape, if success is a matter of errors.
    """

    sample: Sample
    observed: Floats
    estimates: Floats
    values: Floats
    sizes: Floats | None = None
    model_weight: float = 0.0

    @classmethod
    def of_counts(cls, values: Floats, sample: Sample) -> Self:
        """`values` is 1 for a success and 0 for a miss, or else has the share of successes as its mean."""
        observed = _share(values @ sample.weights)
        return cls(sample, observed, _short_of_certain(observed, sample), values)

    @classmethod
    def of_errors(cls, errors: Floats, tolerance: float, sample: Sample) -> Self:
        """`errors` is (methods, tasks), with NaN where a method failed, which is a miss."""
        return cls._of_sizes(error_sizes(errors, tolerance), sample)

    def widened(self, factor: float) -> Self:
        """With a tolerance so many times as large, which an order or a screen has not."""
        return self if self.sizes is None else self._of_sizes(self.sizes / factor, self.sample)

    @classmethod
    def _of_sizes(cls, sizes: Floats, sample: Sample) -> Self:
        hits = (sizes <= 1).astype(float)
        observed = _share(hits @ sample.weights)
        weight = model_weight(sample.effective_tasks)
        if weight < _LEAST_MODEL_WEIGHT:
            return cls(sample, observed, _short_of_certain(observed, sample), hits, sizes)

        near = doubts(sizes)
        # The model has one peak, which wild errors would smear over the tolerance. So it may move the count only as
        # far as the tasks near the tolerance could.
        most_lost, most_gained = np.minimum(near, 0) @ sample.weights, np.maximum(near, 0) @ sample.weights
        changes = np.clip([_model_less_count(row, sample.weights) for row in sizes], most_lost, most_gained)
        step = resolution(sample)
        estimates = _short_of_certain(_share(observed + step * np.round(weight * changes / step)), sample)
        return cls(sample, observed, estimates, hits + weight * near, sizes, weight)

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """The mean of each method's `values`, and the covariance of those means."""
        return self.sample.moments(self.values)


def error_sizes(errors: Floats, tolerance: float) -> Floats:
    """|error|/ε, which is at most 1 for a success, and infinite for a failure."""
    sizes = np.abs(errors, dtype=float)
    sizes /= tolerance * (1 + _ROUNDING)
    sizes[np.isnan(sizes)] = np.inf
    return sizes


def model_weight(tasks: Count) -> Count:
    return _MODEL_TASKS / (_MODEL_TASKS + tasks)


def doubts(sizes: Floats) -> Floats:
    """How much better each task would fare on average if its error were rescaled at random, by about twofold."""
    return 1 / (1 + sizes**3) - (sizes <= 1)


def resolution(sample: Sample) -> float:
    """The finest difference in a chance that means anything: a tenth of one task."""
    return 0.1 / sample.effective_tasks


def _short_of_certain(chances: Floats, sample: Sample) -> Floats:
    """No sample shows certainty, so a chance stays a little away from 0 and from 1."""
    margin = resolution(sample)
    return np.clip(chances, margin, 1 - margin)


def _share(sums: Floats) -> Floats:
    """Without the noise of summing, so that equal counts are equal, and all tasks are exactly 1."""
    return np.clip(sums.round(12), 0, 1)


def _model_less_count(sizes: Floats, weights: Floats) -> float:
    """Failures and exact values are no draws from a smooth distribution, so they stay counted."""
    smooth = (sizes > _EXACT) & np.isfinite(sizes)
    if not smooth.any():
        return 0.0
    sizes, weights = sizes[smooth], weights[smooth]
    return weights.sum() * modelled_chance(sizes, weights) - float(weights @ (sizes <= 1))
