"""One chain for HF, MP2, CCSD and CCSD(T). Close states go along it together, and each level takes its own lowest."""

from collections.abc import Iterator
from dataclasses import replace

from qcassay.core.structure import Structure
from qcassay.core.units import KCAL_MOL_PER_HARTREE
from qcassay.methods.method import WAVEFUNCTION_CHAIN, Method
from qcassay.workers.engines import rivals, two_electrons
from qcassay.workers.engines.correlation import Correlated
from qcassay.workers.engines.pyscf_solver import check_against_search_basis, mean_field_solution
from qcassay.workers.engines.solution import Solution, not_converged
from qcassay.workers.search.determinant import Determinant
from qcassay.workers.search.ground_state import Search


def solve(structure: Structure, method: Method, gradient: bool, *_: object) -> Iterator[tuple[str, Solution]]:
    search = Search(structure, str(method.basis), None)
    lowest = rivals.tightened(search, search.lowest())
    check_against_search_basis(search, lowest)
    hf = mean_field_solution(search, lowest)
    yield "hf", replace(hf, measured=hf.measured | _koopmans(structure, lowest))

    main = [lowest, *rivals.other_spins(search, lowest)]
    references = main + rivals.other_arrangements(search)
    states = [Correlated(search, each, str(method.basis), gradient) for each in references if each.converged]
    lost = sum(not each.converged for each in main)
    optional = states[len(main) - lost :]
    best = hf
    for level in WAVEFUNCTION_CHAIN[1:]:
        if level == "ccsd" and search.field.integrals.molecule.nelectron == 2:
            exact = min(two_electrons.solve(search, best), key=Solution.rank)
            yield from (("ccsd", exact), ("ccsd(t)", exact))
            return
        close = [state for state in states if _is_close(level, state.solution, best)]
        if level == "ccsd" and search.is_projected and len(close) > 1:
            close = rivals.screened(search, close)
        states = [state for state in close if state.advance(level)]
        failed = [state for state in close if state not in states + optional]
        lost += len(failed)
        # (T) overshoots on a determinant that is not the lowest of its spin, so there it counts against the state.
        ranks = {
            state: state.solution.rank() + 2 * abs(state.triples) * (state in optional) for state in states + failed
        }
        # A state that failed still has its MP2 energy. If that is the lowest, no other can stand in for it.
        if (winner := min(ranks, key=ranks.__getitem__, default=None)) is None or winner in failed:
            raise not_converged("CCSD", max(lost, 1))
        best = winner.solution
        yield level, replace(best, measured=best.measured | {"not_converged": lost})


def _is_close(level: str, solution: Solution, best: Solution) -> bool:
    return solution.energy_hartree - best.energy_hartree < rivals.window(
        level, solution.multiplicity, best.multiplicity
    )


def _koopmans(structure: Structure, determinant: Determinant) -> dict[str, float]:
    """An occupied level above zero proves that HF does not bind an anion, with no need for the neutral's energy."""
    if structure.charge >= 0 or determinant.levels is None:
        return {}
    return {"unbound_anion": determinant.levels[determinant.occupied].max() * KCAL_MOL_PER_HARTREE}
