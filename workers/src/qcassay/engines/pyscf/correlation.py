"""MP2, CCSD and (T) on one determinant, through PySCF."""

import importlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from pyscf import cc, lib, mp

from qcassay.core.units import ANGSTROM_PER_BOHR, KCAL_MOL_PER_HARTREE
from qcassay.engines.arrays import Array
from qcassay.engines.pyscf.amplitudes import particle_ladder, solve_amplitudes
from qcassay.engines.pyscf.basis import frozen_orbitals
from qcassay.engines.pyscf.dipoles import relaxed_dipole
from qcassay.engines.pyscf.mean_field import as_solver, mean_field_solution
from qcassay.engines.pyscf.search.determinant import Determinant
from qcassay.engines.pyscf.search.ground_state import Search

# Beyond this many orbitals the integrals over four virtual orbitals are never stored.
_MAX_INCORE_ORBITALS = 64
_FEW_ELECTRONS = 7


class Correlated:
    """`solution` is that of the last level reached. Core orbitals are frozen unless the basis is made for them."""

    def __init__(self, search: Search, determinant: Determinant, basis: str, needs_derivatives: bool) -> None:
        self.determinant = determinant
        self.triples = 0.0
        self.solution = mean_field_solution(search, determinant)
        self._solver = as_solver(search, determinant)
        self._restricted = determinant.is_restricted
        self._needs_derivatives = needs_derivatives
        self._frozen = frozen_orbitals(replace(search.structure, multiplicity=determinant.multiplicity), basis)
        size = search.field.integrals.size
        # The most electrons that can be excited at once. PySCF cannot cope with a level that has nothing to do.
        self._excitable = sum(min(count - self._frozen, size - count) for count in determinant.electrons)
        self._record(frozen_orbitals=self._frozen)

    def advance(self, level: str) -> bool:
        """Go on to the next level; False if that does not converge."""
        if self._excitable < (3 if level == "ccsd(t)" else 2):
            return True
        return {"mp2": self._mp2, "ccsd": self._ccsd, "ccsd(t)": self._triples}[level]()

    def _mp2(self) -> bool:
        solver = mp.MP2(self._solver, frozen=self._frozen or None).run()
        densities = [solver.make_rdm1() / 2] if self._restricted else solver.make_rdm1()
        occupations = np.linalg.eigvalsh(np.array(densities))
        deviation = float(np.minimum(np.abs(occupations), np.abs(1 - occupations)).max())
        self._record(mp2_density_deviation=round(deviation, 4))
        self._reach(solver.e_corr, "mp2", solver, mp2_density_deviation=deviation)
        return True

    def _ccsd(self) -> bool:
        stored = self._solver._eri
        solver = cc.CCSD(self._solver, frozen=self._frozen or None)
        solver.async_io = False
        solver.incore_complete = self._solver.mol.nao <= _MAX_INCORE_ORBITALS
        # PySCF's gradients need the stored integrals.
        solver.direct = not (solver.incore_complete or self._needs_derivatives)
        if not solver.incore_complete:
            self._solver._eri = None
        if solver.direct and stored is not None and not self._restricted and self._excitable <= _FEW_ELECTRONS:
            solver._add_vvvv = partial(particle_ladder, stored)
        self._integrals = solver.ao2mo()
        converged, rescues = solve_amplitudes(solver, self._integrals)
        if rescues:
            self._record(rescues=[*self.solution.provenance.get("rescues", ()), *rescues])
        if converged:
            self._ccsd_solver = solver
            self._reach(solver.e_corr, "ccsd", solver)
        return converged

    def _triples(self) -> bool:
        solver = self._ccsd_solver
        triples = self.triples = solver.ccsd_t(eris=self._integrals)
        share = abs(triples / (solver.e_corr + triples)) if abs(triples) * KCAL_MOL_PER_HARTREE > 1 else 0.0
        self._reach(solver.e_corr + triples, "ccsd_t", solver, large_triples=share)
        return True

    def _reach(self, correlation_energy: float, gradient_module: str, solver: Any, **measured: float) -> None:
        def derivative(of: Callable[[Any], Array]) -> Array:
            module = importlib.import_module(f"pyscf.grad.{'' if self._restricted else 'u'}{gradient_module}")
            # PySCF's response solver warns of residuals near 1e-9, whatever the verbosity.
            with lib.temporary_env(lib.logger.Logger, warn=lambda *_: None):
                return of(module.Gradients(solver))

        self.solution = replace(
            self.solution,
            energy_hartree=self._solver.e_tot + correlation_energy,
            gradient=partial(derivative, lambda gradients: gradients.kernel() / ANGSTROM_PER_BOHR),
            dipole=partial(derivative, relaxed_dipole),
            measured=self.solution.measured | measured,
        )

    def _record(self, **provenance: object) -> None:
        self.solution = replace(self.solution, provenance=self.solution.provenance | provenance)
