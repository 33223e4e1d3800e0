import os
import subprocess
import sys
from dataclasses import replace

import numba
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from qcassay.analysis.pip import FitOptions, fit
from qcassay.analysis.pip.kernel.definition import COLLISION, TETHER_ANGSTROM
from qcassay.analysis.potential.distances import distances, pair_atoms
from qcassay.core.errors import InputError


def defined_energy(definition, xyz):
    """The docstring of `definition`, word for word."""
    guard, ends = definition.guard, pair_atoms(len(xyz))

    def held(r):
        edge = np.clip(r, guard.inner, guard.outer)
        return edge + guard.softness * np.tanh((r - edge) / guard.softness)

    def morse(r):
        return guard.depth * (1 - np.exp(-guard.steepness * (r - guard.rest))) ** 2

    r = distances(xyz)
    walls = morse(r) - morse(held(r)) + COLLISION * np.minimum(r - guard.inner, 0) ** 2 * guard.inner / r
    seen = xyz.copy()
    for bridge, side in zip(guard.bridges, guard.sides, strict=True):
        seen[side] += (held(r)[bridge] / r[bridge] - 1) * (xyz[ends[bridge, 1]] - xyz[ends[bridge, 0]])
    r, free = distances(seen), ~np.isin(np.arange(len(r)), guard.bridges)
    walls += free * guard.tether * (1 - np.exp(-np.maximum(r - guard.outer, 0) / TETHER_ANGSTROM)) ** 2
    y, floor = definition.variables(np.where(free, held(r), r))[0], guard.floor
    polynomial = definition.coefficients @ np.append(y, 1.0)[definition.monomials].prod(axis=1)
    level = (
        floor.level + floor.under @ np.maximum(floor.low - y, 0) ** 2 + floor.over @ np.maximum(y - floor.high, 0) ** 2
    )
    t = (level + floor.cushion - polynomial) / floor.cushion
    return (level + floor.cushion / (1 + t + t**2) if t > 0 else polynomial) + walls.sum()


@pytest.fixture(scope="module", params=["default", "reciprocal", "floored"])
def surface(request, oxirane, oxirane_data):
    if request.param == "floored":  # The floor is raised into the midst of the data.
        guard = oxirane.definition.guard
        guard = replace(guard, floor=replace(guard.floor, level=oxirane.domain.lowest_hartree))
        return replace(oxirane, definition=replace(oxirane.definition, guard=guard))
    return oxirane if request.param == "default" else fit(oxirane_data, FitOptions(order=2, variables="reciprocal"))


@pytest.fixture(scope="module")
def xyz(oxirane_data):
    """From well inside the training range to far outside it; not a multiple of the kernel's lanes."""
    spreads = np.geomspace(1e-3, 0.6, 37)[:, None, None]
    return oxirane_data.coordinates_angstrom[:37] + spreads * np.random.default_rng(1).normal(size=(37, 7, 3))


def test_both_kernels_follow_the_definition(surface, xyz):
    expected = [defined_energy(surface.definition, geometry) for geometry in xyz]
    energies, gradients = surface.energy_and_gradient(xyz)
    singly = [surface.energy_and_gradient(geometry) for geometry in xyz]
    assert (surface.outside(xyz) == 0).any() and (surface.outside(xyz) > 0.5).any()
    for found in energies, surface.energy(xyz), [energy for energy, _ in singly], list(map(surface.energy, xyz)):
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-11)
    np.testing.assert_allclose([gradient for _, gradient in singly], gradients, atol=1e-11)


def test_gradients_against_finite_differences(surface, xyz):
    steps = 1e-6 * np.eye(21).reshape(21, 1, 7, 3)
    slopes = np.array([surface.energy(xyz + step) - surface.energy(xyz - step) for step in steps]) / 2e-6
    np.testing.assert_allclose(surface.energy_and_gradient(xyz)[1].reshape(-1, 21), slopes.T, atol=1e-7, rtol=1e-6)


def test_invariance_under_the_whole_group(surface, xyz):
    group = {tuple(range(7))}
    while new := {tuple(g[list(p)]) for g in surface.domain.symmetry.generators for p in group} - group:
        group |= new
    assert len(group) == 8
    energies, gradients = surface.energy_and_gradient(xyz)
    for permutation in map(list, group):
        moved_energies, moved_gradients = surface.energy_and_gradient(xyz[:, permutation])
        np.testing.assert_allclose(moved_energies, energies, rtol=0, atol=1e-11)
        np.testing.assert_allclose(moved_gradients, gradients[:, permutation], atol=1e-10)


def test_invariance_under_rotation_and_translation(surface, xyz):
    rotation = Rotation.random(random_state=0).as_matrix()
    energies, gradients = surface.energy_and_gradient(xyz)
    moved_energies, moved_gradients = surface.energy_and_gradient(xyz @ rotation + [3.0, -20.0, 0.5])
    np.testing.assert_allclose(moved_energies, energies, rtol=0, atol=1e-11)
    np.testing.assert_allclose(moved_gradients, gradients @ rotation, atol=1e-10)


def test_threads_give_the_same_values(oxirane, xyz, monkeypatch):
    many = np.tile(xyz, (300, 1, 1))
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
    energies, gradients = oxirane.energy_and_gradient(many)
    np.testing.assert_array_equal(energies, np.tile(oxirane.energy(xyz), 300))
    np.testing.assert_array_equal(gradients[-37:], oxirane.energy_and_gradient(xyz)[1])


def test_a_bad_geometry_gives_no_number_and_spares_its_neighbours(oxirane, xyz):
    spoilt = xyz.copy()
    spoilt[3, 2, 1], spoilt[4, 0, 0] = np.nan, np.inf
    energies = oxirane.energy(spoilt)
    assert not np.isfinite([*energies[3:5], oxirane.energy(spoilt[3]), oxirane.energy(spoilt[4])]).any()
    np.testing.assert_array_equal(energies[5:], oxirane.energy(xyz)[5:])


def test_shapes(oxirane, xyz):
    assert oxirane.energy(xyz[0].tolist()) == oxirane.energy(np.asfortranarray(xyz[0]))
    assert oxirane.energy_and_gradient(xyz[:0])[1].shape == (0, 7, 3)
    for wrong in xyz[0, :6], xyz[0].ravel(), xyz[None], xyz[0].T:
        with pytest.raises(InputError, match=r"takes \(7, 3\)"):
            oxirane.energy(wrong)


def test_a_constant_surface(oxirane, xyz):
    definition = replace(oxirane.definition, monomials=np.empty((1, 0), np.int64), coefficients=np.array([2.5]))
    constant = replace(oxirane, definition=definition)
    assert constant.energy(xyz[0]) == constant.energy(xyz[:1])[0] == 2.5


@pytest.mark.slow
def test_a_cpu_without_wide_vectors_gives_the_same_values(oxirane, xyz, tmp_path):
    oxirane.save(tmp_path / "surface.pip")
    np.save(tmp_path / "xyz.npy", xyz)
    script = """
import numpy as np
from qcassay.analysis.pip import load
surface, xyz = load("surface.pip"), np.load("xyz.npy")
np.save("gradients.npy", [surface.energy_and_gradient(xyz)[1], [surface.energy_and_gradient(x)[1] for x in xyz]])
"""
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | plain, check=True)
    for gradients in np.load(tmp_path / "gradients.npy"):
        np.testing.assert_allclose(gradients, oxirane.energy_and_gradient(xyz)[1], atol=1e-10)
