"""The bodies of the REST requests about a stored surface."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from qcassay.analysis import pes, pip
from qcassay.analysis.pes.options import (
    BandOptions,
    DmcOptions,
    HoleOptions,
    LearningOptions,
    LevelOptions,
    MdOptions,
    SaddleOptions,
    ScanOptions,
    SpectrumOptions,
)
from qcassay.core.limits import MAX_SURFACE_ATOMS
from qcassay.core.spectrum import MeasuredSpectrum
from qcassay.core.structure import Structure
from qcassay.core.task import Name


class GivenStructure(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    symbols: tuple[Name, ...] = Field(min_length=2, max_length=MAX_SURFACE_ATOMS)
    coordinates_angstrom: tuple[tuple[float, float, float], ...] = Field(max_length=MAX_SURFACE_ATOMS)
    charge: int | None = Field(None, ge=-1000, le=1000, description="The surface's, or else 0, if left out.")
    multiplicity: int | None = Field(None, ge=1, le=1000)

    @model_validator(mode="before")
    @classmethod
    def _without_empty_fragments(cls, given: object) -> object:
        """A `Structure` is sent with its fragments. A surface has no use for them, so only none will do."""
        if isinstance(given, dict) and not given.get("fragments"):
            return {key: value for key, value in given.items() if key != "fragments"}
        return given

    def checked(self, usual_charge: int = 0) -> Structure:
        charge = usual_charge if self.charge is None else self.charge
        return Structure.checked(self.symbols, self.coordinates_angstrom, charge, self.multiplicity)


class Start(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    structure: GivenStructure | None = Field(None, description="In any atom order; the surface's minimum if left out.")
    isotopes: dict[str, int | str] = Field(
        {}, max_length=2 * MAX_SURFACE_ATOMS, description='By element, or by atom from 1: {"H": "D", "3": 18}.'
    )

    def on(self, surface: "pip.Surface") -> "pes.Molecule":
        return pes.place(surface, self.structure.checked(surface.charge) if self.structure else None, self.isotopes)


class SaddleRequest(Start, SaddleOptions):
    product: GivenStructure | None = Field(None, description="Find the saddle points on the way to this structure.")

    def checked_product(self, molecule: "pes.Molecule") -> Structure | None:
        return self.product.checked(molecule.potential.charge) if self.product else None


class ScanRequest(Start, ScanOptions):
    pass


class ReferenceRequest(ScanRequest):
    method: Name


class LevelsRequest(ScanRequest, LevelOptions):
    pass


class HolesRequest(Start, HoleOptions):
    pass


class MdRequest(Start, MdOptions):
    pass


class DmcRequest(Start, DmcOptions):
    pass


class SpectrumRequest(Start, BandOptions):
    measured: MeasuredSpectrum | None = Field(None, description="A spectrum to draw beside the computed one.")


class DynamicSpectrumRequest(SpectrumRequest, SpectrumOptions):
    dynamics: Literal[True] = True


class LoopRequest(LearningOptions):
    structure: GivenStructure
    method: Name = Field(description="The method that labels the geometries.")
    name: Name | None = None
