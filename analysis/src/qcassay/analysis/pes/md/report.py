"""What a run of molecular dynamics reports."""

from dataclasses import dataclass

_MUCH_OUTSIDE = 0.05


@dataclass(frozen=True)
class MdReport:
    """`kelvin` is the mean of the kinetic energy, and `kelvin_spread` its standard deviation over the frames.

    The drift is the largest change of a trajectory's energy, less the thermostat's heat, from its first tenth to its
    last. `outside_share` is the share of the time spent where the surface is not trusted.
    """

    trajectories: int
    picoseconds: float
    steps: int
    step_fs: float
    frames: int
    kelvin: float
    kelvin_spread: float
    energy_drift_cm1: float
    outside_share: float
    with_broken_bond: int

    def cautions(self) -> list[str]:
        found = []
        if self.outside_share > _MUCH_OUTSIDE:
            found.append(f"{self.outside_share:.0%} of the time was spent outside the training range.")
        if self.with_broken_bond:
            found.append(f"In {self.with_broken_bond} of the trajectories a bond broke that the data never break.")
        return found
