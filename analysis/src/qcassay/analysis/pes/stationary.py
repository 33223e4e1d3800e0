"""Minima and saddle points, and the frequencies at any geometry."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from qcassay.analysis.pes.molecule import Molecule
from qcassay.analysis.pes.optimiser import End, walk
from qcassay.analysis.pes.trust import HoleError, hole_error
from qcassay.analysis.pes.vibrations import Vibrations, harmonic_analysis, separation
from qcassay.analysis.potential.distances import Floats
from qcassay.core.errors import CalculationError, InputError
from qcassay.core.flags import RULES
from qcassay.core.units import CM1_PER_HARTREE

SEARCHED_MODES = 8

_NUDGE_ANGSTROM = 0.05
_STRAYED_ANGSTROM = 0.6
_NEAR_MINIMUM_CM1 = 50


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


@dataclass(frozen=True, eq=False)
class Saddle(Stationary):
    """`barriers_cm1` is its height above the minimum on each side, the larger first, and NaN where there is none."""

    barriers_cm1: Floats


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
    return _described(molecule, end, "minimum")


def find_saddle(molecule: Molecule, mode: int | None = None) -> Saddle:
    """The first-order saddle point near the molecule's geometry.

    Where no mode is imaginary, the search climbs each of the softest, or only `mode` (counted from 1), both ways.
    From a minimum it keeps the lowest saddle point that leads back to it, and from elsewhere the nearest.
    """
    start = frequencies(molecule)
    if mode is not None and not 1 <= mode <= len(start.modes):
        raise InputError(f"there is no mode {mode}; they count from 1 to {len(start.modes)}")
    chosen = start.modes[:SEARCHED_MODES] if mode is None else start.modes[[mode - 1]]
    if start.frequencies_cm1[(mode or 1) - 1] < 0:
        with suppress(SearchError):
            return _with_barriers(molecule, _climb(molecule, molecule.xyz, chosen[0]))
    found = []
    for direction in (*chosen, *-chosen):
        with suppress(CalculationError):
            found.append(_climb(molecule, molecule.xyz + _NUDGE_ANGSTROM * direction, direction))
    own = _energy_below(molecule)
    if in_minimum := (start.energy_hartree - own) * CM1_PER_HARTREE < _NEAR_MINIMUM_CM1:
        found.sort(key=lambda point: point.energy_hartree)
    else:
        found.sort(key=lambda point: float(separation(point.coordinates_angstrom, molecule.xyz, molecule.masses_amu)))
    for saddle in (_with_barriers(molecule, point) for point in found):
        # A long climb may end in another isomer's pass, which is no barrier of this minimum.
        height = (saddle.energy_hartree - own) * CM1_PER_HARTREE
        if not in_minimum or np.isclose(saddle.barriers_cm1, height, rtol=0, atol=0.01).any():
            return saddle
    raise SearchError(
        "no saddle point was found within the training range; start nearer to one, such as at the top of a scan"
    )


class SearchError(CalculationError):
    """The search ended nowhere, but met no hole."""


def _climb(molecule: Molecule, xyz: Floats, direction: Floats) -> Stationary:
    strayed = molecule.outside(xyz) + _STRAYED_ANGSTROM

    def lost(xyz: Floats, energy: float) -> bool:
        return bool(molecule.outside(xyz) > strayed or molecule.in_hole(xyz, energy))

    point = _described(molecule, walk(molecule, xyz, lost, direction), "saddle point")
    if (point.frequencies_cm1 < 0).sum() != 1:
        raise SearchError("the search ended on a plateau")
    return point


def _with_barriers(molecule: Molecule, point: Stationary) -> Saddle:
    top = point.coordinates_angstrom
    nudge = _NUDGE_ANGSTROM * harmonic_analysis(molecule, top, molecule.masses_amu).modes[0]
    below = np.sort([_energy_below(molecule.at(top + side * nudge)) for side in (1, -1)])
    return Saddle(**vars(point), barriers_cm1=(point.energy_hartree - below) * CM1_PER_HARTREE)


def _energy_below(molecule: Molecule) -> float:
    try:
        return minimize(molecule).energy_hartree
    except (SearchError, HoleError):
        return np.nan


def _described(molecule: Molecule, end: End, sought: str) -> Stationary:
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
