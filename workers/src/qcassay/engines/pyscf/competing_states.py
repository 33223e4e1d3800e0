"""The states that correlation may put below the lowest Hartree-Fock determinant."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np

from qcassay.core.units import KCAL_MOL_PER_HARTREE
from qcassay.engines.pyscf.correlation import Correlated
from qcassay.engines.pyscf.references import References
from qcassay.engines.pyscf.search.determinant import Determinant
from qcassay.engines.pyscf.search.ground_state import REORDERED_BY_CORRELATION, Search
from qcassay.engines.pyscf.search.minimise import minimise_with_rescues
from qcassay.engines.pyscf.search.stability import lowest_mode
from qcassay.engines.pyscf.solvers import as_solver
from qcassay.engines.spins import spin_tilted_energy

# How far above the lowest, in kcal/mol, a state may lie and still go on to each level: one of no higher spin, and one
# of higher spin. Paired electrons gain far more from correlation, so the first window is the wider.
_WINDOWS = {"mp2": (60, 10), "ccsd": (15, 3), "ccsd(t)": (5, 1)}
# MP2 and gradients err with the square root of this, in hartree.
_TIGHT = 1e-13
_MAX_ARRANGEMENTS = 4
# The share of a difference between two states' correlation that a larger basis may change.
_BASIS_DOUBT = 0.3


def tightened(search: Search, determinant: Determinant) -> Determinant:
    return minimise_with_rescues(search.field, determinant, _TIGHT)


def window(level: str, multiplicity: int, lowest_multiplicity: int) -> float:
    """In hartree."""
    return _WINDOWS[level][multiplicity > lowest_multiplicity] / KCAL_MOL_PER_HARTREE


def other_spins(search: Search, lowest: Determinant) -> list[Determinant]:
    """The best state of each other close spin."""
    best_of_each = {each.multiplicity: each for each in reversed(search.candidates)}
    return [
        tightened(search, search.settle([candidate]))
        for multiplicity, candidate in best_of_each.items()
        if multiplicity != lowest.multiplicity
        and candidate.energy - search.candidates[0].energy < window("mp2", multiplicity, lowest.multiplicity)
    ]


def symmetric_saddles(search: Search, states: list[Determinant]) -> Iterator[Determinant]:
    """Those behind the broken-symmetry ones among these states, of which the first is the lowest."""
    lowest = states[0]
    singlet = next((each for each in states if each.multiplicity == 1), None)
    saddles = [_plain_scf(search, lowest)] if lowest.multiplicity > 1 and search.kind == "bounded" else []
    if singlet and not singlet.is_restricted:
        closed = search.closed_shell(singlet, ceiling=lowest.energy + window("mp2", 1, 1))
        saddles.append(closed and tightened(search, closed))
    for saddle in filter(None, saddles):
        yield replace(saddle, curvature=lowest_mode(search.field, saddle)[0])


def _plain_scf(search: Search, lowest: Determinant) -> Determinant | None:
    """Where PySCF's DIIS ends, if not on `lowest`. Unlike a minimiser it can hold a saddle, such as a charge shared
    between equal fragments, which MP2 often puts far lower."""
    solver, integrals = as_solver(search.field, lowest), search.field.integrals
    solver.set(mo_coeff=None, mo_occ=None, chkfile=None, conv_tol=1e-11).kernel()
    if not solver.converged or solver.e_tot < lowest.energy + 1e-6:
        return None
    orbitals = integrals.frame.T @ integrals.overlap @ np.array(solver.mo_coeff)
    return Determinant(orbitals, lowest.electrons, solver.e_tot, np.array(solver.mo_energy), converged=True)


def other_arrangements(search: Search) -> list[Determinant]:
    """In an ion, HF pins the charge and the spins around it, and CCSD cannot move both from a poor start."""
    molecule = search.field.integrals.molecule
    if molecule.charge == 0 or molecule.nelectron < 3:
        return []
    bar = search.candidates[0].energy + REORDERED_BY_CORRELATION
    low_spin = [each for each in search.candidates if each.electrons == search.states[0] and each.energy < bar]
    return [tightened(search, search.settle([each])) for each in low_spin[1:_MAX_ARRANGEMENTS]]


def screened(search: Search, states: list[Correlated]) -> list[Correlated]:
    """The states that CCSD may favour, going by what it adds to MP2 in the search basis, where it costs little."""
    small = search.in_search_basis()
    gains = np.zeros(len(states))
    for index, state in enumerate(states):
        start = small.field.integrals.projected(state.determinant, search.field.integrals)
        if not (reference := tightened(small, start)).converged:
            return states
        trial = Correlated(
            small.structure, References(small.field, [reference], small.kind), reference, needs_derivatives=False
        )
        trial.advance("mp2")
        before = trial.solution.energy_hartree
        if not trial.advance("ccsd"):
            return states
        gains[index] = trial.solution.energy_hartree - before
    estimates = gains + [spin_tilted_energy(state.solution) for state in states]
    best = estimates.argmin()
    doubts = _BASIS_DOUBT * np.abs(gains - gains[best])
    return list(compress(states, estimates - estimates[best] <= doubts))
