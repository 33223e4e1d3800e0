from dataclasses import replace

import numpy as np
import pytest
from ase.build import molecule
from scipy.spatial.transform import Rotation

from qcassay.analysis.pip.fitting.force_field import ForceField
from qcassay.analysis.pip.fitting.labels import difference
from qcassay.analysis.pip.fitting.moves import Moves
from qcassay.analysis.pip.fitting.weights import Weighted
from qcassay.analysis.potential.bonds import find_symmetry
from qcassay.analysis.potential.distances import distances


def fitted(data):
    symmetry = find_symmetry(data.symbols, distances(data.coordinates_angstrom))
    return ForceField.fitted(Weighted.of(data, np.ones(len(data))), symmetry), symmetry


@pytest.mark.parametrize("name", ["HF", "HCN", "CH3COOH"])
def test_its_gradient_is_the_slope_of_its_energy(labelled, name):
    field, _ = fitted(labelled(name, 20))
    xyz = molecule(name).positions
    steps = 1e-5 * np.eye(xyz.size).reshape(-1, *xyz.shape)
    slopes = (field(xyz + steps)[0] - field(xyz - steps)[0]) / 2e-5
    np.testing.assert_allclose(field(xyz[None])[1].ravel(), slopes, atol=1e-8)


def test_it_has_the_molecules_symmetry(labelled):
    field, symmetry = fitted(data := labelled("CH3CHO", 20))
    xyz = data.coordinates_angstrom[0]
    images = np.array([xyz, -Rotation.from_rotvec([1, 2, 3]).apply(xyz), *xyz[symmetry.generators]])
    assert np.ptp(field(images)[0]) < 1e-12


def test_it_learns_a_conformer_of_acetic_acid_that_the_data_never_saw(labelled, by_gfn1):
    def gap(xyz):
        return difference(by_gfn1(molecule("CH3COOH"), xyz), labelled("CH3COOH", xyz=xyz))

    data = gap(labelled("CH3COOH", 40).coordinates_angstrom)
    turned = gap(Moves(data, np.random.default_rng(0)).apply(data.coordinates_angstrom[:20], {"turn": 1}))
    misses = fitted(data)[0](turned.coordinates_angstrom)[0] - turned.energies_hartree
    assert np.abs(misses).mean() < np.abs(turned.energies_hartree - data.energies_hartree.mean()).mean() / 2


def test_frames_without_gradients_give_only_their_energies(labelled):
    data = labelled("NH3", 60)
    unknown = replace(data, gradients_hartree_per_angstrom=np.nan * data.gradients_hartree_per_angstrom)
    none = replace(data, gradients_hartree_per_angstrom=None)
    np.testing.assert_allclose(fitted(unknown)[0].coefficients, fitted(none)[0].coefficients)
