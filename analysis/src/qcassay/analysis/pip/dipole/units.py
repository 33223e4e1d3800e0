"""Files seldom state their dipoles' unit, and formats disagree. A cheap method tells the three units apart."""

from dataclasses import replace

import numpy as np

from qcassay.analysis.potential.distances import Floats
from qcassay.core.errors import QcassayError
from qcassay.core.structure import Structure, as_vectors
from qcassay.core.training import TrainingData
from qcassay.core.units import DEBYE_PER_DIPOLE_UNIT
from qcassay.methods import calculate, parse_method

_METHOD, _FRAMES = "gfn2", 20
# The method's dipoles must point as the data's do for their size to count. It is seldom off by this factor.
_LEAST_COSINE, _METHODS_ERROR = 0.9, 1.6


def in_true_unit(data: TrainingData) -> tuple[TrainingData, tuple[str, ...]]:
    """With a note, if the dipoles' unit was only assumed. That stands unless another plainly fits."""
    if not (assumed := data.assumed_dipole_unit):
        return data, ()
    assert data.dipoles_debye is not None
    misfits = _misfits(data.sample(_FRAMES), assumed)
    if not misfits:
        return data, (f"The dipoles state no unit, and are taken to be in {assumed}; the dipole unit sets another.",)
    if misfits[assumed] < _METHODS_ERROR:
        return data, ()
    unit = min(misfits, key=misfits.__getitem__)
    factor = DEBYE_PER_DIPOLE_UNIT[unit] / DEBYE_PER_DIPOLE_UNIT[assumed]
    note = f"The dipoles state no unit. They are taken to be in {unit}, in which they are nearest to {_METHOD}'s."
    return replace(data, dipoles_debye=data.dipoles_debye * factor), (note,)


def _misfits(data: TrainingData, assumed: str) -> dict[str, float]:
    """For each unit, the factor by which the dipoles would differ from the method's. Empty if that cannot tell."""
    assert data.dipoles_debye is not None
    try:
        cheap, given = np.array([_cheap_dipole(data, xyz) for xyz in data.coordinates_angstrom]), data.dipoles_debye
    except QcassayError:
        return {}
    done = np.isfinite(cheap).all(axis=1)
    cheap, given = cheap[done], given[done]
    if not np.vdot(cheap, given) > _LEAST_COSINE * np.linalg.norm(cheap) * np.linalg.norm(given):
        return {}
    ratio = np.linalg.norm(given) / np.linalg.norm(cheap) / DEBYE_PER_DIPOLE_UNIT[assumed]
    return {unit: float(np.exp(abs(np.log(ratio * debye)))) for unit, debye in DEBYE_PER_DIPOLE_UNIT.items()}


def _cheap_dipole(data: TrainingData, xyz: Floats) -> Floats:
    structure = Structure(data.symbols, as_vectors(xyz), data.charge, data.multiplicity)
    return np.array(calculate(structure, [parse_method(_METHOD)], {"dipole"})[0].dipole_debye or [np.nan] * 3)
