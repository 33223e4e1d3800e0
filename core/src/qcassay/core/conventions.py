"""The options with which a file of training data is read."""

from typing import Literal

from pydantic import Field

from qcassay.core.options import Options

Length = Literal["angstrom", "bohr"]
Derivatives = Literal["forces", "gradients", "none"]


class DataConventions(Options):
    """What a file does not say, or says wrongly. What is left out follows the file and its format."""

    energy_unit: str | None = Field(
        None, max_length=20, description="hartree, ev, mev, kcal/mol, kj/mol or cm-1; also of the derivatives."
    )
    length_unit: Length | None = Field(None, description="The unit of the coordinates.")
    derivatives: Derivatives | None = Field(None, description="What the file's derivatives are; none leaves them out.")
    derivative_length_unit: Length | None = Field(None, description="The length that the derivatives are per.")
    charge: int | None = Field(None, ge=-1000, le=1000, description="The charge, if the file does not give it.")
    multiplicity: int | None = Field(
        None, ge=1, le=1000, description="The spin multiplicity, if the file does not give it."
    )
