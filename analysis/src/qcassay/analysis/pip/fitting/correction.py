"""A correction: a fit to the difference between the data and a method or a surface.

Far from the data a polynomial would run wild, where the true difference stays small and smooth. So it is guided there
by a small force field, which holds in any conformer.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from qcassay.analysis.pip.fitting.force_field import ForceField
from qcassay.analysis.pip.fitting.moves import is_cluster
from qcassay.analysis.pip.fitting.pilot import fit_pilot, misfit, pilot_design, tamed
from qcassay.analysis.pip.fitting.progress import Meter
from qcassay.analysis.pip.fitting.regression import Candidates, Choice, Regression, Split
from qcassay.analysis.pip.fitting.resources import count_equations
from qcassay.analysis.pip.fitting.weights import GRADIENT_ANGSTROM, Weighted
from qcassay.analysis.pip.kernel.evaluation import Kernel
from qcassay.analysis.potential.distances import Floats, Integers
from qcassay.analysis.potential.symmetry import Symmetry
from qcassay.core.training import TrainingData

GUIDES = 600

_FURTHEST_GUIDES = 60
# The polynomial has run wild if it strays this many times as far from the force field as on its own frames.
_WILD = 2.0
_PILOT_EQUATIONS = 20_000
# A far guide's weight, as a share of the pilot's error over the force field's. Its bias is like its neighbours'.
_FAR_WEIGHT = 0.3
# A guide has half its weight where the pilot is this many times less sure than among the data, and no less than that.
_FAR_SPREAD, _NEAR_SHARE = 2000.0, 0.03
# A guide's one energy stands against its many forces, and is what sets the height of a conformer or a fragment.
_ENERGY_FACTOR, _CLUSTER_ENERGY_FACTOR = 3.0, 15.0


@dataclass(frozen=True, eq=False)
class Correction:
    regression: Regression
    field: ForceField

    @classmethod
    def of(cls, candidates: Candidates, difference: Split, beyond: Floats, symmetry: Symmetry, meter: Meter) -> Self:
        """`beyond` are geometries far and wide, of which `GUIDES` are used."""
        kept = difference.kept
        design = replace(candidates.design, zero_hartree=float(np.median(kept.data.energies_hartree)))
        sample = kept.sample(_PILOT_EQUATIONS * len(kept) // count_equations(kept.data))
        field = ForceField.fitted(sample, symmetry)
        pilot = fit_pilot(pilot_design(design, count_equations(sample.data)), candidates.penalty, sample)

        spreads = pilot.spread(beyond) / np.median(pilot.spread(sample.data.coordinates_angstrom))
        chosen = _wide_sample(spreads)
        shares = np.maximum(spreads[chosen] / (spreads[chosen] + _FAR_SPREAD), _NEAR_SHARE)
        judged = difference.held if len(difference.held) else sample
        far_weight = _FAR_WEIGHT * min(1.0, misfit(pilot.kernel.batch, judged) / (misfit(field, judged) + 1e-12))
        guides = Weighted.of(
            TrainingData(kept.data.symbols, beyond[chosen], *field(beyond[chosen])), far_weight * shares
        )
        factor = _CLUSTER_ENERGY_FACTOR if is_cluster(sample.data) else _ENERGY_FACTOR
        guides = replace(guides, energy_weights=factor * guides.energy_weights)
        split = Split(kept=guides, held=guides.take(slice(0)))
        difference = replace(difference, kept=tamed(kept, pilot))
        return cls(Regression(replace(candidates, design=design), difference, split, meter, name="Correction"), field)

    def labels(self, choice: Choice, xyz: Floats) -> tuple[Floats, Floats]:
        """The polynomial's energies and gradients, or the force field's where the polynomial has run wild."""
        assert self.regression.guides
        polynomial = Kernel(self.regression.candidates.design.polynomial(choice.coefficients))
        seen = self.regression.guides.kept.data.joined(self.regression.data.kept.data.sample(GUIDES))
        every = np.concatenate([xyz, seen.coordinates_angstrom])
        (energies, gradients), (far_energies, far_gradients) = polynomial.batch(every, True), self.field(every)
        gaps = np.abs(energies - far_energies) + GRADIENT_ANGSTROM * np.abs(gradients - far_gradients).max(axis=(1, 2))
        wild = gaps > _WILD * np.quantile(gaps[len(xyz) :], 0.99)
        energies[wild], gradients[wild] = far_energies[wild], far_gradients[wild]
        return energies[: len(xyz)], gradients[: len(xyz)]


def _wide_sample(spreads: Floats) -> Integers:
    """The geometries of which the data say least, and others evenly."""
    falling = np.argsort(-spreads)
    others = np.random.default_rng(0).permutation(falling[_FURTHEST_GUIDES:])
    return np.append(falling[:_FURTHEST_GUIDES], others)[:GUIDES]
