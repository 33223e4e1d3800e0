"""The fit of a pair potential: its degree sweep (Fig. 5 of the model-selection paper) and its curve (Fig. 6)."""

from dataclasses import dataclass

import numpy as np

from qcassay.analysis.figures import Axis, Figure, Series, chart
from qcassay.analysis.figures.theme import BLUE, GREEN, GREY, VERMILION
from qcassay.analysis.pairs.report import PairFit, Sweep
from qcassay.methods.names import as_it_runs, with_pair_potential


@dataclass(frozen=True)
class PairView:
    """`method` is the corrected method's name in the ranking, and `runs_as` its name in a study, if there is a curve.

    It `helps` unless held-out tasks say otherwise.
    """

    method: str | None
    runs_as: str | None
    helps: bool
    recommendation: str
    notes: list[str]


def describe_pair_fit(fit: PairFit, fit_id: str) -> PairView:
    method = with_pair_potential(fit.potential.method, fit_id) if fit.potential.curves else None
    return PairView(
        method, method and as_it_runs(method), fit.held_out is None or fit.held_out.helps, fit.recommendation, fit.notes
    )


def pair_figures(fit: PairFit) -> list[Figure]:
    """For each pair of elements, its sweep and then its curve, if it was given one."""
    return [draw(sweep) for sweep in fit.sweeps for draw in ([_sweep, _curve] if sweep.degree else [_sweep])]


def _sweep(sweep: Sweep) -> Figure:
    changes = np.pad([sweep.tic_change, sweep.plain_tic_change, sweep.aic_change, sweep.d_hat_change], [(0, 0), (1, 0)])
    degrees, low = np.arange(changes.shape[1]), changes.min()
    # The first degrees can gain thousands, which would flatten the minimum that the figure is about.
    span = min(2 * (changes[:, sweep.degree // 2 :].max() - low), changes.max() - low) or 1
    chosen = f"Degree {sweep.degree} is best" if sweep.degree else "No degree is worth its penalty"
    return chart(
        f"Degree sweep, {'–'.join(sweep.elements)}",
        f"The score with this pair's curve, less that without it, under each penalty; lower is better. {chosen}.",
        Axis("Polynomial degree", integers=True),
        Axis("Change in score (nats)", (low - 0.06 * span, low + 1.06 * span)),
        [
            Series("TIC and leverage", degrees, changes[0], colour=BLUE),
            Series("TIC", degrees, changes[1], "dashed", GREEN),
            Series("AIC", degrees, changes[2], "dashed", VERMILION),
            Series("No penalty", degrees, changes[3], "dashed", GREY),
            Series("Chosen", [sweep.degree], mark="limit"),
        ],
    )


def _curve(sweep: Sweep) -> Figure:
    last = len(sweep.d_hat_change)
    low, high = min(0, *sweep.curve_kcal_mol), max(0, *sweep.curve_kcal_mol)
    spare = 0.25 * (high - low) or 1
    series = [Series(f"Degree {sweep.degree}", sweep.distances_angstrom, sweep.curve_kcal_mol, colour=BLUE)]
    caption = (
        f"What each such pair adds to the energy, up to the cutoff of {sweep.cutoffs_angstrom[sweep.degree - 1]:.2f} Å."
    )
    if last > sweep.degree:
        series.insert(0, Series(f"Degree {last}", sweep.distances_angstrom, sweep.last_curve_kcal_mol, "dashed", GREY))
        caption += f" Degree {last} shows what the penalty prevents."
    y = Axis("Correction (kcal/mol)", (low - spare, high + spare))
    return chart(f"Pair potential, {'–'.join(sweep.elements)}", caption, Axis("Distance (Å)"), y, series)
