"""Classical trajectories by velocity Verlet, in one compiled loop around the surface's kernel.

Velocities are in ångström per atomic unit of time. Between steps, a bath may damp and kick them, which is
Langevin dynamics.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numba
import numpy as np

from qcassay.analysis.pes.molecule import Molecule
from qcassay.analysis.pes.vibrations import internal_motions
from qcassay.analysis.pip.kernel.evaluation import evaluate
from qcassay.analysis.pip.kernel.jit import jit
from qcassay.analysis.pip.kernel.lanes import LANES
from qcassay.analysis.pip.surface import Surface
from qcassay.analysis.potential.distances import Floats
from qcassay.core.units import FEMTOSECONDS_PER_ATOMIC_TIME

# For exploring, in atomic units: 0.39 fs, a twentieth of the fastest vibration's period.
TIME_STEP = 16.0
STEPS_PER_PICOSECOND = 1000 / FEMTOSECONDS_PER_ATOMIC_TIME / TIME_STEP

# Friction is far slower than a step, and random numbers at every step would slow a small molecule.
_STEPS_PER_KICK = 8
_POTENTIAL, _KINETIC, _MEAN_KINETIC, _MEAN_CONSERVED, _HEAT, _LOWEST, _ENERGIES = range(7)
_XYZ, _VELOCITIES, _LOWEST_XYZ, _VECTORS = range(4)


class Snapshot(NamedTuple):
    """Each array has an entry for each trajectory; those from `advance` are (looks, trajectories, ...).

    The means, and the lowest point, are of the steps since the look before: a hole can be crossed in a few.
    The conserved energy is the total less the heat, which is what the bath has added since `advance` began.
    """

    xyz: Floats
    velocities: Floats
    lowest_xyz: Floats
    potential_hartree: Floats
    kinetic_hartree: Floats
    mean_kinetic_hartree: Floats
    mean_conserved_hartree: Floats
    heat_hartree: Floats
    lowest_hartree: Floats


@dataclass(frozen=True)
class Bath:
    """Velocities forget themselves over `damping_time`, in atomic units. The same `seed` gives the same kicks."""

    thermal_hartree: float
    damping_time: float
    seed: Sequence[int]


def random_velocities(molecule: Molecule, energies_hartree: Floats, random: np.random.Generator) -> Floats:
    """(energies, atoms, 3), each with that kinetic energy and with no momentum or angular momentum."""
    basis = internal_motions(molecule.xyz, molecule.masses_amu)
    momenta = random.normal(size=(len(energies_hartree), basis.shape[1]))
    momenta *= (np.sqrt(2 * energies_hartree) / np.linalg.norm(momenta, axis=1))[:, None]
    return (momenta @ basis.T).reshape(-1, *molecule.xyz.shape) / np.sqrt(molecule.inertia)


def run_trajectories(molecule: Molecule, velocities: Floats, looks: int, every: int) -> Iterator[Snapshot]:
    """At constant energy from the molecule's geometry, with `looks` snapshots that lie `every` steps apart."""
    xyz = np.broadcast_to(molecule.xyz, velocities.shape)
    for _ in range(looks):
        now = Snapshot(*(each[0] for each in advance(molecule, xyz, velocities, TIME_STEP, looks=1, every=every)))
        xyz, velocities = now.xyz, now.velocities
        yield now


