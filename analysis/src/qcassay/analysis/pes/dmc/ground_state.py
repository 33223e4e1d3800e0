"""The zero-point energy and the tunnelling splitting: unguided walkers scout, and then guided ones measure."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from qcassay.analysis.pes import monte_carlo
from qcassay.analysis.pes.dmc.lineages import Lineages
from qcassay.analysis.pes.dmc.node import Node
from qcassay.analysis.pes.guide import Guide, TwoWells
from qcassay.analysis.pes.molecule import Molecule
from qcassay.analysis.pes.options import DmcOptions
from qcassay.analysis.pes.saddles import Saddle, find_saddles
from qcassay.analysis.pes.stationary import SearchError, minimize
from qcassay.analysis.pes.trust import HoleError, hole_error
from qcassay.analysis.pip.fitting.progress import Progress
from qcassay.analysis.potential.distances import Floats
from qcassay.core.errors import InputError
from qcassay.core.units import CM1_PER_HARTREE

_MOST_SCOUTS, _MOST_SCOUTING_STEPS = 1024, 1500
_SAMPLES, _SAMPLE_WALKERS = 100, 100


@dataclass(frozen=True)
class Tunnelling:
    """Through the pass that `saddle` numbers. Errors are standard errors, and all is in cm⁻¹.

    The splitting is that with the node released, which is exact. A fixed node can only raise it.
    Where too few walkers crossed to measure either, they are None, and the splitting is under `upper_bound_cm1`.
    """

    saddle: int
    change: str
    barrier_cm1: float
    splitting_cm1: float | None
    error_cm1: float | None
    fixed_node_cm1: float | None
    fixed_node_error_cm1: float | None
    upper_bound_cm1: float


@dataclass(frozen=True, eq=False)
class GroundState:
    """`walkers_angstrom` is a sample of the walkers, of which `outside_share` lie where the surface is not trusted."""

    zero_point_energy_cm1: float
    error_cm1: float
    harmonic_zero_point_energy_cm1: float
    tunnelling: Tunnelling | None
    walkers: int
    steps: int
    outside_share: float
    walkers_angstrom: Floats


class WalkersInHoleError(HoleError):
    def __init__(self, molecule: Molecule, geometries: Floats) -> None:
        lowest = np.nanmin(molecule.energy(geometries), initial=molecule.potential.domain.lowest_hartree)
        super().__init__(str(hole_error(molecule.potential, "the walkers fell into", lowest)))
        self.geometries = geometries


def diffusion_monte_carlo(
    molecule: Molecule, options: DmcOptions | None = None, progress: Progress | None = None
) -> GroundState:
    """From the minimum below the molecule's geometry. Raises `HoleError` if a walker meets a hole."""
    options, minimum = options or DmcOptions(), minimize(molecule)
    molecule = molecule.at(minimum.coordinates_angstrom)
    walk = Walk(options.walkers, options.steps, np.random.default_rng(options.seed), progress)
    tunnelling = None
    if passage := _passage(molecule, options.saddle):
        number, saddle, node = passage
        assert saddle.ends[0]
        lineages = Lineages(node, options.walkers, options.steps, minimum.frequencies_cm1[0] / CM1_PER_HARTREE)
        energy, error, sample = walk.measure(molecule.at(saddle.ends[0].coordinates_angstrom), lineages)
        tunnelling = Tunnelling(number, saddle.change, saddle.barrier_cm1, *lineages.splittings_cm1())
    else:
        energy, error, sample = walk.measure(molecule)
    return GroundState(
        zero_point_energy_cm1=energy,
        error_cm1=error,
        harmonic_zero_point_energy_cm1=minimum.zero_point_energy_cm1,
        tunnelling=tunnelling,
        walkers=options.walkers,
        steps=options.steps,
        outside_share=float((molecule.outside(sample) > 0).mean()),
        walkers_angstrom=sample[:: len(sample) // _SAMPLES],
    )


@dataclass(frozen=True, eq=False)
class Walk:
    walkers: int
    steps: int
    random: np.random.Generator
    progress: Progress | None

    def measure(self, start: Molecule, lineages: Lineages | None = None) -> tuple[float, float, Floats]:
        """The zero-point energy and its error in cm⁻¹, and a sample of the walkers."""
        size = min(self.walkers, _MOST_SCOUTS), min(self.steps // 2, _MOST_SCOUTING_STEPS)
        scouts = self._sample(self._generations("Scouting", start, *size, monte_carlo.unguided), size[1])
        guide, growth = _guide(start, scouts, lineages.node if lineages else None), []

        def followed() -> Iterator[monte_carlo.Generation]:
            for now in self._generations("Monte Carlo", start, self.walkers, self.steps, guide):
                growth.append(now.growth_hartree)
                if lineages:
                    lineages.follow(now)
                yield now

        sample = self._sample(followed(), self.steps)
        return *monte_carlo.zero_point_energy(start, np.array(growth)), sample

    def _generations(
        self, stage: str, start: Molecule, walkers: int, steps: int, guide: monte_carlo.Guiding
    ) -> Iterator[monte_carlo.Generation]:
        for step, now in enumerate(monte_carlo.diffuse(start, walkers, steps, self.random, guide), 1):
            if (holes := start.in_hole(now.xyz, now.potential_hartree)).any():
                raise WalkersInHoleError(start, now.xyz[holes])
            if self.progress:
                self.progress(stage, step, steps)
            yield now

    def _sample(self, generations: Iterator[monte_carlo.Generation], steps: int) -> Floats:
        """Of the last four fifths."""
        every = steps // _SAMPLES
        taken = [
            self.random.choice(now.xyz, _SAMPLE_WALKERS) for step, now in enumerate(generations, 1) if step % every == 0
        ]
        return np.concatenate(taken[len(taken) // 5 :])


def _guide(start: Molecule, scouts: Floats, node: Node | None) -> monte_carlo.Guiding:
    if node is None:
        return Guide.around(start).widened(scouts)
    permutation, across = node.exchange.permutation, node.distance(scouts) * node.distance(start.xyz[None]) < 0
    in_own_well = np.where(across[:, None, None], scouts[:, permutation], scouts)
    return TwoWells(Guide.around(start).widened(in_own_well), permutation)


def _passage(minimum: Molecule, wanted: int | None) -> tuple[int, Saddle, Node] | None:
    """The saddle point's number, from 1, and the node through it."""
    saddles = []
    if wanted != 0:
        with suppress(SearchError):
            saddles = find_saddles(minimum)
    if wanted and wanted > len(saddles):
        raise InputError(f"there is no saddle point {wanted}; `pes saddle` finds {len(saddles)} from this minimum")
    for number, saddle in enumerate(saddles, 1):
        if wanted in (None, number) and (node := Node.through(minimum, saddle)):
            return number, saddle, node
    if wanted:
        raise InputError(
            f"no exchange of like isotopes, and no mirror, swaps the two sides of saddle point {wanted} "
            f"({saddles[wanted - 1].change}), so it has no node and splits no level"
        )
    return None
