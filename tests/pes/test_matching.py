from dataclasses import replace

import numpy as np
import pytest
from ase import Atoms

from qcassay.analysis import pes
from qcassay.analysis.pes.calculator import OutsideTrainingWarning
from qcassay.analysis.pes.holes import distorted
from qcassay.core.structure import Structure
from qcassay.core.units import EV_PER_HARTREE
from qcassay.methods import calculate, parse_method


@pytest.fixture(scope="module")
def as_method(methanol, saved):
    files = {"ab": saved(methanol)}
    return lambda structure: calculate(structure, [parse_method("pip:ab")], ["gradient"], files)[0]


@pytest.fixture(scope="module")
def minimum(methanol):
    return Structure.checked(methanol.symbols, pes.place(methanol).xyz)


@pytest.mark.parametrize("seed", range(12))
def test_atoms_in_any_order_give_the_same_energy_and_gradient(methanol, minimum, as_method, seed):
    random = np.random.default_rng(seed)
    xyz, shuffle = distorted(minimum.xyz, 1, (0.02, 0.1), random)[0], random.permutation(6)
    energy, gradient = methanol.energy_and_gradient(xyz)
    found = as_method(Structure.checked(np.array(methanol.symbols)[shuffle], xyz[shuffle]))
    assert found.energy_hartree == pytest.approx(energy, abs=1e-10)
    assert np.array(found.gradient_hartree_per_angstrom) == pytest.approx(gradient[shuffle], abs=1e-9)


def test_hydrogens_that_have_changed_places_are_noticed(methanol, minimum, as_method):
    swapped = minimum.xyz[[0, 1, 3, 2, 4, 5]]
    assert methanol.energy(swapped) > methanol.energy(minimum.xyz) + 0.1
    found = as_method(Structure.checked(methanol.symbols, swapped))
    assert found.energy_hartree == pytest.approx(methanol.energy(minimum.xyz), abs=1e-10)
    assert found.flags == ()


def test_another_species_fails_with_the_reason(minimum, as_method):
    ylide = minimum.xyz
    ylide[2] = ylide[1] + [0, 0, 0.97]
    for structure, reason in (
        (Structure.checked("OHH", minimum.xyz[:3]), "another molecule"),
        (replace(minimum, charge=1), "charge 1"),
        (replace(minimum, multiplicity=3), "multiplicity 3"),
        (Structure.checked(minimum.symbols, ylide), "another isomer"),
    ):
        found = as_method(structure)
        assert found.energy_hartree is None
        assert reason in found.failure


def test_a_geometry_outside_the_training_range_is_flagged(minimum, as_method):
    xyz = minimum.xyz
    xyz[3] += 0.6 * (xyz[3] - xyz[1])
    assert [flag.name for flag in as_method(Structure.checked(minimum.symbols, xyz)).flags] == ["extrapolation"]


def test_one_calculator_serves_atoms_in_several_orders(methanol, minimum):
    calculator = pes.SurfaceCalculator(methanol)
    for shuffle in [0, 1, 2, 3, 4, 5], [0, 1, 3, 2, 4, 5], [5, 4, 3, 2, 1, 0]:
        atoms = Atoms(minimum.symbols, minimum.xyz)[shuffle]
        assert calculator.get_potential_energy(atoms) == pytest.approx(
            methanol.energy(minimum.xyz) * EV_PER_HARTREE, abs=1e-8
        )
    atoms.set_distance(4, 2, 3.0, fix=0)
    with pytest.warns(OutsideTrainingWarning):
        calculator.get_forces(atoms)
