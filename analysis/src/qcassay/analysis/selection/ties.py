"""Which methods a sample of tasks cannot tell apart.

Both tests are paired, and on bounded values, so that heavy tails cannot fool them. Together they part equal methods
in at most one sample of twenty, however many methods there are.
"""

import math

import numpy as np
from scipy.special import stdtr

from qcassay.analysis.selection.error_models import Floats
from qcassay.analysis.selection.likelihood import Mask
from qcassay.analysis.selection.outcomes import Outcomes

# The shares of false alarms that the two tests may raise.
_BY_SUCCESS = 0.03
_BY_SIZE = 0.02
# Errors beyond this factor from ε count as that large, or that small.
_WIDEST_FACTOR = 1000
# Of two independent errors of one shape, the log of the ratio has a variance of 2.5 if they are Gaussian, and 4.9 if
# Cauchy. Knowing that is worth so many degrees of freedom, without which ten tasks could hardly part any two methods.
_USUAL_LOG_VARIANCE = 4.0
_USUAL_DEGREES = 10
_DECILES = np.arange(1, 10) / 10


def find_ties(outcomes: Outcomes) -> Mask:
    """(methods, methods), symmetric, and true on the diagonal.

    The tests allow for all pairs among the methods still in the running. Once some are beaten, fewer pairs remain, and
    the rest are tested again (the model confidence set of Hansen, Lunde and Nason).
    """
    estimates = outcomes.estimates
    p_values = np.minimum(_by_success(outcomes) / _BY_SUCCESS, _by_size(outcomes) / _BY_SIZE)
    p_values[estimates[:, None] < estimates] = np.inf
    beats, running = np.zeros(p_values.shape, bool), np.ones(len(estimates), bool)
    while (count := int(running.sum())) > 1:
        found = (p_values * math.comb(count, 2) < 1) & running[:, None] & running
        if not found.any():
            break
        beats |= found
        running &= ~found.any(axis=0)
    # What a method beats is also beaten by those ahead of it.
    beats |= (estimates[:, None] > estimates) @ beats
    return ~(beats | beats.T)


def difference_errors(outcomes: Outcomes) -> Floats:
    """(methods, methods): the standard error of the difference between two chances.

    Half a unit on which they disagree is added, since tasks on which all agree do not show that all tasks would.
    """
    return np.sqrt(_difference_variances(outcomes.moments[1]) + 0.5 / outcomes.sample.effective_units**2)


def _by_success(outcomes: Outcomes) -> Floats:
    """The p-value that the row's method succeeds more often than the column's."""
    means = outcomes.moments[0]
    return _p_values(means[:, None] - means, difference_errors(outcomes), outcomes.sample.degrees_of_freedom)


def _by_size(outcomes: Outcomes) -> Floats:
    """The same for smaller errors. Three successes in ten do not beat none, but errors twenty times smaller do.

    That decides only where the smaller errors are so at every decile, and the larger ones did miss.
    """
    if outcomes.sizes is None or not outcomes.model_weight:
        return np.ones((len(outcomes.estimates),) * 2)
    sample, logs = outcomes.sample, np.log(np.clip(outcomes.sizes, 1 / _WIDEST_FACTOR, _WIDEST_FACTOR))
    means, covariance = sample.moments(logs)
    measured, usual = _difference_variances(covariance), _USUAL_LOG_VARIANCE / sample.effective_units
    # Errors that spread more than usual, as with failures, gain little from what is usual.
    borrowed = _USUAL_DEGREES * (usual / np.maximum(measured, usual)) ** 2
    degrees = sample.degrees_of_freedom + borrowed
    errors = np.sqrt(measured + np.maximum(usual - measured, 0) * borrowed / degrees)
    deciles = np.array([np.quantile(row, _DECILES, weights=sample.weights, method="inverted_cdf") for row in logs])
    decides = (deciles[:, None] <= deciles).all(axis=2) & (outcomes.sizes > 1).any(axis=1)
    return np.where(decides, _p_values(means - means[:, None], errors, degrees), 1)


def _difference_variances(covariance: Floats) -> Floats:
    variances = np.diag(covariance)
    return np.maximum(variances[:, None] + variances - 2 * covariance, 0)


def _p_values(leads: Floats, errors: Floats, degrees_of_freedom: Floats | float) -> Floats:
    """Two-sided, by Student's test, and 1 where there is no lead."""
    return np.where(leads > 0, 2 * stdtr(degrees_of_freedom, -leads / errors), 1)
