"""A measured infrared spectrum."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from qcassay.core.limits import MAX_SPECTRUM_POINTS


class MeasuredSpectrum(BaseModel):
    """A curve, or a few lines. It is scaled to the computed spectrum, so the absorbances may have any unit."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    wavenumbers_cm1: list[float] = Field(min_length=1, max_length=MAX_SPECTRUM_POINTS)
    absorbances: list[float] = Field(min_length=1, max_length=MAX_SPECTRUM_POINTS)

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if len(self.wavenumbers_cm1) != len(self.absorbances):
            raise ValueError("there must be one absorbance for each wavenumber")
        if max(self.absorbances) <= 0:
            raise ValueError("no absorbance is above zero")
        if not any(50 < each < 6000 for each in self.wavenumbers_cm1):
            raise ValueError("no wavenumber lies between 50 and 6,000 cm⁻¹; name the unit in a header if it is another")
        return self
