"""Whether a fit is of any use. Its errors on unseen frames are set against the spread of the labels."""

import math

from qcassay.analysis.pip.options import FitOptions
from qcassay.analysis.pip.report import Errors
from qcassay.analysis.pip.surface import Surface
from qcassay.core.errors import CalculationError

_POOR, _USELESS = 0.15, 0.6
_ADVICE = "The data may be too few, or mix methods or electronic states"


def doubts_about(training: Errors, validation: Errors | None) -> list[str]:
    share, kind = _unexplained(training, validation)
    return (
        [f"The fit is poor: its error is {share:.0%} of the spread of the {kind}. {_ADVICE}."] if share > _POOR else []
    )


def refuse_useless(surface: Surface, options: FitOptions) -> Surface:
    """A user who fixes the basis gets that fit, with its doubts."""
    share, kind = _unexplained(surface.report.training, surface.report.validation)
    if share > _USELESS and not (options.order or options.terms):
        raise CalculationError(f"the fit is useless: its error is {share:.0%} of the spread of the {kind}. {_ADVICE}")
    return surface


def _unexplained(training: Errors, validation: Errors | None) -> tuple[float, str]:
    """The larger share, of the energies' or the forces' spread. A held-out block may span little, so that is of all."""
    judged, shares = validation or training, [(0.0, "energies")]
    for kind, r2, whole, error in (
        ("energies", training.energy_r2, training.energy_rmse_cm1, judged.energy_weighted_rmse_cm1),
        ("forces", training.force_r2, training.force_rmse_cm1_per_bohr, judged.force_weighted_rmse_cm1_per_bohr),
    ):
        if r2 is not None and whole and error:
            # R² = 1 − RMSE²/variance.
            shares.append((error / whole * math.sqrt(max(1 - r2, 0)), kind))
    return max(shares)
