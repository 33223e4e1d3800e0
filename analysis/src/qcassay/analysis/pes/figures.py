"""The figures of scans, their levels and reaction paths (Figs. 4 to 7 of the aspirin paper)."""

from collections.abc import Sequence

import numpy as np

from qcassay.analysis.figures import Axis, Figure, Series, chart
from qcassay.analysis.figures.theme import COLOURS
from qcassay.analysis.pes.dvr import Levels
from qcassay.analysis.pes.paths import ReactionPath
from qcassay.analysis.pes.scans import Scan
from qcassay.analysis.potential.distances import Floats

_ENERGY = "Energy (cm⁻¹)"
_SURFACE_COLOUR, _LEVEL_COLOUR, _REFERENCE_COLOUR = COLOURS[0], COLOURS[2], COLOURS[3]


def scan_figure(scan: Scan, under: Sequence[Series] = ()) -> Figure:
    x, energies = scan.values, scan.energies_cm1
    # A collision's wall would flatten all the rest.
    top = min(energies.max(), 1.5 * max(scan.highest_training_cm1, energies[scan.outside_angstrom == 0].max(initial=0)))
    series = [Series("Training frames", scan.histogram_edges, scan.histogram_counts, "density"), *under]
    series += _curve(x, energies, scan.outside_angstrom)
    if scan.in_hole.any():
        series.append(Series("Hole", x[scan.in_hole], energies[scan.in_hole], "points"))
    if scan.highest_training_cm1 < top:
        series.append(Series("Highest training energy", y=[scan.highest_training_cm1], mark="level"))
    low, highest = energies.min(), energies.max()
    if scan.reference:
        theirs = scan.reference.energies_cm1
        beside = theirs[(energies <= top) & ~np.isnan(theirs)]
        low, top = beside.min(initial=low), beside.max(initial=top)
        # Points are not clipped to the chart, so those beside the wall that is cut off are left out.
        shown = (low <= theirs) & (theirs <= top) | (top >= highest)
        series.insert(1, Series(scan.reference.method, x[shown], theirs[shown], "points", _REFERENCE_COLOUR))
    domain = (low - 0.04 * (top - low), top) if low < top < highest else None
    others = "relaxed" if scan.relaxed else "held fixed"
    return chart(
        f"Scan of {scan.name}",
        f"The energy along the {scan.kind} {scan.name} with all other coordinates {others}, over its distribution "
        "in the training data.",
        Axis(f"{scan.kind.capitalize()} {scan.name} ({scan.unit})"),
        Axis(_ENERGY, domain),
        series,
    )


def levels_figure(levels: Levels) -> Figure:
    """Each level is drawn where it lies above the curve."""
    scan = levels.scan
    x = np.linspace(scan.values[0], scan.values[-1], 400)
    heights = levels.energies_cm1[:, None] + levels.bottom_cm1
    lines = np.where(np.append(np.interp(x, scan.values, scan.energies_cm1), np.inf) < heights, heights, np.nan)
    # Only the ends of each line, and a gap after it, are needed.
    inner = np.isfinite(lines) == np.isfinite(np.roll(lines, 1, axis=1))
    kept = ~(inner & np.roll(inner, -1, axis=1))
    places = np.broadcast_to(np.append(x, x[-1]), lines.shape)
    return scan_figure(scan, [Series("Levels", places[kept], lines[kept], colour=_LEVEL_COLOUR)])


def path_figure(path: ReactionPath) -> Figure:
    top = path.path_sqrt_amu_angstrom == 0
    return chart(
        "Reaction path",
        "The energy along a damped trajectory, down both sides of the saddle point.",
        Axis("Mass-weighted path length (√amu Å)"),
        Axis(_ENERGY),
        [
            *_curve(path.path_sqrt_amu_angstrom, path.energies_cm1, path.outside_angstrom),
            Series("Saddle point", [0], path.energies_cm1[top], "points"),
        ],
    )


def _curve(x: Floats, energies: Floats, outside_angstrom: Floats) -> list[Series]:
    outside = outside_angstrom > 0
    series = [Series("Surface", x, np.where(outside, np.nan, energies), colour=_SURFACE_COLOUR)]
    if outside.any():
        # One point more at each end joins the two lines.
        joined = np.convolve(outside, np.ones(3))[1:-1] > 0
        dashes = np.where(joined, energies, np.nan)
        series.append(Series("Outside the training range", x, dashes, "dashed", _SURFACE_COLOUR))
    return series
