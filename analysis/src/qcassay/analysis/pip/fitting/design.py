"""The rows of the least-squares problem, a few hundred frames at a time, so memory does not grow with the data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from qcassay.analysis.pip.basis.terms import Basis
from qcassay.analysis.pip.fitting.weights import Weighted
from qcassay.analysis.pip.guard import open_guard
from qcassay.analysis.pip.kernel.definition import NO_FACTOR, Definition, Variables
from qcassay.analysis.pip.kernel.jit import jit
from qcassay.analysis.pip.kernel.lanes import LANES, load, multiply_add, spread, store
from qcassay.analysis.potential.distances import Floats, Integers, distances, pair_atoms, pair_vectors
from qcassay.analysis.potential.symmetry import Symmetry

BLOCK_BYTES = 200 * 2**20
# Leaving out the shifts and turns of so few atoms saves a quarter to two thirds of the rows.
_ATOMS_WITH_FEW_MOTIONS = range(3, 9)


def standardised(range_angstrom: float | None, r: Floats, symmetry: Symmetry) -> Variables:
    """Centred and scaled alike across each class of pairs, which keeps the terms invariant and well conditioned."""
    f, _ = Variables.plain(range_angstrom)(r)
    centre = symmetry.pooled(np.mean, f)
    return Variables(range_angstrom, centre, 1 / np.maximum(symmetry.pooled(np.std, f), 1e-3 * centre + 1e-12))


@dataclass(frozen=True, eq=False)
class Block:
    """Weighted rows, held transposed as (len(terms), rows). They are zero in every other term.

    Rows `of_energies` are few, so one extreme frame can rule them, and their rounding does not average out.
    """

    terms: Integers
    values: Floats
    targets: Floats
    of_energies: bool = False


class _Derivatives(NamedTuple):
    """The product rule for the `terms` that hold any of some pairs.

    A row of `factors` is a monomial with the differentiated factor first. `ends` says where each term's rows end.
    """

    terms: Integers
    ends: Integers
    factors: NDArray[np.int16]

    @classmethod
    def of(cls, basis: Basis, pairs: NDArray[np.bool_]) -> Self:
        rows, places = np.nonzero(pairs[basis.monomials] & (basis.monomials != NO_FACTOR))
        factors, each = basis.monomials[rows].astype(np.int16), np.arange(len(rows))
        if len(rows):
            factors[each, 0], factors[each, places] = factors[each, places], factors[each, 0]
        terms, counts = np.unique(basis.terms[rows], return_counts=True)
        return cls(terms, counts.cumsum(), factors)

    def block(self, y: Floats, steps: Floats, targets: Floats) -> Block:
        """`steps` (frames, pairs, 3) are the variables' derivatives in three directions.

        Rows run over groups of `LANES` frames, then the directions, then the group's frames.
        """
        targets = _in_lanes(targets).ravel()
        values = np.empty((len(self.terms), len(targets)))
        _gradient_rows(_in_lanes(y), _in_lanes(steps), self.ends, self.factors, values)
        return Block(self.terms, values, targets)


@dataclass(frozen=True, eq=False)
class Design:
    """The polynomial is fitted to the energies above `zero_hartree`, since total energies would waste digits."""

    basis: Basis
    variables: Variables
    atoms: int
    zero_hartree: float

    def leading(self, size: int) -> Self:
        return self if size >= len(self.basis) else replace(self, basis=self.basis.leading(size))

    def polynomial(self, coefficients: Floats) -> Definition:
        """With no guard, from the coefficients of the leading terms."""
        basis = self.leading(len(coefficients)).basis
        folded = coefficients[basis.terms]
        folded[0] += self.zero_hartree
        return Definition(self.variables, open_guard(self.atoms), basis.monomials, folded)

    @cached_property
    def widths(self) -> list[int]:
        """The number of terms that hold each atom."""
        ends, widths = pair_atoms(self.atoms), []
        for atom in range(self.atoms):
            holds = np.append((ends == atom).any(axis=1), False)[self.basis.monomials].any(axis=1)
            widths.append(int(np.count_nonzero(np.bincount(self.basis.terms[holds]))))
        return widths

    def shapes(self, frames: int, gradient_frames: int, dense: bool) -> list[tuple[int, int]]:
        """The terms touched and the number of rows, for the energies and then for each three rows of the gradients."""
        widths = [len(self.basis)] * (self.atoms - 2) if self._by_motions(dense) else self.widths
        return [(len(self.basis), frames), *((width, 3 * gradient_frames) for width in widths)]

    def values(self, xyz: Floats) -> Floats:
        """(terms, frames)."""
        return self.basis.values(self.variables(distances(xyz))[0].T)

    def blocks(self, frames: Weighted, dense: bool = False) -> Iterator[Block]:
        """An atom's gradient rows touch only the terms that hold it, which saves most of the work in a local basis.

        A solver that gains nothing from that asks for `dense` rows, which are fewer and have the same solution.
        """
        for part in self._parts(frames, len(self.basis)):
            values = self.values(part.data.coordinates_angstrom)
            values *= part.energy_weights
            targets = (part.data.energies_hartree - self.zero_hartree) * part.energy_weights
            yield Block(np.arange(len(values)), values, targets, of_energies=True)
        rows = self._rows_by_motions if self._by_motions(dense) else self._rows_by_atoms
        for part in self._parts(frames.take(frames.data.has_gradient), 3 * max(self.widths)):
            vectors, gradients = pair_vectors(part.data.coordinates_angstrom), part.data.gradients_hartree_per_angstrom
            r = np.linalg.norm(vectors, axis=-1)
            y, slopes = self.variables(r)
            assert gradients is not None
            yield from rows(y, vectors * (slopes / r)[..., None], gradients, part.gradient_weights)

    def _by_motions(self, dense: bool) -> bool:
        return dense and self.atoms in _ATOMS_WITH_FEW_MOTIONS

    def _rows_by_atoms(self, y: Floats, along: Floats, gradients: Floats, weights: Floats) -> Iterator[Block]:
        """`along` (frames, pairs, 3) is each variable's gradient by its pair's second atom. No weight, no row."""
        for atom, derivatives in enumerate(self._derivatives_by_atom):
            counted = weights[:, atom] > 0
            if len(derivatives.terms) and counted.any():
                own, signs = weights[counted, atom, None], _incidence(self.atoms)[:, atom]
                steps = along[counted] * (own * signs)[..., None]
                yield derivatives.block(y[counted], steps, own * gradients[counted, atom])

    def _rows_by_motions(self, y: Floats, along: Floats, gradients: Floats, weights: Floats) -> Iterator[Block]:
        """Along the 3 · atoms − 6 orthonormal directions that change any distance."""
        steps = np.einsum("fpk,pa,fa->fpak", along, _incidence(self.atoms), weights).reshape(*y.shape, -1)
        directions = np.linalg.svd(steps, full_matrices=False).Vh[:, : 3 * self.atoms - 6]
        targets = (weights[..., None] * gradients).reshape(len(y), -1)
        for three in np.split(directions, self.atoms - 2, axis=1):
            yield self._all_derivatives.block(y, steps @ three.mT, np.einsum("fdc,fc->fd", three, targets))

    @cached_property
    def _derivatives_by_atom(self) -> list[_Derivatives]:
        return [_Derivatives.of(self.basis, pairs) for pairs in _incidence(self.atoms).T != 0]

    @cached_property
    def _all_derivatives(self) -> _Derivatives:
        return _Derivatives.of(self.basis, np.ones(len(pair_atoms(self.atoms)), bool))

    def _parts(self, frames: Weighted, numbers_per_frame: int) -> Iterator[Weighted]:
        most = np.clip(BLOCK_BYTES // (8 * max(numbers_per_frame, 12 * self.atoms**2)), LANES, 1024)
        size = int(most // LANES * LANES)
        for start in range(0, len(frames), size):
            yield frames.take(slice(start, start + size))


def _incidence(atoms: int) -> Floats:
    """(pairs, atoms): −1 at a pair's first atom, and 1 at its second."""
    first, second = pair_atoms(atoms).T
    return np.eye(atoms)[second] - np.eye(atoms)[first]


