import pytest

from qcassay.core.structure import Structure
from qcassay.methods import calculate, parse_method

GEOMETRIES = {
    "water": "O 0 0 0; H 0 0.757 0.587; H 0 -0.757 0.587",
    "bent water": "O 0 0 0.03; H 0.1 0.79 0.587; H 0 -0.72 0.55",
    "ozone": "O -1.0605376 0 -0.2100729; O 0 0 0.4201459; O 1.0605376 0 -0.2100729",
    "O2": "O 0 0 0; O 0 0 1.21",
    "CH2": "C 0 0 0; H 0 0.99 0.42; H 0 -0.99 0.42",
    "NH2": "N 0 0 0; H 0 0.82 0.63; H 0.1 -0.79 0.66",
    "H2": "H 0 0 0; H 0 0 0.74",
    "stretched H2": "H 0 0 0; H 0 0 3",
    "H3": "H 0 0 0; H 0.2 0.1 1.1; H 0 1.3 0.4",
    "sparse H3": "H 0 0 0; H 0.73924 -2.901614 -2.063162; H 0.442883 -1.265614 -5.402655",
}


@pytest.fixture(scope="session")
def molecule():
    """A structure from a name above, or from atoms written in the same way."""

    def build(text, charge=0, multiplicity=None):
        atoms = [atom.split() for atom in GEOMETRIES.get(text, text).split(";")]
        return Structure.checked([atom[0] for atom in atoms], [atom[1:] for atom in atoms], charge, multiplicity)

    return build


@pytest.fixture(scope="session")
def run():
    """One method's calculation; a failure fails the test unless it is expected."""

    def calculation(structure, name, gradient=False, may_fail=False):
        (result,) = calculate(structure, [parse_method(name)], ["gradient"] * gradient)
        assert may_fail or result.failure is None, result.failure
        return result

    return calculation
