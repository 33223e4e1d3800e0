"""Dipole moments in debye, about the origin of the coordinates."""

from typing import Any

import numpy as np
from pyscf import gto, lib

from qcassay.core.units import DEBYE_PER_E_BOHR
from qcassay.engines.arrays import Array


def dipole_of_density(molecule: gto.Mole, density: Array) -> Array:
    """`density` is that of both spins, over atomic orbitals."""
    return _with_nuclei(molecule, np.einsum("xij,ij->x", molecule.intor("int1e_r"), density))


def relaxed_dipole(gradients: Any) -> Array:
    """The derivative of a correlated energy with respect to a field, from its PySCF `Gradients`.

    PySCF keeps the relaxed density to itself, but contracts it with each atom's derivative of the core Hamiltonian.
    The true gradients sum to zero, so with r added to one atom's they sum to the electrons' ⟨r⟩.
    """
    mean_field, molecule = gradients.base._scf, gradients.mol
    probe, positions = mean_field.nuc_grad_method(), molecule.intor("int1e_r")
    core_derivative = probe.hcore_generator(molecule)
    probe.hcore_generator = lambda _: lambda atom: core_derivative(atom) + (atom == 0) * positions
    with lib.temporary_env(mean_field, nuc_grad_method=lambda: probe):
        return _with_nuclei(molecule, gradients.kernel().sum(axis=0))


def _with_nuclei(molecule: gto.Mole, electronic_position: Array) -> Array:
    return (molecule.atom_charges() @ molecule.atom_coords() - electronic_position) * DEBYE_PER_E_BOHR
