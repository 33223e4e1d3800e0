"""The guard against holes, built around all that a fit has seen. `kernel.definition` gives its form."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from qcassay.analysis.pip.kernel.definition import Definition, Floor, Guard
from qcassay.analysis.pip.kernel.evaluation import Kernel
from qcassay.analysis.potential import room_below
from qcassay.analysis.potential.bonds import bridges, fragments, lasting_bonds
from qcassay.analysis.potential.distances import Floats, Integers, distances, pair_atoms, pair_matrix
from qcassay.analysis.potential.symmetry import Symmetry
from qcassay.core.training import TrainingData

TETHER_HARTREE = 0.05

# The depth in hartree and the steepness in 1/Å of a bond whose own curve is no Morse curve.
_TYPICAL_BOND = 0.16, 2.0
_STEEPNESSES = np.linspace(1.2, 3.0, 91)
_SAMPLE_FRAMES = 5000
_EXPLORED_SOFTNESS = 0.04
# The floor is level over the ranges of this lowest share of the frames.
_USUAL_SHARE = 0.1
# On any frame, the bonds raise the floor by at most this share of its height, and so do all other pairs.
_FLOOR_SHARE = 0.35
# The steepest floor that one pair may have, in hartree/Å², where no frame says less: across a bond or an angle,
# and for any other.
_STIFFEST_BOND, _STIFFEST_PAIR = 1.0, 0.05


def open_guard(atoms: int) -> Guard:
    """A guard that never acts."""
    zeros = np.zeros(len(pair_atoms(atoms)))
    return Guard(
        inner=zeros,
        outer=zeros + 1e30,
        softness=zeros + 1,
        depth=zeros,
        steepness=zeros,
        rest=zeros,
        tether=zeros,
        bridges=np.empty(0, np.int64),
        sides=np.empty((0, atoms), bool),
        floor=Floor.none(len(zeros)),
    )


def distance_range(xyz: Floats, symmetry: Symmetry) -> tuple[Floats, Floats]:
    """Each pair's shortest and longest distance, over all frames and the group."""
    parts = (distances(xyz[start : start + 1000]) for start in range(0, len(xyz), 1000))
    ends = np.array([(r.min(axis=0), r.max(axis=0)) for r in parts])
    return symmetry.pooled(np.min, ends), symmetry.pooled(np.max, ends)


def invariant_bonds(data: TrainingData, symmetry: Symmetry) -> NDArray[np.bool_]:
    """The pairs that are bonded in every frame, and stay so under the symmetry."""
    r = distances(data.sample(_SAMPLE_FRAMES).coordinates_angstrom)
    longest = distance_range(data.coordinates_angstrom, symmetry)[1]
    return symmetry.pooled(np.all, lasting_bonds(data.symbols, np.vstack([r, longest]))).astype(bool)


