"""A scan as it is shown: its figure, its numbers, its levels, and what there is to doubt."""

from dataclasses import dataclass

import numpy as np

from qcassay.analysis.figures import Figure
from qcassay.analysis.figures.table import Columns, Table, table
from qcassay.analysis.pes.dvr import Levels
from qcassay.analysis.pes.figures import levels_figure, scan_figure
from qcassay.analysis.pes.scans import Scan

# The share of a level that may lie outside the training range without a warning.
_NEGLIGIBLE = 0.05


@dataclass(frozen=True)
class ScanView:
    """`agreement` says how closely the scan follows the method that it is compared with, if there is one."""

    figure: Figure
    relaxed: bool
    cautions: list[str]
    agreement: str | None
    points: Table
    levels: Table | None


def describe_scan(scan: Scan, levels: Levels | None = None, cautions: tuple[str, ...] = ()) -> ScanView:
    found = []
    if outside := int((scan.outside_angstrom > 0).sum()):
        found.append(f"{outside} of the {len(scan.values)} points lie outside the training range.")
    if holes := int(scan.in_hole.sum()):
        found.append(f"{holes} points lie in a hole of the surface.")
    if levels and (most := levels.outside_probability.max()) > _NEGLIGIBLE:
        found.append(f"Up to {most:.0%} of a level lies outside the training range.")
    return ScanView(
        figure=levels_figure(levels) if levels else scan_figure(scan),
        relaxed=scan.relaxed,
        cautions=[*cautions, *found],
        agreement=_agreement(scan),
        points=_point_table(scan),
        levels=_level_table(levels) if levels else None,
    )


def _agreement(scan: Scan) -> str | None:
    if not scan.reference:
        return None
    differences = (scan.energies_cm1 - scan.reference.energies_cm1)[scan.outside_angstrom == 0]
    if not len(differences := differences[~np.isnan(differences)]):
        return None
    return (
        f"At the {len(differences)} points within its training range, the surface differs from {scan.reference.method} "
        f"by {np.sqrt(np.mean(differences**2)):,.1f} cm⁻¹ RMS, and by {np.abs(differences).max():,.1f} cm⁻¹ at most."
    )


def _point_table(scan: Scan) -> Table:
    columns: Columns = {
        f"{scan.name} ({scan.unit})": (".3f", scan.values.tolist()),
        "Surface (cm⁻¹)": (",.1f", scan.energies_cm1.tolist()),
    }
    if scan.reference:
        columns[f"{scan.reference.method} (cm⁻¹)"] = (",.1f", scan.reference.energies_cm1.tolist())
    places = zip(scan.in_hole, scan.outside_angstrom, strict=True)
    columns["Remark"] = ("", ["in a hole" if hole else "outside the range" if far else None for hole, far in places])
    return table("Points of the scan", "Energies count from the surface's lowest point on this scan.", columns)


def _level_table(levels: Levels) -> Table:
    energies, fundamental = levels.energies_cm1, levels.fundamental_cm1
    return table(
        "Vibrational levels",
        f"Along this one coordinate, the zero-point energy is {levels.zero_point_energy_cm1:,.1f} cm⁻¹, and the "
        f"fundamental {'lies beyond the scan' if np.isnan(fundamental) else f'is {fundamental:,.1f} cm⁻¹'}.",
        {
            "Level": ("", range(len(energies))),
            "Energy (cm⁻¹)": (",.2f", energies.tolist()),
            "Above the lowest (cm⁻¹)": (",.2f", (energies - energies[0]).tolist()),
            "Outside the training range": (".1%", levels.outside_probability.tolist()),
        },
    )
