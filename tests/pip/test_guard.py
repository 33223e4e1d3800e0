import numpy as np
import pytest
from ase.build import molecule

from qcassay.analysis.pip import fit
from qcassay.analysis.potential.distances import distances
from qcassay.core.units import KCAL_MOL_PER_HARTREE


@pytest.fixture(scope="module")
def ammonia(labelled):
    return fit(labelled("NH3", 80))


@pytest.fixture(scope="module")
def peroxide(labelled):
    """Exchanging its like atoms freely would make bonds of pairs that are none."""
    return fit(labelled("H2O2", 40))


def with_bond_length(xyz, fixed, moved, lengths):
    along = xyz[moved] - xyz[fixed]
    frames = np.repeat(xyz[None], len(lengths), axis=0)
    frames[:, moved] = xyz[fixed] + np.outer(lengths, along / np.linalg.norm(along))
    return frames


def test_the_guard_leaves_every_training_frame_alone(oxirane, oxirane_data):
    r, guard = distances(oxirane_data.coordinates_angstrom), oxirane.definition.guard
    assert ((guard.inner < r) & (r < guard.outer)).all()
    assert not oxirane.outside(oxirane_data.coordinates_angstrom).any()
    assert (len(oxirane.domain.bonds), len(guard.bridges)) == (7, 4)


def test_outside_gives_the_excess(water):
    stretched = with_bond_length(water.domain.lowest_frame_angstrom, 0, 1, [5.0])[0]
    assert water.outside(stretched) == pytest.approx(5.0 - water.domain.longest_angstrom[0])


@pytest.mark.parametrize("name", ["water", "ammonia", "peroxide", "oxirane"])
def test_a_pulled_hydrogen_climbs_to_a_bond_energy_and_is_then_free(request, name):
    surface = request.getfixturevalue(name)
    xyz, (heavy, hydrogen) = surface.domain.lowest_frame_angstrom, surface.domain.bonds[-1]
    frames = with_bond_length(xyz, heavy, hydrogen, np.linspace(1.2, 12, 200))
    energies, gradients = surface.energy_and_gradient(frames)
    assert (np.diff(energies) > -1e-9).all()
    assert 60 < (energies[-1] - surface.domain.lowest_hartree) * KCAL_MOL_PER_HARTREE < 200
    assert abs(gradients[-1, hydrogen] @ (xyz[hydrogen] - xyz[heavy])) < 1e-6


def test_a_bond_goes_on_as_the_true_curve_does(water, labelled):
    frames = with_bond_length(molecule("H2O").positions, 0, 1, np.array([0.96, 1.75, 1.85]))
    truth = labelled("H2O", xyz=frames).energies_hartree
    assert (water.outside(frames[1:]) > 0.1).all()
    np.testing.assert_allclose(water.energy(frames[1:]) - water.energy(frames[0]), truth[1:] - truth[0], rtol=0.1)


def test_any_two_atoms_that_collide_meet_a_wall(oxirane):
    xyz = oxirane.domain.lowest_frame_angstrom
    for fixed, moved in np.argwhere(~np.eye(7, dtype=bool)):
        energies = oxirane.energy(with_bond_length(xyz, fixed, moved, [0.5, 0.3, 0.1, 0.01]))
        assert (np.diff(energies[1:]) > 0).all()
        assert energies.min() > oxirane.domain.lowest_hartree + 0.1


@pytest.mark.parametrize("name", ["water", "ammonia", "oxirane"])
def test_no_distorted_geometry_lies_below_the_data(request, name):
    surface = request.getfixturevalue(name)
    seen, random = surface.domain, np.random.default_rng(5)
    spreads = np.geomspace(0.2, 2, 20_000)[:, None, None]
    xyz = seen.lowest_frame_angstrom + spreads * random.normal(size=(20_000, len(surface.symbols), 3))
    assert surface.energy(xyz)[surface.outside(xyz) > 0].min() > seen.lowest_hartree
