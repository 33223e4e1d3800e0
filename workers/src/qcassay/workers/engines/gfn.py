"""GFN1-xTB and GFN2-xTB through tblite, at 300 K or extrapolated to 0 K as 2 E(1500 K) − E(3000 K)."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from tblite.exceptions import TBLiteRuntimeError
from tblite.interface import Calculator, Result
from tblite.library import get_version

from qcassay.core.method import Method
from qcassay.core.structure import Structure
from qcassay.core.units import ANGSTROM_PER_BOHR
from qcassay.workers.engines.solution import Solution, not_converged
from qcassay.workers.search.guesses import Electrons, spin_states

_VERSION = "tblite " + ".".join(map(str, get_version()))
_HARTREE_PER_KELVIN = 3.166808578545117e-6
# GFN has no exchange to favour a high spin, so turning one more electron over costs the gap that it must cross.
_SPIN_FLIP_GAP_HARTREE = 0.07
# Each rescue is a name, the mixer's damping, and how many steps it takes to cool from `_HOT_KELVIN`.
_RESCUES = (("annealing", 0.1, 6), ("slow_annealing", 0.03, 20), ("slowest_annealing", 0.01, 60))
# An SCF that needs more is sloshing, and the cost of tblite's mixer grows with the cube of the steps taken.
_MAX_STEPS = 50
_HOT_KELVIN = 30000


def solve(structure: Structure, method: Method, *_: object) -> Iterator[tuple[str, Solution]]:
    model, numbers = f"{method.level[:4].upper()}-xTB", structure.numbers
    electrons, orbitals = map(sum, zip(*(_atom(model, number) for number in numbers), strict=True))
    solutions, lost = [], 0
    for state in spin_states(structure, electrons - structure.charge, orbitals):
        try:
            solution, levels = _solve_state(structure, method, model, state)
        except TBLiteRuntimeError:
            lost += 1
            continue
        solutions.append(solution)
        alpha, beta = state
        if beta == 0 or alpha == orbitals or levels[alpha] - levels[beta - 1] > _SPIN_FLIP_GAP_HARTREE:
            break
    if not solutions:
        raise not_converged("the SCF", lost)
    best = min(solutions, key=lambda solution: solution.energy_hartree + 1e-9 * solution.multiplicity)
    best.measured["not_converged"] = lost
    yield method.level, best


def _solve_state(structure: Structure, method: Method, model: str, state: Electrons) -> tuple[Solution, np.ndarray]:
    """The solution at one spin, and its orbital energies."""
    unpaired = state[0] - state[1]
    positions = structure.xyz / ANGSTROM_PER_BOHR
    rescues: list[str] = []
    terms = []
    for kelvin, weight in method.temperatures:
        calculator = Calculator(model, structure.numbers, positions, structure.charge, unpaired)
        calculator.set("verbosity", 0)
        calculator.set("max-iter", _MAX_STEPS)
        terms.append((weight, _converge(calculator, kelvin, rescues)))
    solution = Solution(
        sum(weight * float(result["energy"]) for weight, result in terms),
        unpaired + 1,
        lambda: sum(weight * result["gradient"] for weight, result in terms) / ANGSTROM_PER_BOHR,
        {},
        {"engine": _VERSION, "rescues": rescues} if rescues else {"engine": _VERSION},
    )
    return solution, terms[-1][1]["orbital-energies"]


def _converge(calculator: Calculator, kelvin: float, rescues: list[str]) -> Result:
    """Charge sloshes between distant atoms when the Fermi edge is sharp; cooling from a blunt one calms it."""
    try:
        return _at(calculator, kelvin)
    except TBLiteRuntimeError as error:
        failure = error
    for rung, (name, damping, steps) in enumerate(_RESCUES):
        rescues.append(name)
        calculator.set("mixer-damping", damping)
        calculator.set("max-iter", _MAX_STEPS * (1 + rung))
        result = None
        try:
            for temperature in np.geomspace(kelvin, _HOT_KELVIN, steps)[::-1]:
                result = _at(calculator, temperature, result)
        except TBLiteRuntimeError:
            continue
        return result
    raise failure


def _at(calculator: Calculator, kelvin: float, restart: Result | None = None) -> Result:
    calculator.set("temperature", kelvin * _HARTREE_PER_KELVIN)
    return calculator.singlepoint(restart)


@cache
def _atom(model: str, number: int) -> tuple[int, int]:
    """The valence electrons and orbitals of an element, which tblite tells only through a calculation."""
    calculator = Calculator(model, [number], np.zeros((1, 3)))
    calculator.set("verbosity", 0)
    occupations = _at(calculator, _HOT_KELVIN)["orbital-occupations"]
    return round(occupations.sum()), len(occupations)
