"""What a user may ask of the fit of a pair potential."""

from typing import Annotated

from pydantic import Field, StringConstraints

from qcassay.analysis.selection.options import ErrorModelName, ErrorOptions, FlagOptions
from qcassay.core.limits import MAX_PAIR_DEGREE
from qcassay.core.options import CommandLine

_MethodName = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, pattern=r"^[ -~]{1,200}$")]


class PairOptions(FlagOptions, ErrorOptions):
    method: Annotated[_MethodName, CommandLine(flags=("-m", "--method"))] = Field(
        description="The method to correct, or none for a pair potential alone."
    )
    error_model: ErrorModelName | None = Field(
        None, description="The shape of the errors. Default: gaussian or laplace, whichever fits better."
    )
    max_degree: int = Field(MAX_PAIR_DEGREE, ge=1, le=MAX_PAIR_DEGREE, description="The end of the degree sweep.")
    cutoff_angstrom: Annotated[float | None, CommandLine(flags=("--cutoff",))] = Field(
        None, gt=0.1, le=50, description="Hold the cutoff here, in ångström. Default: fit it."
    )
    free_mu: bool = Field(
        False, description="The paper's fit: leave each group's bias to a free μ, which is no part of the potential."
    )
