"""What can be asked of a surface, the same on the command line, over REST and in Python."""

from typing import Literal

from pydantic import Field

from qcassay.analysis.pip.options import DEFAULT_PRIOR, Prior
from qcassay.core.options import Options

MOST_LEVELS = 100


class SaddleOptions(Options):
    mode: int | None = Field(None, description="Climb only this normal mode, counted from the softest.")


class ScanOptions(Options):
    atoms: tuple[int, ...] = Field(
        min_length=2,
        max_length=4,
        description="Counted from 1: a bond such as 1,2, an angle 1,2,3 or a dihedral 1,2,3,4. The last one moves.",
    )
    start: float | None = Field(None, ge=-720, le=720, description="In ångström or degrees; chosen if left out.")
    stop: float | None = Field(None, ge=-720, le=720, description="In ångström or degrees; chosen if left out.")
    points: int = Field(73, ge=2, le=721, description="The number of geometries.")
    relaxed: bool = Field(False, description="Minimise all other coordinates at each point.")


class LevelOptions(ScanOptions):
    relaxed: bool | None = Field(  # type: ignore[assignment]
        None, description="Minimise all other coordinates at each point; the default for an angle or a dihedral."
    )
    count: int = Field(10, ge=1, le=MOST_LEVELS, description="The most levels to give.")


class Ensemble(Options):
    """Trajectories, and how they start."""

    picoseconds: float = Field(10, gt=0, le=10**6, description="The length of each trajectory.")
    kelvin: float = Field(300, ge=0, le=20_000, description="The temperature.")
    trajectories: int = Field(1, ge=1, le=1024, description="Sixteen take about four times as long as one.")
    start: Literal["thermal", "quasi-classical"] = Field(
        "thermal", description="Each mode gets a classical energy, or its zero-point energy and Boltzmann's quanta."
    )
    step_fs: float = Field(0.25, ge=0.001, le=100, description="The time step.")
    seed: int = Field(0, ge=0, lt=2**63, description="The seed of the random numbers.")


class MdOptions(Ensemble):
    thermostat: bool = Field(False, description="Keep the temperature constant, and not the energy (Langevin).")
    damping_ps: float = Field(0.5, ge=0.001, le=1e6, description="The time in which the thermostat renews velocities.")
    frame_fs: float | None = Field(
        None, gt=0, le=1e9, description="The time between frames; a thousandth of the run, and at most 1 ps."
    )

    @property
    def steps(self) -> int:
        return max(round(1000 * self.picoseconds / self.step_fs), 1)

    def file_bytes(self, atoms: int) -> int:
        """Roughly, of all trajectories."""
        return self.trajectories * (self.steps // self.steps_per_frame + 1) * (200 + 85 * atoms)

    @property
    def steps_per_frame(self) -> int:
        return max(round((self.frame_fs or min(self.picoseconds, 1000)) / self.step_fs), 1)


class BandOptions(Options):
    width_cm1: float = Field(10, ge=0.5, le=500, description="The full width of each band at half its height.")


class SpectrumOptions(Ensemble, BandOptions):
    """The ensemble is that of the spectrum from dynamics."""

    dynamics: bool = Field(False, description="Also give the spectrum of trajectories at constant energy.")
    trajectories: int = Field(16, ge=1, le=1024, description="The trajectories of the spectrum from dynamics.")


class DmcOptions(Options):
    walkers: int = Field(4096, ge=16, le=10**6, description="The size of the population.")
    steps: int = Field(20_000, ge=500, le=10**7, description="Steps of 10 atomic units of time.")
    saddle: int | None = Field(
        None,
        ge=0,
        description="The pass to tunnel through, as `saddle` numbers them, or 0 for none; "
        "the lowest that leads to a copy of the minimum.",
    )
    seed: int = Field(0, ge=0, lt=2**63, description="The seed of the random numbers.")


class HoleOptions(Options):
    """A count of zero leaves that search out."""

    distortions: int = Field(20_000, ge=0, le=10**7, description="Randomly distorted geometries.")
    trajectories: int = Field(16, ge=0, le=1024, description="Trajectories at constant energy.")
    picoseconds: float = Field(10, gt=0, le=10_000, description="The length of each trajectory.")
    kelvin: float = Field(500, gt=0, le=20_000, description="The temperature of the trajectories.")
    walkers: int = Field(1024, ge=0, le=10**5, description="Walkers of diffusion Monte Carlo.")
    steps: int = Field(2000, ge=500, le=10**6, description="Steps of diffusion Monte Carlo.")
    seed: int = Field(0, ge=0, lt=2**63, description="The seed of the random numbers.")


class LearningOptions(Options):
    target_cm1: float | None = Field(
        None, gt=0, le=1e6, description="The RMSE on new geometries at which to stop; 1 for each vibration."
    )
    prior: Prior = Field(
        DEFAULT_PRIOR, description="The cheap method that the loop starts from, and that guides each fit; or none."
    )
    budget: int = Field(2000, ge=20, le=100_000, description="The most geometries to label.")
    ceiling_cm1: float | None = Field(
        None, ge=100, le=200_000, description="How far above the minimum to sample; twice the zero-point energy."
    )
    seed: int = Field(0, ge=0, lt=2**63, description="The seed of the random numbers.")
