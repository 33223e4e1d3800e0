"""The sweep over one pair potential's degree (Fig. 5), with its cutoff fitted along the way."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar

from qcassay.analysis.pairs.distances import PairDistances
from qcassay.analysis.pairs.linear_correction import Correction
from qcassay.analysis.selection.error_models import Floats

LONGEST_CUTOFF_ANGSTROM = 6.0
CUTOFFS_TRIED = 12

# A polynomial of higher degree can mimic any cutoff, so beyond these the cutoff stays where it is.
_CUTOFF_DEGREES = (1, 2, 3, 4, 5, 6, 8, 11, 15, 20)


@dataclass(frozen=True)
class Term:
    pair: PairDistances
    cutoff_angstrom: float
    degree: int


@dataclass(frozen=True)
class PairModel:
    """A fitted sum of terms. `tic` and `aic` are what its coefficients and cutoffs add to the error model's."""

    correction: Correction
    terms: tuple[Term, ...]
    coefficients: Floats
    tic: float = 0.0
    aic: float = 0.0
    leverage_charge: float = 0.0

    @property
    def penalty(self) -> float:
        """The charge for leverage vanishes with many tasks. With few, the TIC alone picks far too high a degree."""
        return max(self.tic + self.leverage_charge, self.aic if self.correction.fit.floored.any() else 0.0)

    @property
    def score(self) -> float:
        return self.correction.d_hat + float(self.correction.fit.tic.sum()) + self.penalty


def sweep(base: PairModel, pair: PairDistances, max_degree: int, held_cutoff: float | None) -> Iterator[PairModel]:
    """`base` with one more term, at each degree. Each starts from the one before, and refits the earlier terms."""
    designs = [term.pair.design(term.cutoff_angstrom, term.degree) for term in base.terms]
    earlier = np.vstack([np.empty((0, pair.counts.shape[0])), *(design[1:] for design in designs)])
    model = replace(base, terms=(*base.terms, Term(pair, held_cutoff or 0.0, 0)))
    stops = [1] if held_cutoff else [degree for degree in _CUTOFF_DEGREES if degree <= max_degree]
    for first, end in zip(stops, [*stops[1:], max_degree + 1], strict=True):
        if not held_cutoff:
            model = _with_best_cutoff(model, earlier, first)
        rows = pair.design(model.terms[-1].cutoff_angstrom, end - 1)
        by_cutoffs = [] if held_cutoff else [design[0] for design in [*designs, rows]]
        rows = np.vstack([*by_cutoffs, earlier, rows[1:]])
        for degree in range(first, end):
            parameters = rows[: len(by_cutoffs) + len(earlier) + degree]
            design = parameters[len(by_cutoffs) :]
            model = _at_degree(model, design, degree)
            tic, charge = model.correction.added_tic(parameters), model.correction.leverage_charge(design)
            yield replace(model, tic=tic, aic=len(parameters), leverage_charge=charge)


def _at_degree(model: PairModel, design: Floats, degree: int) -> PairModel:
    start = np.pad(model.coefficients, (0, len(design) - len(model.coefficients)))
    correction, coefficients = model.correction.minimised(design, start)
    return PairModel(correction, (*model.terms[:-1], replace(model.terms[-1], degree=degree)), coefficients)


def _with_best_cutoff(model: PairModel, earlier: Floats, degree: int) -> PairModel:
    """D̂ has a kink wherever the cutoff crosses a distance, so a grid finds the basin and Brent's method its floor.

    The search uses a quadratic model of D̂, and a real fit then has to confirm its choice.
    """
    term = model.terms[-1]

    def design_at(cutoff: float) -> Floats:
        return np.vstack([earlier, term.pair.design(cutoff, degree)[1:]])

    def change(cutoff: float) -> float:
        return model.correction.replaced_by(design_at(cutoff))[0]

    shortest, longest = term.pair.distances_angstrom[[0, -1]]
    grid = np.geomspace(shortest, min(1.1 * longest, LONGEST_CUTOFF_ANGSTROM), CUTOFFS_TRIED + 1)
    changes = {float(cutoff): change(cutoff) for cutoff in [*grid[1:], term.cutoff_angstrom] if cutoff}
    best, spacing = min(changes, key=changes.__getitem__), grid[1] / grid[0]
    bounds = (max(best / spacing, shortest * spacing**0.5), min(best * spacing, grid[-1]))
    refined = minimize_scalar(change, bounds=bounds, options={"xatol": 1e-3})
    best = float(refined.x) if refined.fun < changes[best] else best

    terms = (*model.terms[:-1], replace(term, cutoff_angstrom=best))
    if not term.degree:
        return replace(model, terms=terms)
    design = design_at(best)
    guess = model.correction.replaced_by(design)[1]
    moved = _at_degree(PairModel(model.correction.shifted(guess @ design), terms, guess), design, degree)
    stayed = _at_degree(model, design_at(term.cutoff_angstrom), degree)
    return min(stayed, moved, key=lambda each: each.correction.d_hat)
