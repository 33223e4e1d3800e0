"""One chain for HF, MP2, CCSD and CCSD(T). Close states go along it together, and each level takes its own lowest."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np

from qcassay.core.method import Method
from qcassay.core.protocol import SEARCH_BASIS
from qcassay.core.structure import Structure
from qcassay.core.units import KCAL_MOL_PER_HARTREE
from qcassay.workers.engines import two_electrons
from qcassay.workers.engines.correlation import Correlated
from qcassay.workers.engines.pyscf_solver import check_against_search_basis, mean_field_solution
from qcassay.workers.engines.solution import Solution, not_converged
from qcassay.workers.search.determinant import Determinant
from qcassay.workers.search.ground_state import REORDERED_BY_CORRELATION, Search
from qcassay.workers.search.minimise import minimise_with_rescues
from qcassay.workers.search.stability import lowest_mode

# How far above the lowest, in kcal/mol, a state may lie and still go on to each level: one of no higher spin, and one
# of higher spin. Paired electrons gain far more from correlation, so the first window is the wider.
_WINDOWS = {"mp2": (60, 10), "ccsd": (15, 3), "ccsd(t)": (5, 1)}
# MP2 and gradients err with the square root of this, in hartree.
_TIGHT = 1e-13
_MAX_ARRANGEMENTS = 4
# The share of a difference between two states' correlation that a larger basis may change.
_BASIS_DOUBT = 0.3


def solve(structure: Structure, method: Method, gradient: bool, *_: object) -> Iterator[tuple[str, Solution]]:
    search = Search(structure, str(method.basis), None)
    lowest = minimise_with_rescues(search.field, search.lowest(), _TIGHT)
    check_against_search_basis(search, lowest)
    hf = mean_field_solution(search, lowest)
    yield "hf", replace(hf, measured=hf.measured | _koopmans(structure, lowest))

    main = [lowest, *_rivals(search, lowest)]
    references = main + [_settled(search, each) for each in _other_arrangements(search)]
    states = [Correlated(search, each, str(method.basis), gradient) for each in references if each.converged]
    lost = sum(not each.converged for each in main)
    optional = states[len(main) - lost :]
    best = hf
    for level in _WINDOWS:
        if level == "ccsd" and search.field.integrals.molecule.nelectron == 2:
            exact = min(two_electrons.solve(search, best), key=Solution.rank)
            yield from (("ccsd", exact), ("ccsd(t)", exact))
            return
        close = [state for state in states if _is_close(level, state.solution, best)]
        if level == "ccsd" and search.is_projected and len(close) > 1:
            close = _screened(search, close)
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


def _settled(search: Search, candidate: Determinant) -> Determinant:
    return minimise_with_rescues(search.field, search.settle([candidate]), _TIGHT)


def _rivals(search: Search, lowest: Determinant) -> Iterator[Determinant]:
    """The best state of each other close spin, and the closed shell behind a broken-symmetry singlet."""
    others = [_settled(search, candidate) for candidate in _other_spins(search, lowest)]
    yield from others
    singlet = next((each for each in (lowest, *others) if each.multiplicity == 1), None)
    if singlet and not singlet.is_restricted:
        closed = search.closed_shell(singlet, ceiling=lowest.energy + _window("mp2", 1, 1))
        if closed:
            closed = minimise_with_rescues(search.field, closed, _TIGHT)
            yield replace(closed, curvature=lowest_mode(search.field, closed)[0])


def _other_spins(search: Search, lowest: Determinant) -> list[Determinant]:
    best_of_each = {each.multiplicity: each for each in reversed(search.candidates)}
    return [
        candidate
        for multiplicity, candidate in best_of_each.items()
        if multiplicity != lowest.multiplicity
        and candidate.energy - search.candidates[0].energy < _window("mp2", multiplicity, lowest.multiplicity)
    ]


def _other_arrangements(search: Search) -> list[Determinant]:
    """In an ion, HF pins the charge and the spins around it, and CCSD cannot move both from a poor start."""
    molecule = search.field.integrals.molecule
    if molecule.charge == 0 or molecule.nelectron < 3:
        return []
    bar = search.candidates[0].energy + REORDERED_BY_CORRELATION
    low_spin = [each for each in search.candidates if each.electrons == search.states[0] and each.energy < bar]
    return low_spin[1:_MAX_ARRANGEMENTS]


def _screened(search: Search, states: list[Correlated]) -> list[Correlated]:
    """The states that CCSD may favour, going by what it adds to MP2 in the search basis, where it costs little."""
    small = search.in_search_basis()
    gains = np.zeros(len(states))
    for index, state in enumerate(states):
        start = small.field.integrals.projected(state.determinant, search.field.integrals)
        if not (reference := minimise_with_rescues(small.field, start, _TIGHT)).converged:
            return states
        trial = Correlated(small, reference, SEARCH_BASIS, gradient=False)
        trial.advance("mp2")
        before = trial.solution.energy_hartree
        if not trial.advance("ccsd"):
            return states
        gains[index] = trial.solution.energy_hartree - before
    estimates = gains + [state.solution.rank() for state in states]
    best = estimates.argmin()
    doubts = _BASIS_DOUBT * np.abs(gains - gains[best])
    return list(compress(states, estimates - estimates[best] <= doubts))


def _window(level: str, multiplicity: int, lowest_multiplicity: int) -> float:
    return _WINDOWS[level][multiplicity > lowest_multiplicity] / KCAL_MOL_PER_HARTREE


def _is_close(level: str, solution: Solution, best: Solution) -> bool:
    return solution.energy_hartree - best.energy_hartree < _window(level, solution.multiplicity, best.multiplicity)


def _koopmans(structure: Structure, determinant: Determinant) -> dict[str, float]:
    """An occupied level above zero proves that HF does not bind an anion, with no need for the neutral's energy."""
    if structure.charge >= 0 or determinant.levels is None:
        return {}
    return {"unbound_anion": determinant.levels[determinant.occupied].max() * KCAL_MOL_PER_HARTREE}
