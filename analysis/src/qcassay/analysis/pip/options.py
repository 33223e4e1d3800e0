"""The options of a fit, the same on the command line, over REST and in Python."""

from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from qcassay.core.limits import MAX_NAME_LENGTH, MAX_SURFACE_ATOMS, MAX_SURFACE_DEGREE
from qcassay.core.options import CommandLine, Options

DEFAULT_PRIOR, NO_PRIOR = "gfn2", "none"

Prior = Annotated[
    str,
    StringConstraints(strip_whitespace=True, to_lower=True, max_length=MAX_NAME_LENGTH),
    CommandLine(metavar="METHOD"),
]


class FitOptions(Options):
    """With an `order`, the fit follows the paper. Without one it uses a local basis. What is left out is chosen."""

    prior: Prior = Field(
        DEFAULT_PRIOR,
        description="The cheap method that guides the fit beyond its data, or none. Not used with an order or a base.",
    )
    base: Annotated[str | None, CommandLine(metavar="METHOD_OR_SURFACE")] = Field(
        None, max_length=4096, description="Fit only a correction to this method, or to this surface."
    )
    symmetry: str | None = Field(
        None,
        max_length=200,
        description='Sizes of groups of like atoms, such as "4 1"; by default found from the data.',
    )
    atom_order: tuple[int, ...] | None = Field(
        None,
        max_length=MAX_SURFACE_ATOMS,
        description="The data's atoms, counted from 1, in the order that the symmetry takes them.",
    )
    order: int | None = Field(None, ge=1, le=MAX_SURFACE_DEGREE, description="Fit the full basis up to this degree.")
    terms: int | None = Field(
        None, ge=2, le=10**6, description="The size of the basis. A full basis is pruned or augmented to it."
    )
    variables: Literal["morse", "reciprocal"] = Field("morse", description="exp(−r/a) or 1/r.")
    range_bohr: float | None = Field(None, ge=0.5, le=100, description="The a of Morse variables; 2 with an order.")
    delta_hartree: float | None = Field(None, gt=0, description="Weight each frame by Δ/(Δ + E − lowest E).")
    gradient_weight: float | None = Field(
        None, ge=0, le=1e6, description="The weight of gradients in hartree/bohr against energies; 1 with an order."
    )
    gradient_frames: int | None = Field(None, ge=0, description="Use the gradients of only this many lowest frames.")
    ridge: float | None = Field(None, ge=0, le=1e6, description="The strength of the regularisation.")
    validation_fraction: float = Field(
        0.1, ge=0, le=0.5, description="The share of frames held out to make choices. The final fit uses all frames."
    )
    seed: int = Field(0, ge=0, lt=2**63, description="Decides which frames are held out, and which are explored.")
    memory_gb: float | None = Field(None, gt=0, description="The most memory to use; by default, what is free.")

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.atom_order is not None and self.symmetry is None:
            raise ValueError("an atom order needs a symmetry")
        if self.base and self.order:
            raise ValueError("a correction to a base has a local basis, so it takes no order")
        return self
