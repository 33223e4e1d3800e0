"""What a user may ask of calculations that belong to no study."""

from typing import Annotated

from pydantic import Field

from qcassay.core.options import CommandLine, Options


class CalculationOptions(Options):
    charge: int | None = Field(None, description="In place of the structure's own.")
    multiplicity: int | None = Field(
        None, description="In place of the structure's own. With none, the ground state is searched for."
    )
    gradient: bool = Field(False, description="Also work out the gradients.")
    dipole: bool = Field(False, description="Also work out the dipole moments, where a method has them.")
    cores: int = Field(1, ge=1, le=1024, description="For each calculation.")
    time_limit_seconds: Annotated[float | None, CommandLine(flags=("--time-limit",), metavar="SECONDS")] = Field(
        None, gt=0, description="For each calculation."
    )
    memory_limit_mb: Annotated[float, CommandLine(flags=("--memory-limit",), metavar="MB")] = Field(
        4000, gt=0, description="For each calculation."
    )
