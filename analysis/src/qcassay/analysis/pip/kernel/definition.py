"""A surface as plain mathematics, in hartree and ångström.

    P = Σₘ cₘ Πₖ y[monomials[m, k]]            y = (f(r) − centre) · scale,  f = exp(−r/a) or 1/r

On every geometry that the fit has seen, the surface is this bare polynomial. The guard acts only beyond them.
Where a distance r is past its pair's [inner, outer] by e = r − edge,
 the guard holds the distance at s(r) = edge + softness · tanh(e / softness), and:

1. On the real distances, with M(r) = depth · (1 − exp(−steepness · (r − rest)))², each pair adds M(r) − M(s(r)),
   so a bond goes on along its own Morse curve. Each pair with e < 0 adds `COLLISION` · e² · inner / r.
2. Each bridge, a bond in no ring, is brought back to s(r) by moving all atoms on its second atom's side along it.
   The polynomial so sees a whole molecule, however far a fragment has gone.
3. On the distances of that geometry, every pair but the bridges enters y as s(r), and if e > 0 it adds
   tether · (1 − exp(−e / `TETHER_ANGSTROM`))².
4. The polynomial cannot dive through a floor, which rises as the variables leave their usual ranges:
   F = level + Σₚ under · max(low − y, 0)² + over · max(y − high, 0)².
   Where t = (F + cushion − P) / cushion is positive, P is replaced by F + cushion / (1 + t + t²).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from qcassay.analysis.potential.distances import Floats, Integers

COLLISION = 0.05
TETHER_ANGSTROM = 1.0
NO_FACTOR = -1
MAX_MONOMIALS = 5_000_000


@dataclass(frozen=True, eq=False)
class Variables:
    """`range_angstrom` is a, or None for 1/r. `centre` and `scale` have one value for each pair."""

    range_angstrom: float | None
    centre: Floats
    scale: Floats

    @classmethod
    def plain(cls, range_angstrom: float | None) -> Self:
        """Neither centred nor scaled, as in the paper."""
        return cls(range_angstrom, np.zeros(1), np.ones(1))

    def __call__(self, r: Floats) -> tuple[Floats, Floats]:
        """y and dy/dr for distances of shape (..., pairs)."""
        if self.range_angstrom is None:
            f, slope = 1 / r, -1 / r**2
        else:
            f = np.exp(-r / self.range_angstrom)
            slope = -f / self.range_angstrom
        return (f - self.centre) * self.scale, slope * self.scale


@dataclass(frozen=True, eq=False)
class Floor:
    """The arrays have one value for each pair."""

    level: float
    cushion: float
    low: Floats
    high: Floats
    under: Floats
    over: Floats

    @classmethod
    def none(cls, pairs: int) -> Self:
        zeros = np.zeros(pairs)
        return cls(level=-1e100, cushion=1.0, low=zeros, high=zeros, under=zeros, over=zeros)


@dataclass(frozen=True, eq=False)
class Guard:
    """One value for each pair; `depth` is zero but for bonds.

    `bridges` holds pair numbers, and row b of `sides` (bridges, atoms) marks the atoms that bridge b moves.
    """

    inner: Floats
    outer: Floats
    softness: Floats
    depth: Floats
    steepness: Floats
    rest: Floats
    tether: Floats
    bridges: Integers
    sides: NDArray[np.bool_]
    floor: Floor


@dataclass(frozen=True, eq=False)
class Definition:
    """A row of `monomials` lists pair numbers, one for each factor, and is filled up with `NO_FACTOR`."""

    variables: Variables
    guard: Guard
    monomials: Integers
    coefficients: Floats
