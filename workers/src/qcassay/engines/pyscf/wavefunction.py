"""One chain for HF, MP2, CCSD and CCSD(T). Close states go along it together, and each level takes its own lowest."""

from collections.abc import Iterator
from dataclasses import replace

from qcassay.core.structure import Structure
from qcassay.core.units import KCAL_MOL_PER_HARTREE
from qcassay.engines.pyscf import competing_states, two_electrons
from qcassay.engines.pyscf.basis import BasisSet
from qcassay.engines.pyscf.correlation import Correlated
from qcassay.engines.pyscf.references import References, find_references
from qcassay.engines.pyscf.search.determinant import Determinant
from qcassay.engines.pyscf.solvers import check_against_search_basis, mean_field_solution
from qcassay.engines.pyscf.specification import SCALED_MP2, Level, Reference
from qcassay.engines.pyscf.workspace import Workspace
from qcassay.engines.spins import spin_tilted_energy
from qcassay.methods import Solution
from qcassay.methods.names import WAVEFUNCTION_LEVELS
from qcassay.methods.solution import not_converged

# MP2 and gradients err with about a tenth of the square root of these, in hartree.
_DESCENT, _TIGHT_DESCENT = 1e-10, 1e-13


def solve(work: Workspace, structure: Structure, basis: BasisSet, level: Level, needs_derivatives: bool) -> Solution:
    if scales := SCALED_MP2.get(level.name):
        mp2 = solve(work, structure, basis, replace(level, name="mp2"), needs_derivatives)
        opposite, same = (mp2.provenance.get(f"mp2_{part}_hartree", 0.0) for part in scales._fields)
        change = (scales.opposite_spin - 1) * opposite + (scales.same_spin - 1) * same
        return replace(mp2, energy_hartree=mp2.energy_hartree + change, gradient=None, dipole=None)

    hartree_fock = replace(level, name="hf")
    chain = work.shared.once(
        ("chain", hartree_fock), lambda: _chain(work, structure, basis, hartree_fock, needs_derivatives)
    )
    for name in WAVEFUNCTION_LEVELS[: WAVEFUNCTION_LEVELS.index(level.name) + 1]:
        solution = work.shared.once(("level", level.reference, name), lambda: next(chain))
    return solution


def _chain(
    work: Workspace, structure: Structure, basis: BasisSet, level: Level, needs_derivatives: bool
) -> Iterator[Solution]:
    """A solution for each level, worked out when it is asked for."""
    is_tight = needs_derivatives or work.integrals(structure, basis).fit is None
    references = find_references(work, structure, basis, level, _TIGHT_DESCENT if is_tight else _DESCENT)
    search, lowest = references.search, references.determinants[0]
    lowest = competing_states.tightened(search, lowest) if search else lowest
    check_against_search_basis(references, lowest)
    best = mean_field_solution(references, lowest)
    yield replace(best, measured=best.measured | _koopmans(structure, lowest))

    main, extra = _competitors(references, lowest, level.reference)
    states = [Correlated(structure, references, each, needs_derivatives) for each in main + extra if each.converged]
    lost = sum(not each.converged for each in main)
    optional = states[len(main) - lost :]
    for name in WAVEFUNCTION_LEVELS[1:]:
        if name == "ccsd" and search and _is_full_ci(references):
            exact = min(two_electrons.solve(search, best), key=spin_tilted_energy)
            yield from (exact, exact)
            return
        close = [state for state in states if _is_close(name, state.solution, best)]
        if name == "ccsd" and search and search.is_projected and len(close) > 1:
            close = competing_states.screened(search, close)
        states = [state for state in close if state.advance(name)]
        failed = [state for state in close if state not in states + optional]
        lost += len(failed)
        # (T) overshoots on a determinant that is not the lowest of its spin, so there it counts against the state.
        ranks = {
            state: spin_tilted_energy(state.solution) + 2 * abs(state.triples) * (state in optional)
            for state in states + failed
        }
        # A state that failed still has its MP2 energy. If that is the lowest, no other can stand in for it.
        if (winner := min(ranks, key=ranks.__getitem__, default=None)) is None or winner in failed:
            raise not_converged("CCSD", max(lost, 1))
        best = winner.solution
        yield replace(best, measured=best.measured | {"not_converged": lost})


def _competitors(
    references: References, lowest: Determinant, reference: Reference
) -> tuple[list[Determinant], list[Determinant]]:
    """The states that go on to correlation, and further ones whose failure does not matter."""
    if (search := references.search) is None:
        return references.determinants, []
    main = [lowest, *competing_states.other_spins(search, lowest)]
    if reference == "unrestricted":
        return main, []
    return [*main, *competing_states.symmetric_saddles(search, main)], competing_states.other_arrangements(search)


def _is_full_ci(references: References) -> bool:
    integrals = references.field.integrals
    return integrals.molecule.nelectron == 2 and not (integrals.fit or integrals.solvent)


def _is_close(level: str, solution: Solution, best: Solution) -> bool:
    window = competing_states.window(level, solution.multiplicity or 1, best.multiplicity or 1)
    return solution.energy_hartree - best.energy_hartree < window


def _koopmans(structure: Structure, determinant: Determinant) -> dict[str, float]:
    """An occupied level above zero proves that HF does not bind an anion, with no need for the neutral's energy."""
    if structure.charge >= 0 or determinant.levels is None:
        return {}
    return {"unbound_anion": determinant.levels[determinant.occupied].max() * KCAL_MOL_PER_HARTREE}
