"""Minima, and the frequencies at any geometry."""

from dataclasses import dataclass

from qcassay.analysis.pes.molecule import Molecule
from qcassay.analysis.pes.optimiser import End, walk
from qcassay.analysis.pes.trust import hole_error
from qcassay.analysis.pes.vibrations import Vibrations, harmonic_analysis
from qcassay.analysis.potential.distances import Floats
from qcassay.core.errors import CalculationError
from qcassay.core.flags import RULES

# In hartree/ångström. A geometry with no larger component passes for a minimum or a saddle point.
STATIONARY_GRADIENT = 1e-3


@dataclass(frozen=True, eq=False)
class Point:
    """`outside_angstrom` is how far its worst pair lies outside the training distances."""

    symbols: tuple[str, ...]
    coordinates_angstrom: Floats
    energy_hartree: float
    outside_angstrom: float


@dataclass(frozen=True, eq=False)
class Frequencies(Vibrations, Point):
    """They mean what they say only where the gradient is near zero."""

    gradient_hartree_per_angstrom: Floats


@dataclass(frozen=True, eq=False)
class Stationary(Point):
    """Frequencies rise, and an imaginary one is negative. The zero-point energy is harmonic."""

    frequencies_cm1: Floats
    zero_point_energy_cm1: float


def frequencies(molecule: Molecule) -> Frequencies:
    """At the molecule's geometry, as it stands."""
    energy, gradient = molecule.energy_and_gradient(molecule.xyz)
    if molecule.in_hole(molecule.xyz, energy):
        raise hole_error(molecule.potential, "this geometry lies in", energy)
    point = Point(molecule.symbols, molecule.xyz, energy, float(molecule.outside(molecule.xyz)))
    vibrations = harmonic_analysis(molecule, molecule.xyz, molecule.masses_amu)
    return Frequencies(**vars(point), **vars(vibrations), gradient_hartree_per_angstrom=gradient)


def minimize(molecule: Molecule) -> Stationary:
    """The minimum below the molecule's geometry. Raises `HoleError` if the way leads into a hole."""
    end = walk(molecule, molecule.xyz, lambda xyz, energy: bool(molecule.in_hole(xyz, energy)))
    return described(molecule, end, "minimum")


class SearchError(CalculationError):
    """The search ended nowhere, but met no hole."""


def described(molecule: Molecule, end: End, sought: str) -> Stationary:
    """The end of a search, or an error that says why it is no result."""
    if molecule.in_hole(end.xyz, end.energy_hartree):
        raise hole_error(molecule.potential, f"the search for a {sought} fell into", end.energy_hartree)
    if (outside := float(molecule.outside(end.xyz))) > RULES["extrapolation"].threshold:
        raise SearchError(
            f"the search for a {sought} ended {outside:.2f} Å outside the training range, where the surface says "
            "nothing about the molecule, so there is no result"
        )
    if end.energy_hartree > molecule.potential.domain.highest_hartree:
        raise SearchError(f"the search for a {sought} ended above every training energy, so there is no result")
    if not end.converged:
        raise SearchError(f"the search for a {sought} did not converge; start nearer to one")
    harmonic = harmonic_analysis(molecule, end.xyz, molecule.masses_amu)
    return Stationary(
        molecule.symbols, end.xyz, end.energy_hartree, outside, harmonic.frequencies_cm1, harmonic.zero_point_energy_cm1
    )
