"""What the DFT and wavefunction adapters share: a found determinant as a PySCF solver, and its checks."""

from typing import Any

import numpy as np
import pyscf

from qcassay.core.flags import RULES
from qcassay.core.units import ANGSTROM_PER_BOHR, KCAL_MOL_PER_HARTREE
from qcassay.engines.pyscf.dipoles import dipole_of_density
from qcassay.engines.pyscf.search.determinant import Determinant
from qcassay.engines.pyscf.search.fields import build_grids
from qcassay.engines.pyscf.search.ground_state import Search
from qcassay.engines.spins import spin_measures
from qcassay.methods.solution import AnomalyError, Solution, not_converged


def as_solver(search: Search, determinant: Determinant) -> Any:
    """As if PySCF had converged it: restricted for a closed shell, and unrestricted otherwise."""
    integrals, functional = search.field.integrals, search.field.functional
    molecule = integrals.molecule.copy()
    molecule.spin = determinant.multiplicity - 1
    restricted = determinant.is_restricted
    if functional is None:
        solver = (pyscf.scf.hf.RHF if restricted else pyscf.scf.uhf.UHF)(molecule)
    else:
        solver = (pyscf.dft.rks.RKS if restricted else pyscf.dft.uks.UKS)(molecule, functional.xc)
        solver.grids, solver.nlcgrids = build_grids(molecule, "final")
        solver.nlc, solver.disp = "" if functional.vv10 else False, functional.dispersion
    spins = 0 if restricted else slice(2)
    solver.mo_coeff = (integrals.frame @ determinant.orbitals)[spins]
    solver.mo_energy = np.asarray(determinant.levels)[spins]
    solver.mo_occ = determinant.occupied[spins] * (2.0 if restricted else 1.0)
    solver.e_tot, solver.converged, solver._eri = determinant.energy, True, integrals.repulsion()
    return solver


def mean_field_solution(search: Search, determinant: Determinant) -> Solution:
    if not determinant.converged:
        raise not_converged("the SCF")
    solver = as_solver(search, determinant)
    molecule = solver.mol
    measured = spin_measures(determinant.contamination, determinant.multiplicity) | {
        "unstable": determinant.curvature or 0
    }
    provenance: dict[str, Any] = {"engine": f"PySCF {pyscf.__version__}", "search": search.kind}
    if determinant.multiplicity == 1:
        provenance["restricted"] = determinant.is_restricted
    if determinant.rescues:
        provenance["rescues"] = list(determinant.rescues)
    if molecule.has_ecp():
        provenance["ecp_electrons"] = sum(map(molecule.atom_nelec_core, range(molecule.natm)))
    return Solution(
        determinant.energy + solver.get_dispersion(),
        determinant.multiplicity,
        gradient=lambda: solver.nuc_grad_method().kernel() / ANGSTROM_PER_BOHR,
        dipole=lambda: dipole_of_density(molecule, search.field.integrals.atomic(determinant.densities.sum(axis=0))),
        measured=measured,
        provenance=provenance,
    )


def check_against_search_basis(search: Search, determinant: Determinant) -> None:
    if search.is_projected:
        rise = (determinant.energy - search.small_basis_energy()) * KCAL_MOL_PER_HARTREE
        if rise > RULES["large_basis_higher"].threshold:
            message = f"the energy is {rise:.1f} kcal/mol above that in the much smaller def2-SVP basis"
            raise AnomalyError(message, "large_basis_higher", rise)