def advance(
    molecule: Molecule, xyz: Floats, velocities: Floats, step: float, looks: int, every: int, bath: Bath | None = None
) -> Snapshot:
    """Trajectories from geometries and velocities (trajectories, atoms, 3), in steps of `step` atomic units."""
    surface, order, count = molecule.potential, molecule.order, len(xyz)
    # A surface on a base method, or a method itself, takes the same steps from Python.
    kernel = surface.kernel if isinstance(surface, Surface) and not surface.base else None
    x, v = (np.take(each, order, axis=1).reshape(count, -1) for each in (xyz, velocities))
    inertia = molecule.inertia[order, 0].repeat(3)
    vectors, energies = np.empty((count, looks, _VECTORS, len(inertia))), np.empty((count, looks, _ENERGIES))
    kept_share = float(np.exp(-_STEPS_PER_KICK * step / bath.damping_time)) if bath else 1.0
    kick_sizes = np.sqrt((1 - kept_share**2) * (bath.thermal_hartree if bath else 0.0) / inertia)

    def integrate(first: int) -> None:
        own = slice(first, first + LANES)
        source = kernel.workspace(len(x[own])) if kernel else surface.energy_and_gradient
        state = x[own], v[own], np.empty(x[own].shape), np.empty(len(x[own])), np.zeros(len(x[own]))
        thermostat = kept_share, kick_sizes, np.random.default_rng([first, *(bath.seed if bath else ())])
        loop = _integrate if kernel else _integrate.py_func
        loop(source, state, inertia, step, every, thermostat, vectors[own], energies[own])

    groups, threads = range(0, count, LANES), numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    if kernel and threads > 1 and count > LANES:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(integrate, groups))
    else:
        list(map(integrate, groups))
    energies[..., [_POTENTIAL, _MEAN_CONSERVED, _LOWEST]] += kernel.offset if kernel else 0.0
    geometries = vectors.reshape(count, looks, _VECTORS, -1, 3).take(order.argsort(), axis=3)
    return Snapshot(*geometries.transpose(2, 1, 0, 3, 4), *energies.T)


@jit
def _integrate(
    source: Any,
    state: tuple[Floats, ...],
    inertia: Floats,
    step: float,
    every: int,
    thermostat: tuple[float, Floats, np.random.Generator],
    vectors: Floats,
    energies: Floats,
) -> None:
    x, v, gradients, potentials, heat = state
    evaluate(source, x, potentials, gradients)
    for look in range(energies.shape[1]):
        for n in range(len(x)):
            energies[n, look, _MEAN_KINETIC] = energies[n, look, _MEAN_CONSERVED] = 0.0
            energies[n, look, _LOWEST] = np.inf
        for count in range(every):
            if thermostat[0] < 1 and (look * every + count) % _STEPS_PER_KICK == 0:
                _kick(v, inertia, heat, *thermostat)
            for n in range(len(x)):
                for k in range(len(inertia)):
                    v[n, k] -= step / 2 * gradients[n, k] / inertia[k]
                    x[n, k] += step * v[n, k]
            evaluate(source, x, potentials, gradients)
            for n in range(len(x)):
                kinetic = 0.0
                for k in range(len(inertia)):
                    v[n, k] -= step / 2 * gradients[n, k] / inertia[k]
                    kinetic += inertia[k] * v[n, k] ** 2 / 2
                record = energies[n, look]
                record[_POTENTIAL], record[_KINETIC], record[_HEAT] = potentials[n], kinetic, heat[n]
                record[_MEAN_KINETIC] += kinetic / every
                record[_MEAN_CONSERVED] += (potentials[n] + kinetic - heat[n]) / every
                if not potentials[n] >= record[_LOWEST]:
                    record[_LOWEST] = potentials[n]
                    for k in range(len(inertia)):
                        vectors[n, look, _LOWEST_XYZ, k] = x[n, k]
        for n in range(len(x)):
            for k in range(len(inertia)):
                vectors[n, look, _XYZ, k], vectors[n, look, _VELOCITIES, k] = x[n, k], v[n, k]


@jit
def _kick(
    v: Floats, inertia: Floats, heat: Floats, kept_share: float, kick_sizes: Floats, random: np.random.Generator
) -> None:
    """An exact step of friction and noise, after which the centre of mass is brought to rest again."""
    for n in range(len(v)):
        for axis in range(3):
            momentum = mass = 0.0
            for k in range(axis, len(inertia), 3):
                heat[n] -= inertia[k] * v[n, k] ** 2 / 2
                v[n, k] = kept_share * v[n, k] + kick_sizes[k] * random.standard_normal()
                momentum, mass = momentum + inertia[k] * v[n, k], mass + inertia[k]
            for k in range(axis, len(inertia), 3):
                v[n, k] -= momentum / mass
                heat[n] += inertia[k] * v[n, k] ** 2 / 2
