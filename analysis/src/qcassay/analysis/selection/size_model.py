"""A smooth model of the size of a method's errors, which tells more from a few tasks than a count can.

Some power of |error| is taken to be normal (Box and Cox). Power 1 suits a steady bias, a power near 1/2 suits Gaussian
scatter, and the logarithm suits errors of many scales. Each power is weighed by how well it explains the tasks.
"""

import numpy as np
from scipy.special import boxcox, softmax, stdtr

from qcassay.analysis.selection.error_models import Floats

FEWEST_TASKS = 3

_POWERS = np.linspace(0, 1, 5)[:, None]
_LEAST_VARIANCE = 1e-24


def modelled_chance(sizes: Floats, weights: Floats) -> float:
    """The chance that a fresh size is at most 1. `sizes` are |error|/ε, each above zero and finite.

    With flat priors on the mean and on the log of the spread, a fresh value follows Student's distribution.
    """
    weights = weights / weights.sum()
    tasks = 1 / (weights @ weights)
    if round(tasks, 6) < FEWEST_TASKS:
        return float(weights @ (sizes <= 1))
    # Each power maps the tolerance to 0.
    transformed = boxcox(sizes, _POWERS)
    means = transformed @ weights
    variances = np.maximum((transformed - means[:, None]) ** 2 @ weights, _LEAST_VARIANCE)
    log_jacobians = (_POWERS[:, 0] - 1) * (np.log(sizes) @ weights)
    evidence = softmax((tasks - 1) * (log_jacobians - np.log(variances) / 2))
    return float(evidence @ stdtr(tasks - 1, -means / np.sqrt(variances * (tasks + 1) / (tasks - 1))))
