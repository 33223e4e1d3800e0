"""Further guides for a fit that has false wells."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from qcassay.analysis.pip.fitting.pilot import misfit
from qcassay.analysis.pip.fitting.prior import Lesson
from qcassay.analysis.pip.fitting.probing import ways_into_false_wells
from qcassay.analysis.pip.fitting.regression import MOST_TERMS_TO_REWEIGH, Regression
from qcassay.analysis.pip.fitting.weights import Weighted
from qcassay.analysis.pip.kernel.definition import Definition
from qcassay.analysis.pip.kernel.evaluation import Kernel
from qcassay.analysis.potential.distances import Floats

_MOST_ROUNDS, _MOST_LARGE_ROUNDS = 6, 2
# The frames weigh this many times more in each round that leaves some wells.
_GROWTH = 1.5
# Mending stops once it has raised the misfit of the data by this factor.
_MOST_HARM = 1.4
# Fewer frames show no well, only a geometry that is hard to fit.
_FEWEST_FRAMES = 3
# The forces on the way into a false well are large, and matter less than its depth.
_GRADIENT_ANGSTROM = 0.1


@dataclass(eq=False)
class Mending:
    """Called with each solution in turn, until it gives no frames. `counts` are of the frames that it has given."""

    regression: Regression
    lesson: Lesson
    guarded: Callable[[Definition], Definition]
    guide_weight: float
    lowest_hartree: float
    seconds_per_label: float
    seed: int
    counts: list[int] = field(default_factory=list)
    _misfits: list[float] = field(default_factory=list)

    def __call__(self, coefficients: Floats) -> Weighted | None:
        rounds = _MOST_ROUNDS if len(coefficients) <= MOST_TERMS_TO_REWEIGH else _MOST_LARGE_ROUNDS
        polynomial, guides = self.regression.candidates.design.polynomial(coefficients), self.lesson.guides.kept
        self._misfits.append(misfit(Kernel(polynomial).batch, self.regression.data.held))
        if len(self.counts) == rounds or self._misfits[-1] > _MOST_HARM * self._misfits[0]:
            return None
        advance = self.regression.meter.stage("Searching for false wells", self.seconds_per_label)
        ways = ways_into_false_wells(
            self.guarded(polynomial),
            guides.data.coordinates_angstrom,
            self.lowest_hartree,
            partial(self.lesson.label, advance=advance),
            np.random.default_rng([self.seed, len(self.counts)]),
        )
        if len(ways) < _FEWEST_FRAMES:
            return None
        light, usual = np.quantile(guides.energy_weights, [0.1, 0.5])
        weight = min(self.guide_weight * usual * _GROWTH ** len(self.counts), light)
        self.counts.append(len(ways))
        return Weighted.of(ways, np.full(len(ways), weight), _GRADIENT_ANGSTROM)
