"""tblite's SCF, with its rescues."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache

import numpy as np
from ase.data import atomic_numbers
from tblite.exceptions import TBLiteRuntimeError
from tblite.interface import Calculator, Result

from qcassay.core.structure import Structure
from qcassay.core.units import ANGSTROM_PER_BOHR
from qcassay.engines.spins import Electrons, hides_high_spin, spin_states
from qcassay.methods.solution import not_converged

_HARTREE_PER_KELVIN = 3.166808578545117e-6
_STANDARD_KELVIN = 300
# The mixer's damping and its most steps. An SCF that needs more is sloshing, and each step costs more than the last.
_USUAL_MIXER = (0.4, 50)
# Each rescue is a name, the same two settings, and the number of stages in which it cools from `_HOT_KELVIN`.
_RESCUES = (("annealing", 0.1, 50, 6), ("slow_annealing", 0.03, 100, 20), ("slowest_annealing", 0.01, 150, 60))
_HOT_KELVIN = 30000
# Blunt enough to converge at once where only a rough answer is needed.
_WARM_KELVIN = 3000
# GFN's s and p levels are too close, so at full strength its spin constants unpair a main-group atom's s electrons.
_MAIN_GROUP_SPIN_STRENGTH = 0.7


def possible_states(structure: Structure, hamiltonian: str) -> list[Electrons]:
    _, electrons, orbitals = _composition(hamiltonian, structure.symbols)
    return spin_states(structure, electrons - structure.charge, orbitals)


def calculator_for(
    structure: Structure, hamiltonian: str, state: Electrons, solvent: str | None = None, spin_strength: float = 0.0
) -> Calculator:
    """`spin_strength` scales the spin constants, which the published methods lack."""
    numbers = _composition(hamiltonian, structure.symbols)[0]
    calculator = _calculator(hamiltonian, numbers, structure.charge, state[0] - state[1], solvent, spin_strength)
    calculator.update(structure.xyz / ANGSTROM_PER_BOHR)
    return calculator


def flip_gap_hartree(result: Result, state: Electrons) -> float:
    """The gap that an electron must cross to raise the spin; infinite where none can."""
    levels, (alpha, beta) = result["orbital-energies"], state
    return float(levels[alpha] - levels[beta - 1]) if beta and alpha < len(levels) else np.inf


def orbital_gap_hartree(structure: Structure) -> float:
    state = possible_states(structure, "gfn2")[0]
    return flip_gap_hartree(_warm(structure, state), state)


def atomic_charges(structure: Structure) -> np.ndarray:
    return _warm(structure, possible_states(structure, "gfn2")[0])["charges"]


def spin_polarised_energies(structure: Structure, hamiltonian: str = "gfn2", strength: float = 1.0) -> dict[int, float]:
    """With spin constants, for each multiplicity up to the first that is not the lowest so far."""
    energies: dict[int, float] = {}
    for alpha, beta in possible_states(structure, hamiltonian):
        calculator = calculator_for(structure, hamiltonian, (alpha, beta), spin_strength=strength * (alpha > beta))
        with suppress(TBLiteRuntimeError):
            energy = energies[alpha - beta + 1] = float(converge(calculator, _STANDARD_KELVIN, [])["energy"])
            if energy > min(energies.values()) and not hides_high_spin(structure, (alpha, beta)):
                break
    if not energies:
        raise not_converged("the SCF that finds the spin")
    return energies


def ground_multiplicity(structure: Structure, polarised: dict[int, float], hamiltonian: str = "gfn2") -> int:
    """From its `spin_polarised_energies`. Without a metal, a high spin must also win with weaker spin constants."""

    def lowest(energies: dict[int, float]) -> int:
        return min(energies, key=lambda multiplicity: energies[multiplicity] + 1e-7 * multiplicity)

    if structure.multiplicity or structure.has_open_d_or_f_shell or lowest(polarised) == min(polarised):
        return lowest(polarised)
    if len(structure.symbols) > 1:
        return lowest(spin_polarised_energies(structure, hamiltonian, _MAIN_GROUP_SPIN_STRENGTH))
    # Hund's rule, for the s and p shells.
    valence = sum(possible_states(structure, hamiltonian)[0])
    return 1 + (valence % 2 if valence <= 2 else min(valence - 2, 8 - valence))


def _warm(structure: Structure, state: Electrons) -> Result:
    try:
        return converge(calculator_for(structure, "gfn2", state), _WARM_KELVIN, [])
    except TBLiteRuntimeError:
        raise not_converged("GFN2") from None


def converge(calculator: Calculator, kelvin: float, rescues: list[str]) -> Result:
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
    model: str,
    numbers: tuple[int, ...],
    charge: int,
    unpaired: int,
    solvent: str | None = None,
    spin_strength: float = 0.0,
) -> Calculator:
    """A calculator keeps nothing of an earlier geometry, and building one is a fifth of a small calculation."""
    apart = np.arange(3.0 * len(numbers)).reshape(-1, 3)
    calculator = Calculator(f"{model.upper()}-xTB", list(numbers), apart, charge, unpaired)
    calculator.set("verbosity", 0)
    if solvent:
        calculator.add("alpb-solvation", solvent)
    if spin_strength:
        calculator.add("spin-polarization", spin_strength)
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
