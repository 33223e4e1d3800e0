"""One chain for HF, MP2, CCSD and CCSD(T). Close states go along it together, and each level takes its own lowest."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from qcassay.core.calculation import Properties
from qcassay.core.structure import Structure
from qcassay.core.units import KCAL_MOL_PER_HARTREE
from qcassay.engines.pyscf import competing_states, two_electrons
from qcassay.engines.pyscf.correlation import Correlated
from qcassay.engines.pyscf.mean_field import check_against_search_basis, mean_field_solution
from qcassay.engines.pyscf.search.determinant import Determinant
from qcassay.engines.pyscf.search.ground_state import Search
from qcassay.engines.spins import spin_tilted_energy
from qcassay.methods import Model, Solution
from qcassay.methods.names import WAVEFUNCTION_LEVELS
from qcassay.methods.solution import not_converged


def solve(structure: Structure, models: Sequence[Model], properties: Properties) -> Iterator[Solution]:
    """Each level is charged for all those below it."""
    chain = _chain(structure, str(models[0].parts_of_name.basis), needs_derivatives=bool(properties))
    seconds = 0.0
    for model in models:
        started = time.process_time()
        solution = next(solution for level, solution in chain if level == model.parts_of_name.level)
        spent = time.process_time() - started
        yield replace(solution, extra_seconds=seconds)
        seconds += spent


def _chain(structure: Structure, basis: str, needs_derivatives: bool) -> Iterator[tuple[str, Solution]]:
    search = Search(structure, basis, None)
    lowest = competing_states.tightened(search, search.lowest())
    check_against_search_basis(search, lowest)
    hf = mean_field_solution(search, lowest)
    yield "hf", replace(hf, measured=hf.measured | _koopmans(structure, lowest))

    main = [lowest, *competing_states.other_spins(search, lowest)]
    references = main + competing_states.other_arrangements(search)
    states = [Correlated(search, each, basis, needs_derivatives) for each in references if each.converged]
    lost = sum(not each.converged for each in main)
    optional = states[len(main) - lost :]
    best = hf
    for level in WAVEFUNCTION_LEVELS[1:]:
        if level == "ccsd" and search.field.integrals.molecule.nelectron == 2:
            exact = min(two_electrons.solve(search, best), key=spin_tilted_energy)
            yield from (("ccsd", exact), ("ccsd(t)", exact))
            return
        close = [state for state in states if _is_close(level, state.solution, best)]
        if level == "ccsd" and search.is_projected and len(close) > 1:
            close = competing_states.screened(search, close)
        states = [state for state in close if state.advance(level)]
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
        yield level, replace(best, measured=best.measured | {"not_converged": lost})


def _is_close(level: str, solution: Solution, best: Solution) -> bool:
    return solution.energy_hartree - best.energy_hartree < competing_states.window(
        level, solution.multiplicity or 1, best.multiplicity or 1
    )


def _koopmans(structure: Structure, determinant: Determinant) -> dict[str, float]:
    """An occupied level above zero proves that HF does not bind an anion, with no need for the neutral's energy."""
    if structure.charge >= 0 or determinant.levels is None:
        return {}
    return {"unbound_anion": determinant.levels[determinant.occupied].max() * KCAL_MOL_PER_HARTREE}
