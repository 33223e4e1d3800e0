"""One linear fit: choose a size, a ridge and the guides' weight on held-out frames, and then fit all frames.

Guides are frames beyond the data whose labels come from a model. They steer what the data leave free.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from qcassay.analysis.pip.fitting import resources
from qcassay.analysis.pip.fitting.design import Design
from qcassay.analysis.pip.fitting.progress import Advance, Meter
from qcassay.analysis.pip.fitting.solvers import MixedEquations, NormalEquations, Solver, StreamedQR
from qcassay.analysis.pip.fitting.weights import GRADIENT_ANGSTROM, Weighted
from qcassay.analysis.potential.distances import Floats

T = TypeVar("T")
Mend = Callable[[Floats], Weighted | None]

# A smaller, and so faster, basis is preferred if its validation error is within this factor of the best.
_SIZE_TOLERANCE = 1.01
_RIDGE_TOLERANCE = 1.002
# The guides are made lighter, a step at a time, while the error on the data falls by this factor.
_GUIDE_STEP, _LIGHTEST_STEP, _STILL_FALLING = 0.2, 9, 1.02
# The heaviest are taken whose error is within this factor of the least, or within its noise: this share for one frame.
_GUIDE_TOLERANCE, _LOSS_NOISE = 1.03, 0.6
# But a guide that is missed by this much must still count like a usual miss of the data, or holes open between them.
_LOOSEST_HARTREE = 0.03
# In choosing the size and the ridge, 1% more error on the guides is as bad as this many percent on the data.
_GUIDE_SAY = 0.3
MOST_TERMS_TO_REWEIGH = 12_000
# The time goes with the rows, and a few forces on each of many guides steer better than all forces on a few.
_GUIDE_ROWS_PER_TERM, _FEWEST_GUIDE_ROWS = 3.5, 20_000
# A large molecule's rows touch few terms each, so it takes as many as cost this many factorisations.
_GUIDE_WORK_IN_SOLUTIONS = 2.5


@dataclass(frozen=True, eq=False)
class Candidates:
    """Each of `sizes`, a leading part of the design's basis, is tried with each of `ridges`. Both rise."""

    design: Design
    penalty: Floats
    solver: type[Solver]
    sizes: Sequence[int]
    ridges: Sequence[float]


@dataclass(frozen=True, eq=False)
class Split:
    kept: Weighted
    held: Weighted

    @classmethod
    def of(cls, frames: Weighted, held_out: NDArray[np.bool_]) -> Self:
        return cls(kept=frames.take(~held_out), held=frames.take(held_out))


@dataclass(frozen=True, eq=False)
class Choice:
    """`coefficients` are those of a fit that has not seen the held-out frames."""

    coefficients: Floats
    ridge: float
    guide_weight: float


