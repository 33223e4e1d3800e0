"""Where a surface can be believed: inside its training range, and above its floor."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from qcassay.analysis.pes.optimiser import walk
from qcassay.analysis.potential import Potential, room_below
from qcassay.analysis.potential.distances import Floats
from qcassay.core.errors import CalculationError
from qcassay.core.units import CM1_PER_HARTREE

# Further than this outside the training distances, a surface is its guard and no longer a fit.
FAR_ANGSTROM = 0.2


class HoleError(CalculationError):
    """The surface dives where the molecule does not."""


class Bottom(NamedTuple):
    """The minimum below the lowest training frame, or that frame if the way down leads into a hole."""

    xyz: Floats
    energy_hartree: float
    floor_hartree: float
    is_minimum: bool


@lru_cache(maxsize=8)
def bottom(potential: Potential) -> Bottom:
    """Thermal frames of a large molecule all lie far above its minimum, so the floor is set from the minimum.

    Another well may be deeper than this one, but not by more than the data leave room for.
    """
    seen = potential.domain
    span = seen.highest_hartree - seen.lowest_hartree
    # With f vibrations, thermal energies lie √(f/2) standard deviations above the minimum and span at least three.
    deepest = seen.lowest_hartree - span * np.sqrt(1.5 * len(potential.symbols)) / 3
    end = walk(potential, seen.lowest_frame_angstrom, lambda _, energy: energy < deepest)
    if not end.converged or potential.outside(end.xyz) > FAR_ANGSTROM:
        start = seen.lowest_frame_angstrom
        return Bottom(start, potential.energy(start), seen.lowest_hartree - span / 20, False)
    room = room_below(end.energy_hartree, seen.lowest_hartree, seen.highest_hartree)
    return Bottom(end.xyz, end.energy_hartree, end.energy_hartree - room, True)


def hole_error(potential: Potential, what: str, energy_hartree: float) -> HoleError:
    depth = (potential.domain.lowest_hartree - energy_hartree) * CM1_PER_HARTREE
    return HoleError(
        f"{what} a hole of the surface, {depth:,.0f} cm⁻¹ below its lowest training energy, so there is no result; "
        "add training data there"
    )
