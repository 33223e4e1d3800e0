"""One chain for HF, MP2, CCSD and CCSD(T). Close states go along it together, and each level takes its own lowest."""

from collections.abc import Iterator
from dataclasses import replace

from qcassay.core.method import Method
from qcassay.core.structure import Structure
from qcassay.core.units import KCAL_MOL_PER_HARTREE
from qcassay.workers.engines import two_electrons
from qcassay.workers.engines.correlation import Correlated
from qcassay.workers.engines.pyscf_solver import check_against_search_basis, mean_field_solution
from qcassay.workers.engines.solution import Solution, not_converged
from qcassay.workers.search.determinant import Determinant
from qcassay.workers.search.ground_state import Search
from qcassay.workers.search.minimise import minimise_with_rescues
from qcassay.workers.search.stability import lowest_mode

# How far above the lowest, in kcal/mol, a state may lie and still go on to each level: one of no higher spin, and one
# of higher spin. Paired electrons gain far more from correlation, so the first window is the wider.
_WINDOWS = {"mp2": (60, 10), "ccsd": (15, 3), "ccsd(t)": (5, 1)}
# MP2 and gradients err with the square root of this, in hartree.
_TIGHT = 1e-13


def solve(structure: Structure, method: Method, gradient: bool, *_: object) -> Iterator[tuple[str, Solution]]:
    search = Search(structure, str(method.basis), None)
    lowest = minimise_with_rescues(search.field, search.lowest(), _TIGHT)
    check_against_search_basis(search, lowest)
    hf = mean_field_solution(search, lowest)
    yield "hf", replace(hf, measured=hf.measured | _koopmans(structure, lowest))

    references = [lowest, *_rivals(search, lowest)]
    states = [Correlated(search, each, str(method.basis), gradient) for each in references if each.converged]
    lost = len(references) - len(states)
    for level in _WINDOWS:
        best = min((state.solution for state in states), key=_rank)
        if level == "ccsd" and search.field.integrals.molecule.nelectron == 2:
            exact = min(two_electrons.solve(search, best), key=_rank)
            yield from (("ccsd", exact), ("ccsd(t)", exact))
            return
        close = [state for state in states if _is_close(level, state.solution, best)]
        states = [state for state in close if state.advance(level)]
        lost += len(close) - len(states)
        # A state that did not converge still has its MP2 energy. If that is the lowest, no other can stand in.
        if (winner := min(close, key=lambda state: _rank(state.solution))) not in states:
            raise not_converged("CCSD", lost)
        best = winner.solution
        yield level, replace(best, measured=best.measured | {"not_converged": lost})


def _rivals(search: Search, lowest: Determinant) -> Iterator[Determinant]:
    """The best state of each other close spin, and the closed shell that a broken-symmetry singlet came from."""
    first = search.candidates[0]
    others = {
        each.multiplicity: each for each in reversed(search.candidates) if each.multiplicity != lowest.multiplicity
    }
    singlet = lowest if lowest.multiplicity == 1 else None
    for multiplicity, candidate in others.items():
        if candidate.energy - first.energy < _window("mp2", multiplicity, lowest.multiplicity):
            rival = minimise_with_rescues(search.field, search.settle([candidate]), _TIGHT)
            singlet = rival if multiplicity == 1 else singlet
            yield rival
    if singlet and not singlet.is_restricted:
        closed = search.closed_shell(singlet, ceiling=lowest.energy + _window("mp2", 1, 1))
        if closed:
            closed = minimise_with_rescues(search.field, closed, _TIGHT)
            yield replace(closed, curvature=lowest_mode(search.field, closed)[0])


def _window(level: str, multiplicity: int, lowest_multiplicity: int) -> float:
    return _WINDOWS[level][multiplicity > lowest_multiplicity] / KCAL_MOL_PER_HARTREE


def _is_close(level: str, solution: Solution, best: Solution) -> bool:
    return solution.energy_hartree - best.energy_hartree < _window(level, solution.multiplicity, best.multiplicity)


def _rank(solution: Solution) -> float:
    """Among degenerate states the lowest spin is taken, so that rounding does not choose the multiplicity."""
    return solution.energy_hartree + 1e-7 * solution.multiplicity


def _koopmans(structure: Structure, determinant: Determinant) -> dict[str, float]:
    """An occupied level above zero proves that HF does not bind an anion, with no need for the neutral's energy."""
    if structure.charge >= 0 or determinant.levels is None:
        return {}
    return {"unbound_anion": determinant.levels[determinant.occupied].max() * KCAL_MOL_PER_HARTREE}
