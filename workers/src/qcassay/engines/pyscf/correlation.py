"""MP2, CCSD and (T) on one determinant, through PySCF."""

import importlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from pyscf import cc, df, lib, mp
from pyscf.ao2mo import _ao2mo
from pyscf.cc import dfccsd, dfuccsd
from pyscf.mp import dfmp2, dfump2
from scipy.linalg import cholesky, solve_triangular

from qcassay.core.environment import memory_limit_mb
from qcassay.core.structure import Structure
from qcassay.core.units import ANGSTROM_PER_BOHR, KCAL_MOL_PER_HARTREE
from qcassay.engines.arrays import Array
from qcassay.engines.pyscf.amplitudes import particle_ladder, solve_amplitudes, store_ladder_integrals
from qcassay.engines.pyscf.basis import FitPurpose
from qcassay.engines.pyscf.dipoles import relaxed_dipole
from qcassay.engines.pyscf.fields.mean_field import MeanField
from qcassay.engines.pyscf.references import References
from qcassay.engines.pyscf.search.determinant import Determinant
from qcassay.engines.pyscf.shared_work import has_room_for
from qcassay.engines.pyscf.solvers import as_solver, mean_field_solution

# Beyond this many orbitals the integrals over four virtual orbitals are never stored.
_MAX_INCORE_ORBITALS = 64
_FEW_ELECTRONS = 7
# With less than this share of the memory free, what was kept to speed up the SCF is given up.
_ROOM_FOR_AMPLITUDES = 0.45


class SecondOrder(NamedTuple):
    """In hartree. `solver` is None where nothing can be excited."""

    opposite_spin: float = 0.0
    same_spin: float = 0.0
    solver: Any = None


def second_order(
    structure: Structure, references: References, determinant: Determinant, with_amplitudes: bool = False
) -> SecondOrder:
    """MP2's doubles on these orbitals and levels, which may be a functional's."""
    frozen = _frozen(structure, references, determinant)
    if _excitable(determinant, frozen) < 2:
        return SecondOrder()
    kinds = (mp.mp2.RMP2, mp.ump2.UMP2), (dfmp2.DFRMP2, dfump2.DFUMP2)
    solver = _correlation_solver(kinds, "mp2", references, determinant, frozen)
    is_fitted_closed_shell = references.field.integrals.fit and determinant.is_restricted
    integrals = solver.ao2mo(ovL=_fitted_excitations(solver)) if is_fitted_closed_shell else None
    solver.kernel(eris=integrals, with_t2=with_amplitudes)
    return SecondOrder(float(solver.e_corr_os), float(solver.e_corr_ss), solver)


def _fitted_excitations(solver: Any) -> Array | None:
    """(ia, P): the fitted integrals of MP2, without a copy that takes a third of PySCF's time for them.

    None leaves them to PySCF, which also copes with little memory and with a fitting set that is linearly dependent.
    """
    molecule, (_, occupied, virtual, _) = solver.mol, solver.split_mo_coeff()
    fitting = df.addons.make_auxmol(molecule, solver.with_df.auxbasis)
    if not has_room_for(8 * fitting.nao * molecule.nao**2):
        return None
    try:
        metric = cholesky(fitting.intor("int2c2e"), lower=True)
    except np.linalg.LinAlgError:
        return None
    orbitals, count = np.asfortranarray(np.hstack([occupied, virtual])), occupied.shape[1]
    atomic = df.incore.aux_e2(molecule, fitting, aosym="s2ij").T
    excitations = _ao2mo.nr_e2(atomic, orbitals, (0, count, count, orbitals.shape[1]), aosym="s2")
    return solve_triangular(metric, excitations, lower=True, check_finite=False).T


