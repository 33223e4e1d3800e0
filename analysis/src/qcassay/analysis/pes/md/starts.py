"""The geometries and velocities with which trajectories start."""

import numpy as np
from scipy.special import gammaincinv

from qcassay.analysis.pes.molecule import Molecule
from qcassay.analysis.pes.options import Ensemble
from qcassay.analysis.pes.stationary import STATIONARY_GRADIENT, SearchError, minimize
from qcassay.analysis.pes.vibrations import hessian, principal_curvatures
from qcassay.analysis.potential.distances import Floats
from qcassay.core.errors import InputError
from qcassay.core.units import CM1_PER_HARTREE, FEMTOSECONDS_PER_ATOMIC_TIME, HARTREE_PER_KELVIN

# A softer mode is far from straight, so its whole energy starts as motion.
_STRAIGHT_ABOVE_CM1 = 300
_FEWEST_STEPS_PER_PERIOD = 8
_HALVINGS, _BALANCINGS = 30, 20
# An axis with less than this share of the greatest moment of inertia is that of a linear molecule.
_LINEAR = 1e-2


def start(molecule: Molecule, options: Ensemble) -> tuple[Floats, Floats]:
    """Each (trajectories, atoms, 3), with no momentum and no angular momentum.

    From a stationary point, each normal mode gets its energy at a random phase. From any other geometry a thermal
    start moves off as it stands, and a quasi-classical one from the minimum below.
    """
    random, quantum = np.random.default_rng(options.seed), options.start == "quasi-classical"
    at_rest = np.abs(molecule.energy_and_gradient(molecule.xyz)[1]).max() < STATIONARY_GRADIENT
    if quantum and not at_rest:
        molecule, at_rest = molecule.at(minimize(molecule).coordinates_angstrom), True
    squares, modes = principal_curvatures(hessian(molecule, molecule.xyz), molecule.xyz, molecule.inertia[:, 0])
    quanta = np.sqrt(np.maximum(squares, 0))
    _check_step(options.step_fs, quanta.max())
    thermal = options.kelvin * HARTREE_PER_KELVIN
    energies = (_quantum_energies if quantum else _thermal_energies)(quanta, thermal, options.trajectories, random)
    if not at_rest and thermal:
        # What the geometry already holds counts toward the temperature, up to the half that would become potential.
        totals = energies.sum(axis=1, keepdims=True)
        energies *= np.maximum(1 - _height(molecule) / totals, 0.5)

    straight = at_rest & (quanta * CM1_PER_HARTREE > _STRAIGHT_ABOVE_CM1)
    turns = random.random(energies.shape)
    phases = 2 * np.pi * np.where(straight, turns, np.round(2 * turns) / 2)
    amplitudes = np.sqrt(2 * energies)
    shifts, velocities = (
        (each @ modes.T).reshape(-1, *molecule.xyz.shape) / np.sqrt(molecule.inertia)
        for each in (amplitudes * np.sin(phases) / np.where(straight, quanta, np.inf), amplitudes * np.cos(phases))
    )
    return _with_energies(molecule, shifts, velocities, energies.sum(axis=1))


def mean_mode_energy(quanta_hartree: Floats, options: Ensemble) -> Floats:
    """What a start gives a mode of each frequency, on average."""
    thermal = options.kelvin * HARTREE_PER_KELVIN
    if options.start == "thermal":
        return np.full(quanta_hartree.shape, thermal)
    return quanta_hartree / 2 / (np.tanh(quanta_hartree / (2 * thermal)) if thermal else 1)


def _thermal_energies(quanta: Floats, thermal: float, count: int, random: np.random.Generator) -> Floats:
    """(count, modes). The totals are evenly spaced quantiles of Boltzmann's, and each mode has kT on average.

    So a few trajectories have the temperature and the intensities that a random draw would need hundreds for.
    """
    totals = gammaincinv(len(quanta), (random.permutation(count) + 0.5) / count)[:, None]
    shares = random.standard_exponential((count, len(quanta)))
    for _ in range(_BALANCINGS):
        shares *= totals / shares.sum(axis=1, keepdims=True)
        shares /= shares.mean(axis=0)
    return thermal * shares


def _quantum_energies(quanta: Floats, thermal: float, count: int, random: np.random.Generator) -> Floats:
    """(n + ½)ħω with Boltzmann's n. An imaginary mode, which has no quanta, gets a classical energy."""
    classical = thermal * random.standard_exponential((count, len(quanta)))
    levels = np.floor(np.divide(classical, quanta, out=np.zeros(classical.shape), where=quanta > 0))
    return np.where(quanta > 0, (levels + 0.5) * quanta, classical)


def _with_energies(molecule: Molecule, shifts: Floats, velocities: Floats, wanted: Floats) -> tuple[Floats, Floats]:
    """The surface is not harmonic, so each shift and its velocities are scaled together until the energy is right."""
    rest, low, high = molecule.energy(molecule.xyz), np.zeros(len(wanted)), np.full(len(wanted), 2.0)
    for _ in range(_HALVINGS):
        scales = (low + high) / 2
        xyz = molecule.xyz + scales[:, None, None] * shifts
        moving = _without_turning(molecule.masses_amu, xyz, scales[:, None, None] * velocities)
        too_much = molecule.energy(xyz) - rest + (molecule.inertia * moving**2).sum(axis=(1, 2)) / 2 > wanted
        low, high = np.where(too_much, low, scales), np.where(too_much, scales, high)
    return xyz, moving


def _without_turning(masses: Floats, xyz: Floats, velocities: Floats) -> Floats:
    arms = xyz - np.average(xyz, axis=1, weights=masses, keepdims=True)
    spread = np.einsum("a,nak,nal->nkl", masses, arms, arms)
    inertia = np.trace(spread, axis1=1, axis2=2)[:, None, None] * np.eye(3) - spread
    momentum = np.einsum("a,nak->nk", masses, np.cross(arms, velocities))
    spin = np.einsum("nkl,nl->nk", np.linalg.pinv(inertia, rcond=_LINEAR, hermitian=True), momentum)
    return velocities - np.cross(spin[:, None], arms)


def _height(molecule: Molecule) -> float:
    """Above the minimum below, if there is one."""
    try:
        return float(molecule.energy(molecule.xyz) - minimize(molecule).energy_hartree)
    except SearchError:
        return np.inf


def _check_step(step_fs: float, fastest_hartree: float) -> None:
    steps_per_radian = _FEWEST_STEPS_PER_PERIOD / (2 * np.pi)
    if step_fs / FEMTOSECONDS_PER_ATOMIC_TIME * fastest_hartree * steps_per_radian > 1:
        longest_fs = FEMTOSECONDS_PER_ATOMIC_TIME / (fastest_hartree * steps_per_radian)
        raise InputError(
            f"a step of {step_fs:g} fs cannot follow the vibration at {fastest_hartree * CM1_PER_HARTREE:,.0f} cm⁻¹; "
            f"take at most {longest_fs:.2f} fs"
        )
