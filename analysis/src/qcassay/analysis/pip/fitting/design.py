"""The rows of the least-squares problem, a few hundred frames at a time, so memory does not grow with the data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from qcassay.analysis.pip.basis.terms import Basis
from qcassay.analysis.pip.kernel.definition import NO_FACTOR, Variables
from qcassay.analysis.potential.distances import Floats, Integers, distances, pair_atoms, pair_vectors
from qcassay.analysis.potential.symmetry import Symmetry
from qcassay.core.training import TrainingData

BLOCK_BYTES = 200 * 2**20


def standardised(range_angstrom: float | None, r: Floats, symmetry: Symmetry) -> Variables:
    """Centred and scaled alike across each class of pairs, which keeps the terms invariant and well conditioned."""
    f, _ = Variables.plain(range_angstrom)(r)
    centre = symmetry.pooled(np.mean, f)
    return Variables(range_angstrom, centre, 1 / np.maximum(symmetry.pooled(np.std, f), 1e-3 * centre + 1e-12))


@dataclass(frozen=True, eq=False)
class Block:
    """Weighted rows, held transposed as (len(terms), rows). They are zero in every other term."""

    terms: Integers
    values: Floats
    targets: Floats


@dataclass(frozen=True, eq=False)
class Weights:
    """A frame's residuals are multiplied by Δ/(Δ + E − lowest), and those of its gradient also by the atom's weight."""

    lowest_hartree: float
    delta_hartree: float | None
    gradient_angstrom: Floats

    def of_frames(self, energies: Floats) -> Floats:
        if self.delta_hartree is None:
            return np.ones(len(energies))
        return self.delta_hartree / (self.delta_hartree + np.maximum(energies - self.lowest_hartree, 0))


@dataclass(frozen=True, eq=False)
class Design:
    basis: Basis
    variables: Variables
    weights: Weights

    @property
    def atoms(self) -> int:
        return len(self.weights.gradient_angstrom)

    def leading(self, size: int) -> Self:
        return replace(self, basis=self.basis.leading(size))

    @cached_property
    def _derivatives(self) -> list[tuple[Integers, Basis]]:
        """For each atom, the terms that hold it and their derivatives, by the product rule.

        Variable `pairs + p` stands for the derivative of variable p.
        """
        ends = pair_atoms(self.atoms)
        monomials, result = self.basis.monomials, []
        for atom in range(self.atoms):
            rows, places = np.nonzero((ends == atom).any(axis=1)[monomials] & (monomials != NO_FACTOR))
            derived = monomials[rows]
            derived[np.arange(len(rows)), places] += len(ends)
            terms, numbers = np.unique(self.basis.terms[rows], return_inverse=True)
            result.append((terms, Basis(derived, numbers)))
        return result

    def shapes(self, data: TrainingData) -> list[tuple[int, int]]:
        """The terms touched and the number of rows, for the energies and then for each atom's gradients."""
        rows = 3 * int(data.has_gradient.sum())
        return [(len(self.basis), len(data)), *((len(terms), rows) for terms, _ in self._derivatives)]

    def blocks(self, data: TrainingData) -> Iterator[Block]:
        """An atom's gradient rows touch only the terms that hold it, which saves most of the work in a local basis."""
        for part in self._parts(data, len(self.basis)):
            y, _ = self.variables(distances(part.coordinates_angstrom))
            weights = self.weights.of_frames(part.energies_hartree)
            values = self.basis.values(y.T)
            values *= weights
            yield Block(np.arange(len(values)), values, (part.energies_hartree - self.weights.lowest_hartree) * weights)
        if data.has_gradient.any():
            widest = max(len(terms) for terms, _ in self._derivatives)
            for part in self._parts(data.take(data.has_gradient), 3 * widest):
                yield from self._gradient_blocks(part)

    def _gradient_blocks(self, part: TrainingData) -> Iterator[Block]:
        assert part.gradients_hartree_per_angstrom is not None
        vectors = pair_vectors(part.coordinates_angstrom)
        r = np.linalg.norm(vectors, axis=-1)
        y, slopes = self.variables(r)
        weights = self.weights.of_frames(part.energies_hartree)
        along = (vectors * (slopes / r * weights[:, None])[..., None]).transpose(1, 0, 2).reshape(y.shape[1], -1)
        repeated = np.repeat(y.T, 3, axis=1)
        for atom, (terms, derivatives) in enumerate(self._derivatives):
            if len(terms):
                weight = self.weights.gradient_angstrom[atom]
                signs = np.where(pair_atoms(self.atoms)[:, 1] == atom, weight, -weight)
                values = derivatives.values(np.vstack([repeated, along * signs[:, None]]))
                targets = part.gradients_hartree_per_angstrom[:, atom] * weights[:, None] * weight
                yield Block(terms, values, targets.ravel())

    def _parts(self, data: TrainingData, numbers_per_frame: int) -> Iterator[TrainingData]:
        most = int(np.clip(BLOCK_BYTES // (8 * max(numbers_per_frame, 12 * self.atoms**2)), 1, 1000))
        for frames in np.array_split(np.arange(len(data)), -(-len(data) // most)):
            yield data.take(frames)
