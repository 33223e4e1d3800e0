"""GFN1-xTB and GFN2-xTB through tblite, at 300 K or extrapolated to 0 K as 2 E(1500 K) − E(3000 K)."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache

import numpy as np
from ase.data import atomic_numbers
from tblite.exceptions import TBLiteRuntimeError
from tblite.interface import Calculator, Result
from tblite.library import get_version

from qcassay.core.structure import Structure
from qcassay.core.units import ANGSTROM_PER_BOHR
from qcassay.methods import Method
from qcassay.workers.engines.solution import Solution, not_converged
from qcassay.workers.search.guesses import spin_states

_VERSION = "tblite " + ".".join(map(str, get_version()))
_HARTREE_PER_KELVIN = 3.166808578545117e-6
# GFN has no exchange to favour a high spin, so turning one more electron over costs the gap that it must cross.
_SPIN_FLIP_GAP_HARTREE = 0.07
# The mixer's damping and its most steps. An SCF that needs more is sloshing, and each step costs more than the last.
_USUAL_MIXER = (0.4, 50)
# Each rescue is a name, the same two settings, and the number of stages in which it cools from `_HOT_KELVIN`.
_RESCUES = (("annealing", 0.1, 50, 6), ("slow_annealing", 0.03, 100, 20), ("slowest_annealing", 0.01, 150, 60))
_HOT_KELVIN = 30000


def solve(structure: Structure, method: Method, *_: object) -> Iterator[tuple[str, Solution]]:
    numbers, electrons, orbitals = _composition(method.level[:4], structure.symbols)
    positions = structure.xyz / ANGSTROM_PER_BOHR
    states = spin_states(structure, electrons - structure.charge, orbitals)
    solutions, lost = [], 0
    for alpha, beta in states:
        calculator = _calculator(method.level[:4], numbers, structure.charge, alpha - beta)
        calculator.update(positions)
        rescues: list[str] = []
        try:
            terms = [(weight, _converge(calculator, kelvin, rescues)) for kelvin, weight in method.temperatures]
        except TBLiteRuntimeError:
            lost += 1
            continue
        solutions.append(_solution(terms, alpha - beta + 1, rescues))
        if (alpha, beta) == states[-1]:
            break
        levels = terms[-1][1]["orbital-energies"]
        if levels[alpha] - levels[beta - 1] > _SPIN_FLIP_GAP_HARTREE:
            break
    if not solutions:
        raise not_converged("the SCF", lost)
    best = min(solutions, key=Solution.rank)
    best.measured["not_converged"] = lost
    yield method.level, best


def _solution(terms: list[tuple[int, Result]], multiplicity: int, rescues: list[str]) -> Solution:
    return Solution(
        sum(weight * float(result["energy"]) for weight, result in terms),
        multiplicity,
        lambda: np.sum([weight * result["gradient"] for weight, result in terms], axis=0) / ANGSTROM_PER_BOHR,
        {},
        {"engine": _VERSION, "rescues": rescues} if rescues else {"engine": _VERSION},
    )


def _converge(calculator: Calculator, kelvin: float, rescues: list[str]) -> Result:
    """Charge sloshes between distant atoms when the Fermi edge is sharp; cooling from a blunt one calms it."""
    with suppress(TBLiteRuntimeError):
        return _cool(calculator, [kelvin])
    try:
        for name, damping, max_steps, stages in _RESCUES:
            rescues.append(name)
            _set_mixer(calculator, damping, max_steps)
            with suppress(TBLiteRuntimeError):
                return _cool(calculator, np.geomspace(_HOT_KELVIN, kelvin, stages))
    finally:
        _set_mixer(calculator, *_USUAL_MIXER)
    raise TBLiteRuntimeError("not converged")


def _cool(calculator: Calculator, temperatures: Iterable[float]) -> Result:
    result = Result()
    for kelvin in temperatures:
        calculator.set("temperature", kelvin * _HARTREE_PER_KELVIN)
        result = calculator.singlepoint(result)
    return result


def _set_mixer(calculator: Calculator, damping: float, max_steps: int) -> None:
    calculator.set("mixer-damping", damping)
    calculator.set("max-iter", max_steps)


@lru_cache(maxsize=32)
def _calculator(model: str, numbers: tuple[int, ...], charge: int, unpaired: int) -> Calculator:
    """A calculator keeps nothing of an earlier geometry, and building one is a fifth of a small calculation."""
    apart = np.arange(3.0 * len(numbers)).reshape(-1, 3)
    calculator = Calculator(f"{model.upper()}-xTB", list(numbers), apart, charge, unpaired)
    calculator.set("verbosity", 0)
    _set_mixer(calculator, *_USUAL_MIXER)
    return calculator


@lru_cache(maxsize=256)
def _composition(model: str, symbols: tuple[str, ...]) -> tuple[tuple[int, ...], int, int]:
    """The atomic numbers, and the numbers of valence electrons and of orbitals."""
    numbers = tuple(atomic_numbers[symbol] for symbol in symbols)
    occupations = np.concatenate([_atom_occupations(model, number) for number in numbers])
    return numbers, round(occupations.sum()), len(occupations)


@cache
def _atom_occupations(model: str, number: int) -> np.ndarray:
    """tblite tells an element's valence shell only through a calculation."""
    return _cool(_calculator(model, (number,), 0, 0), [_HOT_KELVIN])["orbital-occupations"]