class Correlated:
    """`solution` is that of the last level reached. Core orbitals are frozen unless the basis is made for them."""

    def __init__(
        self, structure: Structure, references: References, determinant: Determinant, needs_derivatives: bool
    ) -> None:
        self.determinant = determinant
        self.triples = 0.0
        self.solution = mean_field_solution(references, determinant)
        self._structure, self._references = structure, references
        integrals = references.field.integrals
        self._is_differentiable = not (integrals.fit or integrals.solvent or determinant.is_spin_pure)
        self._needs_derivatives = needs_derivatives and self._is_differentiable
        self._frozen = _frozen(structure, references, determinant)
        self._excitable = _excitable(determinant, self._frozen)
        self._record(frozen_orbitals=self._frozen)

    def advance(self, level: str) -> bool:
        """Go on to the next level; False if that does not converge."""
        if self._excitable < (3 if level == "ccsd(t)" else 2):
            return True
        return {"mp2": self._mp2, "ccsd": self._ccsd, "ccsd(t)": self._triples}[level]()

    def _mp2(self) -> bool:
        occupied, size = self.determinant.electrons[0] - self._frozen, self._references.field.integrals.size
        # The amplitudes show multireference character, which a plain closed shell does not have, at twice the cost.
        is_doubtful = self._references.kind != "closed shell" and has_room_for(24 * (occupied * size) ** 2)
        parts = second_order(
            self._structure, self._references, self.determinant, is_doubtful or self._needs_derivatives
        )
        self._record(mp2_opposite_spin_hartree=parts.opposite_spin, mp2_same_spin_hartree=parts.same_spin)
        measured = {}
        if is_doubtful:
            densities = [parts.solver.make_rdm1() / 2] if self.determinant.is_restricted else parts.solver.make_rdm1()
            occupations = np.linalg.eigvalsh(np.array(densities))
            deviation = float(np.minimum(np.abs(occupations), np.abs(1 - occupations)).max())
            self._record(mp2_density_deviation=round(deviation, 4))
            measured["mp2_density_deviation"] = deviation
        self._reach(parts.opposite_spin + parts.same_spin + self._singles(), "mp2", parts.solver, **measured)
        return True

    def _singles(self) -> float:
        """−Σ F_ai² / (ε_a − ε_i), which only a restricted open shell has."""
        state = self.determinant
        if not state.is_spin_pure:
            return 0.0
        fock = state.orbitals.mT @ self._references.field(state.densities[None])[1][0] @ state.orbitals
        active = state.occupied & (np.arange(fock.shape[-1]) >= self._frozen)
        pairs, levels = ~state.occupied[:, :, None] & active[:, None], np.asarray(state.levels)
        return -float(np.sum(fock[pairs] ** 2 / (levels[:, :, None] - levels[:, None])[pairs]))

    def _ccsd(self) -> bool:
        kinds = (cc.ccsd.CCSD, cc.uccsd.UCCSD), (dfccsd.RCCSD, dfuccsd.UCCSD)
        solver = _correlation_solver(kinds, "ccsd", self._references, self.determinant, self._frozen)
        solver.async_io = False
        if self._references.field.integrals.fit is None:
            self._choose_exact_algorithm(solver)
        self._integrals = solver.ao2mo()
        if isinstance(solver, dfccsd.RCCSD):
            store_ladder_integrals(self._integrals)
        converged, rescues = solve_amplitudes(solver, self._integrals)
        if rescues:
            self._record(rescues=[*self.solution.provenance.get("rescues", ()), *rescues])
        if converged:
            self._ccsd_solver = solver
            self._reach(solver.e_corr, "ccsd", solver)
        return converged

    def _choose_exact_algorithm(self, solver: Any) -> None:
        stored, restricted = solver._scf._eri, self.determinant.is_restricted
        solver.incore_complete = solver.mol.nao <= _MAX_INCORE_ORBITALS
        # PySCF's gradients need the stored integrals.
        solver.direct = not (solver.incore_complete or self._needs_derivatives)
        if not solver.incore_complete:
            solver._scf._eri = None
        if solver.direct and stored is not None and not restricted and self._excitable <= _FEW_ELECTRONS:
            solver._add_vvvv = partial(particle_ladder, stored)

    def _triples(self) -> bool:
        solver = self._ccsd_solver
        triples = self.triples = solver.ccsd_t(eris=self._integrals)
        share = abs(triples / (solver.e_corr + triples)) if abs(triples) * KCAL_MOL_PER_HARTREE > 1 else 0.0
        self._reach(solver.e_corr + triples, "ccsd_t", solver, large_triples=share)
        return True

    def _reach(self, correlation_energy: float, gradient_module: str, solver: Any, **measured: float) -> None:
        def derivative(of: Callable[[Any], Array]) -> Array:
            module = importlib.import_module(
                f"pyscf.grad.{'' if self.determinant.is_restricted else 'u'}{gradient_module}"
            )
            # PySCF's response solver warns of residuals near 1e-9, whatever the verbosity.
            with lib.temporary_env(lib.logger.Logger, warn=lambda *_: None):
                return of(module.Gradients(solver))

        gradient = partial(derivative, lambda gradients: gradients.kernel() / ANGSTROM_PER_BOHR)
        self.solution = replace(
            self.solution,
            energy_hartree=self.determinant.energy + correlation_energy,
            gradient=gradient if self._needs_derivatives else None,
            dipole=partial(derivative, relaxed_dipole) if self._needs_derivatives else None,
            measured=self.solution.measured | measured,
        )

    def _record(self, **provenance: object) -> None:
        self.solution = replace(self.solution, provenance=self.solution.provenance | provenance)


def _correlation_solver(
    kinds: tuple[tuple[Any, Any], tuple[Any, Any]],
    purpose: FitPurpose,
    references: References,
    determinant: Determinant,
    frozen: int,
) -> Any:
    """`kinds` are PySCF's restricted and unrestricted classes, for exact and then for fitted integrals."""
    integrals = references.field.integrals
    if not has_room_for(_ROOM_FOR_AMPLITUDES * memory_limit_mb() * 2**20):
        integrals.shared.release("speed")
    reference = as_solver(MeanField(integrals, None), determinant, in_solvent=False)
    if continuum := integrals.continuum:
        # The solvent stays as the determinant polarised it, and so is part of the Fock matrix.
        reaction_field = continuum(integrals.atomic(determinant.densities.sum(axis=0))[None])[1][0]
        core = reference.get_hcore() + reaction_field
        reference.get_hcore = lambda *_: core
    solver = kinds[integrals.fit is not None][not determinant.is_restricted](reference, frozen=frozen or None)
    # PySCF would build a Fock matrix only to report the energy that is known.
    solver.get_e_hf = lambda *_, **__: determinant.energy
    if integrals.fit:
        solver.with_df = df.DF(reference.mol, integrals.fitting_basis(purpose))
    return solver


def _frozen(structure: Structure, references: References, determinant: Determinant) -> int:
    return references.field.integrals.basis.frozen_orbitals(replace(structure, multiplicity=determinant.multiplicity))


def _excitable(determinant: Determinant, frozen: int) -> int:
    """The most electrons that can be excited at once. PySCF cannot cope with a level that has nothing to do."""
    size = determinant.orbitals.shape[-1]
    return sum(min(count - frozen, size - count) for count in determinant.electrons)
