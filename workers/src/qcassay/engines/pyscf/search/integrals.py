"""A structure in one basis: PySCF's integrals, seen from an orthonormal frame."""

from functools import cached_property

import numpy as np
from pyscf import gto, scf

from qcassay.core.environment import memory_limit_mb
from qcassay.core.structure import Structure
from qcassay.engines.arrays import Array, Indices
from qcassay.engines.pyscf.basis import atomic_basis
from qcassay.engines.pyscf.search.determinant import Determinant


def build_molecule(structure: Structure, basis: str) -> gto.Mole:
    """At the lowest spin. The basis is handed over as data, so PySCF looks up no name."""
    atoms = {symbol: atom for symbol in set(structure.symbols) if (atom := atomic_basis(basis, symbol))}
    molecule = gto.Mole(
        atom=list(zip(structure.symbols, structure.coordinates_angstrom, strict=True)),
        basis={symbol: atom.shells for symbol, atom in atoms.items()},
        ecp={symbol: atom.ecp for symbol, atom in atoms.items() if atom.ecp},
        charge=structure.charge,
        spin=None,
        verbose=0,
        # PySCF treats its setting as a target and overshoots it.
        max_memory=0.6 * memory_limit_mb(),
    )
    return molecule.build(dump_input=False, parse_arg=False)


class Integrals:
    """The columns of `frame` (n, m) are orthonormal. Near-linear dependence makes m less than n, as in PySCF."""

    def __init__(self, molecule: gto.Mole) -> None:
        self.molecule = molecule
        self.overlap = molecule.intor_symmetric("int1e_ovlp")
        values, vectors = np.linalg.eigh(self.overlap)
        keep = values > scf.hf.overlap_zero_eigenvalue_threshold
        self.loewdin = vectors[:, keep]
        self.frame = self.loewdin / np.sqrt(values[keep])
        self.core = self.operator(scf.hf.get_hcore(molecule))
        self.nuclear_repulsion = float(molecule.energy_nuc())
        self._stored: dict[float, Array] = {}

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
        overlap = self.frame.T @ gto.intor_cross("int1e_ovlp", self.molecule, source.molecule) @ source.frame
        return Determinant.filling(-overlap @ determinant.densities @ overlap.T, determinant.electrons)

    def repulsion(self, omega: float = 0.0) -> Array | None:
        """The two-electron integrals of erf(ωr)/r, or 1/r for ω = 0; None where they are too many to keep."""
        if (
            omega not in self._stored
            and (len(self._stored) + 1) * self.molecule.nao**4 < 6e5 * self.molecule.max_memory
        ):
            with self.molecule.with_range_coulomb(omega):
                self._stored[omega] = self.molecule.intor("int2e", aosym="s8")
        return self._stored.get(omega)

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
