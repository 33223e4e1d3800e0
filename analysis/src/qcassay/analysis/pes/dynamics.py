"""Classical trajectories at constant energy, all advanced together on the batched kernel."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from qcassay.analysis.pes.molecule import Molecule
from qcassay.analysis.pes.vibrations import internal_motions
from qcassay.analysis.potential.distances import Floats

# In atomic units: 0.39 fs, a twentieth of the fastest vibration's period.
TIME_STEP = 16.0
STEPS_PER_PICOSECOND = 41341.373335 / TIME_STEP


@dataclass(frozen=True, eq=False)
class Snapshot:
    """One entry for each trajectory. A hole can be crossed in a few steps, so the lowest since the last is kept."""

    xyz: Floats
    potential_hartree: Floats
    kinetic_hartree: Floats
    lowest_xyz: Floats
    lowest_hartree: Floats


def random_velocities(molecule: Molecule, energies_hartree: Floats, random: np.random.Generator) -> Floats:
    """(energies, atoms, 3), each with that kinetic energy and with no momentum or angular momentum."""
    basis = internal_motions(molecule.xyz, molecule.masses_amu)
    momenta = random.normal(size=(len(energies_hartree), basis.shape[1]))
    momenta *= (np.sqrt(2 * energies_hartree) / np.linalg.norm(momenta, axis=1))[:, None]
    return (momenta @ basis.T).reshape(-1, *molecule.xyz.shape) / np.sqrt(molecule.inertia)


def run_trajectories(molecule: Molecule, velocities: Floats, looks: int, every: int) -> Iterator[Snapshot]:
    """Velocity Verlet from the molecule's geometry, with `looks` snapshots that lie `every` steps apart."""
    xyz, kick = np.broadcast_to(molecule.xyz, velocities.shape).copy(), TIME_STEP / molecule.inertia
    halfway = velocities - kick / 2 * molecule.energy_and_gradient(xyz)[1]
    potentials, geometries = np.empty((every, len(xyz))), np.empty((every, *xyz.shape))
    for _ in range(looks):
        for step in range(every):
            geometries[step] = xyz = xyz + TIME_STEP * halfway
            potentials[step], gradient = molecule.energy_and_gradient(xyz)
            halfway -= kick * gradient
        kinetic = (molecule.inertia * (halfway + kick / 2 * gradient) ** 2).sum(axis=(1, 2)) / 2
        lowest = potentials.argmin(axis=0), np.arange(len(xyz))
        yield Snapshot(xyz, potentials[-1].copy(), kinetic, geometries[lowest], potentials[lowest])