@dataclass(eq=False)
class Regression:
    """With `room_for_copy`, the rows of the kept frames are added once for both fits."""

    candidates: Candidates
    data: Split
    guides: Split | None
    meter: Meter
    name: str = ""
    room_for_copy: bool = True
    reweigh_guides: bool = False

    def choose(self, will_refit: bool = True) -> Choice:
        """With no frames held out, the first guess."""
        return self._with_enough_precision(lambda: self._choose(will_refit))

    def refit(self, choice: Choice, mend: Mend | None = None) -> Floats:
        """The coefficients from all the data, and from the frames that `mend` finds for them, until it finds none."""
        return self._with_enough_precision(lambda: self._refit(choice, mend))

    def _with_enough_precision(self, step: Callable[[], T]) -> T:
        """A few extreme frames can make rounding in single precision outweigh the ridge. Then all is done in double."""
        if self.candidates.solver is MixedEquations:
            with suppress(np.linalg.LinAlgError):
                return step()
            self.candidates = replace(self.candidates, solver=NormalEquations)
            self._forget("_kept_equations", "_guide_equations")
        return step()

    def _forget(self, *cached: str) -> None:
        for name in cached:
            vars(self).pop(name, None)

    def _choose(self, will_refit: bool) -> Choice:
        candidates = self.candidates
        if not len(self.data.held):
            ridge = candidates.ridges[len(candidates.ridges) // 2]
            solution = self._solve(self._equations(1.0, last_use=True), [ridge], candidates.sizes[-1:], "Solving")
            return Choice(solution[0, 0], ridge, 1.0)
        weight = self._guide_weight() if self.reweigh_guides else 1.0
        equations = self._equations(weight, last_use=not (will_refit and self.room_for_copy))
        solutions = self._solve(equations, candidates.ridges, candidates.sizes, "Validating")
        losses = self._losses(self.data.held, solutions)
        if self.guides and len(self.guides.held):
            losses *= self._losses(self.guides.held, solutions) ** _GUIDE_SAY
        row = int(np.argmax(losses.min(axis=1) <= _SIZE_TOLERANCE * losses.min()))
        column = np.flatnonzero(losses[row] <= _RIDGE_TOLERANCE * losses[row].min())[-1]
        return Choice(solutions[row, column, : candidates.sizes[row]], candidates.ridges[column], weight)

    def _refit(self, choice: Choice, mend: Mend | None) -> Floats:
        if not len(self.data.held):
            return choice.coefficients
        size, equations = len(choice.coefficients), self._equations(choice.guide_weight, last_use=True)
        self._forget("_guide_equations")
        self._add(equations, self.data.held)
        while True:
            solution = self._solve(deepcopy(equations) if mend else equations, [choice.ridge], [size], "Solving")
            coefficients = solution[0, 0, :size]
            if not mend or not (more := mend(coefficients)):
                return coefficients
            self._add(equations, more)

    def _guide_weight(self) -> float:
        """Where data are dense and exact, guides at full weight would cost accuracy."""
        ridges, sizes = self.candidates.ridges, self.candidates.sizes[-1:]

        @cache
        def loss(step: int) -> float:
            equations = self._equations(_GUIDE_STEP**step, last_use=False)
            solutions = self._solve(equations, ridges[:: max(len(ridges) // 4, 1)], sizes, "Weighing the guides")
            return float(self._losses(self.data.held, solutions).min())

        tolerance = max(_GUIDE_TOLERANCE, 1 + _LOSS_NOISE / np.sqrt(len(self.data.held)))
        assert self.guides
        usual_weight = float(np.median(self.guides.kept.gradient_weights)) / GRADIENT_ANGSTROM

        def is_too_light(step: int) -> bool:
            is_loose = _GUIDE_STEP**step * usual_weight * _LOOSEST_HARTREE < loss(step)
            return is_loose or loss(step - 1) < _STILL_FALLING * loss(step)

        best = next((step for step in range(_LIGHTEST_STEP) if is_too_light(step + 1)), _LIGHTEST_STEP)
        return _GUIDE_STEP ** next(step for step in range(best + 1) if loss(step) <= tolerance * loss(best))

    @cached_property
    def _kept_equations(self) -> Solver:
        """With the guides, unless their weight is still open."""
        equations = self._add(self._empty(), self.data.kept)
        return self._add_guides(equations) if self.guides and not self.reweigh_guides else equations

    @cached_property
    def _guide_equations(self) -> Solver:
        return self._add_guides(self._empty())

    def _equations(self, guide_weight: float, last_use: bool) -> Solver:
        """Solving destroys them, so they are a copy unless this is their last use."""
        equations = self._kept_equations if last_use else deepcopy(self._kept_equations)
        if last_use:
            self._forget("_kept_equations")
        if self.reweigh_guides:
            equations.add_all(self._guide_equations, guide_weight)  # type: ignore[arg-type]
        return equations

    def _empty(self) -> Solver:
        return self.candidates.solver(len(self.candidates.design.basis))

    def _add(self, equations: Solver, frames: Weighted) -> Solver:
        advance = self._stage("Adding frames")
        for block in self.candidates.design.blocks(frames, equations.dense):
            equations.add(block)
            advance(resources.block_work(self.candidates.solver, equations.terms, *block.values.shape))
        return equations

    def _add_guides(self, equations: Solver) -> Solver:
        assert self.guides
        guides = self.guides.kept
        return self._add(equations, guides.with_some_forces(share_of_forces(self.candidates.design, len(guides))))

    def _solve(self, equations: Solver, ridges: Sequence[float], sizes: Sequence[int], stage: str) -> Floats:
        return equations.solve(self.candidates.penalty, ridges, sizes, self._stage(stage))

    def _losses(self, frames: Weighted, solutions: Floats) -> Floats:
        """The usual size of the weighted residuals, for every size and ridge.

        It is the square of their mean root, since one frame far from the rest would rule their plain mean.
        """
        total = np.zeros(solutions.shape[:2])
        rows = len(frames) + 3 * len(frames.data.symbols) * frames.data.has_gradient.sum()
        for block in self.candidates.design.blocks(frames):
            total += np.sqrt(np.abs(solutions[..., block.terms] @ block.values - block.targets)).sum(axis=-1)
        return np.square(total / rows)

    def _stage(self, stage: str) -> Advance:
        return self.meter.stage(f"{self.name}: {stage.lower()}" if self.name else stage, resources.seconds_per_work())


def local_candidates(design: Design, penalty: Floats, solver: type[Solver], equations: int) -> Candidates:
    """Every size and ridge that is worth a try for a local basis."""
    terms = len(design.basis)
    if solver is StreamedQR:
        sizes = [size for step in range(20) if (size := round(terms / 2 ** (step / 2))) >= 10]
        ridges = np.logspace(-12, 0, 13)
    else:
        sizes = [terms // 2, terms // 4]
        ridges = first_ridge(terms, equations) * np.logspace(-2.5, 2.5, 21)
    return Candidates(design, leading_penalty(penalty, terms), solver, sorted({terms, *sizes}), ridges.tolist())


def share_of_forces(design: Design, guides: int) -> float:
    """Of so many guides, the share of the forces that are fitted."""
    terms = len(design.basis)
    cheap_rows = _GUIDE_WORK_IN_SOLUTIONS * (terms**3 / 6) / (np.square(design.widths).mean() / 2 + 1)
    rows = max(_GUIDE_ROWS_PER_TERM * terms, _FEWEST_GUIDE_ROWS, cheap_rows)
    return rows / max(3 * design.atoms * guides, rows)


def leading_penalty(penalty: Floats, terms: int) -> Floats:
    """Scaled so that a ridge means as much for a part of a basis as for the whole."""
    return penalty[:terms] / np.quantile(penalty[:terms], 0.9)


def first_ridge(terms: int, equations: int) -> float:
    return 2e-3 * terms / equations
