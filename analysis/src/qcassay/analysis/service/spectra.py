"""A stored surface's spectrum as the dashboard shows it. Nothing here starts a job."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from qcassay.analysis import pes
from qcassay.analysis.figures.spectrum import SpectrumView, describe_spectrum
from qcassay.analysis.pes.md.report import MdReport
from qcassay.analysis.pes.requests import SpectrumRequest
from qcassay.analysis.pes.spectra.result import Spectrum
from qcassay.analysis.service.pes import placed
from qcassay.core.errors import InputError
from qcassay.core.task import Name
from qcassay.store import Store

_SAME_CM1 = 0.1


class SpectrumChoice(SpectrumRequest):
    job: Name | None = Field(None, description="The job that `dynamic-spectrum` started for this same spectrum.")


def band_spectrum(store: Store, surface_id: str, request: SpectrumRequest) -> Spectrum:
    return pes.spectrum(placed(store, surface_id, request), pes.SpectrumOptions(width_cm1=request.width_cm1))


def spectrum_view(store: Store, surface_id: str, choice: SpectrumChoice) -> SpectrumView:
    spectrum = band_spectrum(store, surface_id, choice)
    if choice.job and (done := store.artifacts.get("spectrum", choice.job).result):
        theirs, grid = np.array(done["harmonic_cm1"]), spectrum.curves.wavenumbers_cm1
        if theirs.shape != spectrum.harmonic_cm1.shape or np.abs(theirs - spectrum.harmonic_cm1).max() > _SAME_CM1:
            raise InputError(f"job {choice.job} is of another molecule than this spectrum")
        curve = np.interp(grid, done["curves"]["wavenumbers_cm1"], done["curves"]["dynamics"])
        spectrum = replace(
            spectrum, curves=replace(spectrum.curves, dynamics=curve), dynamics=MdReport(**done["dynamics"])
        )
    return describe_spectrum(spectrum, choice.measured)
