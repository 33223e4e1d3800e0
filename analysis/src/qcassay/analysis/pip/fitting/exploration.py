"""A cheap method explores beyond the data: hotter frames, turned torsions, stretched bonds and parted fragments.

The dynamics run on a pilot fit to the method, so the method computes only the frames that are kept. Wherever the
pilot is wrongly low the dynamics find it, and the next round's pilot knows better.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from qcassay.analysis.pip.fitting.design import Design
from qcassay.analysis.pip.fitting.moves import Moves
from qcassay.analysis.pip.fitting.pilot import Pilot, fit_pilot, pilot_design
from qcassay.analysis.pip.fitting.resources import adding_work
from qcassay.analysis.pip.fitting.solvers import NormalEquations
from qcassay.analysis.pip.fitting.weights import Weighted, energy_weights
from qcassay.analysis.pip.kernel.evaluation import Kernel
from qcassay.analysis.potential.distances import Floats, distances
from qcassay.core.training import TrainingData
from qcassay.core.units import HARTREE_PER_KELVIN

Label = Callable[[Floats], TrainingData]

# The share of the frames that each round adds. The first has no pilot, and only moves frames of the data.
_ROUNDS = 0.15, 0.2, 0.25, 0.4
# The shares of the moves in the first round and in later ones; the other frames are left as the dynamics made them.
_FIRST_MOVES = {"turn": 0.45, "stretch": 0.3, "shake": 0.25}
_LATER_MOVES = {"turn": 0.2, "stretch": 0.1, "shake": 0.08}
_CLUSTER_MOVES = {"part": 0.3, "collide": 0.2}
_COLDEST_KELVIN = 200.0
# Few atoms can put a whole molecule's energy into one motion, and their zero-point motion is then the wider.
_HOTTEST_KELVIN, _HOTTEST_KELVIN_ATOMS = 1000.0, 12_000.0
# Frames that lie higher than the hottest dynamics reach, by about a bond's energy, are of no use.
_BOND_HARTREE = 0.2
# Langevin dynamics with every mass 1, in hartree and ångström. The step is an eighth of a triple bond's period.
_STEPS, _STEPS_PER_LOOK, _TIME_STEP, _FRICTION = 200, 10, 0.25, 0.06
_STEP_WORK_PER_PAIR = 1000
# A trajectory stops before it goes further than this past the distances that the pilot has seen.
_FURTHEST_ANGSTROM = 0.25
# A guide that fits as well as the data counts this much beside them.
_GUIDE_WEIGHT = 0.4
# Between fragments, forces too small to count add up over many ångströms, so only the energies can set the limit.
_CLUSTER_ENERGY_FACTOR = 4.0


@dataclass(frozen=True, eq=False)
class Explorer:
    """`label` computes geometries with the cheap method, and leaves out those for which that fails."""

    design: Design
    penalty: Floats
    moves: Moves
    label: Label
    random: np.random.Generator

    def explore(self, start: TrainingData, count: int) -> Weighted:
        """About `count` frames, from frames of the data that bear the method's labels."""
        atoms, lowest = len(start.symbols), float(start.energies_hartree.min())
        half_motions = max(3 * atoms - 6, 1) / 2
        usual, high = (np.quantile(start.energies_hartree, [0.5, 0.97]) - lowest) / half_motions
        hottest = max(hottest_hartree(atoms), 2 * usual, high)
        warm = half_motions * hottest
        design = replace(pilot_design(self.design, 3 * atoms * count), zero_hartree=lowest)

        def weighted(data: TrainingData) -> Weighted:
            return Weighted.of(data, energy_weights(data.energies_hartree, lowest, warm / 2))

        explored = self.label(
            first_moves(self.moves, self.random.choice(start.coordinates_angstrom, int(_ROUNDS[0] * count)))
        )
        for share in (*_ROUNDS[1:], 0):
            explored = explored.take(explored.energies_hartree < lowest + 1.5 * warm + _BOND_HARTREE)
            explored = explored.take(self.moves.keeps_bonds(explored.coordinates_angstrom))
            known = start.joined(explored)
            pilot = fit_pilot(design, self.penalty, weighted(known))
            if share:
                low = known.coordinates_angstrom[known.energies_hartree < lowest + warm]
                heats = np.geomspace(_COLDEST_KELVIN * HARTREE_PER_KELVIN, hottest, int(share * count))
                heated = self._heated(pilot, self.random.choice(low, len(heats)), heats, known)
                shares = _with_parting(_LATER_MOVES, self.moves)
                explored = explored.joined(self.label(self.moves.apply(self.random.permutation(heated), shares)))
        guides = _weighed_by_misfit(pilot, start, explored)
        return replace(
            guides, energy_weights=guides.energy_weights * (_CLUSTER_ENERGY_FACTOR if self.moves.of_cluster else 1)
        )

    def _heated(self, pilot: Pilot, xyz: Floats, heats_hartree: Floats, known: TrainingData) -> Floats:
        """The last frame of each trajectory at its own kT, or the last before it left what the pilot knows."""
        r = distances(known.coordinates_angstrom)
        shortest, longest = r.min(axis=0) - _FURTHEST_ANGSTROM, r.max(axis=0) + _FURTHEST_ANGSTROM
        going, last = np.ones(len(xyz), bool), xyz.copy()
        for now in langevin(pilot.kernel, xyz, heats_hartree, _STEPS, self.random):
            r = distances(now)
            going &= ((shortest < r) & (r < longest)).all(axis=1)
            last[going] = now[going]
        return last


