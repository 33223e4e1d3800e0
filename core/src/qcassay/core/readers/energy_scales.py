"""Which total energies, in hartree, a set of atoms can have. It tells what a number with no unit is."""

from collections.abc import Sequence
from functools import cache

_HELIUM, _NEON = 2, 10


def on_ab_initio_scale(numbers: Sequence[int], energy_hartree: float) -> bool:
    """With all electrons, or with core potentials on atoms past neon."""
    least = sum(0.9 * _atom(z) if _HELIUM < z <= _NEON else 0.15 for z in numbers)
    return least < -energy_hartree < 1.25 * sum(map(_atom, numbers))


def on_gfn_scale(numbers: Sequence[int], energy_hartree: float) -> bool:
    """GFN's valence electrons have 0.4 to 0.75 hartree each. Hydrogen and helium alone are the same on both scales."""
    valence = sum(z if z <= _HELIUM else z - _HELIUM for z in numbers if z <= _NEON)
    heavy = sum(z > _NEON for z in numbers)
    return max(numbers) > _HELIUM and 0.3 * valence + 0.1 * heavy < -energy_hartree < 0.85 * valence + 7 * heavy


@cache
def _atom(z: int) -> float:
    """Thomas and Fermi's binding energy with Scott's and Schwinger's terms: within 1% from carbon on, 8% for H."""
    return 0.7687 * z ** (7 / 3) - 0.5 * z**2 + 0.2699 * z ** (5 / 3)
