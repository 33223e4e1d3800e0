"""Minimising D̂ over a correction that is linear in its coefficients, together with the error model."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from qcassay.analysis.selection.error_models import GAUSSIAN, LAPLACE, ErrorModel, Floats
from qcassay.analysis.selection.fitting import Fit, fit_errors, floored_inverse, group_inverse
from qcassay.analysis.selection.likelihood import Errors

_MOST_STEPS = 40
_TOLERANCE = 1e-3
_MOST_GROWTH = 128


@dataclass(frozen=True)
class Correction:
    """`shift` is added to each task's prediction, and `fit` is the best error model of what then remains.

    A design has shape (coefficients, tasks). The tasks of `errors` must be sorted by group.
    """

    errors: Errors
    shift: Floats
    fit: Fit

    @classmethod
    def zero(cls, errors: Errors, model: ErrorModel) -> Self:
        return cls(errors, np.zeros(len(errors.residuals)), fit_errors(errors, model))

    @property
    def d_hat(self) -> float:
        return float(self.fit.d_hat.sum())

    def shifted(self, shift: Floats) -> Self:
        remaining = replace(self.errors, residuals=self.errors.residuals - shift)
        return replace(self, shift=shift, fit=fit_errors(remaining, self.fit.model, start=self.fit))

    def minimised(self, design: Floats, coefficients: Floats) -> tuple[Self, Floats]:
        """Newton's method from `coefficients`, which must give the present shift."""
        current = self
        for _ in range(_MOST_STEPS):
            gradient, hessian = current._quadratic(design)
            step = -_solve(hessian, gradient)
            while -gradient @ step > _TOLERANCE:
                trial = current.shifted((coefficients + step) @ design)
                if trial.d_hat < current.d_hat:
                    break
                step /= 4
            else:
                break
            current, coefficients = trial, coefficients + step
        return current, coefficients

    def replaced_by(self, design: Floats) -> tuple[float, Floats]:
        """To second order: the change in D̂ if the best shift of another design took over, and its coefficients."""
        gradient, hessian = self._quadratic(np.vstack([design, self.shift]))
        coefficients = _solve(hessian[:-1, :-1], hessian[:-1, -1] - gradient[:-1])
        move = np.append(coefficients, -1)
        return float(gradient @ move + move @ hessian @ move / 2), coefficients

    def added_tic(self, design: Floats) -> float:
        """What the design's coefficients add to the error model's TIC.

        Block inversion splits Eq. 16 exactly into the groups' own terms and tr(S⁻¹ Σ uuᵀ), where S is the Schur
        complement of the groups' blocks, and u is a task's gradient less what its μ and σ would absorb.
        """
        terms, weights, inverse_sigma = self.fit.terms, self.errors.weights, self._inverse_sigma()
        curvature = self._curvature() if self.fit.model is LAPLACE else terms.d_mm
        mixed = weights * inverse_sigma * np.stack([curvature, terms.d_ms])
        coupling = np.stack([design[:, rows] @ mixed[:, rows].T for rows in self._slices()])
        absorbed = coupling @ group_inverse(self.errors, terms._replace(d_mm=curvature), self.fit.biased)
        schur = (design * (weights * curvature * inverse_sigma**2)) @ design.T
        schur -= np.einsum("gia,gja->ij", absorbed, coupling)
        scores = design * self._slopes()
        group_scores = weights * np.stack([terms.d_m, terms.d_s])
        for group, rows in enumerate(self._slices()):
            scores[:, rows] -= absorbed[group] @ group_scores[:, rows]
        return float(np.trace(_solve(schur, scores @ scores.T)))

    def leverage_charge(self, design: Floats) -> float:
        """What leaving out each task in turn would cost, beyond the TIC.

        The TIC is that cost to first order in each task's leverage h. It therefore sees no harm in a curve that
        passes through a lone outlier, whose residual is then 0, but would be 1/(1 − h) times larger unfitted.
        """
        centred, stiffness = self._centred(design)
        weighted = centred * np.sqrt(stiffness)
        reach = np.einsum("it,it->t", centred, _solve(weighted @ weighted.T, centred))
        growth = 1 / np.maximum(1 - stiffness * reach, 1 / _MOST_GROWTH)
        charges = self._slopes() ** 2 * reach * ((growth + growth**2) / 2 - 1)
        # A task that alone decides a coefficient would, left out, get no shift at all.
        return float(np.sum(charges + (growth >= _MOST_GROWTH) * stiffness * self.shift**2 / 2))

    def _quadratic(self, design: Floats) -> tuple[Floats, Floats]:
        """The gradient and Hessian of D̂ by the coefficients, with each μ following them and each σ held.

        Holding σ keeps the Hessian positive however far off the minimum is.
        """
        centred, stiffness = self._centred(design)
        centred *= np.sqrt(stiffness)
        return design @ self._slopes(), centred @ centred.T

    def _centred(self, design: Floats) -> tuple[Floats, Floats]:
        """The design less what each group's μ absorbs, and D̂'s second derivative by each task's shift."""
        stiffness = self.errors.weights * self._curvature() * self._inverse_sigma() ** 2
        follows = self.fit.biased / np.maximum(self.errors.count(stiffness), 1e-300)
        centred = np.empty_like(design)
        for rows, factor in zip(self._slices(), follows, strict=True):
            np.subtract(design[:, rows], (design[:, rows] @ stiffness[rows] * factor)[:, None], out=centred[:, rows])
        return centred, stiffness

    def _slopes(self) -> Floats:
        """D̂'s derivative by each task's shift."""
        return self.errors.weights * self.fit.terms.d_m * self._inverse_sigma()

    def _curvature(self) -> Floats:
        """The heavy-tailed losses are straight or concave at many tasks, so their Fisher information stands in."""
        if self.fit.model is GAUSSIAN:
            return np.maximum(self.fit.terms.d_mm, 0)
        return self.errors.mean(self.fit.terms.d_m**2)[self.errors.groups]

    def _inverse_sigma(self) -> Floats:
        """For each task; 0 in a group that has no error left, and so no derivatives."""
        return 1 / np.where(self.fit.sigma > 0, self.fit.sigma, np.inf)[self.errors.groups]

    def _slices(self) -> list[slice]:
        ends = np.searchsorted(self.errors.groups, np.arange(self.errors.group_count + 1))
        return [slice(*pair) for pair in pairwise(ends)]


def _solve(hessian: Floats, right: Floats) -> Floats:
    """With parameters scaled to unit curvature, so that the eigenvalue floor does not depend on their units."""
    diagonal = np.abs(np.diag(hessian))
    scale = (diagonal > 1e-14 * diagonal.max()) / np.sqrt(diagonal + 1e-300)
    return (floored_inverse(hessian * np.outer(scale, scale)) * np.outer(scale, scale)) @ right
