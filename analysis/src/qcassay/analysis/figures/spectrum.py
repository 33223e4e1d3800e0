"""A spectrum as it is shown: its figure, its modes, its other bands, and what there is to doubt."""

from dataclasses import dataclass

from qcassay.analysis.figures import Figure
from qcassay.analysis.figures.table import Table, table
from qcassay.analysis.pes.spectra.figure import spectrum_figure
from qcassay.analysis.pes.spectra.result import Spectrum
from qcassay.core.spectrum import MeasuredSpectrum


@dataclass(frozen=True)
class SpectrumView:
    """`bands` are the strongest overtones and combinations, if any are strong. `curves_csv` has the figure's curves."""

    figure: Figure
    cautions: list[str]
    modes: Table
    bands: Table | None
    curves_csv: str


def describe_spectrum(spectrum: Spectrum, measured: MeasuredSpectrum | None) -> SpectrumView:
    cautions = spectrum.dynamics.cautions() if spectrum.dynamics else []
    if spectrum.intensities_km_mol is None:
        cautions.append("There are no intensities, since the surface was fitted to no dipoles.")
    if spectrum.outside_angstrom > 0:
        cautions.append(f"The minimum lies {spectrum.outside_angstrom:.2g} Å outside the training range.")
    columns, strong = spectrum.columns(), spectrum.strong_combinations()
    modes = table(
        "Modes",
        "The intensities are doubly harmonic. In the figure, bands that mix also share their intensity.",
        {
            "Mode": ("", columns["mode"]),
            "Harmonic (cm⁻¹)": (",.1f", columns["harmonic_cm1"]),
            f"Fundamental, {spectrum.method} (cm⁻¹)": (",.1f", columns["fundamental_cm1"]),
            "Intensity (km/mol)": (",.1f", columns["intensity_km_mol"]),
            "Remark": ("", columns["remark"]),
        },
    )
    bands = table(
        "Overtones and combinations",
        "The strongest of those below the highest fundamental, or just above it.",
        {
            "Band": ("", [band.name for band in strong]),
            "Wavenumber (cm⁻¹)": (",.1f", [band.wavenumber_cm1 for band in strong]),
            "Intensity (km/mol)": (",.1f", [band.intensity_km_mol for band in strong]),
        },
    )
    figure = spectrum_figure(spectrum, measured)
    return SpectrumView(figure, cautions, modes, bands if strong else None, spectrum.curves_csv().decode())
