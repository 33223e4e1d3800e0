"""What every engine must do. It runs over the registry, so an installed plug-in is held to it too."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
from scipy.spatial.transform import Rotation

from qcassay.core.structure import Structure, as_vectors
from qcassay.core.units import DEBYE_PER_E_ANGSTROM
from qcassay.methods import parse_method
from qcassay.methods.engine import Engine
from qcassay.methods.local_files import parse_local
from qcassay.methods.registry import installed
from qcassay.workers.sandbox import MARK_VARIABLE, Sandbox
from qcassay.workers.sandboxed import SandboxedEngines

RELEASED = Path(__file__).parents[1] / "released" / "version_1"
FITTED = {"pip": f"pip:{RELEASED / 'water.pip'}", "pp": f"am1+pp:{RELEASED / 'am1.json'}"}
# Of each engine's first example. One changes only with the engine's revision.
KEYS = {
    "aimnet2": "fd767e37e0fd",
    "ani-1x": "c20c975e62e5",
    "ani-2x": "5d79136bd607",
    "gfn-ff": "87469ca4889b",
    "mace-off": "af99b8119a07",
    "mopac": "05b5587b888e",
    "pip": "d25b2010ac0d",
    "pp": "3f5deba83e73",
    "psi4": "42e07c917fd6",
    "pyscf": "97876f9e4a91",
    "tblite": "6578b4f46462",
}
# The weights of these are downloaded, so they are left to `make test-slow`.
DOWNLOADED = ("aimnet2", "ani-2x", "mace-off")
ENGINES = [pytest.param(name, marks=[pytest.mark.slow] * (name in DOWNLOADED)) for name in installed().engines]


def moved(structure, xyz, order=slice(None)):
    return replace(structure, symbols=tuple(np.array(structure.symbols)[order]), coordinates_angstrom=as_vectors(xyz))


class Subject:
    def __init__(self, name, sandbox):
        engine = installed().engines[name]
        self.local, self.sandbox = parse_local(FITTED.get(name, engine.examples[0])), sandbox
        self.structure = engine.probe or Engine.probe
        if name == "pp":
            self.structure = Structure(("H",) * 2, ((0.0, 0.1, 0.2), (0.3, 0.5, 0.9)))
        self.result = self.run(self.structure, "gradient", "dipole")

    def run(self, structure, *properties):
        engines = SandboxedEngines(self.sandbox)
        (result,) = engines.calculate(structure, [self.local.method], properties, self.local.files)
        assert result.failure is None
        return result


@pytest.fixture(scope="module", params=ENGINES)
def subject(request, need):
    need(request.param)
    with Sandbox() as sandbox:
        yield Subject(request.param, sandbox)


@pytest.mark.parametrize("name", KEYS)
def test_the_key_is_pinned(name):
    assert parse_method(installed().engines[name].examples[0].replace("ID", "1f")).key() == KEYS[name]


@pytest.mark.parametrize("name", installed().engines)
def test_the_examples_are_canonical_and_its_own(name):
    for example in installed().engines[name].examples:
        method = parse_method(example := example.replace("ID", "1f"))
        assert method.name == example
        assert name in method.engines
        assert min(method.cost(Engine.probe)) > 0


def test_the_gradient_is_the_slope_of_the_energy(subject):
    xyz, step = subject.structure.xyz, 2e-3
    direction = np.random.default_rng(1).normal(size=xyz.shape)
    direction /= np.linalg.norm(direction)
    up, down = (subject.run(moved(subject.structure, xyz + s * direction)).energy_hartree for s in (step, -step))
    slope = np.vdot(subject.result.gradient_hartree_per_angstrom, direction)
    assert abs(slope) > 1e-3
    assert (up - down) / (2 * step) == pytest.approx(slope, abs=3e-5)


def test_turning_shifting_and_renumbering_change_nothing(subject):
    turn, order = Rotation.from_rotvec([0.4, -1.1, 0.7]), np.arange(len(subject.structure.symbols))[::-1]
    xyz = turn.apply(subject.structure.xyz)[order] + [3, -2, 5]
    before, after = subject.result, subject.run(moved(subject.structure, xyz, order), "gradient", "dipole")
    assert after.energy_hartree == pytest.approx(before.energy_hartree, abs=1e-6)
    # MOPAC differentiates its integrals numerically, which leaves 7e-5.
    expected = turn.apply(before.gradient_hartree_per_angstrom)[order]
    np.testing.assert_allclose(after.gradient_hartree_per_angstrom, expected, atol=1e-4)
    # A surface has a dipole only if its data had, and the release's has none.
    has_dipole = "dipole" in subject.local.method.properties and subject.local.method.engine != "pip"
    assert (after.dipole_debye is not None) == has_dipole
    if after.dipole_debye:
        np.testing.assert_allclose(after.dipole_debye, turn.apply(before.dipole_debye), atol=1e-3)
    if before.dipole_debye and subject.structure.formula == "H2O":
        oxygen, *hydrogens = subject.structure.xyz
        axis = np.mean(hydrogens, axis=0) - oxygen
        assert 1.6 < before.dipole_debye @ axis / np.linalg.norm(axis) < 2.9


def test_its_cpu_time_is_counted(subject):
    assert subject.result.cpu_seconds > (0.5 if subject.local.method.engine == "psi4" else 0)


def test_it_leaves_no_process_behind(subject):
    mark = subject.sandbox.call("os:getenv", MARK_VARIABLE)

    def marked():
        found = psutil.process_iter(["environ"])
        return [each for each in found if (each.info["environ"] or {}).get(MARK_VARIABLE) == mark]

    assert len(marked()) == 1
    subject.sandbox.close()
    assert marked() == []


@pytest.mark.parametrize(
    "name", ["hf/def2-svp", "pbe/def2-svp", "mp2/def2-svp", "am1", "pm7", "gfn2", "psi4:hf/sto-3g"]
)
def test_an_ions_dipole_is_about_the_origin(name, need):
    method = parse_method(name)
    need(method.engine)
    hydroxide = Structure(("O", "H"), ((0.1, 0.2, 0.3), (0.4, 0.5, 1.17)), -1, 1)
    shift = np.array([1.0, -2.0, 0.5])
    with Sandbox() as sandbox:
        here, there = (
            SandboxedEngines(sandbox).calculate(structure, [method], ["dipole"])[0].dipole_debye
            for structure in (hydroxide, moved(hydroxide, hydroxide.xyz + shift))
        )
    np.testing.assert_allclose(np.subtract(there, here), -shift * DEBYE_PER_E_ANGSTROM, atol=2e-3)
