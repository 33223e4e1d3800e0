"""The shapes that errors may have. Each is symmetric, with mean 0 and standard deviation 1."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import erfcx

from qcassay.analysis.selection.options import ErrorModelName

Floats = NDArray[np.float64]

_ROOT2 = math.sqrt(2)


@dataclass(frozen=True)
class ErrorModel:
    """A density f with distribution function F. Ratios to f stay finite in tails where f and F underflow."""

    name: ErrorModelName
    log_density: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]  # f′/f
    mills_ratio: Callable[[Floats], Floats]  # F/f
    reach: float  # beyond it F is 1 to machine precision, and F/f would soon overflow


def _student_mills_ratio(x: Floats) -> Floats:
    """With four degrees of freedom F = u²(3 − u)/4, where u = 1 + x/s and s = √(2 + x²)."""
    s = np.sqrt(2 + x * x)
    tail = 2 / (s * (s + np.abs(x)))
    u = np.where(x < 0, tail, 2 - tail)
    return u * u * (3 - u) * s**5 / 12


GAUSSIAN = ErrorModel(
    "gaussian",
    log_density=lambda x: -0.5 * (x * x + math.log(2 * math.pi)),
    slope=np.negative,
    mills_ratio=lambda x: math.sqrt(math.pi / 2) * erfcx(x / -_ROOT2),
    reach=25,
)
LAPLACE = ErrorModel(
    "laplace",
    log_density=lambda x: -_ROOT2 * np.abs(x) - math.log(_ROOT2),
    slope=lambda x: -_ROOT2 * np.sign(x),
    mills_ratio=lambda x: (2 * np.exp(_ROOT2 * np.maximum(x, 0)) - 1) / _ROOT2,
    reach=100,
)
STUDENT = ErrorModel(
    "student",
    log_density=lambda x: math.log(3) - 2.5 * np.log(2 + x * x),
    slope=lambda x: -5 * x / (2 + x * x),
    mills_ratio=_student_mills_ratio,
    reach=1e6,
)

ERROR_MODELS: dict[str, ErrorModel] = {model.name: model for model in (GAUSSIAN, LAPLACE, STUDENT)}
