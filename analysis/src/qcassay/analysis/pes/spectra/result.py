"""A spectrum as a result: its fundamentals, all its bands, and the curves that they make."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from qcassay.analysis.pes.md.report import MdReport
from qcassay.analysis.potential.distances import Floats
from qcassay.core.csv_export import to_csv
from qcassay.core.tabular import Tabular

# An overtone or a combination is strong from this share of the strongest band's intensity.
_STRONG_SHARE, _MOST_STRONG = 0.02, 12


@dataclass(frozen=True)
class Band:
    """`modes` count from 1, and are two for an overtone or a combination. `purity` is their weight in the band."""

    modes: tuple[int, ...]
    wavenumber_cm1: float
    intensity_km_mol: float | None
    purity: float

    @property
    def name(self) -> str:
        first, *second = self.modes
        return f"2ν{first}" if second == [first] else " + ".join(f"ν{mode}" for mode in self.modes)


@dataclass(frozen=True, eq=False)
class Curves:
    """In km/mol per cm⁻¹ or, with no dipole, in modes per cm⁻¹."""

    wavenumbers_cm1: Floats
    harmonic: Floats
    anharmonic: Floats
    dynamics: Floats | None


@dataclass(frozen=True, eq=False)
class Spectrum(Tabular):
    """The first four have an entry for each mode, by rising harmonic frequency. The intensities are doubly harmonic.

    `method` gave the fundamentals and the `bands`, which rise, and share intensity where they mix. A fundamental is
    NaN where perturbation theory fails outright. `vpt2_cm1` are that theory's values in every case.
    """

    harmonic_cm1: Floats
    fundamentals_cm1: Floats
    intensities_km_mol: Floats | None
    remarks: list[str]
    method: Literal["VPT2", "variational"]
    vpt2_cm1: Floats
    bands: list[Band]
    curves: Curves
    dynamics: MdReport | None
    dynamics_peaks_cm1: list[float] | None
    symbols: tuple[str, ...]
    coordinates_angstrom: Floats
    outside_angstrom: float

    def columns(self) -> dict[str, list[Any]]:
        count, intensities = len(self.harmonic_cm1), self.intensities_km_mol
        return {
            "mode": list(range(1, count + 1)),
            "harmonic_cm1": self.harmonic_cm1.tolist(),
            "fundamental_cm1": self.fundamentals_cm1.tolist(),
            "intensity_km_mol": [None] * count if intensities is None else intensities.tolist(),
            "remark": self.remarks,
        }

    def strong_combinations(self) -> list[Band]:
        """The strongest few overtones and combinations, rising."""
        by_strength = sorted(self.bands, key=lambda band: -(band.intensity_km_mol or 0))
        least = _STRONG_SHARE * max((band.intensity_km_mol or 0 for band in self.bands), default=0)
        strong = [band for band in by_strength if band.modes[1:] and (band.intensity_km_mol or 0) > least]
        return sorted(strong[:_MOST_STRONG], key=lambda band: band.wavenumber_cm1)

    def modes_csv(self) -> bytes:
        columns = self.columns()
        return to_csv([*columns], zip(*columns.values(), strict=True))

    def curves_csv(self) -> bytes:
        unit = "modes_per_cm1" if self.intensities_km_mol is None else "km_mol_per_cm1"
        (_, grid), *curves = ((name, curve) for name, curve in vars(self.curves).items() if curve is not None)
        rows = np.column_stack([grid, *(curve for _, curve in curves)]).round(7).tolist()
        return to_csv(["wavenumber_cm1", *(f"{name}_{unit}" for name, _ in curves)], rows)
