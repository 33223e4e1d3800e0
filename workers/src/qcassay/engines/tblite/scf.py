"""tblite's SCF, with the search for the spin and the rescues."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

import numpy as np
from ase.data import atomic_numbers
from tblite.exceptions import TBLiteRuntimeError
from tblite.interface import Calculator, Result
from tblite.library import get_version

from qcassay.core.structure import Structure
from qcassay.core.units import ANGSTROM_PER_BOHR, DEBYE_PER_E_BOHR
from qcassay.engines.spins import hides_high_spin, spin_states, spin_tilted_energy
from qcassay.engines.tblite import temperatures
from qcassay.methods import Model
from qcassay.methods.solution import Solution, not_converged

_VERSION = "tblite " + ".".join(map(str, get_version()))
_HARTREE_PER_KELVIN = 3.166808578545117e-6
# GFN has no exchange to favour a high spin, so turning one more electron over costs the gap that it must cross.
_SPIN_FLIP_GAP_HARTREE = 0.07
# The mixer's damping and its most steps. An SCF that needs more is sloshing, and each step costs more than the last.
_USUAL_MIXER = (0.4, 50)
# Each rescue is a name, the same two settings, and the number of stages in which it cools from `_HOT_KELVIN`.
_RESCUES = (("annealing", 0.1, 50, 6), ("slow_annealing", 0.03, 100, 20), ("slowest_annealing", 0.01, 150, 60))
_HOT_KELVIN = 30000


def ground_state(structure: Structure, model: Model) -> Solution:
    numbers, electrons, orbitals = _composition(model.stem[:4], structure.symbols)
    positions = structure.xyz / ANGSTROM_PER_BOHR
    states = spin_states(structure, electrons - structure.charge, orbitals)
    solutions, lost = [], 0
    for alpha, beta in states:
        calculator = _calculator(model.stem[:4], numbers, structure.charge, alpha - beta)
        calculator.update(positions)
        rescues: list[str] = []
        try:
            weights = temperatures(model.stem)
            terms = [(weight, _converge(calculator, kelvin, rescues)) for kelvin, weight in weights.items()]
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
    best = min(solutions, key=spin_tilted_energy)
    best.measured["not_converged"] = lost
    return best


def spin_polarised_energies(structure: Structure) -> dict[int, float]:
    """GFN2 with spin constants, for each multiplicity up to the first that is higher than the one before it."""
    numbers, electrons, orbitals = _composition("gfn2", structure.symbols)
    energies: dict[int, float] = {}
    for alpha, beta in spin_states(structure, electrons - structure.charge, orbitals):
        calculator = _calculator("gfn2", numbers, structure.charge, alpha - beta, spin_polarised=True)
        calculator.update(structure.xyz / ANGSTROM_PER_BOHR)
        with suppress(TBLiteRuntimeError):
            energy = energies[alpha - beta + 1] = float(_converge(calculator, 300, [])["energy"])
            if energy > min(energies.values()) and not hides_high_spin(structure, (alpha, beta)):
                break
    if not energies:
        raise not_converged("the SCF that finds the spin")
    return energies


def _solution(terms: list[tuple[int, Result]], multiplicity: int, rescues: list[str]) -> Solution:
    def weighted(name: str) -> Any:
        return sum(weight * result[name] for weight, result in terms)

    return Solution(
        float(weighted("energy")),
        multiplicity,
        gradient=lambda: weighted("gradient") / ANGSTROM_PER_BOHR,
        dipole=lambda: weighted("dipole") * DEBYE_PER_E_BOHR,
        provenance={"engine": _VERSION, "rescues": rescues} if rescues else {"engine": _VERSION},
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


@lru_cache(maxsize=128)
def _calculator(
    model: str, numbers: tuple[int, ...], charge: int, unpaired: int, spin_polarised: bool = False
) -> Calculator:
    """A calculator keeps nothing of an earlier geometry, and building one is a fifth of a small calculation."""
    apart = np.arange(3.0 * len(numbers)).reshape(-1, 3)
    calculator = Calculator(f"{model.upper()}-xTB", list(numbers), apart, charge, unpaired)
    calculator.set("verbosity", 0)
    if spin_polarised:
        calculator.add("spin-polarization", 1.0)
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
