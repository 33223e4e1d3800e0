"""A large symmetric matrix in half the memory of a square, and its Cholesky factor in the same place."""

from collections.abc import Callable
from typing import Self

import numpy as np
from scipy.linalg import blas, cholesky, solve_triangular

from qcassay.analysis.pip.kernel.jit import jit
from qcassay.analysis.potential.distances import Floats, Integers

PANEL = 512
# Shares of the diagonal that are added to outweigh rounding. In single precision that grows with the columns' number.
_DOUBLE_RIDGE, _SINGLE_RIDGE_PER_COLUMN = 1e-12, 4e-10


class Triangle:
    """The lower triangle as panels: the one that starts at s holds columns s to s + `PANEL`, from row s down.

    Every run of a panel's rows is contiguous, so BLAS works on it in place. The products of the columns from
    `single_from` on are formed in single precision, at twice the speed, and then summed in double. Their rounding
    touches only their own block of the matrix, where a small ridge outweighs it. So does that of their columns of
    the factor, which hold only what the leading columns leave, and are kept in single precision.
    """

    def __init__(self, size: int, single_from: int) -> None:
        self._single_from = single_from
        self._least_ridges = np.where(np.arange(size) < single_from, _DOUBLE_RIDGE, _SINGLE_RIDGE_PER_COLUMN * size)
        self._panels = {start: np.zeros((size - start, min(PANEL, size - start))) for start in range(0, size, PANEL)}

    def add_products(self, indices: Integers, rows: Floats, all_double: bool) -> None:
        """Adds rows · rowsᵀ at these rising indices."""
        for start, panel in self._panels.items():
            first, last = np.searchsorted(indices, [start, start + PANEL])
            indices, rows, width = indices[first:], rows[first:], last - first
            if start >= self._single_from and not all_double:
                rows = rows.astype(np.float32, copy=False)
            if width:
                _scatter(rows @ rows[:width].T, indices - start, panel)

    def add(self, other: Self, factor: float) -> None:
        for start, panel in self._panels.items():
            panel += factor * other._panels[start]

    def diagonal(self) -> Floats:
        return np.concatenate([panel.diagonal() for panel in self._panels.values()])

    def factorise(self, extra_diagonal: Floats, advance: Callable[[float], None]) -> None:
        """Replaces A by L, where L Lᵀ = A + diag(extra). `advance` is told each panel's share of the work."""
        extra_diagonal = extra_diagonal + self._least_ridges * self.diagonal() + 1e-40
        whole = sum(panel.size * (start + 1) for start, panel in self._panels.items())
        for start, panel in self._panels.items():
            width = panel.shape[1]
            panel[range(width), range(width)] += extra_diagonal[start : start + width]
            self._subtract_earlier(start)
            panel[:width] = cholesky(panel[:width], lower=True, check_finite=False)
            if len(panel) > width:
                blas.dtrsm(1.0, panel[:width].T, panel[width:].T, trans_a=True, overwrite_b=True)
            if start >= self._single_from:
                self._panels[start] = panel.astype(np.float32)
            advance(panel.size * (start + 1) / whole)

    def forward(self, vector: Floats) -> Floats:
        """L⁻¹ vector, with the leading part of L that is as long as the vector."""
        x = vector.copy()
        for start, head, tail in self._leading(len(x)):
            end = start + len(head)
            x[start:end] = solve_triangular(head, x[start:end], lower=True, check_finite=False)
            x[end:] -= tail @ x[start:end].astype(tail.dtype)
        return x

    def backward(self, vector: Floats) -> Floats:
        """L⁻ᵀ vector, likewise."""
        x = vector.copy()
        for start, head, tail in reversed(self._leading(len(x))):
            end = start + len(head)
            left = x[start:end] - tail.T @ x[end:].astype(tail.dtype)
            x[start:end] = solve_triangular(head, left, "T", lower=True, check_finite=False)
        return x

    def _subtract_earlier(self, start: int) -> None:
        """From one panel, the products of the factor's columns before it."""
        panel = self._panels[start]
        singles = np.zeros(panel.shape, np.float32)
        for earlier in range(0, start, PANEL):
            below = self._panels[earlier][start - earlier :]
            gemm, total = (blas.sgemm, singles) if earlier >= self._single_from else (blas.dgemm, panel)
            gemm(-1.0, below[: panel.shape[1]].T, below.T, 1.0, total.T, trans_a=True, overwrite_c=True)
        panel += singles

    def _leading(self, size: int) -> list[tuple[int, Floats, Floats]]:
        parts = []
        for start in range(0, size, PANEL):
            width = min(PANEL, size - start)
            panel = self._panels[start][: size - start, :width]
            parts.append((start, panel[:width], panel[width:]))
        return parts


@jit
def _scatter(products: Floats, places: Integers, panel: Floats) -> None:
    for i in range(products.shape[0]):
        row = panel[places[i]]
        for j in range(products.shape[1]):
            row[np.uint64(places[j])] += products[i, j]
