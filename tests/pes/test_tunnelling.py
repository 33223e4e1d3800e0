from types import SimpleNamespace

import numpy as np
import pytest

from qcassay.analysis import pes
from qcassay.analysis.pes import monte_carlo
from qcassay.analysis.pes.dmc.lineages import Lineages
from qcassay.analysis.pes.dmc.node import Node
from qcassay.analysis.pes.dvr import solve
from qcassay.analysis.pes.equivalents import Exchange, exchange_between
from qcassay.analysis.pes.holes import distorted
from qcassay.core.errors import InputError
from qcassay.core.structure import Structure
from qcassay.core.units import CM1_PER_HARTREE


def double_well(s):
    return 0.008 * ((s / 0.45) ** 2 - 1) ** 2


@pytest.mark.parametrize("tilt", [0.0, 0.6])
def test_the_splitting_of_a_separable_model_is_exact_and_a_wrong_node_raises_only_the_fixed_one(tilt):
    """Two bonds, with a double well in their difference and a spring on their sum. The true node is r₁ = r₂."""

    def lengths(xyz):
        return np.linalg.norm(xyz[..., :2, :] - xyz[..., 2:, :], axis=-1).T

    def energy(xyz):
        first, second = lengths(xyz)
        return double_well(first - second) + 0.02 * (first + second - 6) ** 2

    def distance(xyz):
        first, second = lengths(xyz)
        across = (first - second) * (1 - tilt) + tilt * (first + second - 6)
        return across / np.sqrt(4 * ((1 - tilt) ** 2 + tilt**2) / molecule.inertia[0, 0])

    xyz = np.array([[0, 0, 0], [9, 0, 0], [0, 0, 3.2], [9, 0, 2.8]])
    molecule = pes.Molecule(SimpleNamespace(energy=energy), np.arange(4), np.full(4, 2.0), xyz)
    lineages = Lineages(SimpleNamespace(distance=distance), walkers=1000, steps=5000, softest_hartree=1.0)
    for now in monte_carlo.diffuse(molecule, 1000, 5000, np.random.default_rng(0)):
        lineages.follow(now)
    released, released_error, fixed, fixed_error, _ = lineages.splittings_cm1()
    s = np.linspace(-1, 1, 200)
    exact = np.diff(solve(s * np.sqrt(0.5), double_well(s) * CM1_PER_HARTREE, periodic=False).energies_cm1[:2]).item()
    if tilt:
        assert fixed > exact + 5 * fixed_error
    else:
        assert fixed_error < 0.05 * exact
        assert fixed == pytest.approx(exact, abs=3 * fixed_error)
    assert released == pytest.approx(exact, abs=3 * released_error)


@pytest.mark.parametrize("name", ["bridge", "ammonia", "methanol"])
def test_the_node_is_odd_under_the_exchange_and_its_gradient_is_right(name, request):
    molecule = pes.place(request.getfixturevalue(name))
    saddle = pes.find_saddle(molecule)
    node = Node.through(molecule, saddle)
    xyz = distorted(saddle.coordinates_angstrom, 20, (0.05, 0.3), np.random.default_rng(0))
    values, gradients = node.with_gradient(xyz)
    permutation, handedness = node.exchange
    assert node.with_gradient(handedness * xyz[:, permutation])[0] == pytest.approx(-values)
    step = 1e-6 * np.random.default_rng(1).normal(size=xyz.shape)
    change = node.with_gradient(xyz + step)[0] - node.with_gradient(xyz - step)[0]
    assert change == pytest.approx(2 * (gradients * step).sum(axis=(1, 2)), rel=1e-5)
    assert node.distance(np.array([end.coordinates_angstrom for end in saddle.ends])).prod() < -100


def test_a_protons_splitting_falls_with_its_mass_and_needs_like_wells(bridge):
    options = pes.DmcOptions(walkers=512, steps=3000)
    light, heavy = (pes.diffusion_monte_carlo(pes.place(bridge, isotopes={"H": mass}), options) for mass in (1, 2))
    assert light.tunnelling.change in ("H3 moves from O1 to O2", "H3 moves from O2 to O1")
    assert light.tunnelling.splitting_cm1 > 2 * heavy.tunnelling.upper_bound_cm1 / 1.5
    assert light.zero_point_energy_cm1 < light.harmonic_zero_point_energy_cm1
    with pytest.raises(InputError, match="like isotopes"):
        pes.diffusion_monte_carlo(pes.place(bridge, isotopes={1: 18}), options.model_copy(update={"saddle": 1}))


def test_walkers_in_a_hole_give_no_result(holed_surface):
    with pytest.raises(pes.HoleError, match="walkers fell into"):
        pes.diffusion_monte_carlo(pes.place(holed_surface), pes.DmcOptions(walkers=512, steps=1000))


def test_a_mirror_image_needs_no_exchange_of_atoms_and_a_turned_copy_is_no_other_well(ammonia):
    molecule = pes.place(ammonia)
    found = exchange_between(molecule, molecule.xyz, molecule.xyz * [1, 1, -1])
    assert isinstance(found, Exchange)
    assert (found.permutation.tolist(), found.handedness) == ([0, 1, 2, 3], -1)
    assert exchange_between(molecule, molecule.xyz, molecule.xyz * [1, -1, -1]) is None


def test_a_transfer_is_found_from_the_equivalent_minimum_alone(bridge, monkeypatch):
    monkeypatch.setattr("qcassay.analysis.pes.saddles.SEARCHED_MODES", 0)
    saddle = pes.find_saddle(pes.place(bridge))
    assert saddle.barriers_cm1 == pytest.approx([0.012 * CM1_PER_HARTREE] * 2, rel=0.02)
    assert "H3 moves" in saddle.change


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [3, 2, 0, 1]])
def test_a_product_leads_to_its_pass_whatever_its_atoms_order(bridge, order):
    molecule = pes.place(bridge)
    product = Structure.checked(
        np.array(bridge.symbols)[order].tolist(), molecule.xyz[[1, 0, 2, 3]][order] * [1, 1, -1]
    )
    (saddle,) = pes.find_saddles(molecule, product=product)
    assert saddle.barrier_cm1 == pytest.approx(0.012 * CM1_PER_HARTREE, rel=0.02)


def test_a_product_that_is_the_start_is_refused(bridge):
    molecule = pes.place(bridge)
    with pytest.raises(InputError, match="same minimum"):
        pes.find_saddle(molecule, product=Structure.checked(bridge.symbols, 1.01 * molecule.xyz))


def test_levels_relax_a_bend_unless_told_not_to(ammonia):
    molecule = pes.place(ammonia)
    usual, rigid = (
        pes.find_levels(molecule, pes.LevelOptions(atoms=(2, 1, 3, 4), relaxed=way)) for way in (None, False)
    )
    top = usual.scan.energies_cm1[len(usual.scan.values) // 2]
    assert top == pytest.approx(pes.find_saddle(molecule).barrier_cm1, rel=0.01)
    assert (usual.scan.relaxed, rigid.scan.relaxed) == (True, False)
    assert not pes.find_levels(molecule, pes.LevelOptions(atoms=(1, 2))).scan.relaxed
