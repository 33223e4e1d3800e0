"""Ridge regression on streamed rows: minimise |A c − b|² + ridge · Σⱼ penaltyⱼ cⱼ².

Here penaltyⱼ is counted in units of its column's sum of squares.

Both solvers end in a triangular factor, whose leading part solves for any smaller basis for free.
No rows can be added after `solve`. It returns coefficients (sizes, ridges, terms), with zeros past each size.
Work is counted in multiply-adds of double precision in a matrix product.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.linalg import lapack, solve_triangular

from qcassay.analysis.pip.fitting.design import Block
from qcassay.analysis.pip.fitting.progress import Advance
from qcassay.analysis.pip.fitting.triangle import PANEL, Triangle
from qcassay.analysis.potential.distances import Floats

_LANCZOS_STEPS = 30
# Reading a number from memory takes as long as this many multiply-adds.
_READ = 12
# Householder reflections run at about half the speed of a matrix product.
_REFLECTION = 2


class StreamedQR:
    """For small bases, which are fitted so closely that squaring their condition number would show."""

    dense = True

    def __init__(self, terms: int) -> None:
        self.terms = terms
        self._factor = np.zeros((terms + 1, terms + 1), order="F")  # The targets are its last column.

    @staticmethod
    def adding_work(terms: int, touched: int, rows: int) -> float:
        return _REFLECTION * rows * terms**2

    @staticmethod
    def solving_work(terms: int, ridges: int) -> float:
        return _REFLECTION * ridges * terms**3 / 3

    @staticmethod
    def size_bytes(terms: int) -> float:
        return 3 * 8 * terms**2

    def add(self, block: Block) -> None:
        rows = np.zeros((self.terms + 1, len(block.targets)))
        rows[block.terms], rows[-1] = block.values, block.targets
        self._factor = self._absorb(self._factor, rows.T, 0)

    def add_all(self, other: Self, weight: float) -> None:
        self._factor = self._absorb(self._factor, weight * other._factor, len(self._factor))

    def squares(self) -> Floats:
        return np.square(self._factor[:, :-1]).sum(axis=0)

    def solve(self, penalty: Floats, ridges: Sequence[float], sizes: Sequence[int], advance: Advance) -> Floats:
        solutions, squares = np.zeros((len(sizes), len(ridges), self.terms)), self.squares()
        for k, ridge in enumerate(ridges):
            # The least penalty, at the level of rounding, settles the terms that the data cannot tell apart.
            rows = np.diag(np.sqrt(np.append((ridge * penalty + 1e-26) * squares + 1e-40, 0))).T
            upper = self._absorb(self._factor.copy(order="F"), rows, len(rows))
            for solution, size in zip(solutions, sizes, strict=True):
                solution[k, :size] = solve_triangular(upper[:size, :size], upper[:size, -1], check_finite=False)
            advance(self.solving_work(self.terms, 1))
        return solutions

    def _absorb(self, factor: Floats, rows: Floats, triangular_rows: int) -> Floats:
        return lapack.dtpqrt(triangular_rows, min(64, len(factor)), factor, rows, overwrite_a=True, overwrite_b=True)[0]


class NormalEquations:
    """For large bases: AᵀA as a triangle, and one Cholesky factorisation however many ridges are tried."""

    dense = False

    def __init__(self, terms: int) -> None:
        self.terms = terms
        self._matrix = Triangle(terms, single_from=self.double_terms(terms))
        self._right = np.zeros(terms)

    @staticmethod
    def double_terms(terms: int) -> int:
        """The leading terms whose products are formed in double precision."""
        return terms

    @classmethod
    def adding_work(cls, terms: int, touched: int, rows: int) -> float:
        return rows * touched**2 / 2 * cls._saving(terms, power=2)

    @classmethod
    def solving_work(cls, terms: int, ridges: int) -> float:
        shifting = _LANCZOS_STEPS * _READ * terms**2 if ridges > 1 else 0
        return terms**3 / 6 * cls._saving(terms, power=3) + shifting * cls._saving(terms, power=2)

    @classmethod
    def _saving(cls, terms: int, power: int) -> float:
        """What single precision leaves of a work that grows as this power of the terms."""
        return 1 - (1 - cls.double_terms(terms) / terms) ** power / 2

    @staticmethod
    def size_bytes(terms: int) -> float:
        return 4 * terms * (terms + PANEL)

    def add(self, block: Block) -> None:
        self._matrix.add_products(block.terms, block.values, all_double=block.of_energies)
        self._right[block.terms] += block.values @ block.targets

    def add_all(self, other: Self, weight: float) -> None:
        self._matrix.add(other._matrix, weight**2)
        self._right += weight**2 * other._right

    def squares(self) -> Floats:
        return self._matrix.diagonal()

    def solve(self, penalty: Floats, ridges: Sequence[float], sizes: Sequence[int], advance: Advance) -> Floats:
        diagonal, middle = penalty * self.squares(), ridges[len(ridges) // 2]
        work = self.solving_work(self.terms, len(ridges))
        self._matrix.factorise(middle * diagonal, lambda share: advance(share * work))
        right = self._matrix.forward(self._right)
        solutions = np.zeros((len(sizes), len(ridges), self.terms))
        for solution, size in zip(solutions, sizes, strict=True):
            shifted = right[:size, None]
            if len(ridges) > 1:
                shifted = self._shifted(right[:size], diagonal[:size], np.subtract(ridges, middle))
            solution[:, :size] = self._matrix.backward(shifted).T
        return solutions

    def deviations(self, noise: Floats) -> Floats:
        """After `solve`: from columns of unit normal noise, changes of the coefficients that the rows barely resist."""
        return self._matrix.backward(noise)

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


class MixedEquations(NormalEquations):
    """For a large local basis, whose later terms all have a ridge and so need only single precision."""

    @staticmethod
    def double_terms(terms: int) -> int:
        return terms if terms <= 12 * PANEL else 4 * PANEL


Solver = StreamedQR | NormalEquations
