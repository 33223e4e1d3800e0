"""The reaction path from a saddle point, by the damped trajectory of Section 4.1 of the aspirin paper."""

from dataclasses import dataclass

import numpy as np

from qcassay.analysis.pes.molecule import Molecule
from qcassay.analysis.pes.saddles import Saddle, find_saddle
from qcassay.analysis.pes.stationary import SearchError, Stationary, minimize
from qcassay.analysis.pes.trust import hole_error
from qcassay.analysis.pes.vibrations import harmonic_analysis, separation
from qcassay.analysis.potential.distances import Floats
from qcassay.core.structure import Structure
from qcassay.core.units import CM1_PER_HARTREE

# The paper's values. The factors act on the kinetic energy, and the step is in atomic units.
_TIME_STEP, _DAMPING, _BRAKE, _BRAKE_ABOVE_CM1, _MOST_STEPS = 3.0, 0.98, 0.5, 20.0, 60_000
_PUSH_CM1, _PUSH_STEPS = 10.0, 1000
# A side has arrived once its kinetic energy is this share of its largest; the optimiser does the rest.
_ARRIVED = 1e-4
_STEPS_PER_FRAME, _POINTS_PER_SIDE = 10, 50


@dataclass(frozen=True, eq=False)
class ReactionPath:
    """The points run from one of `ends` over the saddle point, where the mass-weighted path length is 0, to the other.

    Energies count from the lowest. An end is None where the path leaves the training range and meets no minimum.
    """

    saddle: Saddle
    ends: tuple[Stationary | None, Stationary | None]
    path_sqrt_amu_angstrom: Floats
    energies_hartree: Floats
    energies_cm1: Floats
    outside_angstrom: Floats
    symbols: tuple[str, ...]
    coordinates_angstrom: Floats


def reaction_path(molecule: Molecule, mode: int | None = None, product: Structure | None = None) -> ReactionPath:
    """Down both sides of the saddle point that `find_saddle` reaches from the molecule's geometry."""
    saddle = find_saddle(molecule, mode, product)
    top = molecule.at(saddle.coordinates_angstrom)
    direction = harmonic_analysis(top, top.xyz, top.masses_amu).modes[0]
    push = direction * np.sqrt(2 * _PUSH_CM1 / CM1_PER_HARTREE / (top.inertia * direction**2).sum())
    (back, back_lengths, first), (ahead, lengths, last) = (_side(top, sign * push) for sign in (-1, 1))
    frames = np.concatenate([back[:0:-1], ahead])
    energies = molecule.energy(frames)
    return ReactionPath(
        saddle,
        (first, last),
        np.append(-back_lengths[:0:-1], lengths),
        energies,
        (energies - energies.min()) * CM1_PER_HARTREE,
        molecule.outside(frames),
        molecule.symbols,
        frames,
    )


def _side(top: Molecule, push: Floats) -> tuple[Floats, Floats, Stationary | None]:
    """Evenly spaced geometries, their path lengths, and the minimum that they reach."""
    frames = _damped_trajectory(top, push)
    energies = top.energy(frames)
    if top.in_hole(frames, energies).any():
        raise hole_error(top.potential, "the path fell into", np.nanmin(energies))
    # A stiff mode is not fully damped, and its swings about the minimum are no part of the path.
    frames = frames[energies == np.minimum.accumulate(energies)]
    try:
        end = minimize(top.at(frames[-1]))
        frames = np.concatenate([frames, [end.coordinates_angstrom]])
    except SearchError:
        end = None
    lengths = np.append(0, separation(frames[:-1], frames[1:], top.masses_amu).cumsum())
    kept = np.unique(np.searchsorted(lengths, np.linspace(0, lengths[-1], _POINTS_PER_SIDE + 1)))
    return frames[kept], lengths[kept], end


def _damped_trajectory(top: Molecule, velocity: Floats) -> Floats:
    xyz, inertia, frames, largest = top.xyz, top.inertia, [top.xyz], 0.0
    for step in range(1, _MOST_STEPS + 1):
        xyz = xyz + _TIME_STEP * velocity
        velocity = velocity - _TIME_STEP / inertia * top.energy_and_gradient(xyz)[1]
        kinetic = np.vdot(velocity, inertia * velocity) / 2 * CM1_PER_HARTREE
        velocity *= (_DAMPING * (_BRAKE if kinetic > _BRAKE_ABOVE_CM1 else 1)) ** 0.5
        if step % _STEPS_PER_FRAME == 0:
            frames.append(xyz)
            # The push dies away long before the slope takes over, so the first steps say nothing.
            largest = max(largest, kinetic) if step > _PUSH_STEPS else 0.0
            if not kinetic >= _ARRIVED * largest:
                break
    return np.array(frames)
