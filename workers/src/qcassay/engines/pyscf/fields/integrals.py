"""A structure in one basis: PySCF's integrals, seen from an orthonormal frame."""

from functools import cached_property
from typing import Any

import numpy as np
from pyscf import gto, scf

from qcassay.core.environment import memory_limit_mb
from qcassay.core.structure import Structure, element_of, is_ghost
from qcassay.engines.arrays import Array, Indices
from qcassay.engines.pyscf.basis import BasisSet, FitPurpose, fitting_shells
from qcassay.engines.pyscf.fields.continuum import Continuum
from qcassay.engines.pyscf.fields.fitting import DensityFit
from qcassay.engines.pyscf.search.determinant import Determinant
from qcassay.engines.pyscf.shared_work import SharedWork, has_room_for
from qcassay.engines.solvents import Solvent


def build_molecule(structure: Structure, basis: BasisSet) -> gto.Mole:
    """At the lowest spin. The basis is handed over as data, so PySCF looks up no name."""
    kinds = set(structure.symbols)
    molecule = gto.Mole(
        atom=list(zip(map(_label, structure.symbols), structure.coordinates_angstrom, strict=True)),
        basis={_label(symbol): basis[symbol].shells for symbol in kinds},
        ecp={symbol: basis[symbol].ecp for symbol in kinds if basis[symbol].ecp and not is_ghost(symbol)},
        charge=structure.charge,
        spin=None,
        verbose=0,
        # PySCF treats its setting as a target and overshoots it.
        max_memory=0.6 * memory_limit_mb(),
    )
    return molecule.build(dump_input=False, parse_arg=False)


def _label(symbol: str) -> str:
    return f"GHOST-{element_of(symbol)}" if is_ghost(symbol) else symbol


class Integrals:
    """The columns of `frame` (n, m) are orthonormal. Near-linear dependence makes m less than n, as in PySCF.

    `fit` is None where the two-electron integrals are exact.
    """

    def __init__(
        self,
        structure: Structure,
        basis: BasisSet,
        is_fitted: bool = False,
        solvent: Solvent | None = None,
        shared: SharedWork | None = None,
    ) -> None:
        self.basis, self.solvent, self.shared = basis, solvent, shared or SharedWork()
        self._kinds = set(structure.symbols)
        self.molecule = molecule = build_molecule(structure, basis)
        self.fit = DensityFit(molecule, self.fitting_basis("scf"), self.shared) if is_fitted else None
        self.overlap = molecule.intor_symmetric("int1e_ovlp")
        values, vectors = np.linalg.eigh(self.overlap)
        keep = values > scf.hf.overlap_zero_eigenvalue_threshold
        self.loewdin = vectors[:, keep]
        self.frame = self.loewdin / np.sqrt(values[keep])
        self.core = self.operator(scf.hf.get_hcore(molecule))
        self.nuclear_repulsion = float(molecule.energy_nuc())

    @property
    def continuum(self) -> Continuum | None:
        if (solvent := self.solvent) is None:
            return None
        return self.shared.once(("speed", self, solvent), lambda: Continuum(self.molecule, solvent.permittivity))

    def fitting_basis(self, purpose: FitPurpose) -> dict[str, Any]:
        return {
            _label(symbol): fitting_shells(self.basis.name_for(symbol), element_of(symbol), purpose)
            for symbol in self._kinds
        }

    @property
    def size(self) -> int:
        return self.frame.shape[1]

    @property
    def owners(self) -> Indices:
        """The atom of each basis function."""
        first, last = self.molecule.aoslice_by_atom()[:, 2:].T
        return np.repeat(np.arange(self.molecule.natm), last - first)

    def operator(self, matrices: Array) -> Array:
        """From atomic orbitals into the frame."""
        return self.frame.T @ matrices @ self.frame

    def atomic(self, densities: Array) -> Array:
        """From the frame into atomic orbitals."""
        return self.frame @ densities @ self.frame.T

    def framed(self, densities: Array) -> Array:
        """The inverse of `atomic`."""
        return self.operator(self.overlap @ densities @ self.overlap)

    def projected(self, determinant: Determinant, source: "Integrals") -> Determinant:
        """The determinant of this basis that is nearest to one of another."""
        return Determinant.filling(-self.projected_densities(determinant, source), determinant.electrons)

    def projected_densities(self, determinant: Determinant, source: "Integrals") -> Array:
        overlap = self.frame.T @ gto.intor_cross("int1e_ovlp", self.molecule, source.molecule) @ source.frame
        return overlap @ determinant.densities @ overlap.T

    def repulsion(self, omega: float = 0.0) -> Array | None:
        """The exact integrals of erf(ωr)/r, or 1/r for ω = 0; None where they are too many to keep."""

        def build() -> Array | None:
            with self.molecule.with_range_coulomb(omega):
                return self.molecule.intor("int2e", aosym="s8") if has_room_for(1.3 * self.molecule.nao**4) else None

        return self.shared.once(("repulsion", self, omega), build)

    def coulomb_exchange(
        self, densities: Array, coulomb: bool, exchange: bool, omega: float = 0.0, symmetric: bool = True
    ) -> tuple[Array, Array]:
        """J and K for each of a stack of densities, in the frame; zero where not asked for."""
        arguments = (self.atomic(densities), int(symmetric), coulomb, exchange)
        if not (coulomb or exchange):
            matrices = (None, None)
        elif (stored := self.repulsion(omega)) is not None:
            matrices = scf.hf.dot_eri_dm(stored, *arguments)
        else:
            matrices = scf.hf.SCF.get_jk(self._direct, self.molecule, *arguments, omega=omega or None)
        j, k = (np.zeros_like(densities) if matrix is None else self.operator(matrix) for matrix in matrices)
        return j, k

    @cached_property
    def _direct(self) -> scf.hf.SCF:
        return scf.hf.SCF(self.molecule)
