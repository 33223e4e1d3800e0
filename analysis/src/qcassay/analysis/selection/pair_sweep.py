"""The sweep over one pair potential's degree (Fig. 5), with its cutoff fitted along the way."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar

from qcassay.analysis.selection.error_models import Floats
from qcassay.analysis.selection.linear_correction import Correction
from qcassay.analysis.selection.pair_distances import PairDistances

# A polynomial of higher degree can mimic any cutoff, so beyond these the cutoff stays where it is.
_CUTOFF_DEGREES = (1, 2, 3, 4, 5, 6, 8, 11, 15, 20)
_CUTOFF_GRID = 12


@dataclass(frozen=True)
class SweepStep:
    """`coefficients` are those of the fixed design and then the new curve's. `tic` and `aic` are what they add."""

    degree: int
    cutoff_angstrom: float
    coefficients: Floats
    d_hat: float
    error_tic: float
    error_aic: float
    tic: float
    aic: float

    @property
    def penalty(self) -> float:
        """The TIC sees no cost in a coefficient that passes through one lone task, so each costs at least 1."""
        return max(self.tic, self.aic)

    @property
    def score(self) -> float:
        return self.d_hat + self.error_tic + self.penalty


def sweep(
    start: Correction,
    fixed: Floats,
    fixed_coefficients: Floats,
    fixed_cutoffs: Floats,
    pair: PairDistances,
    max_degree: int,
    cutoff_angstrom: float | None,
) -> Iterator[SweepStep]:
    """Each degree starts from the one before. The curves already chosen are refitted with it: `fixed` is their
    design, and `fixed_cutoffs` holds the derivative by each cutoff that was fitted, for the penalty."""
    current, coefficients, cutoff = start, fixed_coefficients, cutoff_angstrom
    stops = [degree for degree in _CUTOFF_DEGREES if degree <= max_degree] if cutoff is None else [1]
    for first, end in zip(stops, [*stops[1:], max_degree + 1], strict=True):
        if cutoff_angstrom is None:

            def design_at(cutoff: float, degree: int = first) -> Floats:
                return np.vstack([fixed, pair.design(cutoff, degree)[1:]])

            current, coefficients, cutoff = _with_best_cutoff(current, coefficients, cutoff, design_at, pair)
        assert cutoff is not None
        rows = pair.design(cutoff, end - 1)
        cutoffs = np.vstack([fixed_cutoffs, rows[: int(cutoff_angstrom is None)]])
        design = np.vstack([cutoffs, fixed, rows[1:]])
        for degree in range(first, end):
            size = len(fixed) + degree
            penalised = design[: len(cutoffs) + size]
            start_at = np.pad(coefficients, (0, size - len(coefficients)))
            current, coefficients = current.minimised(penalised[len(cutoffs) :], start_at)
            tic, aic = float(current.fit.tic.sum()), float(current.fit.aic.sum())
            added = current.added_tic(penalised)
            yield SweepStep(degree, cutoff, coefficients, current.d_hat, tic, aic, added, len(penalised))


def _with_best_cutoff(
    current: Correction,
    coefficients: Floats,
    cutoff: float | None,
    design_at: Callable[[float], Floats],
    pair: PairDistances,
) -> tuple[Correction, Floats, float]:
    """D̂ has a kink wherever the cutoff crosses a distance, so a grid finds the basin and Brent's method its floor."""

    def change(cutoff: float) -> float:
        return current.replaced_by(design_at(cutoff))[0]

    shortest, longest = pair.distances_angstrom[[0, -1]]
    edges = np.geomspace(shortest, 1.1 * longest, _CUTOFF_GRID + 1)
    changes = {float(edge): change(edge) for edge in [*edges[1:], *([cutoff] if cutoff else [])]}
    best, spacing = min(changes, key=changes.__getitem__), edges[1] / edges[0]
    bounds = (max(best / spacing, shortest + 1e-3), min(best * spacing, edges[-1]))
    refined = minimize_scalar(change, bounds=bounds, options={"xatol": 1e-3})
    best = float(refined.x) if refined.fun < changes[best] else best

    design = design_at(best)
    guess = current.replaced_by(design)[1]
    # The first guess can overshoot where the loss is far from quadratic; zero is the safe start at degree 1.
    if cutoff is None:
        return current, coefficients, best
    moved, guess = current.shifted(guess @ design).minimised(design, guess)
    design = design_at(cutoff)
    stayed, coefficients = current.minimised(design, np.pad(coefficients, (0, len(design) - len(coefficients))))
    return (moved, guess, best) if moved.d_hat < stayed.d_hat else (stayed, coefficients, cutoff)
