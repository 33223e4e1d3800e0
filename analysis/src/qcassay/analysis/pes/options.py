"""What can be asked of a surface, the same on the command line, over REST and in Python."""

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
    count: int = Field(10, ge=1, le=MOST_LEVELS, description="The most levels to give.")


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
