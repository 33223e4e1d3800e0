"""Ridge regression on streamed rows: minimise |A c − b|² + ridge · Σⱼ penaltyⱼ cⱼ².

Here penaltyⱼ is counted in units of its column's sum of squares.

Both solvers end in a triangular factor, whose leading part solves for any smaller basis for free.
No rows can be added after `solve`. It returns coefficients (sizes, ridges, terms), with zeros past each size.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.linalg import lapack, solve_triangular

from qcassay.analysis.pip.fitting.design import Block
from qcassay.analysis.pip.fitting.triangle import Triangle
from qcassay.analysis.potential.distances import Floats

Advance = Callable[[float], None]

_LANCZOS_STEPS = 30


class Factor(Protocol):
    """L, where L Lᵀ = AᵀA + ridge. Each method uses the leading part that is as long as its argument."""

    def forward(self, vector: Floats) -> Floats: ...

    def backward(self, vector: Floats) -> Floats: ...


@dataclass(frozen=True, eq=False)
class _Upper:
    r: Floats

    def forward(self, vector: Floats) -> Floats:
        return solve_triangular(self.r[: len(vector), : len(vector)], vector, "T", check_finite=False)

    def backward(self, vector: Floats) -> Floats:
        return solve_triangular(self.r[: len(vector), : len(vector)], vector, check_finite=False)


class StreamedQR:
    """For small bases, which are fitted so closely that squaring their condition number would show."""

    def __init__(self, terms: int) -> None:
        self.terms = terms
        self._factor = np.zeros((terms + 1, terms + 1), order="F")  # The targets are its last column.

    @staticmethod
    def work(terms: int, touched: int, rows: int) -> float:
        """The multiply-adds of adding a block."""
        return rows * terms**2

    def add(self, block: Block) -> None:
        rows = np.zeros((self.terms + 1, len(block.targets)))
        rows[block.terms], rows[-1] = block.values, block.targets
        self._factor = self._absorb(self._factor, rows.T, 0)

    def solve(self, penalty: Floats, ridges: Sequence[float], sizes: Sequence[int], advance: Advance) -> Floats:
        solutions = np.zeros((len(sizes), len(ridges), self.terms))
        for k, ridge in enumerate(ridges):
            factor = self.factor(penalty, ridge)
            for solution, size in zip(solutions, sizes, strict=True):
                solution[k, :size] = factor.backward(factor.r[:size, -1])
        advance(self.terms**3 / 6)
        return solutions

    def factor(self, penalty: Floats, ridge: float) -> _Upper:
        # The least penalty, at the level of rounding, settles the terms that the data cannot tell apart.
        diagonal = (ridge * penalty + 1e-26) * np.square(self._factor[:, :-1]).sum(axis=0) + 1e-40
        rows = np.diag(np.sqrt(np.append(diagonal, 0))).T
        return _Upper(self._absorb(self._factor.copy(order="F"), rows, len(rows)))

    def _absorb(self, factor: Floats, rows: Floats, triangular_rows: int) -> Floats:
        return lapack.dtpqrt(triangular_rows, min(32, len(factor)), factor, rows, overwrite_a=True, overwrite_b=True)[0]


class NormalEquations:
    """For large bases: AᵀA as a triangle, and one Cholesky factorisation however many ridges are tried."""

    def __init__(self, terms: int) -> None:
        self.terms = terms
        self._matrix = Triangle(terms)
        self._right = np.zeros(terms)

    @staticmethod
    def work(terms: int, touched: int, rows: int) -> float:
        return rows * touched**2 / 2

    def add(self, block: Block) -> None:
        self._matrix.add_products(block.terms, block.values)
        self._right[block.terms] += block.values @ block.targets

    def solve(self, penalty: Floats, ridges: Sequence[float], sizes: Sequence[int], advance: Advance) -> Floats:
        squares, middle = self._matrix.diagonal(), ridges[len(ridges) // 2]
        self._matrix.factorise((middle * penalty + 1e-12) * squares + 1e-40, advance)
        right = self._matrix.forward(self._right)
        solutions = np.zeros((len(sizes), len(ridges), self.terms))
        for solution, size in zip(solutions, sizes, strict=True):
            shifted = right[:size, None]
            if len(ridges) > 1:
                shifted = self._shifted(right[:size], (penalty * squares)[:size], np.subtract(ridges, middle))
            solution[:, :size] = self._matrix.backward(shifted).T
        return solutions

    def factor(self, penalty: Floats, ridge: float) -> Factor:
        """The one that `solve` made. Its ridge is near enough for patching."""
        return self._matrix

    def _shifted(self, right: Floats, diagonal: Floats, shifts: Floats) -> Floats:
        """Solves (1 + shift · L⁻¹ D L⁻ᵀ) z = right for every shift in one Krylov space, as (terms, shifts)."""
        space, images, fresh = np.empty((0, len(right))), [], right
        for _ in range(_LANCZOS_STEPS):
            space = np.vstack([space, fresh / (np.linalg.norm(fresh) or 1.0)])
            images.append(self._matrix.forward(diagonal * self._matrix.backward(space[-1])))
            fresh = images[-1] - space.T @ (space @ images[-1])
            fresh -= space.T @ (space @ fresh)
            if np.linalg.norm(fresh) <= 1e-12 * np.linalg.norm(images[-1]):
                break
        values, vectors = np.linalg.eigh(space @ np.transpose(images))
        directions = vectors.T @ space
        return directions.T @ ((directions @ right)[:, None] / np.maximum(1 + np.outer(values, shifts), 1e-6))


Solver = StreamedQR | NormalEquations
