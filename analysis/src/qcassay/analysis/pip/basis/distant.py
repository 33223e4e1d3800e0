"""The pairs of a large molecule that lie too far apart for terms of their own. They meet only as it folds.

Each is seen close so seldom that those of one kind share one curve, and with it their variable and their range.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from qcassay.analysis.pip.basis.terms import Basis
from qcassay.analysis.potential.distances import Floats, Integers, pair_atoms
from qcassay.analysis.potential.symmetry import Symmetry

_DEGREE = 6
# Their terms follow this many others for each atom, so that every small fit has them too.
_TERMS_BEFORE_PER_ATOM = 10


@dataclass(frozen=True, eq=False)
class Pooling(Symmetry):
    """A symmetry whose statistics are pooled over each kind of distant pair too. A near pair's kind is zero."""

    kinds: Integers

    @classmethod
    def of(cls, symmetry: Symmetry, symbols: Sequence[str], near: NDArray[np.bool_]) -> Self:
        """The kinds are of two heavy atoms, one hydrogen, two hydrogens, and a hydrogen bond."""
        ends = np.array(symbols)[pair_atoms(len(symbols))]
        hydrogens = (ends == "H").sum(axis=1)
        kinds = np.where((hydrogens == 1) & np.isin(ends, ["N", "O", "F"]).any(axis=1), 4, hydrogens + 1)
        return cls(symmetry.generators, symmetry.order, symmetry.description, kinds * ~near)

    @cached_property
    def pair_classes(self) -> list[Integers]:
        return [pairs for pairs in super().pair_classes if not self.kinds[pairs[0]]] + self._distant_classes

    def with_distant_terms(self, basis: Basis, penalty: Floats) -> tuple[Basis, Floats]:
        """The sum of each power over each kind, in place of the last terms, with the penalty of those beside them."""
        size, place = len(basis), _TERMS_BEFORE_PER_ATOM * self.atoms
        if size <= place:
            return basis, penalty
        for degree in range(1, _DEGREE + 1):
            for pairs in self._distant_classes:
                basis += Basis(np.repeat(pairs[:, None], degree, axis=1), np.zeros(len(pairs), np.int64))
        added = np.arange(size, len(basis))
        order = np.insert(np.arange(size), place, added)[:size]
        return basis.take(order), np.append(penalty, np.full(len(added), np.median(penalty[:place])))[order]

    @property
    def _distant_classes(self) -> list[Integers]:
        return [np.flatnonzero(self.kinds == kind) for kind in np.unique(self.kinds[self.kinds > 0])]
