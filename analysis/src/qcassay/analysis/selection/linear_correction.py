"""Minimising D̂ over a correction that is linear in its coefficients, together with the error model."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from qcassay.analysis.selection.error_models import LAPLACE, ErrorModel, Floats
from qcassay.analysis.selection.fitting import Fit, fit_errors, floored_inverse, group_inverse
from qcassay.analysis.selection.likelihood import Errors

_MOST_STEPS = 40
_TOLERANCE = 1e-3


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
        coupling = self._group_sums(design, weights * inverse_sigma * np.stack([curvature, terms.d_ms]))
        absorbed = coupling @ group_inverse(self.errors, terms._replace(d_mm=curvature), self.fit.biased)
        schur = (design * (weights * curvature * inverse_sigma**2)) @ design.T
        schur -= np.einsum("gia,gja->ij", absorbed, coupling)
        scores = design * (weights * terms.d_m * inverse_sigma)
        group_scores = weights * np.stack([terms.d_m, terms.d_s])
        for group, rows in enumerate(self._slices()):
            scores[:, rows] -= absorbed[group] @ group_scores[:, rows]
        return float(np.trace(_solve(schur, scores @ scores.T)))

    def _quadratic(self, design: Floats) -> tuple[Floats, Floats]:
        """The gradient and Hessian of D̂ by the coefficients, with each μ following them and each σ held.

        Holding σ keeps the Hessian positive however far off the minimum is.
        """
        weights, inverse_sigma, curvature = self.errors.weights, self._inverse_sigma(), self._curvature()
        weighted = design * np.sqrt(weights * curvature * inverse_sigma**2)
        coupling = self._group_sums(design, (weights * curvature * inverse_sigma)[None])[..., 0]
        follows = self.fit.biased / np.maximum(self.errors.total(curvature), 1e-100)
        hessian = weighted @ weighted.T - (coupling.T * follows) @ coupling
        return design @ (weights * self.fit.terms.d_m * inverse_sigma), hessian

    def _curvature(self) -> Floats:
        """Never negative. The Laplace loss is straight at most tasks, so there the Fisher information stands in."""
        terms = self.fit.terms
        return terms.d_m**2 if self.fit.model is LAPLACE else np.maximum(terms.d_mm, 0)

    def _inverse_sigma(self) -> Floats:
        """For each task; 0 in a group that has no error left, and so no derivatives."""
        return 1 / np.where(self.fit.sigma > 0, self.fit.sigma, np.inf)[self.errors.groups]

    def _slices(self) -> list[slice]:
        ends = np.searchsorted(self.errors.groups, np.arange(self.errors.group_count + 1))
        return [slice(*pair) for pair in pairwise(ends)]

    def _group_sums(self, design: Floats, factors: Floats) -> Floats:
        """(groups, coefficients, factors)."""
        return np.stack([design[:, rows] @ factors[:, rows].T for rows in self._slices()])


def _solve(hessian: Floats, right: Floats) -> Floats:
    """With parameters scaled to unit curvature, so that the eigenvalue floor does not depend on their units."""
    diagonal = np.abs(np.diag(hessian))
    scale = (diagonal > 1e-14 * diagonal.max()) / np.sqrt(diagonal + 1e-300)
    return (floored_inverse(hessian * np.outer(scale, scale)) * np.outer(scale, scale)) @ right
