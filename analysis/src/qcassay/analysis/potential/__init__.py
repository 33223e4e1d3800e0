"""A potential: one molecule's energy and gradient, and the domain where they can be believed.

A fitted surface is one, and so is any method. `pes` needs no more than this of either.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import ArrayLike

from qcassay.analysis.potential.distances import Floats, Integers
from qcassay.analysis.potential.symmetry import Symmetry


@dataclass(frozen=True, eq=False)
class Domain:
    """Where a potential holds. For a surface, that is what its fit has seen.

    The distances are for each pair, over all frames and the symmetry group. `bonds` (bonds, 2) are the atoms that
    stay bonded throughout, and `frames_angstrom` is a sample of the data.
    """

    symmetry: Symmetry
    bonds: Integers
    shortest_angstrom: Floats
    longest_angstrom: Floats
    lowest_hartree: float
    highest_hartree: float
    lowest_frame_angstrom: Floats
    frames_angstrom: Floats


class Potential(Hashable, Protocol):
    """Geometries are (atoms, 3) or (n, atoms, 3), in ångström and in the order of `symbols`."""

    @property
    def symbols(self) -> tuple[str, ...]: ...

    @property
    def charge(self) -> int: ...

    @property
    def multiplicity(self) -> int | None: ...

    @property
    def domain(self) -> Domain: ...

    @property
    def gradient_noise(self) -> float:
        """How precise the gradient is, in hartree/ångström. It is zero where only rounding limits it."""

    def energy(self, xyz: ArrayLike) -> Any:
        """In hartree: a float for one geometry, and an array for a batch."""

    def energy_and_gradient(self, xyz: ArrayLike) -> tuple[Any, Floats]:
        """In hartree and hartree/ångström."""

    def outside(self, xyz: ArrayLike) -> Any:
        """The ångströms by which a geometry lies outside the domain, or zero."""


def room_below(minimum_hartree: float, lowest_hartree: float, highest_hartree: float) -> float:
    """How much deeper than the known minimum another well may be, given the lowest and highest energy in the data."""
    return max(lowest_hartree - minimum_hartree, 0) / 2 + (highest_hartree - lowest_hartree) / 20
