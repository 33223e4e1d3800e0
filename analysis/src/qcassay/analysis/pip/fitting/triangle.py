"""A large symmetric matrix in half the memory of a square, and its Cholesky factor in the same place."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import blas, cholesky, solve_triangular

from qcassay.analysis.pip.kernel.jit import jit
from qcassay.analysis.potential.distances import Floats, Integers

PANEL = 512


class Triangle:
    """The lower triangle as panels: the one that starts at s holds columns s to s + `PANEL`, from row s down.

    Every run of a panel's rows is contiguous, so BLAS works on it in place.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self._panels = {start: np.zeros((size - start, min(PANEL, size - start))) for start in range(0, size, PANEL)}

    def add_products(self, indices: Integers, rows: Floats) -> None:
        """Adds rows · rowsᵀ at these rising indices."""
        for start, panel in self._panels.items():
            first, last = np.searchsorted(indices, [start, start + PANEL])
            if last > first:
                _scatter(rows[first:] @ rows[first:last].T, indices[first:] - start, panel)

    def diagonal(self) -> Floats:
        return np.concatenate([panel.diagonal() for panel in self._panels.values()])

    def factorise(self, extra_diagonal: Floats, advance: Callable[[float], None]) -> None:
        """Replaces A by L, where L Lᵀ = A + diag(extra). `advance` is told the multiply-adds as they are done."""
        for start, panel in self._panels.items():
            width = panel.shape[1]
            panel[range(width), range(width)] += extra_diagonal[start : start + width]
            for earlier in range(0, start, PANEL):
                below = self._panels[earlier][start - earlier :]
                blas.dgemm(-1.0, below[:width].T, below.T, 1.0, panel.T, trans_a=True, overwrite_c=True)
            panel[:width] = cholesky(panel[:width], lower=True, check_finite=False)
            if len(panel) > width:
                blas.dtrsm(1.0, panel[:width].T, panel[width:].T, trans_a=True, overwrite_b=True)
            advance(panel.size * start)

    def forward(self, vector: Floats) -> Floats:
        """L⁻¹ vector, with the leading part of L that is as long as the vector."""
        x = vector.copy()
        for start, head, tail in self._leading(len(x)):
            end = start + len(head)
            x[start:end] = solve_triangular(head, x[start:end], lower=True, check_finite=False)
            x[end:] -= tail @ x[start:end]
        return x

    def backward(self, vector: Floats) -> Floats:
        """L⁻ᵀ vector, likewise."""
        x = vector.copy()
        for start, head, tail in reversed(self._leading(len(x))):
            end = start + len(head)
            x[start:end] = solve_triangular(head, x[start:end] - tail.T @ x[end:], "T", lower=True, check_finite=False)
        return x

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