def langevin(
    kernel: Kernel,
    xyz: Floats,
    heats_hartree: Floats,
    steps: int,
    random: np.random.Generator,
    friction: float = _FRICTION,
) -> Iterator[Floats]:
    """The frames of trajectories, each at its own kT, every `_STEPS_PER_LOOK` steps."""
    speeds, damping = np.sqrt(heats_hartree)[:, None, None], np.exp(-friction * _TIME_STEP)
    velocities = speeds * random.normal(size=xyz.shape)
    for step in range(1, steps + 1):
        velocities -= _TIME_STEP * np.clip(kernel.batch(xyz, with_gradients=True)[1], -1, 1)
        velocities = damping * velocities + np.sqrt(1 - damping**2) * speeds * random.normal(size=xyz.shape)
        xyz = xyz + _TIME_STEP * velocities
        if step % _STEPS_PER_LOOK == 0:
            yield xyz


def hottest_hartree(atoms: int) -> float:
    """The kT up to which any molecule of this size is explored."""
    return (_HOTTEST_KELVIN + _HOTTEST_KELVIN_ATOMS / atoms) * HARTREE_PER_KELVIN


def beyond_data(data: TrainingData, count: int, seed: int) -> Floats:
    """Geometries around the data, made with no method."""
    random = np.random.default_rng(seed)
    return first_moves(Moves(data, random), random.choice(data.coordinates_angstrom, count))


def exploring_work(design: Design, starts: int, count: int) -> float:
    """In multiply-adds, without the method's own."""
    frames = int(len(_ROUNDS) * starts + np.cumsum(_ROUNDS).sum() * count)
    pilots = adding_work(NormalEquations, pilot_design(design, 3 * design.atoms * count), frames, frames)
    return pilots + count * _STEPS * _STEP_WORK_PER_PAIR * design.atoms**2


def first_moves(moves: Moves, frames: Floats) -> Floats:
    """A molecule with no torsion is shaken instead."""
    moved = moves.apply(frames, _with_parting(_FIRST_MOVES, moves))
    unmoved = (moved == frames).all(axis=(1, 2))
    moved[unmoved] = moves.apply(frames[unmoved], {"shake": 1.0})
    return moved


def _with_parting(shares: dict[str, float], moves: Moves) -> dict[str, float]:
    if not moves.of_cluster:
        return shares
    return {name: share * (1 - sum(_CLUSTER_MOVES.values())) for name, share in shares.items()} | _CLUSTER_MOVES


def _weighed_by_misfit(pilot: Pilot, start: TrainingData, explored: TrainingData) -> Weighted:
    """Each force counts inversely to the error to be expected there, so what no polynomial can follow is harmless."""

    def misfits(data: TrainingData) -> Floats:
        found = pilot.on(data)
        squares = np.square(found.gradients - found.reference_gradients).mean(axis=2)
        return np.sqrt((squares + squares.mean(axis=1, keepdims=True)) / 2)

    usual, own = np.median(misfits(start)), misfits(explored)
    shares = _GUIDE_WEIGHT * np.sqrt(2) * usual / np.hypot(own, usual)
    weighted = Weighted.of(explored, shares.min(axis=1))
    return replace(weighted, gradient_weights=Weighted.of(explored, np.ones(len(own))).gradient_weights * shares)
