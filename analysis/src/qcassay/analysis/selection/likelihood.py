"""The success measure: −log p of each task (Eq. 9 and 11), with its first and second derivatives."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from qcassay.analysis.selection.error_models import ErrorModel, Floats

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Signs = NDArray[np.int8]

_TASKS_IN_CACHE = 8192
_BIN_WIDTH = 0.01


@dataclass(frozen=True)
class Errors:
    """One method's residuals r = reference − prediction, and all else that its error model is fitted to.

    A task succeeds if the random correction z lies within `epsilon` of r. Where its side is +1, any z below that
    window succeeds too, and where it is −1, any z above. An entry stands for `repeats` tasks, whose weights add up
    to its weight. If `unbiased`, μ is held at zero.
    """

    residuals: Floats
    sides: Signs
    groups: Indices
    weights: Floats
    repeats: Floats
    group_count: int
    epsilon: float
    unbiased: bool = False

    def take(self, rows: Mask | Indices) -> Self:
        arrays = ("residuals", "sides", "groups", "weights", "repeats")
        return replace(self, **{name: getattr(self, name)[rows] for name in arrays})

    def pooled(self) -> Self:
        return replace(self, groups=np.zeros_like(self.groups), group_count=1)

    def count(self, values: Floats | Mask) -> Floats:
        """The plain sum over each group."""
        return np.bincount(self.groups, values, self.group_count).astype(float)

    def total(self, values: Floats | float = 1.0) -> Floats:
        """The weighted sum over each group."""
        return self.count(self.weights * values)

    def mean(self, values: Floats) -> Floats:
        """The weighted mean of each group; 0 for an empty one."""
        return self.total(values) / np.maximum(self.total(), np.finfo(float).tiny)

    def windows(self) -> tuple[Floats, Floats]:
        """The least and the greatest z with which each task succeeds."""
        return (
            np.where(self.sides > 0, -np.inf, self.residuals - self.epsilon),
            np.where(self.sides < 0, np.inf, self.residuals + self.epsilon),
        )

    def binned(self) -> Self:
        """Nearly equal residuals merged into their mean, which changes D̂ by about 10⁻⁵ for each task.

        Bins are narrow beside ε near the bulk of a group, and widen in proportion to the distance from it.
        """
        # The mean of asinh is close to the bulk even if an outlier has dragged the plain mean far away.
        centres = self.epsilon * np.sinh(self.mean(np.arcsinh(self.residuals / self.epsilon)))
        bins = np.rint(np.arcsinh((self.residuals - centres[self.groups]) / self.epsilon) / _BIN_WIDTH).astype(int)
        bins -= bins.min()
        keys = (self.groups * 3 + self.sides + 1) * (bins.max() + 1) + bins
        if keys.max() > 10 * len(keys):
            return self
        member = np.full(keys.max() + 1, -1)
        member[keys] = np.arange(len(keys))
        filled = member >= 0
        weights, moments, repeats = (
            np.bincount(keys, values)[filled].astype(float)
            for values in (self.weights, self.weights * self.residuals, self.repeats)
        )
        return replace(self.take(member[filled]), residuals=moments / weights, weights=weights, repeats=repeats)


class Terms(NamedTuple):
    """Each task's −log p and its derivatives by m = μ/σ₀ and s = log σ, where σ₀ is the present σ.

    Both parameters are then free of units, which the eigenvalue floor of the TIC needs.
    """

    loss: Floats
    d_m: Floats
    d_s: Floats
    d_mm: Floats
    d_ms: Floats
    d_ss: Floats


def task_terms(errors: Errors, model: ErrorModel, mu: Floats, sigma: Floats) -> Terms:
    """`mu` and `sigma` have one entry for each group."""
    terms = np.empty((6, len(errors.residuals)))
    for start in range(0, terms.shape[1], _TASKS_IN_CACHE):
        rows = slice(start, start + _TASKS_IN_CACHE)
        groups = errors.groups[rows]
        centres = (errors.residuals[rows] - mu[groups]) / sigma[groups]
        terms[:, rows] = _window_terms(model, centres, errors.epsilon / sigma[groups], errors.sides[rows])
    return Terms(*terms)


def _window_terms(model: ErrorModel, centre: Floats, half_width: Floats, sides: Signs) -> Terms:
    """−log p for p = F(b) − F(a), where the window [a, b] is in units of σ and a = −∞ on a one-sided task."""
    two_sided = sides == 0
    mirror = np.where(two_sided, np.copysign(1.0, -centre), sides)
    centre = centre * mirror
    # F(b) − F(a) cancels in a very narrow window. There p is f times the width, with the derivatives of a wider one.
    widened = np.maximum(half_width, two_sided * np.maximum(1e-5, -1e-9 * centre))
    a, b = centre - widened, np.minimum(centre + widened, model.reach)

    log_density_b = model.log_density(b)
    ratio = np.exp(np.minimum(model.log_density(a) - log_density_b, 0)) * two_sided
    at_b = 1 / (model.mills_ratio(b) - ratio * model.mills_ratio(np.minimum(a, 0)))  # f(b)/p
    at_a = ratio * at_b
    loss = np.maximum(np.log(at_b) - log_density_b, 0)
    narrow = widened > half_width
    loss[narrow] = -np.log(2 * half_width[narrow]) - model.log_density(centre[narrow])

    d_m, d_s = at_b - at_a, b * at_b - a * at_a
    bend_a, bend_b = model.slope(a) * at_a, model.slope(b) * at_b  # f′/p
    d_mm = d_m * d_m - (bend_b - bend_a)
    d_ms = d_m * (d_s - 1) - (b * bend_b - a * bend_a)
    d_ss = d_s * (d_s - 1) - (b * b * bend_b - a * a * bend_a)
    return Terms(loss, d_m * mirror, d_s, d_mm, d_ms * mirror, d_ss)


def clamp(reference: Floats, bounds: Signs) -> Floats:
    """The reference within its bound: +1 for a value that cannot be negative, −1 for one that cannot be positive."""
    return np.where(reference * bounds < 0, 0.0, reference)


def open_sides(reference: Floats, bounds: Signs, epsilon: float) -> Signs:
    """Eq. 10: within ε of its bound, a task is also met by any prediction beyond the bound."""
    return (bounds * (reference * bounds <= epsilon)).astype(np.int8)