def _in_lanes(values: Floats) -> Floats:
    """From (frames, …) to (groups, …, LANES), filled up with zeros."""
    padded = np.concatenate([values, np.zeros((-len(values) % LANES, *values.shape[1:]))])
    return np.ascontiguousarray(np.moveaxis(padded.reshape(-1, LANES, *values.shape[1:]), 1, -1))


@jit
def _gradient_rows(y: Floats, steps: Floats, ends: Integers, factors: NDArray[np.int16], rows: Floats) -> None:
    zero = spread(0.0)
    for group in range(len(y)):
        own_y, own_steps, start = y[group], steps[group], 0
        for term in range(len(ends)):
            along_x = along_y = along_z = zero
            for entry in range(start, ends[term]):
                product = spread(1.0)
                for k in range(1, factors.shape[1]):
                    if factors[entry, k] == NO_FACTOR:
                        break
                    product = multiply_add(product, load(own_y, factors[entry, k]), zero)
                first = 3 * factors[entry, 0]
                along_x = multiply_add(product, load(own_steps, first), along_x)
                along_y = multiply_add(product, load(own_steps, first + 1), along_y)
                along_z = multiply_add(product, load(own_steps, first + 2), along_z)
            place, start = 3 * (term * len(y) + group), ends[term]
            store(rows, place, along_x)
            store(rows, place + 1, along_y)
            store(rows, place + 2, along_z)
