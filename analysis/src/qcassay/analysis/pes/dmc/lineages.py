"""A tunnelling splitting from the walk of the ground state alone, by following each walker's ancestors.

A fixed node removes the walkers that cross it. So the share of today's walkers whose line has not crossed within the
last time τ is what a fixed-node walk would have kept, and it falls as exp(−splitting · τ). Both states thus share
all their noise, which two walks would not. With the node released, the mean product of a line's sides now and τ ago
falls in the same way, at the exact rate, wherever the node lies.
"""

import numpy as np

from qcassay.analysis.pes.dmc.node import Node
from qcassay.analysis.pes.monte_carlo import TIME_STEP, Generation
from qcassay.analysis.potential.distances import Floats
from qcassay.core.errors import InputError
from qcassay.core.units import CM1_PER_HARTREE

# The faster decays of excited vibrations die in about the reciprocal of the softest frequency. The rate is taken
# from then, within these times in atomic units, to three times that.
_SETTLING_TIMES = 1000, 4000
_SETTLING_LAGS, _LAGS = 5, 15
# A large splitting is measured earlier, while this share of the lines is left.
_LEAST_SURVIVAL = 0.05
_BATCHES = 20
# A rate that is fewer errors than this above zero rests on a handful of crossings.
_SIGNIFICANT = 2


class Lineages:
    """Follows a walk of `steps` in blocks, and looks back over `_LAGS` of them."""

    def __init__(self, node: Node, walkers: int, steps: int, softest_hartree: float) -> None:
        self.node = node
        self._block_steps = round(np.clip(1 / softest_hartree, *_SETTLING_TIMES) / TIME_STEP / _SETTLING_LAGS)
        if steps < (fewest := (2 * _LAGS + 2 * _BATCHES) * self._block_steps):
            raise InputError(f"this molecule's splitting needs at least {fewest:,} steps; with saddle 0 there is none")
        self._distances: Floats | None = None
        self._ancestors, self._kept = np.arange(walkers), np.ones(walkers)
        # For each walker and each lag: the chance that its line has not crossed since then, and its side then.
        self._survivals, self._sides = np.ones((2, walkers, _LAGS + 1))
        self._steps = 0
        self._fixed: list[Floats] = []
        self._released: list[Floats] = []

    def follow(self, now: Generation) -> None:
        distances = self.node.distance(now.xyz)
        before = distances if self._distances is None else self._distances[now.parents]
        # A walker that is on the same side as before may have been across in between.
        stayed = -np.expm1(-2 * np.maximum(before * distances, 0) / TIME_STEP)
        self._distances, self._steps = distances, self._steps + 1
        self._ancestors, self._kept = self._ancestors[now.parents], self._kept[now.parents] * stayed
        if self._steps % self._block_steps == 0:
            self._end_block(np.sign(distances))

    def splittings_cm1(self) -> tuple[float | None, float | None, float | None, float | None, float]:
        """With the node released and its error, the same with it fixed, and an upper bound."""
        fixed, released = (np.array(curves[2 * _LAGS :]) for curves in (self._fixed, self._released))
        (splitting, error), (with_node, its_error) = self._decay_cm1(released), self._decay_cm1(fixed)
        # Three crossings are what none would hide, in a walk whose walkers were all independent.
        unseen = 3 / (len(self._kept) * len(fixed) * self._block_steps * TIME_STEP) * CM1_PER_HARTREE
        bound = max(with_node, 0) + 3 * its_error + unseen
        if not splitting > _SIGNIFICANT * error + unseen:
            return None, None, None, None, bound
        return splitting, error, with_node, its_error, bound

    def _end_block(self, sides: Floats) -> None:
        self._survivals[:, 1:] = self._survivals[self._ancestors, :-1] * self._kept[:, None]
        self._sides[:, 1:], self._sides[:, 0] = self._sides[self._ancestors, :-1], sides
        self._ancestors, self._kept = np.arange(len(sides)), np.ones(len(sides))
        self._fixed.append(self._survivals.mean(axis=0))
        self._released.append(sides @ self._sides / len(sides))

    def _decay_cm1(self, curves: Floats) -> tuple[float, float]:
        """The rate of curves (blocks, lags), and the jackknife's error over long batches of blocks."""
        last = max(int((curves.mean(axis=0) > _LEAST_SURVIVAL).sum()) - 1, 2)
        first = max(last * _SETTLING_LAGS // _LAGS, 1)
        batches = np.array([batch.mean(axis=0) for batch in np.array_split(curves[:, [first, last]], _BATCHES)])
        early, late = np.vstack([batches.mean(axis=0), (batches.sum(axis=0) - batches) / (_BATCHES - 1)]).T
        with np.errstate(invalid="ignore", divide="ignore"):
            rates = np.log(early / late) / ((last - first) * self._block_steps * TIME_STEP) * CM1_PER_HARTREE
        return float(rates[0]), float(rates[1:].std() * np.sqrt(_BATCHES - 1))
