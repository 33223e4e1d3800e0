"""A search of a finished fit for wells that the corrected prior does not have.

The guides were explored on a small fit, and a large one can dive between them. So its own trajectories are heated and
then quenched, and the prior judges where they end.
"""

import numpy as np

from qcassay.analysis.pip.fitting.design import Design
from qcassay.analysis.pip.fitting.exploration import Label, hottest_hartree, langevin
from qcassay.analysis.pip.fitting.resources import seconds_per_work
from qcassay.analysis.pip.kernel.definition import Definition
from qcassay.analysis.pip.kernel.evaluation import Kernel
from qcassay.analysis.potential.distances import Floats, distances
from qcassay.core.training import TrainingData

_TRAJECTORIES = 200

_HEATING_STEPS, _QUENCHING_STEPS, _QUENCHING_FRICTION = 200, 80, 0.5
_STEP_WORK_PER_MONOMIAL = 8
_COLDEST_SHARE = 0.3
# The fit is too low where the prior is higher by this, and by this share of its own height above the data.
_FALSE_HARTREE, _FALSE_SHARE = 0.008, 0.3
_MOST_PATHS, _LOOKS_PER_LABEL = 40, 2
# No polynomial follows a method that is further than this above the data.
_HIGHEST_HARTREE = 0.5


def probing_seconds(design: Design, seconds_per_label: float) -> float:
    """Of one search that finds nothing."""
    work = (_HEATING_STEPS + _QUENCHING_STEPS) * _STEP_WORK_PER_MONOMIAL * len(design.basis.monomials)
    return _TRAJECTORIES * (seconds_per_label + work * seconds_per_work())


def ways_into_false_wells(
    surface: Definition, starts: Floats, lowest_hartree: float, label: Label, random: np.random.Generator
) -> TrainingData:
    """Labelled frames, along the trajectories that ended in one, on which the polynomial is too low."""
    kernel, xyz = Kernel(surface), random.choice(starts, _TRAJECTORIES)

    def too_low(frames: TrainingData) -> TrainingData:
        gaps = frames.energies_hartree - kernel.batch(frames.coordinates_angstrom, with_gradients=False)[0]
        return frames.take(gaps > np.maximum(_FALSE_HARTREE, _FALSE_SHARE * (frames.energies_hartree - lowest_hartree)))

    heats = hottest_hartree(xyz.shape[1]) * np.linspace(_COLDEST_SHARE, 1, len(xyz))
    looks = list(langevin(kernel, xyz, heats, _HEATING_STEPS, random))
    looks += langevin(kernel, looks[-1], 0 * heats, _QUENCHING_STEPS, random, _QUENCHING_FRICTION)
    false = too_low(label(looks[-1])).coordinates_angstrom
    fallen = (looks[-1][:, None] == false[:_MOST_PATHS]).all(axis=(2, 3)).any(axis=1)
    ways = np.concatenate([false, *(frames[fallen] for frames in looks[:-1:_LOOKS_PER_LABEL])])
    # Where the guard acts, the polynomial has no say.
    r = distances(ways)
    found = too_low(label(ways[((surface.guard.inner < r) & (r < surface.guard.outer)).all(axis=1)]))
    return found.take(found.energies_hartree < lowest_hartree + _HIGHEST_HARTREE)
