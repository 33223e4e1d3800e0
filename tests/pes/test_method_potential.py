import pytest
from ase.build import molecule

from qcassay.analysis import pes
from qcassay.analysis.potential.method import MethodPotential
from qcassay.core.structure import Structure


def test_a_method_has_the_minimum_of_a_surface_that_was_fitted_to_it(carbon_dioxide):
    atoms = molecule("CO2")
    found = pes.minimize(pes.place(MethodPotential("gfn2", Structure.checked(atoms.symbols, atoms.positions))))
    expected = pes.minimize(pes.place(carbon_dioxide))
    assert found.energy_hartree == pytest.approx(expected.energy_hartree, abs=1e-6)
    assert found.frequencies_cm1 == pytest.approx(expected.frequencies_cm1, abs=3)
    assert found.outside_angstrom == 0
