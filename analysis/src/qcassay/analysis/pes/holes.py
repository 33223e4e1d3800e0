"""Three searches for holes: random distortions, hot trajectories and diffusion Monte Carlo."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from qcassay.analysis.pes import dynamics
from qcassay.analysis.pes.dmc.ground_state import Walk, WalkersInHoleError
from qcassay.analysis.pes.molecule import Molecule
from qcassay.analysis.pes.options import HoleOptions
from qcassay.analysis.pes.stationary import Point, minimize
from qcassay.analysis.pes.vibrations import internal_motions
from qcassay.analysis.pip.fitting.progress import Progress
from qcassay.analysis.potential.distances import Floats
from qcassay.core.errors import CalculationError
from qcassay.core.units import CM1_PER_HARTREE, HARTREE_PER_KELVIN

MOST_HOLES = 50

_DISTORTIONS_ANGSTROM = 0.02, 0.5
_BATCH = 2000
_STEPS_PER_LOOK = 25
# A trajectory whose energy changes by this share of its heat has met a cliff, even if that ends above the minimum.
_JUMP_SHARE = 0.5


@dataclass(frozen=True)
class Distortions:
    """`lowest_cm1` counts from the minimum."""

    geometries: int
    in_holes: int
    below_minimum: int
    lowest_cm1: float


@dataclass(frozen=True)
class Trajectories:
    """A trajectory is `intact` if it met no hole and broke no bond. `kelvin` is the mean of the kinetic energy.

    The drift is the largest change of any trajectory's total energy from its first tenth to its last.
    """

    trajectories: int
    picoseconds: float
    intact: int
    in_holes: int
    kelvin: float
    energy_drift_cm1: float
    outside_share: float


@dataclass(frozen=True)
class MonteCarlo:
    """The walkers stop at the first hole, and there is then no zero-point energy. The error is a standard error."""

    walkers: int
    in_holes: int
    zero_point_energy_cm1: float | None
    error_cm1: float | None
    outside_share: float | None


@dataclass(frozen=True, eq=False)
class HoleReport:
    """`holes` are at most `MOST_HOLES` geometries from each search. A search that was left out is None."""

    holes: list[Point]
    minimum_hartree: float
    distortions: Distortions | None
    trajectories: Trajectories | None
    monte_carlo: MonteCarlo | None


def find_holes(molecule: Molecule, options: HoleOptions | None = None, progress: Progress | None = None) -> HoleReport:
    """The searches start in the minimum below the molecule's geometry, or at that geometry if there is none."""
    options = options or HoleOptions()
    with suppress(CalculationError):
        molecule = molecule.at(minimize(molecule).coordinates_angstrom)
    search = _Search(molecule, options, progress or (lambda *_: None), np.random.default_rng(options.seed), [])
    return HoleReport(
        search.holes,
        molecule.energy(molecule.xyz),
        search.distort() if options.distortions else None,
        search.heat() if options.trajectories else None,
        search.diffuse() if options.walkers else None,
    )


def distorted(xyz: Floats, count: int, sizes_angstrom: tuple[float, float], random: np.random.Generator) -> Floats:
    """Gaussian noise on every coordinate, of a width that differs between geometries, evenly in its logarithm."""
    widths = np.exp(random.uniform(np.log(sizes_angstrom[0]), np.log(sizes_angstrom[1]), (count, 1, 1)))
    return xyz + widths * random.standard_normal((count, *xyz.shape[-2:]))


@dataclass(frozen=True)
class _Search:
    molecule: Molecule
    options: HoleOptions
    progress: Progress
    random: np.random.Generator
    holes: list[Point]

    def distort(self) -> Distortions:
        molecule, total, heights, in_holes = self.molecule, self.options.distortions, [], 0
        for done in range(0, total, _BATCH):
            xyz = distorted(molecule.xyz, min(_BATCH, total - done), _DISTORTIONS_ANGSTROM, self.random)
            energies = molecule.energy(xyz)
            holes = molecule.in_hole(xyz, energies)
            self._keep(xyz[holes], MOST_HOLES - in_holes)
            in_holes += int(holes.sum())
            heights.append((energies - molecule.energy(molecule.xyz)) * CM1_PER_HARTREE)
            self.progress("Distortions", done + len(xyz), total)
        every = np.concatenate(heights)
        return Distortions(total, in_holes, int((every < 0).sum()), float(np.nanmin(every)))

    def heat(self) -> Trajectories:
        molecule, count = self.molecule, self.options.trajectories
        looks = max(10, round(self.options.picoseconds * dynamics.STEPS_PER_PICOSECOND / _STEPS_PER_LOOK))
        # Each vibration gets kT, of which half turns into potential energy.
        per_kelvin = internal_motions(molecule.xyz, molecule.masses_amu).shape[1] * HARTREE_PER_KELVIN
        heat = per_kelvin * self.options.kelvin
        velocities = dynamics.random_velocities(molecule, np.full(count, heat), self.random)
        start = molecule.energy(molecule.xyz) + heat
        fallen, broken = np.zeros((2, count), bool)
        tenths, kinetic, outside = np.zeros((10, count)), np.zeros(count), 0.0
        for look, now in enumerate(dynamics.run_trajectories(molecule, velocities, looks, _STEPS_PER_LOOK)):
            jumped = np.abs(now.potential_hartree + now.kinetic_hartree - start) > _JUMP_SHARE * heat
            holes = (molecule.in_hole(now.lowest_xyz, now.lowest_hartree) | jumped) & ~fallen
            self._keep(now.lowest_xyz[holes], MOST_HOLES - fallen.sum())
            fallen |= holes
            broken |= molecule.has_broken_bond(now.xyz)
            tenths[look * 10 // looks] += now.potential_hartree + now.kinetic_hartree
            kinetic += now.kinetic_hartree / looks
            outside += (molecule.outside(now.xyz) > 0).mean() / looks
            self.progress("Trajectories", look + 1, looks)
            if fallen.all():
                return Trajectories(count, self.options.picoseconds, 0, count, np.nan, np.nan, np.nan)
        means = tenths / np.bincount(np.arange(looks) * 10 // looks)[:, None]
        return Trajectories(
            count,
            self.options.picoseconds,
            int((~fallen & ~broken).sum()),
            int(fallen.sum()),
            float(2 * kinetic[~fallen].mean() / per_kelvin),
            float(np.abs(means[-1] - means[0])[~fallen].max() * CM1_PER_HARTREE),
            outside,
        )

    def diffuse(self) -> MonteCarlo:
        molecule, walkers = self.molecule, self.options.walkers
        try:
            energy, error, sample = Walk(walkers, self.options.steps, self.random, self.progress).measure(molecule)
        except WalkersInHoleError as fallen:
            self._keep(fallen.geometries, MOST_HOLES)
            return MonteCarlo(walkers, len(fallen.geometries), None, None, None)
        return MonteCarlo(walkers, 0, energy, error, float((molecule.outside(sample) > 0).mean()))

    def _keep(self, geometries: Floats, most: int) -> None:
        molecule = self.molecule
        for xyz in geometries[: max(most, 0)]:
            self.holes.append(Point(molecule.symbols, xyz, molecule.energy(xyz), float(molecule.outside(xyz))))
