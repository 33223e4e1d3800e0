"""Full CI for two electrons, which CCSD equals. CCSD's own iteration can end on an excited root; this cannot.

The wavefunction is Σ c_pq φp(1) φq(2), with c symmetric for a singlet and antisymmetric for a triplet, and
H c = h c + c h + K[c].
"""

from dataclasses import replace
from itertools import combinations, combinations_with_replacement

import numpy as np
from pyscf import lib
from pyscf.grad import rhf
from pyscf.scf import hf, jk

from qcassay.core.units import ANGSTROM_PER_BOHR
from qcassay.engines.arrays import Array
from qcassay.engines.pyscf.dipoles import dipole_of_density
from qcassay.engines.pyscf.fields.integrals import Integrals
from qcassay.engines.pyscf.search.ground_state import Search
from qcassay.methods.solution import Solution, not_converged


def solve(search: Search, mp2: Solution) -> list[Solution]:
    """The lowest state of each allowed spin. It rests on no determinant, so none of MP2's flags apply."""
    return [_lowest(search.field.integrals, alpha - beta + 1, mp2) for alpha, beta in search.states]


def _lowest(integrals: Integrals, multiplicity: int, mp2: Solution) -> Solution:
    sign = 1 if multiplicity == 1 else -1
    levels, orbitals = np.linalg.eigh(integrals.core)
    diagonal = levels[:, None] + levels

    def hamiltonian_times(vectors: list[Array]) -> list[Array]:
        pairs = np.reshape(vectors, (-1, *diagonal.shape))
        exchange = integrals.coulomb_exchange(orbitals @ pairs @ orbitals.T, False, True, symmetric=False)[1]
        return list((diagonal * pairs + orbitals.T @ exchange @ orbitals).reshape(len(pairs), -1))

    def correction(residual: Array, energy: float, _: Array) -> Array:
        pair = residual.reshape(diagonal.shape) / np.maximum(diagonal - energy + 0.3, 0.2)
        return (pair + sign * pair.T).ravel()

    # Every placing of the two electrons among the atoms lies in the span of these starts.
    low = np.eye(len(levels))[: integrals.molecule.natm + 1]
    pairs = (combinations_with_replacement if sign > 0 else combinations)(low, 2)
    starts = [(np.outer(p, q) + sign * np.outer(q, p)).ravel() for p, q in pairs]
    converged, energies, vectors = lib.davidson1(
        hamiltonian_times,
        starts,
        correction,
        1e-11,
        200,
        80,
        nroots=min(integrals.molecule.natm, len(starts)),
        verbose=0,
    )
    if not converged[0]:
        raise not_converged("the two-electron CI")
    pair = orbitals @ vectors[0].reshape(diagonal.shape) @ orbitals.T
    return replace(
        mp2,
        energy_hartree=energies[0] + integrals.nuclear_repulsion,
        multiplicity=multiplicity,
        gradient=lambda: _gradient(integrals, pair, energies[0]),
        dipole=lambda: dipole_of_density(integrals.molecule, integrals.atomic(2 * pair @ pair.T)),
        measured={},
        provenance=mp2.provenance | {"solver": "full CI", "frozen_orbitals": 0},
    )


def _gradient(integrals: Integrals, pair: Array, energy: float) -> Array:
    """The derivative of the Rayleigh quotient at fixed coefficients over atomic orbitals."""
    molecule = integrals.molecule
    density = integrals.atomic(2 * pair @ pair.T)
    weighted = energy * density - integrals.atomic(2 * pair @ integrals.core @ pair.T)
    pair = integrals.atomic(pair)
    exchange = jk.get_jk(molecule, pair, "ijkl,jl->ik", intor="int2e_ip1", comp=3)
    by_function = np.sum(2 * molecule.intor("int1e_ipovlp") * weighted - 4 * exchange * pair, axis=2)
    core = rhf.Gradients(hf.RHF(molecule)).hcore_generator()
    by_atom = [
        np.sum(core(atom) * density, axis=(1, 2)) + by_function[:, integrals.owners == atom].sum(axis=1)
        for atom in range(molecule.natm)
    ]
    return (by_atom + rhf.grad_nuc(molecule)) / ANGSTROM_PER_BOHR
