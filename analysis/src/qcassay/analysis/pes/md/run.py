"""A run of molecular dynamics: stretch after stretch of frames, watched for holes, and summed up."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from qcassay.analysis.pes.dynamics import Bath, Snapshot, advance
from qcassay.analysis.pes.md.report import MdReport
from qcassay.analysis.pes.md.starts import start
from qcassay.analysis.pes.molecule import Molecule
from qcassay.analysis.pes.options import MdOptions
from qcassay.analysis.pes.trust import HoleError
from qcassay.analysis.pes.vibrations import internal_motions
from qcassay.analysis.potential.distances import Floats
from qcassay.core.units import CM1_PER_HARTREE, FEMTOSECONDS_PER_ATOMIC_TIME, HARTREE_PER_KELVIN

# A stretch lasts about a second on a surface, and holds no more numbers than fit a small share of memory.
_GRADIENTS_PER_STRETCH, _GRADIENTS_OF_A_METHOD, _NUMBERS_PER_STRETCH = 200_000, 200, 1_000_000
# An energy that changes by this share of the greatest kinetic energy so far between two frames has met a cliff.
_JUMP_SHARE = 0.5
_LEAST_JUMP_HARTREE = 1e-5


@dataclass(frozen=True, eq=False)
class Stretch:
    """Frames of all trajectories: (frames, trajectories, ...)."""

    picoseconds: Floats
    xyz: Floats
    velocities: Floats
    potential_hartree: Floats
    outside_angstrom: Floats


@dataclass(eq=False)
class State:
    """All that a run needs to go on. Arrays have an entry for each trajectory, and sums are over the frames so far."""

    xyz: Floats
    velocities: Floats
    conserved_hartree: Floats
    greatest_kinetic_hartree: Floats
    heat_hartree: Floats
    broken: NDArray[np.bool_]
    # For each tenth of the run, the sum of the conserved energy over its steps, and their number.
    tenths_hartree: Floats
    tenths_steps: Floats = field(default_factory=lambda: np.zeros(10))
    steps: int = 0
    frames: int = 1
    kinetic_sum: float = 0.0
    kinetic_square_sum: float = 0.0
    outside_frames: int = 0

    @classmethod
    def at_start(cls, molecule: Molecule, options: MdOptions) -> Self:
        xyz, velocities = start(molecule, options)
        energies = molecule.energy(xyz) + (molecule.inertia * velocities**2).sum(axis=(1, 2)) / 2
        return cls(
            xyz=xyz,
            velocities=velocities,
            conserved_hartree=energies,
            greatest_kinetic_hartree=energies - molecule.energy(molecule.xyz),
            heat_hartree=np.zeros(len(xyz)),
            broken=np.zeros(len(xyz), bool),
            tenths_hartree=np.zeros((10, len(xyz))),
        )


@dataclass(frozen=True, eq=False)
class Run:
    molecule: Molecule
    options: MdOptions
    state: State

    def stretches(self) -> Iterator[Stretch]:
        """From the state on, which is up to date whenever one is given. Raises `HoleError` in a hole."""
        state, options, molecule = self.state, self.options, self.molecule
        if not state.steps:
            xyz = state.xyz[None]
            yield Stretch(np.zeros(1), xyz, state.velocities[None], molecule.energy(xyz[0])[None], self._outside(xyz))
        gradients = _GRADIENTS_OF_A_METHOD if molecule.gradient_noise else _GRADIENTS_PER_STRETCH
        while left := options.steps - state.steps:
            every = min(options.steps_per_frame, left)
            most = min(gradients // (every * len(state.xyz)), _NUMBERS_PER_STRETCH // state.xyz.size)
            yield self._stretch(min(max(most, 1), left // every), every)

    def report(self) -> MdReport:
        state, options = self.state, self.options
        # A thermostat sets the molecule turning, and a start does not.
        vibrations = internal_motions(self.molecule.xyz, self.molecule.masses_amu).shape[1]
        per_kelvin = (self.molecule.xyz.size - 3 if options.thermostat else vibrations) * HARTREE_PER_KELVIN / 2
        samples = (state.frames - 1) * options.trajectories
        mean, filled = state.kinetic_sum / samples, state.tenths_steps > 0
        tenths = state.tenths_hartree[filled] / state.tenths_steps[filled, None]
        return MdReport(
            trajectories=options.trajectories,
            picoseconds=state.steps * options.step_fs / 1000,
            steps=state.steps,
            step_fs=options.step_fs,
            frames=state.frames,
            kelvin=mean / per_kelvin,
            kelvin_spread=max(state.kinetic_square_sum / samples - mean**2, 0) ** 0.5 / per_kelvin,
            energy_drift_cm1=float(np.abs(tenths[-1] - tenths[0]).max() * CM1_PER_HARTREE),
            outside_share=state.outside_frames / samples,
            with_broken_bond=int(state.broken.sum()),
        )

    def _stretch(self, frames: int, every: int) -> Stretch:
        state, options, molecule = self.state, self.options, self.molecule
        damping = 1000 * options.damping_ps / FEMTOSECONDS_PER_ATOMIC_TIME
        bath = Bath(options.kelvin * HARTREE_PER_KELVIN, damping, [options.seed, state.steps])
        step = options.step_fs / FEMTOSECONDS_PER_ATOMIC_TIME
        seen = advance(molecule, state.xyz, state.velocities, step, frames, every, bath if options.thermostat else None)
        ends = state.steps + every * np.arange(1, frames + 1)
        picoseconds, conserved = ends * options.step_fs / 1000, seen.mean_conserved_hartree - state.heat_hartree
        greatest = np.maximum(np.maximum.accumulate(seen.mean_kinetic_hartree), state.greatest_kinetic_hartree)
        changes = np.abs(np.diff(conserved, axis=0, prepend=state.conserved_hartree[None]))
        self._refuse_holes(seen, ~(changes < _JUMP_SHARE * greatest + _LEAST_JUMP_HARTREE), picoseconds)

        outside, tenths = self._outside(seen.xyz), (ends - 1) * 10 // options.steps
        np.add.at(state.tenths_hartree, tenths, every * conserved)
        np.add.at(state.tenths_steps, tenths, every)
        state.xyz, state.velocities, state.conserved_hartree = seen.xyz[-1], seen.velocities[-1], conserved[-1]
        state.steps, state.frames = int(ends[-1]), state.frames + frames
        state.greatest_kinetic_hartree = greatest[-1]
        state.heat_hartree += seen.heat_hartree[-1]
        state.broken |= molecule.has_broken_bond(seen.xyz).any(axis=0)
        state.kinetic_sum += float(seen.kinetic_hartree.sum())
        state.kinetic_square_sum += float(np.square(seen.kinetic_hartree).sum())
        state.outside_frames += int((outside > 0).sum())
        return Stretch(picoseconds, seen.xyz, seen.velocities, seen.potential_hartree, outside)

    def _outside(self, xyz: Floats) -> Floats:
        return self.molecule.outside(xyz.reshape(-1, *xyz.shape[2:])).reshape(xyz.shape[:2])

    def _refuse_holes(self, seen: Snapshot, jumped: NDArray[np.bool_], picoseconds: Floats) -> None:
        if (fallen := self.molecule.in_hole(seen.lowest_xyz, seen.lowest_hartree) | jumped).any():
            frame, trajectory = np.argwhere(fallen)[0]
            raise HoleError(
                f"trajectory {trajectory + 1} met a hole of the surface before {picoseconds[frame]:g} ps, so there is "
                "no result; add training data there, or run it cooler"
            )
