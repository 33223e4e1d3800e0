"""A method's labels for a set of frames, and arithmetic on labels."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from qcassay.analysis.pip.fitting.progress import Advance
from qcassay.analysis.potential.distances import Floats
from qcassay.analysis.potential.method import MethodPotential
from qcassay.core.training import TrainingData


@dataclass(frozen=True, eq=False)
class Labels:
    """A method's labels for the frames that `done` marks. For the others it failed, first for this `reason`."""

    data: TrainingData
    done: NDArray[np.bool_]
    reason: str | None


def label(potential: MethodPotential, xyz: Floats, with_gradients: bool, advance: Advance) -> Labels:
    calculations = []
    for geometry in xyz:
        calculations.append(potential.calculate(geometry, with_gradients))
        advance(1)
    done = np.array([not each.failure for each in calculations], bool)
    good = [each for each in calculations if not each.failure]
    energies = np.array([each.energy_hartree for each in good], float)
    gradients = (
        np.reshape([each.gradient_hartree_per_angstrom for each in good], xyz[done].shape) if with_gradients else None
    )
    data = TrainingData(potential.symbols, xyz[done], energies, gradients)
    return Labels(data, done, next((each.failure for each in calculations if each.failure), None))


def difference(data: TrainingData, other: TrainingData) -> TrainingData:
    """The first labels less the second, for the same frames."""
    own, others = data.gradients_hartree_per_angstrom, other.gradients_hartree_per_angstrom
    return replace(
        data,
        energies_hartree=data.energies_hartree - other.energies_hartree,
        gradients_hartree_per_angstrom=None if own is None or others is None else own - others,
    )


def shifted(data: TrainingData, energies: Floats, gradients: Floats) -> TrainingData:
    """With these added to the labels."""
    return difference(data, TrainingData(data.symbols, data.coordinates_angstrom, -energies, -gradients))
