"""A molecule's vibrational spectrum, put together from its levels, its dipole and its trajectories."""

import numpy as np
from numpy.typing import NDArray

from qcassay.analysis.pes.molecule import Molecule
from qcassay.analysis.pes.options import SpectrumOptions
from qcassay.analysis.pes.spectra.force_field import ForceField
from qcassay.analysis.pes.spectra.from_dynamics import dynamic_spectrum, peaks_cm1
from qcassay.analysis.pes.spectra.result import Band, Curves, Spectrum
from qcassay.analysis.pes.spectra.variational import triatomic_levels
from qcassay.analysis.pes.spectra.vpt2 import Levels, vpt2_levels
from qcassay.analysis.pes.stationary import minimize
from qcassay.analysis.pip.fitting.progress import Progress
from qcassay.analysis.potential.distances import Floats
from qcassay.core.units import KM_MOL_PER_CM1_DEBYE2

# Shares of a harmonic frequency. Past the first shift a mode is too floppy to trust, and past the second to report.
_DOUBTFUL_SHIFT, _MEANINGLESS_SHIFT = 0.1, 0.4
_MIXED_BELOW = 0.85
_MARGIN_CM1, _POINTS_PER_WIDTH = 400, 4
# A band of two quanta that is weaker than this share of the strongest is left out of the list.
_FAINT = 1e-3


def spectrum(molecule: Molecule, options: SpectrumOptions | None = None, progress: Progress | None = None) -> Spectrum:
    """Of the minimum below the molecule's geometry."""
    options, minimum = options or SpectrumOptions(), minimize(molecule)
    molecule = molecule.at(minimum.coordinates_angstrom)
    field = ForceField.at(molecule)
    perturbative, omega = vpt2_levels(field), field.frequencies
    exact = triatomic_levels(field, perturbative)
    levels = exact or perturbative
    # Only perturbation theory is in doubt where it moves a level far.
    shifts = np.abs(levels.energies_cm1 / levels.harmonic_cm1 - 1) * (exact is None)
    bands = _bands(levels, shifts < _MEANINGLESS_SHIFT)
    intensities = None
    if molecule.has_dipole:
        intensities = KM_MOL_PER_CM1_DEBYE2 * omega * np.square(field.dipole_derivatives()[0]).sum(axis=1) / 2

    spacing = options.width_cm1 / _POINTS_PER_WIDTH
    grid = np.arange(spacing, omega[-1] + _MARGIN_CM1, spacing)
    from_dynamics, report = dynamic_spectrum(molecule, options, grid, progress) if options.dynamics else (None, None)
    areas = [len(band.modes) == 1 if band.intensity_km_mol is None else band.intensity_km_mol for band in bands]
    return Spectrum(
        harmonic_cm1=omega,
        fundamentals_cm1=np.where(shifts < _MEANINGLESS_SHIFT, levels.energies_cm1, np.nan)[: len(omega)],
        intensities_km_mol=intensities,
        remarks=[_remark(levels, mode, shifts[mode]) for mode in range(len(omega))],
        method="variational" if exact else "VPT2",
        vpt2_cm1=perturbative.energies_cm1[: len(omega)],
        bands=bands,
        curves=Curves(
            wavenumbers_cm1=grid,
            harmonic=_broadened(grid, omega, np.ones(len(omega)) if intensities is None else intensities, options),
            anharmonic=_broadened(grid, np.array([band.wavenumber_cm1 for band in bands]), np.array(areas), options),
            dynamics=from_dynamics,
        ),
        dynamics=report,
        dynamics_peaks_cm1=None if from_dynamics is None else peaks_cm1(grid, from_dynamics),
        symbols=minimum.symbols,
        coordinates_angstrom=minimum.coordinates_angstrom,
        outside_angstrom=minimum.outside_angstrom,
    )


def _bands(levels: Levels, meaningful: NDArray[np.bool_]) -> list[Band]:
    intensities, listed = None, meaningful
    if levels.moments_debye is not None:
        intensities = KM_MOL_PER_CM1_DEBYE2 * levels.energies_cm1 * np.square(levels.moments_debye).sum(axis=1)
        strong = intensities > _FAINT * intensities[meaningful].max(initial=0)
        listed = meaningful & (strong | (levels.quanta[:, 1] < 0) | (levels.purities < _MIXED_BELOW))
    bands = [
        _band(levels, n, None if intensities is None else float(intensities[n]))
        for n in np.flatnonzero(listed).tolist()
    ]
    return sorted(bands, key=lambda band: band.wavenumber_cm1)


def _band(levels: Levels, n: int, intensity: float | None = None) -> Band:
    modes = tuple(mode + 1 for mode in levels.quanta[n].tolist() if mode >= 0)
    return Band(modes, float(levels.energies_cm1[n]), intensity, float(levels.purities[n]))


def _remark(levels: Levels, mode: int, shift: float) -> str:
    if shift > _DOUBTFUL_SHIFT:
        return f"too floppy for VPT2, which shifts it by {shift:.0%}"
    if levels.purities[mode] > _MIXED_BELOW:
        return ""
    partner = _band(levels, levels.partners[mode])
    return f"{levels.purities[mode]:.0%} pure, mixed with {partner.name} at {partner.wavenumber_cm1:,.0f}"


def _broadened(grid: Floats, centres: Floats, areas: Floats, options: SpectrumOptions) -> Floats:
    """Lorentzian lines."""
    half, total = options.width_cm1 / 2, np.zeros(len(grid))
    for centre, area in zip(centres, areas, strict=True):
        total += area * half / np.pi / ((grid - centre) ** 2 + half**2)
    return total
