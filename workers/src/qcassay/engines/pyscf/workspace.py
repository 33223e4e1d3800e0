"""All that the methods on one structure share."""

from typing import Self

from qcassay.core.structure import Structure
from qcassay.engines.pyscf.basis import BasisSet
from qcassay.engines.pyscf.fields.integrals import Integrals
from qcassay.engines.pyscf.search.determinant import Determinant
from qcassay.engines.pyscf.shared_work import SharedWork
from qcassay.engines.solvents import Solvent


class Workspace:
    """`warm_starts` has, for each set of integrals, the last closed shell that was converged on it, and how many
    steps the first one took."""

    def __init__(self, is_fitted: bool = False, solvent: Solvent | None = None) -> None:
        self.shared = SharedWork()
        self.warm_starts: dict[Integrals, tuple[Determinant, int]] = {}
        self._is_fitted, self._solvent = is_fitted, solvent

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Its parts refer to each other, and their arrays are too large to wait for the garbage collector."""
        self.warm_starts.clear()
        self.shared.release()

    def integrals(self, structure: Structure, basis: BasisSet) -> Integrals:
        """They do not depend on the multiplicity."""
        return self.shared.once(
            ("integrals", structure.symbols, structure.coordinates_angstrom, structure.charge, basis),
            lambda: Integrals(structure, basis, self._is_fitted, self._solvent, self.shared),
        )
