"""The figure of a spectrum."""

import numpy as np

from qcassay.analysis.figures import Axis, Figure, Series, chart
from qcassay.analysis.figures.theme import COLOURS, INK
from qcassay.analysis.pes.spectra.result import Spectrum
from qcassay.analysis.potential.distances import Floats
from qcassay.core.spectrum import MeasuredSpectrum

# A measured spectrum with fewer points is a list of lines.
_FEWEST_IN_A_CURVE = 100


def spectrum_figure(spectrum: Spectrum, measured: MeasuredSpectrum | None = None) -> Figure:
    """A measured spectrum hangs below the axis, as tall as the anharmonic one, so that neither hides the other."""
    curves, infrared = spectrum.curves, spectrum.intensities_km_mol is not None
    x = curves.wavenumbers_cm1
    series = [Series("Harmonic", x, curves.harmonic, "dashed", COLOURS[2])]
    if curves.dynamics is not None:
        series.append(Series("Dynamics", x, curves.dynamics, colour=COLOURS[1]))
    series.append(Series(f"Anharmonic ({spectrum.method})", x, curves.anharmonic, colour=COLOURS[0]))
    caption = "The infrared absorption" if infrared else "The surface has no dipole, so this is the density of modes"
    if measured:
        at, heights = _drawn(measured, x)
        series.append(Series("Measured", at, -heights * curves.anharmonic.max(), colour=INK))
        caption += ". The measured spectrum is turned downward, and scaled to the anharmonic one"
    return chart(
        "Infrared spectrum" if infrared else "Vibrational spectrum",
        f"{caption}.",
        Axis("Wavenumber (cm⁻¹)", (0, float(x[-1]))),
        Axis("Intensity (km/mol per cm⁻¹)" if infrared else "Modes per cm⁻¹"),
        series,
    )


def _drawn(measured: MeasuredSpectrum, grid: Floats) -> tuple[Floats, Floats]:
    """With a height of 1. A curve is thinned to its highest point between each two of the grid."""
    x, y = np.array(measured.wavenumbers_cm1), np.array(measured.absorbances)
    shown = (x > 0) & (x < grid[-1])
    heights = y[shown] / (np.abs(y[shown]).max(initial=0) or 1)
    if len(x) < _FEWEST_IN_A_CURVE:
        return x[shown].repeat(3), np.outer(heights, [0, 1, np.nan]).ravel()
    places, peaks = np.searchsorted(grid, x[shown]), np.full(len(grid), -np.inf)
    np.maximum.at(peaks, places, heights)
    return grid[np.unique(places)], peaks[np.unique(places)]
