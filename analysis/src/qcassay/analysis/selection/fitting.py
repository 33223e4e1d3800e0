"""Minimising D̂ over each group's μ and σ by Newton's method, and the penalties for doing so (Eq. 15 and 16)."""

from dataclasses import dataclass, replace

import numpy as np

from qcassay.analysis.selection.error_models import GAUSSIAN, LAPLACE, ErrorModel, Floats
from qcassay.analysis.selection.likelihood import Errors, Mask, Terms, task_terms

FEWEST_TASKS_FOR_A_BIAS = 3
FEWEST_TASKS_FOR_THE_TIC = 10
BIN_ABOVE_TASKS = 20_000

_EIGENVALUE_FLOOR = 1e-9
_MOST_STEPS = 200
_LONGEST_STEP = 2.0
# A slope of this share of D̂ leaves it about 10⁻⁸ of itself above its minimum.
_FLAT_SLOPE = 1e-4


@dataclass(frozen=True)
class Fit:
    """Arrays have one entry for each group, and `terms` one for each task.

    Where one shift puts all of a group within ε, σ and D̂ are 0. That group is `floored`, as is any with too few
    tasks to estimate the TIC: its `tic` is at least its `aic`. μ is held at 0 where a group is not `biased`.
    """

    model: ErrorModel
    mu: Floats
    sigma: Floats
    d_hat: Floats
    tic: Floats
    aic: Floats
    floored: Mask
    biased: Mask
    terms: Terms


def fit_errors(errors: Errors, model: ErrorModel = GAUSSIAN, start: Fit | None = None) -> Fit:
    """`start` is the fit of similar errors, if there is one."""
    sizes = errors.count(errors.repeats)
    # A bias fitted to one or two tasks would hide an error of any size.
    biased = (sizes >= FEWEST_TASKS_FOR_A_BIAS) & (not errors.unbiased)
    lowest, highest = _common_window(errors)
    collapsed = np.where(biased, lowest < highest, (lowest < 0) & (highest > 0))

    binned = None if start else _binned_fit(errors, model)
    mu, sigma = _first_guess(errors, model, biased, start or binned)
    # The minimum for binned errors is most often so near the true one that it needs no further pass over the tasks.
    terms = task_terms(errors, model, mu, sigma) if binned else None
    unsettled = ~collapsed if terms is None else ~collapsed & _has_a_slope(errors, terms, biased)
    if terms is None or unsettled.any():
        _minimise(errors, model, mu, sigma, biased, unsettled)
        terms = task_terms(errors, model, mu, sigma)
    if collapsed.any():
        terms = Terms(*(term * ~collapsed[errors.groups] for term in terms))
        # Any μ in the window will do, and how far a prediction lies beyond its bound says nothing about the bias.
        telling = replace(errors, weights=errors.weights * (errors.sides == 0))
        mu = np.where(collapsed & biased, np.clip(telling.mean(errors.residuals), lowest, highest), mu)
        sigma[collapsed] = 0

    filled, flat = _with_curvature(errors, model, terms, biased)
    squared_weights = errors.weights**2 / errors.repeats
    d_m, d_s = terms.d_m, terms.d_s
    outer = _symmetric(*(errors.count(squared_weights * product) for product in (d_m * d_m, d_m * d_s, d_s * d_s)))
    tic = np.einsum("gij,gji->g", group_inverse(errors, filled, biased), outer)
    aic = np.where(sizes > 0, 1.0 if errors.unbiased else 2.0, 0.0)
    floored = (sizes > 0) & (collapsed | flat | (sizes < FEWEST_TASKS_FOR_THE_TIC))
    return Fit(model, mu, sigma, errors.total(terms.loss), np.maximum(tic, aic * floored), aic, floored, biased, terms)


def group_inverse(errors: Errors, terms: Terms, biased: Mask) -> Floats:
    """(groups, 2, 2): the inverse Hessians, with zeros for a μ that is held."""
    d_mm, d_ms, d_ss = errors.total(terms.d_mm), errors.total(terms.d_ms), errors.total(terms.d_ss)
    inverse = floored_inverse(_symmetric(d_mm * biased, d_ms * biased, d_ss))
    inverse[:, 0, 0] *= biased
    return inverse


def floored_inverse(hessian: Floats) -> Floats:
    """The inverse of symmetric matrices whose eigenvalues are first raised to 10⁻⁹ of the largest."""
    values, vectors = np.linalg.eigh(hessian)
    # A Newton step must go downhill also where the curvature is negative, and there its size is the best guide.
    values = np.abs(values)
    values = np.maximum(values, _EIGENVALUE_FLOOR * values.max(axis=-1, keepdims=True) + 1e-100)
    return (vectors / values[..., None, :]) @ np.swapaxes(vectors, -1, -2)


