from dataclasses import replace

import numpy as np
import pytest
from ase.build import molecule as ase_molecule

from qcassay.analysis.pes.holes import distorted
from qcassay.analysis.pip import FitOptions, fit
from qcassay.analysis.pip.guard import open_guard
from qcassay.analysis.potential.distances import distances
from qcassay.core.structure import Structure
from qcassay.core.training import TrainingData
from qcassay.core.units import ANGSTROM_PER_BOHR, CM1_PER_HARTREE
from qcassay.methods import calculate, parse_method


class Morse:
    """Hydrogen fluoride, roughly. Its levels are known exactly."""

    depth, steepness, rest = 0.22, 2.2, 0.92
    masses = 1.00782503223, 18.99840316273

    def energy(self, r):
        return self.depth * (1 - np.exp(-self.steepness * (r - self.rest))) ** 2

    def harmonic_cm1(self, masses=masses):
        reduced = 1822.888486 / (1 / masses[0] + 1 / masses[1])
        return self.steepness * ANGSTROM_PER_BOHR * np.sqrt(2 * self.depth / reduced) * CM1_PER_HARTREE

    def level_cm1(self, n):
        quanta = self.harmonic_cm1() * (n + 0.5)
        return quanta - quanta**2 / (4 * self.depth * CM1_PER_HARTREE)

    def surface(self, r, energies, order):
        """Up to the second order, the polynomial in exp(−steepness · r) is this very curve."""
        xyz = r[:, None, None] * np.array([[0, 0, 0], [0, 0, 1.0]])
        options = FitOptions(symmetry="1 1", order=order, range_bohr=1 / self.steepness / ANGSTROM_PER_BOHR)
        return fit(TrainingData(("H", "F"), xyz, energies), options)


@pytest.fixture(scope="session")
def morse():
    return Morse()


@pytest.fixture(scope="session")
def morse_surface(morse):
    r = np.linspace(0.45, 3.0, 80)
    return morse.surface(r, morse.energy(r), 2)


@pytest.fixture(scope="session")
def holed_surface(morse):
    """It has no guard, turns over at 0.7 Å, and dives for ever below that."""
    r = np.linspace(0.8, 1.3, 40)
    surface = morse.surface(r, morse.energy(r) - 0.2 * (np.exp(-morse.steepness * (r - morse.rest)) - 1) ** 3, 3)
    return replace(surface, definition=replace(surface.definition, guard=open_guard(2)))


class Gfn2:
    gradient_noise = 0.0

    def __init__(self, symbols):
        self.symbols = symbols

    def energy_and_gradient(self, geometries):
        structures = [Structure.checked(self.symbols, xyz, 0, 1) for xyz in geometries]
        done = [calculate(structure, [parse_method("gfn2")], ["gradient"])[0] for structure in structures]
        return np.array([c.energy_hartree for c in done]), np.array([c.gradient_hartree_per_angstrom for c in done])


@pytest.fixture(scope="session")
def gfn2():
    return Gfn2


def _gfn2_surface(symbols, geometries, **options):
    data = TrainingData(tuple(symbols), geometries, *Gfn2(symbols).energy_and_gradient(geometries))
    return fit(data, FitOptions(**options))


def _shaken(xyz, count, largest=0.1):
    return distorted(xyz, count, (0.02, largest), np.random.default_rng(0))


@pytest.fixture(scope="session")
def ammonia():
    """Its data run through the inversion."""
    atoms = ase_molecule("NH3")
    heights = np.ones((240, 1, 3))
    heights[:, 0, 2] = np.linspace(-1.7, 1.7, 240)
    return _gfn2_surface(atoms.get_chemical_symbols(), _shaken(heights * atoms.positions, 240), symmetry="1 3", order=6)


@pytest.fixture(scope="session")
def carbon_dioxide():
    atoms = ase_molecule("CO2")
    return _gfn2_surface(atoms.get_chemical_symbols(), _shaken(atoms.positions, 80, 0.05), symmetry="1 2", order=5)


@pytest.fixture(scope="session")
def methanol():
    """C, O, H, the hydroxyl's H, H, H. Its data turn the hydroxyl group all the way round."""
    atoms, frames = ase_molecule("CH3OH"), []
    for angle in np.linspace(0, 360, 150):
        atoms.set_dihedral(2, 0, 1, 3, angle)
        frames.append(atoms.get_positions())
    return _gfn2_surface(atoms.get_chemical_symbols(), _shaken(np.array(frames), 150, 0.06), terms=400)


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    def save(surface):
        surface.save(path := tmp_path_factory.mktemp("surface") / "surface.pip")
        return path

    return save


def _triatomic(symbols, lengths, degrees):
    """With a dipole, over these ranges of its two bonds and their angle."""
    random, xyz = np.random.default_rng(0), np.zeros((300, 3, 3))
    (xyz[:, 1, 0], second), angles = random.uniform(*lengths, (2, 300)), np.radians(random.uniform(*degrees, 300))
    xyz[:, 2, 0], xyz[:, 2, 1] = second * np.cos(angles), second * np.sin(angles)
    done = [
        calculate(Structure.checked(symbols, each), [parse_method("gfn1")], ["gradient", "dipole"])[0] for each in xyz
    ]
    labels = [(each.energy_hartree, each.gradient_hartree_per_angstrom, each.dipole_debye) for each in done]
    energies, gradients, dipoles = map(np.array, zip(*labels, strict=True))
    data = TrainingData(tuple(symbols), xyz, energies, gradients, dipoles_debye=dipoles)
    return fit(data, FitOptions(prior="none", terms=120))


@pytest.fixture(scope="session")
def water():
    return _triatomic("OHH", (0.7, 1.35), (60, 155))


@pytest.fixture(scope="session")
def wide_carbon_dioxide():
    return _triatomic("COO", (1.0, 1.33), (145, 180))


@pytest.fixture(scope="session")
def bridge():
    """A model of a proton between two oxygens that a carbon holds together. Its barrier is 0.012 hartree."""
    random = np.random.default_rng(0)
    xyz = np.array([[-1.3, 0, 0], [1.3, 0, 0], [0, 0.4, 0], [0, 0.1, 1.1]]) + random.normal(0, 0.1, (1500, 4, 3))
    xyz[:, 2, 0] += random.uniform(-0.45, 0.45, len(xyz))
    oo, oh, oc, other_oh, other_oc, hc = distances(xyz).T
    held = (oo - 2.6) ** 2 + (oc - 1.71) ** 2 + (other_oc - 1.71) ** 2 + (hc - 1.2) ** 2 + (oh + other_oh - 2.8) ** 2
    energies = 0.8 * held + 0.012 * (((oh - other_oh) / 0.6) ** 2 - 1) ** 2
    return fit(TrainingData(tuple("OOHC"), xyz, energies), FitOptions(symmetry="2 1 1", order=4, range_bohr=100))
