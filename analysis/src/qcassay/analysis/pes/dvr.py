"""Vibrational levels along one coordinate, in a discrete variable representation (DVR).

Measured by its mass-weighted length s, any path has the Hamiltonian −½ d²/ds² + V(s), however its mass varies.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import circulant, eigh

from qcassay.analysis.pes.masses import INERTIA_PER_AMU
from qcassay.analysis.pes.molecule import Molecule
from qcassay.analysis.pes.options import MOST_LEVELS, LevelOptions
from qcassay.analysis.pes.scans import Scan, scan
from qcassay.analysis.pes.trust import HoleError
from qcassay.analysis.potential.distances import Floats
from qcassay.core.errors import CalculationError, InputError
from qcassay.core.units import CM1_PER_HARTREE

_GRID = 601
_FEWEST_POINTS = 12
# As a multiple of the median distance between neighbouring geometries.
_JUMP = 4
# A bounded level is kept if moving both ends of the range outward by 1% would lower it by less than this.
_BOX_SHIFT_CM1 = 0.1


class States(NamedTuple):
    """Column k of `amplitudes` is level k on the even `grid`, where the potential is `potential_cm1`."""

    energies_cm1: Floats
    amplitudes: Floats
    grid: Floats
    potential_cm1: Floats


@dataclass(frozen=True, eq=False)
class Levels:
    """Energies count from the bottom of the curve, which lies at `bottom_cm1` on the scale of the scan.

    The fundamental is one quantum within a well, which passes over the ground state's tunnelling partners.
    `outside_probability` is the share of each level that lies outside the training range.
    """

    energies_cm1: Floats
    zero_point_energy_cm1: float
    fundamental_cm1: float
    outside_probability: Floats
    bottom_cm1: float
    scan: Scan


def solve(path_sqrt_amu_angstrom: Floats, potential_cm1: Floats, periodic: bool) -> States:
    """The lowest levels on a cubic spline through the points. A periodic path ends with its first point again."""
    from scipy.interpolate import CubicSpline

    start, length = path_sqrt_amu_angstrom[0], np.ptp(path_sqrt_amu_angstrom)
    if periodic:  # Plane waves.
        grid = start + length * np.arange(_GRID) / _GRID
        kinetic = circulant(np.fft.ifft((2 * np.pi * np.fft.fftfreq(_GRID, length / _GRID)) ** 2).real)
        spline = CubicSpline(
            path_sqrt_amu_angstrom, np.append(potential_cm1[:-1], potential_cm1[0]), bc_type="periodic"
        )
    else:  # The waves of a box.
        n = np.arange(1, _GRID + 1)
        grid, waves = start + length * n / (_GRID + 1), np.sin(np.pi * np.outer(n, n) / (_GRID + 1))
        kinetic = 2 / (_GRID + 1) * (waves * (np.pi * n / length) ** 2) @ waves
        spline = CubicSpline(path_sqrt_amu_angstrom, potential_cm1)
    hamiltonian = kinetic * CM1_PER_HARTREE / (2 * INERTIA_PER_AMU) + np.diag(spline(grid))
    energies, amplitudes = eigh(hamiltonian, subset_by_index=(0, MOST_LEVELS - 1))
    return States(energies, amplitudes, grid, spline(grid))


def find_levels(molecule: Molecule, options: LevelOptions) -> Levels:
    return levels(scan_for_levels(molecule, options), options.count)


def scan_for_levels(molecule: Molecule, options: LevelOptions) -> Scan:
    """Unless the options decide, a bend or a turn is relaxed, since a rigid one has far too high a barrier.

    A stretch is faster than all that might follow it, and is rigid. So is a scan whose relaxation jumps or fails.
    """
    if options.relaxed is None and len(options.atoms) > 2:
        with suppress(InputError, CalculationError):
            relaxed = scan(molecule, options.model_copy(update={"relaxed": True}))
            levels(relaxed)
            return relaxed
    return scan(molecule, options.model_copy(update={"relaxed": bool(options.relaxed)}))


def levels(scan: Scan, count: int = 10) -> Levels:
    """At most `count` levels: those that feel the ends of a bounded scan are left out."""
    if count < 1:
        raise InputError(f"{count} levels; ask for at least one")
    part = _smooth_part(scan)
    path = scan.path_sqrt_amu_angstrom[part]
    energies, amplitudes, grid, potential = solve(path, scan.energies_cm1[part], scan.periodic)
    if not scan.periodic:
        # The pressure on a wall is ψ′²/2.
        spacing = grid[1] - grid[0]
        pressures = (amplitudes[[0, -1]] ** 2).sum(axis=0) / spacing**3 * CM1_PER_HARTREE / (2 * INERTIA_PER_AMU)
        kept = int(np.append(pressures * np.ptp(path) / 100 > _BOX_SHIFT_CM1, True).argmax())
        if not kept:
            raise InputError("even the lowest level reaches an end of this scan; widen its range")
        count = min(count, kept)
    # Each transition's share of the mean curvature, Σ 2·|⟨0|V′|k⟩|²/(Eₖ − E₀) = ⟨V″⟩. Tunnelling has next to none.
    gaps = energies[1:] - energies[0]
    shares = ((amplitudes[:, 0] * np.gradient(potential)) @ amplitudes[:, 1:]) ** 2 / np.maximum(gaps, 1e-3)
    excited = int(shares.argmax())
    fundamental = gaps[excited] if scan.periodic or excited + 1 < kept else np.nan
    outside = (np.interp(grid, path, scan.outside_angstrom[part] > 0) > 0.5) @ amplitudes[:, :count] ** 2
    bottom = _lowest(potential)
    return Levels(energies[:count] - bottom, float(energies[0] - bottom), float(fundamental), outside, bottom, scan)


def _lowest(potential: Floats) -> float:
    """The vertex of the parabola through the lowest grid point and its neighbours."""
    before, lowest, after = potential.take(potential.argmin() + np.arange(-1, 2), mode="wrap")
    return float(lowest - (after - before) ** 2 / (8 * (before + after - 2 * lowest) + 1e-300))


def _smooth_part(scan: Scan) -> slice:
    """The points around the lowest, as far as the geometry does not jump: a relaxed scan may slip into another well."""
    if scan.in_hole.any():
        raise HoleError(f"the scan meets a hole at {scan.values[scan.in_hole][0]:g} {scan.unit}, so it has no levels")
    lowest, steps = scan.energies_cm1.argmin(), np.diff(scan.path_sqrt_amu_angstrom)
    if scan.kind == "angle" and scan.values[lowest] > 175:
        raise InputError("a linear molecule bends in two planes at once, which one coordinate cannot describe")
    jumps = np.flatnonzero((steps <= 0) | (steps > _JUMP * np.median(steps)))
    if scan.periodic and (len(jumps) or abs(scan.energies_cm1[-1] - scan.energies_cm1[0]) > 1):
        raise InputError("the geometry jumps along this turn, so it has no levels; scan rigidly, or a shorter range")
    start, stop = jumps[jumps < lowest].max(initial=-1) + 1, jumps[jumps >= lowest].min(initial=len(steps)) + 1
    if stop - start < _FEWEST_POINTS:
        raise InputError(f"levels need at least {_FEWEST_POINTS} points along which the geometry changes smoothly")
    return slice(start, stop)
