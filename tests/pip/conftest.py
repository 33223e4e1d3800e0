from pathlib import Path

import numpy as np
import pytest
from ase.build import molecule
from tblite.interface import Calculator

from qcassay.analysis.pip import FitOptions, fit
from qcassay.analysis.potential.method import MethodPotential
from qcassay.core.readers.training import read_training_data
from qcassay.core.structure import Structure
from qcassay.core.training import TrainingData
from qcassay.core.units import ANGSTROM_PER_BOHR


@pytest.fixture(scope="session")
def water_file():
    return Path(__file__).parents[2] / "examples" / "water_frames.xyz"


@pytest.fixture(scope="session")
def water_data(water_file):
    return read_training_data(water_file)


@pytest.fixture(scope="session")
def water(water_data):
    return fit(water_data)


@pytest.fixture(scope="session")
def methane(shared_data):
    """The example of MSA, the paper's program."""
    return read_training_data(shared_data / "pes" / "Methane.zip").take(np.r_[2667:3000, 5667:6000, 8666:9000])


@pytest.fixture(scope="session")
def labelled():
    """Frames of a molecule of ASE's collection, given or shaken at random, and labelled by GFN2-xTB."""

    def label(name, frames=0, xyz=None):
        atoms = molecule(name)
        if xyz is None:
            xyz = atoms.positions + np.random.default_rng(0).normal(scale=0.05, size=(frames, len(atoms), 3))
        results = []
        for positions in xyz:
            calculator = Calculator("GFN2-xTB", atoms.numbers, positions / ANGSTROM_PER_BOHR)
            calculator.set("verbosity", 0)
            calculator.set("accuracy", 0.01)
            results.append(calculator.singlepoint())
        energies, gradients = (np.array([result.get(key) for result in results]) for key in ("energy", "gradient"))
        return TrainingData(tuple(atoms.symbols), xyz, energies, gradients / ANGSTROM_PER_BOHR)

    return label


@pytest.fixture(scope="session")
def oxirane_data(labelled):
    """A ring that bears bridges, with a symmetry that no string of groups can express."""
    return labelled("CH2OCH2", 150)


@pytest.fixture(scope="session")
def oxirane(oxirane_data):
    return fit(oxirane_data, FitOptions(terms=500))


@pytest.fixture(scope="session")
def by_gfn1():
    def label(atoms, xyz, charge=0):
        method, xyz = MethodPotential("gfn1", Structure.checked(atoms.symbols, xyz[0], charge)), np.array(xyz)
        return TrainingData(method.symbols, xyz, *method.energy_and_gradient(xyz), charge)

    return label


@pytest.fixture(scope="session")
def shaken(by_gfn1):
    def shake(atoms, frames, angstrom, seed=0, charge=0):
        noise = np.random.default_rng(seed).normal(scale=angstrom, size=(frames, len(atoms), 3))
        return by_gfn1(atoms, atoms.positions + noise, charge)

    return shake