@dataclass(frozen=True, eq=False)
class Guarding:
    """The steps that guard a polynomial. `explored` are the frames that it was fitted to beyond its data."""

    data: TrainingData
    explored: TrainingData | None
    symmetry: Symmetry

    @cached_property
    def seen(self) -> TrainingData:
        return self.data.joined(self.explored) if self.explored else self.data

    def held(self, bare: Definition) -> Definition:
        """The polynomial levels off beyond the distances that it has seen. That is all that a correction needs."""
        shortest, longest = distance_range(self.data.coordinates_angstrom, self.symmetry)
        r = distances(self.data.sample(_SAMPLE_FRAMES).coordinates_angstrom)
        # How far the frames thin out toward an end tells how far past it the next ones will lie.
        most = 0.2 * (longest - shortest)
        below = np.minimum(self.symmetry.pooled(lambda v: np.quantile(v, 0.03), r) - shortest, most)
        below = np.minimum(below, 0.1 * shortest)
        above = np.minimum(longest - self.symmetry.pooled(lambda v: np.quantile(v, 0.97), r), most)
        # Explored frames reach far enough themselves, and the polynomial is too loose at their ends to go further.
        nearest, furthest = distance_range(self.seen.coordinates_angstrom, self.symmetry)
        guard = replace(
            bare.guard,
            inner=np.minimum(shortest - below, 0.99 * nearest),
            outer=np.maximum(longest + above, furthest + 0.01),
            softness=np.full(len(below), _EXPLORED_SOFTNESS)
            if self.explored
            else np.clip((below + above) / 4, 0.01, 0.1),
        )
        return replace(bare, guard=guard)

    def walled(self, bare: Definition) -> Definition:
        """It is held, its bonds go on along their Morse curves, and only whole fragments are free to leave."""
        atoms, data = self.symmetry.atoms, self.data
        shortest, longest = distance_range(data.coordinates_angstrom, self.symmetry)
        explored = distance_range(self.seen.coordinates_angstrom, self.symmetry)[1]
        bonds = invariant_bonds(data, self.symmetry)
        sides, curves = bridges(bonds, atoms), np.zeros((3, len(bonds)))
        kernel, lowest = Kernel(bare), data.coordinates_angstrom[np.argsort(data.energies_hartree)[:8]]
        for pairs in self.symmetry.pair_classes:
            if bonds[first := pairs[0]]:
                lengths = np.linspace(shortest[first], longest[first], 11)[1:-1]
                curve = partial(_mean_curve, kernel, lowest, pairs, sides)
                depth, steepness, rest = _morse_through(lengths, curve(lengths))
                if explored[first] > longest[first]:
                    depth = _depth_for_slope(curve, explored[first], depth, steepness, rest)
                curves[:, pairs] = [[depth], [steepness], [rest]]
        joined = np.equal(*fragments(bonds, atoms)[pair_atoms(atoms)].T)
        guard = replace(
            self.held(bare).guard,
            depth=curves[0],
            steepness=curves[1],
            rest=curves[2],
            tether=TETHER_HARTREE * (joined & ~bonds),
            bridges=np.array(list(sides), np.int64),
            sides=np.array(list(sides.values()), bool).reshape(-1, atoms),
        )
        return replace(bare, guard=guard)

    def floored(self, walled: Definition) -> Definition:
        """With a floor well under every frame: each distance alone, by the frames, proves some least energy.

        Its level lies under what counts as a hole, so a pit in the midst of the data is still found.
        """
        energies, seen = self.data.energies_hartree, self.seen.sample(4 * _SAMPLE_FRAMES)
        bottom = min(self._minimum(walled), self.seen.energies_hartree.min())
        room = room_below(bottom, energies.min(), energies.max())
        heights = seen.energies_hartree - bottom + room
        y, slopes = walled.variables(distances(seen.coordinates_angstrom))
        usual = y[heights <= np.quantile(heights, _USUAL_SHARE)]
        low, high = self.symmetry.pooled(np.min, usual), self.symmetry.pooled(np.max, usual)
        squares = np.square([np.maximum(low - y, 0), np.maximum(y - high, 0)])
        bonds = walled.guard.depth > 0
        bonded = pair_matrix(bonds, self.symmetry.atoms)
        stiff = (bonded | (bonded @ bonded))[*pair_atoms(len(bonded)).T]
        stiffest = np.where(stiff, _STIFFEST_BOND, _STIFFEST_PAIR) / self.symmetry.pooled(np.mean, slopes) ** 2
        stiffness = np.array(
            [1 / np.maximum(self.symmetry.pooled(np.max, side / heights[:, None]), 1 / stiffest) for side in squares]
        )
        for pairs in bonds, ~bonds:
            rises = np.einsum("sfp,sp->f", squares[..., pairs], stiffness[:, pairs])
            stiffness[:, pairs] *= _FLOOR_SHARE / max((rises / heights).max(), 1)
        floor = Floor(level=bottom - 2 * room, cushion=room, low=low, high=high, under=stiffness[0], over=stiffness[1])
        return replace(walled, guard=replace(walled.guard, floor=floor))

    def _minimum(self, definition: Definition) -> float:
        """A large molecule's minimum lies well below all its frames, though within their distances."""
        kernel, lowest = Kernel(definition), np.inf
        shortest, longest = distance_range(self.data.coordinates_angstrom, self.symmetry)
        xyz = self.data.coordinates_angstrom[np.argsort(self.data.energies_hartree)[:8]]
        for step_angstrom in np.geomspace(0.03, 0.001, 60):
            (energies, gradients), r = kernel.batch(xyz, with_gradients=True), distances(xyz)
            lowest = energies[((shortest <= r) & (r <= longest)).all(axis=1)].min(initial=lowest)
            xyz = xyz - step_angstrom * gradients / (np.abs(gradients).max(axis=(1, 2), keepdims=True) + 1e-30)
        return float(lowest)


def _mean_curve(
    kernel: Kernel, frames: Floats, bonds: Integers, sides: dict[int, NDArray[np.bool_]], lengths: Floats
) -> Floats:
    return np.mean([_stretched(kernel, frames, bond, sides.get(bond), lengths) for bond in bonds], axis=0)


def _depth_for_slope(
    curve: Callable[[Floats], Floats], end: float, depth: float, steepness: float, rest: float
) -> float:
    """The depth with which a Morse curve goes on from the end of the explored lengths as steeply as they rise."""
    lengths = np.array([end - 0.15, end - 0.05])
    rise = np.diff((1 - np.exp(-steepness * (lengths - rest))) ** 2).item()
    return float(np.clip(np.diff(curve(lengths)).item() / rise, depth / 2, 3 * depth)) if rise > 0 else depth


def _stretched(kernel: Kernel, frames: Floats, bond: int, side: NDArray[np.bool_] | None, lengths: Floats) -> Floats:
    """The frames' mean energy with one bond at each length: by moving its side or, in a ring, its two atoms."""
    first, second = pair_atoms(frames.shape[1])[bond]
    shares = np.eye(frames.shape[1])[second] / 2 - np.eye(frames.shape[1])[first] / 2 if side is None else side
    along = frames[:, second] - frames[:, first]
    changes = (lengths[:, None] / np.linalg.norm(along, axis=1) - 1)[..., None] * along
    moved = frames + shares[:, None] * changes[:, :, None]
    energies, _ = kernel.batch(moved.reshape(-1, *frames.shape[1:]), with_gradients=False)
    return energies.reshape(len(lengths), -1).mean(axis=1)


def _morse_through(lengths: Floats, energies: Floats) -> tuple[float, float, float]:
    """Depth, steepness and rest length. For a given steepness the curve is linear in 1, u and u², u = exp(−β r)."""
    middle = float(lengths.mean())
    best, least = (*_TYPICAL_BOND, middle), np.inf
    for steepness in _STEEPNESSES:
        powers = np.exp(-steepness * (lengths - middle))[:, None] ** np.arange(3)
        weights = np.linalg.lstsq(powers, energies - energies.min())[0]
        _, linear, square = weights
        error = float(np.linalg.norm(powers @ weights - (energies - energies.min())))
        if error < least and linear < 0 < square:
            depth, rest = linear**2 / (4 * square), middle - np.log(-linear / (2 * square)) / steepness
            if 0.02 < depth < 1 and lengths[0] <= rest <= lengths[-1]:
                best, least = (depth, steepness, rest), error
    return best
