"""How far a surface's energy may be from the truth at a geometry.

A fit's frames pin some combinations of its terms tightly and others loosely. The estimate holds a few dozen random
polynomials, each as large as the frames allow. They all vanish among the frames and grow away from them, and their
sum of squares is scaled to the errors on frames that the fit had not seen.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from qcassay.analysis.pip.basis.terms import Basis
from qcassay.analysis.potential.distances import Floats

COVERAGE = 0.9
# Outside its data, a fit's error grows about e-fold over this length.
GROWTH_ANGSTROM = 0.1

_FRAMES_AT_ONCE = 1000


@dataclass(frozen=True, eq=False)
class ErrorEstimate:
    """bound² = least² + Σₖ (deviationsₖ · terms(y))², in hartree. A geometry is trusted up to `tolerance_hartree`."""

    basis: Basis
    deviations: Floats
    least_hartree: float
    tolerance_hartree: float

    def __call__(self, y: Floats) -> Floats:
        """For the surface's variables, (frames, pairs)."""
        parts = np.array_split(y, len(y) // _FRAMES_AT_ONCE + 1)
        squares = [np.square(self.deviations @ self.basis.values(part.T)).sum(axis=0) for part in parts]
        return np.sqrt(self.least_hartree**2 + np.concatenate(squares))

    def __add__(self, other: Self) -> Self:
        """Of the sum of two polynomials in the same variables, whose errors are independent."""
        alike = self.basis is other.basis
        return type(self)(
            self.basis if alike else self.basis + other.basis,
            np.vstack([self.deviations, other.deviations]) if alike else block_diag(self.deviations, other.deviations),
            least_hartree=float(np.hypot(self.least_hartree, other.least_hartree)),
            tolerance_hartree=float(np.hypot(self.tolerance_hartree, other.tolerance_hartree)),
        )
