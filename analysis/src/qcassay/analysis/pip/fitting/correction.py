"""A correction: a fit to the difference between the data and a method or a surface.

Far from the data a polynomial would run wild, where the true difference stays small and smooth. So it is guided there
by one pair potential for each pair of elements, which learns mostly the bonds' offsets, and holds in any conformer.
"""

from dataclasses import replace
from math import comb

import numpy as np

from qcassay.analysis.pip.basis.terms import Basis
from qcassay.analysis.pip.fitting.design import Design
from qcassay.analysis.pip.fitting.moves import Moves
from qcassay.analysis.pip.fitting.pilot import Pilot, fit_pilot, pilot_design
from qcassay.analysis.pip.fitting.progress import Meter
from qcassay.analysis.pip.fitting.regression import Candidates, Regression, Split
from qcassay.analysis.pip.fitting.resources import count_equations
from qcassay.analysis.pip.fitting.weights import Weighted
from qcassay.analysis.pip.kernel.definition import Variables
from qcassay.analysis.potential.distances import Floats
from qcassay.analysis.potential.symmetry import of_like_atoms
from qcassay.core.training import TrainingData

GUIDES = 600

_PAIR_RANGE_ANGSTROM, _PAIR_DEGREE = 1.0, 4
# Bound frames say little of the long tails, which alone set the energy of parted fragments. This keeps them small.
_CLUSTER_RIDGE = 0.03
_PILOT_EQUATIONS = 20_000
# A far guide's weight, as a share of the pilot's error over the pair potential's. Its bias is like its neighbours'.
_FAR_WEIGHT = 0.1
# A guide has half that weight where the pilot is this many times less sure than among the data, and at least a tenth.
_FAR_SPREAD, _NEAR_SHARE = 500.0, 0.1
# A guide's one energy stands against its many forces, and is what sets the height of a conformer or a fragment.
_ENERGY_FACTOR, _CLUSTER_ENERGY_FACTOR = 3.0, 15.0


def correction(candidates: Candidates, difference: Split, beyond: Floats, meter: Meter) -> Regression:
    """`beyond` are geometries far and wide, of which `GUIDES` are used."""
    design = replace(candidates.design, zero_hartree=float(np.median(difference.kept.data.energies_hartree)))
    sample = difference.kept.sample(_PILOT_EQUATIONS * len(difference.kept) // count_equations(difference.kept.data))
    of_cluster = Moves(sample.data, np.random.default_rng(0)).of_cluster
    pairs = _pair_potential(sample, design.zero_hartree, _CLUSTER_RIDGE if of_cluster else None)
    pilot = fit_pilot(pilot_design(design, count_equations(sample.data)), candidates.penalty, sample)

    xyz = beyond[:: max(1, len(beyond) // GUIDES)][:GUIDES].copy()
    energies, gradients = pairs.kernel.batch(xyz, with_gradients=True)
    guides = TrainingData(sample.data.symbols, xyz, energies, gradients)
    spreads = pilot.spread(xyz) / np.median(pilot.spread(sample.data.coordinates_angstrom))
    judged = difference.held if len(difference.held) else sample
    far_weight = _FAR_WEIGHT * min(1.0, pilot.misfit(judged) / (pairs.misfit(judged) + 1e-12))
    weighted = Weighted.of(guides, far_weight * np.maximum(spreads / (spreads + _FAR_SPREAD), _NEAR_SHARE))
    weighted = replace(
        weighted, energy_weights=(_CLUSTER_ENERGY_FACTOR if of_cluster else _ENERGY_FACTOR) * weighted.energy_weights
    )
    split = Split(kept=weighted, held=weighted.take(slice(0)))
    return Regression(replace(candidates, design=design), difference, split, meter, name="Correction")


def _pair_potential(frames: Weighted, zero_hartree: float, ridge: float | None) -> Pilot:
    """Its variables are not centred, so it vanishes between atoms that are far apart."""
    atoms, elements = len(frames.data.symbols), of_like_atoms(frames.data.symbols)
    pairs, basis = np.arange(comb(atoms, 2))[:, None], Basis.constant()
    for degree in range(1, _PAIR_DEGREE + 1):
        basis += Basis.of_orbits(np.repeat(pairs, degree, axis=1), elements)
    variables = Variables(_PAIR_RANGE_ANGSTROM, centre=np.zeros(len(pairs)), scale=np.ones(len(pairs)))
    penalty = np.minimum(np.arange(len(basis)), 1.0)
    return fit_pilot(Design(basis, variables, atoms, zero_hartree), penalty, frames, ridge=ridge)
