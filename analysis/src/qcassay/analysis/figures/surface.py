"""A surface: the PIP paper's histogram of energies (Fig. 1), correlation plots, errors and frequencies."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from qcassay.analysis.figures import Axis, Figure, Series, chart
from qcassay.analysis.figures.molecule import Molecule, describe_molecule
from qcassay.analysis.figures.table import Columns, Format, Table, rounded, table
from qcassay.analysis.figures.theme import GREY, PALE_BLUE
from qcassay.analysis.pip.report import SAMPLE_POINTS, Sample
from qcassay.core.extxyz import format_frame

if TYPE_CHECKING:
    from qcassay.analysis.pes.stationary import Stationary
    from qcassay.analysis.pip import Surface

_ERRORS: dict[str, tuple[Format, str]] = {
    "Frames": (",", "frames"),
    "Energy MAE (meV)": (rounded, "energy_mae_mev"),
    "Energy RMSE (meV)": (rounded, "energy_rmse_mev"),
    "Energy RMSE (cm⁻¹)": (rounded, "energy_rmse_cm1"),
    "Energy R²": (".6f", "energy_r2"),
    "Force MAE (meV/Å)": (rounded, "force_mae_mev_per_angstrom"),
    "Force RMSE (meV/Å)": (rounded, "force_rmse_mev_per_angstrom"),
    "Force R²": (".6f", "force_r2"),
}


@dataclass(frozen=True)
class SurfaceView:
    """`molecule` is the lowest frame of the data. `doubts` are what the user should look into."""

    errors: Table
    figures: list[Figure]
    molecule: Molecule
    doubts: tuple[str, ...]


@dataclass(frozen=True)
class MinimumView:
    """`xyz` is the structure as a file."""

    molecule: Molecule
    xyz: str
    frequencies: Table


def describe_minimum(minimum: "Stationary") -> MinimumView:
    caption = (
        f"At the minimum below the lowest frame, whose energy is {rounded(minimum.energy_hartree, 9)} hartree. "
        f"The harmonic zero-point energy is {minimum.zero_point_energy_cm1:,.1f} cm⁻¹."
    )
    if minimum.outside_angstrom:
        caption += f" It lies {minimum.outside_angstrom:.2g} Å outside the distances of the data."
    frequencies = minimum.frequencies_cm1.tolist()
    columns: Columns = {"Mode": ("", range(1, len(frequencies) + 1)), "Frequency (cm⁻¹)": (",.1f", frequencies)}
    return MinimumView(
        describe_molecule(minimum.symbols, minimum.coordinates_angstrom),
        format_frame(minimum.symbols, minimum.coordinates_angstrom, minimum.energy_hartree),
        table("Harmonic frequencies", caption, columns),
    )


def describe_fit(surface: "Surface") -> SurfaceView:
    report, sample = surface.report, surface.report.sample
    sets = {
        name: errors for name, errors in (("Validation", report.validation), ("Training", report.training)) if errors
    }
    columns: Columns = {
        title: (style, [getattr(each, key) for each in sets.values()]) for title, (style, key) in _ERRORS.items()
    }
    caption = "Validation frames were held out of a first fit. The final fit then used every frame."
    figures = [
        chart(
            "Energies of the data",
            "The surface can be trusted over the energies that its data cover.",
            Axis("Energy above the lowest frame (cm⁻¹)"),
            Axis("Frames", integers=True),
            [Series("Frames", sample.histogram_edges_cm1, sample.histogram_counts, "bars", PALE_BLUE)],
            height=240,
        ),
        _correlation(sample, "energies_cm1", "Energies, fitted against reference", "energy (cm⁻¹)"),
    ]
    if sample.training.reference_forces_mev_per_angstrom:
        figures.append(
            _correlation(sample, "forces_mev_per_angstrom", "Forces, fitted against reference", "force (meV/Å)")
        )
    errors = table("Errors", caption if report.validation else "", {"Set": ("", list(sets)), **columns})
    lowest = describe_molecule(surface.symbols, surface.domain.lowest_frame_angstrom)
    return SurfaceView(errors, figures, lowest, report.doubts)


def _correlation(sample: Sample, field: str, title: str, quantity: str) -> Figure:
    clouds = [
        Series(name, getattr(points, f"reference_{field}"), getattr(points, f"fitted_{field}"), "cloud")
        for name, points in (("Training", sample.training), ("Validation", sample.validation))
        if points
    ]
    reference = getattr(sample.training, f"reference_{field}")
    ends = [min(reference), max(reference)]
    return chart(
        title,
        f"A perfect fit would lie on the line. Each set shows at most {SAMPLE_POINTS:,} values.",
        Axis(f"Reference {quantity}"),
        Axis(f"Fitted {quantity}"),
        [Series("", ends, ends, "dashed", GREY), *clouds],
        height=240,
    )
