"""A found determinant as a PySCF solver, which gives its gradient and its correlation."""

from typing import Any

import numpy as np
import pyscf

from qcassay.core.flags import RULES
from qcassay.core.units import ANGSTROM_PER_BOHR, KCAL_MOL_PER_HARTREE
from qcassay.engines.pyscf.dipoles import dipole_of_density
from qcassay.engines.pyscf.fields.continuum import cavity
from qcassay.engines.pyscf.fields.mean_field import MeanField
from qcassay.engines.pyscf.fields.quadrature import build_grid
from qcassay.engines.pyscf.references import References
from qcassay.engines.pyscf.search.determinant import Determinant
from qcassay.engines.spins import spin_measures
from qcassay.methods.solution import AnomalyError, Solution, not_converged


def as_solver(field: MeanField, determinant: Determinant, in_solvent: bool = True) -> Any:
    """As if PySCF had converged it: restricted for a closed shell, and unrestricted otherwise."""
    integrals, functional = field.integrals, field.functional
    molecule = integrals.molecule.copy()
    molecule.spin = determinant.multiplicity - 1
    restricted = determinant.is_restricted
    if functional is None:
        solver = (pyscf.scf.hf.RHF if restricted else pyscf.scf.uhf.UHF)(molecule)
    else:
        solver = (pyscf.dft.rks.RKS if restricted else pyscf.dft.uks.UKS)(molecule, functional.xc)
        solver.grids, solver.nlcgrids = build_grid(molecule, "final"), build_grid(molecule, "final", is_nonlocal=True)
        solver.nlc = "" if functional.vv10 else False
        solver.disp, solver.gcp = functional.dispersion or False, functional.gcp or False
    spins = 0 if restricted else slice(2)
    solver.mo_coeff = (integrals.frame @ determinant.orbitals)[spins]
    solver.mo_energy = np.asarray(determinant.levels)[spins]
    solver.mo_occ = determinant.occupied[spins] * (2.0 if restricted else 1.0)
    solver.e_tot, solver.converged = determinant.energy, True
    if integrals.fit:
        # A range-separated gradient sets ω on the fit's molecule, and expects the solver's to follow.
        solver = solver.density_fit(with_df=integrals.fit.tensor().copy().set(mol=molecule))
    else:
        solver._eri = integrals.repulsion()
    return solver.PCM(cavity(molecule, integrals.solvent.permittivity)) if integrals.solvent and in_solvent else solver


def mean_field_solution(references: References, determinant: Determinant) -> Solution:
    """A restricted open shell has no gradient here, since PySCF's unrestricted one does not hold for it."""
    if not determinant.converged:
        raise not_converged("the SCF")
    integrals, solver = references.field.integrals, as_solver(references.field, determinant)
    return Solution(
        determinant.energy + solver.get_dispersion() + solver.get_gcp(),
        determinant.multiplicity,
        gradient=None if determinant.is_spin_pure else lambda: solver.nuc_grad_method().kernel() / ANGSTROM_PER_BOHR,
        dipole=lambda: dipole_of_density(solver.mol, integrals.atomic(determinant.densities.sum(axis=0))),
        measured=_measured(references, determinant),
        provenance=_provenance(references, determinant),
    )


def check_against_search_basis(references: References, determinant: Determinant) -> None:
    if (search := references.search) and search.is_projected:
        rise = (determinant.energy - search.small_basis_energy()) * KCAL_MOL_PER_HARTREE
        if rise > RULES["large_basis_higher"].threshold:
            message = f"the energy is {rise:.1f} kcal/mol above that in the much smaller def2-SVP basis"
            raise AnomalyError(message, "large_basis_higher", rise)


def _measured(references: References, determinant: Determinant) -> dict[str, float]:
    measured = spin_measures(determinant.contamination, determinant.multiplicity)
    if determinant.multiplicity == 1 and references.kind != "exhaustive":
        measured["broken_symmetry"] = determinant.contamination
    return measured | {"unstable": determinant.curvature or 0}


def _provenance(references: References, determinant: Determinant) -> dict[str, Any]:
    integrals = references.field.integrals
    molecule = integrals.molecule
    provenance: dict[str, Any] = {"engine": f"PySCF {pyscf.__version__}", "search": references.kind}
    if determinant.multiplicity == 1 or determinant.is_spin_pure:
        provenance["restricted"] = determinant.is_restricted or determinant.is_spin_pure
    if integrals.fit:
        provenance["density_fitting"] = True
    if determinant.rescues:
        provenance["rescues"] = list(determinant.rescues)
    if molecule.has_ecp():
        provenance["ecp_electrons"] = sum(map(molecule.atom_nelec_core, range(molecule.natm)))
    return provenance
