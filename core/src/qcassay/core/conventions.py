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
    derivative_energy_unit: str | None = Field(
        None, max_length=20, description="The energy unit of the derivatives, if it is not that of the energies."
    )
    derivative_length_unit: Length | None = Field(None, description="The length that the derivatives are per.")
    dipole_unit: Literal["debye", "e*angstrom", "e*bohr", "none"] | None = Field(
        None, description="The unit of the dipole moments; none leaves them out."
    )
    energy_key: str | None = Field(None, max_length=200, description="The key of the energy, such as DFT_energy.")
    derivative_key: str | None = Field(
        None, max_length=200, description="The key of the forces or gradients, such as DFT_forces."
    )
    charge: int | None = Field(None, ge=-1000, le=1000, description="The charge, if the file does not give it.")
    multiplicity: int | None = Field(
        None, ge=1, le=1000, description="The spin multiplicity, if the file does not give it."
    )
