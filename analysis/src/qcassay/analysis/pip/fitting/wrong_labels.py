"""Finds frames whose labels are plainly wrong: a failed SCF, another state, a line from another file.

Such a frame is far from a pilot fit although its geometry is like the others. A frame that is merely unusual is far
from the fit too, but the fit knows that it is unsure there, or misses the frame's neighbours as widely.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from qcassay.analysis.pip.basis.local import TermCosts, local_basis, penalties
from qcassay.analysis.pip.fitting.design import Design, standardised
from qcassay.analysis.pip.fitting.pilot import Pilot, fit_pilot, pilot_design, pilot_terms
from qcassay.analysis.pip.fitting.resources import count_equations
from qcassay.analysis.pip.fitting.weights import Weighted, choose_delta, energy_weights
from qcassay.analysis.potential.bonds import find_symmetry
from qcassay.analysis.potential.distances import Floats, distances
from qcassay.core.training import TrainingData
from qcassay.core.units import KCAL_MOL_PER_HARTREE

_FEWEST_FRAMES, _MOST_EQUATIONS, _ROUNDS = 20, 40_000, 6
# Frames are neighbours if this many leading terms have like values, whatever the order of their like atoms.
_TERMS_OF_A_PLACE, _NEIGHBOURS = 12, 21
# As multiples of the median misfit. A suspect is left out of the next pilot, which then judges it unseen.
_SUSPECT, _WRONG = 8, 25
# A smaller miss is not plainly wrong: in energy, and in the forces as a share of their usual size.
_LEAST_HARTREE, _LEAST_FORCE_SHARE = 1 / KCAL_MOL_PER_HARTREE, 0.3
# Forces are many to a frame, so their misfit varies less from frame to frame than the energy's does.
_FORCE_SHARPNESS = 2.5


def wrong_labels(data: TrainingData) -> NDArray[np.bool_]:
    if len(data) < _FEWEST_FRAMES:
        return np.zeros(len(data), bool)
    atoms, energies, lowest = len(data.symbols), data.energies_hartree, float(np.quantile(data.energies_hartree, 0.01))
    frames = Weighted.of(data, energy_weights(energies, lowest, choose_delta(energies, atoms)))
    r = distances(data.sample(1000).coordinates_angstrom)
    costs = TermCosts(data.symbols, symmetry := find_symmetry(data.symbols, r), r)
    basis = local_basis(costs, pilot_terms(atoms, count_equations(data)))
    design = pilot_design(Design(basis, standardised(2.0, r, symmetry), atoms, lowest), count_equations(data))
    most = _MOST_EQUATIONS * len(data) // count_equations(data)
    suspects = np.zeros(len(data), bool)
    for _ in range(_ROUNDS):
        misfits = _misfits(fit_pilot(design, penalties(costs, basis), frames.take(~suspects).sample(most)), data)
        if np.array_equal(suspects, suspects := misfits > _SUSPECT):
            break
    return misfits > _WRONG


def _misfits(pilot: Pilot, data: TrainingData) -> Floats:
    xyz, found = data.coordinates_angstrom, pilot.on(data)
    spread, places = pilot.spread(xyz), pilot.design.leading(_TERMS_OF_A_PLACE).values(xyz).T
    expected, places = np.hypot(spread, np.median(spread)), places / (places.std(axis=0) + 1e-12)
    misses = found.energies - data.energies_hartree
    misfits = _relative(np.abs(misses - np.median(misses)), expected, places, _LEAST_HARTREE)
    if (has := data.has_gradient).sum() >= _FEWEST_FRAMES:
        usual = np.median(np.sqrt(np.square(found.reference_gradients).mean(axis=(1, 2))))
        misses = np.sqrt(np.square(found.gradients - found.reference_gradients).mean(axis=(1, 2)))
        forces = _FORCE_SHARPNESS * _relative(misses, expected[has], places[has], _LEAST_FORCE_SHARE * usual)
        misfits[has] = np.maximum(misfits[has], forces)
    return misfits


def _relative(misses: Floats, expected: Floats, places: Floats, least: float) -> Floats:
    """Each miss as a multiple of the usual one: among all frames or, if that is larger, among its neighbours."""
    usual = expected * np.median(misses / expected) + 1e-300
    far = np.flatnonzero((misses > least) & (misses > usual))
    neighbours = KDTree(places).query(places[far], k=min(_NEIGHBOURS, len(places)))[1]
    relative = np.zeros(len(misses))
    relative[far] = misses[far] / np.maximum(usual[far], np.median(misses[neighbours], axis=1))
    return relative