def _common_window(errors: Errors) -> tuple[Floats, Floats]:
    """The shifts with which all of a group's tasks succeed lie between these two."""
    lowest, highest = np.full(errors.group_count, -np.inf), np.full(errors.group_count, np.inf)
    lower, upper = errors.windows()
    np.maximum.at(lowest, errors.groups, lower)
    np.minimum.at(highest, errors.groups, upper)
    return lowest, highest


def _binned_fit(errors: Errors, model: ErrorModel) -> Fit | None:
    if len(errors.residuals) <= BIN_ABOVE_TASKS:
        return None
    binned = errors.binned()
    return fit_errors(binned, model) if 2 * len(binned.residuals) < len(errors.residuals) else None


def _has_a_slope(errors: Errors, terms: Terms, biased: Mask) -> Mask:
    slopes = np.hypot(errors.total(terms.d_m) * biased, errors.total(terms.d_s))
    return slopes > _FLAT_SLOPE * errors.total(terms.loss)


def _first_guess(errors: Errors, model: ErrorModel, biased: Mask, start: Fit | None) -> tuple[Floats, Floats]:
    if start is not None:
        return start.mu * biased, np.where(start.sigma > 0, start.sigma, errors.epsilon / 3)
    mu = biased * (errors.mean(errors.residuals) if model is GAUSSIAN else _medians(errors))
    distances = np.abs(errors.residuals - mu[errors.groups])
    sigma = np.sqrt(errors.mean(distances**2)) if model is GAUSSIAN else np.sqrt(2) * errors.mean(distances)
    return mu, np.maximum(sigma, errors.epsilon / 3)


def _medians(errors: Errors) -> Floats:
    order = np.lexsort((errors.residuals, errors.groups))
    totals = errors.total()
    middles = np.searchsorted(np.cumsum(errors.weights[order]), np.cumsum(totals) - totals / 2)
    return errors.residuals[order[np.minimum(middles, len(order) - 1)]]


def _minimise(errors: Errors, model: ErrorModel, mu: Floats, sigma: Floats, biased: Mask, active: Mask) -> None:
    """Moves `mu` and `sigma` in place. Groups are independent, so each backtracks and stops on its own."""
    tolerance = 1e-12 * errors.total()
    best = np.full(errors.group_count, np.inf)
    step, gain = np.zeros((errors.group_count, 2)), np.zeros(errors.group_count)
    for _ in range(_MOST_STEPS):
        if not (rows := active[errors.groups]).any():
            return
        if not rows.all():
            errors = errors.take(rows)
        trial_mu, trial_sigma = mu + sigma * step[:, 0], sigma * np.exp(step[:, 1])
        terms = task_terms(errors, model, trial_mu, trial_sigma)
        loss = errors.total(terms.loss)
        better = active & (loss <= best)
        mu[better], sigma[better], best[better] = trial_mu[better], trial_sigma[better], loss[better]

        gradient = np.stack([errors.total(terms.d_m), errors.total(terms.d_s)], axis=1)[better]
        inverse = group_inverse(errors, _with_curvature(errors, model, terms, biased)[0], biased)[better]
        newton = -np.einsum("gij,gj->gi", inverse, gradient)
        newton /= np.maximum(np.abs(newton).max(axis=1, keepdims=True) / _LONGEST_STEP, 1)
        step, gain = step / 4, gain / 4
        step[better], gain[better] = newton, -np.sum(gradient * newton, axis=1)
        active = active & (gain > tolerance)


def _with_curvature(errors: Errors, model: ErrorModel, terms: Terms, biased: Mask) -> tuple[Terms, Mask]:
    """The Laplace loss is straight in μ except within ε of a residual. Where that leaves a group's curvature to a
    few tasks, the Fisher information is added to it, and the group is marked."""
    if model is not LAPLACE:
        return terms, np.zeros(errors.group_count, bool)
    flat = biased & (errors.count(errors.repeats * (terms.d_mm > 1e-3)) < FEWEST_TASKS_FOR_THE_TIC)
    return terms._replace(d_mm=terms.d_mm + flat[errors.groups] * terms.d_m**2), flat


def _symmetric(first: Floats, mixed: Floats, second: Floats) -> Floats:
    return np.stack([first, mixed, mixed, second], axis=1).reshape(-1, 2, 2)
