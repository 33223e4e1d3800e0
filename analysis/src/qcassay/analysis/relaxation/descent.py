"""Geometry optimisation where each gradient is costly, through geomeTRIC."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from tempfile import TemporaryDirectory

import numpy as np

from qcassay.analysis.potential.distances import Floats
from qcassay.core.errors import CalculationError
from qcassay.core.structure import Structure, Vectors, as_vectors
from qcassay.core.units import ANGSTROM_PER_BOHR
from qcassay.methods import Method, calculate
from qcassay.methods.engine import Files

MOST_STEPS = 300

# From ångström to hartree and hartree/ångström.
Slope = Callable[[Floats], tuple[float, Floats]]


@dataclass(frozen=True)
class Relaxed:
    """A minimum, or the `failure` to find one."""

    coordinates_angstrom: Vectors = ()
    energy_hartree: float = 0.0
    failure: str | None = None


def relax(structure: Structure, method: Method, files: Files = {}) -> Relaxed:
    """With no stated multiplicity, the structure stays in the spin state that is lowest at the start."""
    state = structure

    def slope(xyz: Floats) -> tuple[float, Floats]:
        nonlocal state
        (done,) = calculate(replace(state, coordinates_angstrom=as_vectors(xyz)), [method], {"gradient"}, files)
        if done.energy_hartree is None:
            raise CalculationError(f"{method.name} failed on the way: {done.failure}")
        state = replace(state, multiplicity=done.multiplicity)
        return done.energy_hartree, np.array(done.gradient_hartree_per_angstrom)

    try:
        xyz, energy = descend(structure.symbols, structure.xyz, slope)
    except CalculationError as error:
        return Relaxed(failure=str(error))
    return Relaxed(as_vectors(xyz.round(6)), energy)


def descend(symbols: Sequence[str], xyz: Floats, slope: Slope) -> tuple[Floats, float]:
    """The minimum below this geometry and its energy, to Gaussian's usual thresholds."""
    if len(symbols) == 1:
        return xyz, slope(xyz)[0]
    from geometric import engine, errors, internal, molecule, nifty, optimize, params

    class Engine(engine.Engine):
        def calc_new(self, bohr: Floats, folder: str) -> dict[str, object]:
            energy, gradient = slope(bohr.reshape(-1, 3) * ANGSTROM_PER_BOHR)
            return {"energy": float(energy), "gradient": gradient.ravel() * ANGSTROM_PER_BOHR}

    nifty.logger.setLevel(logging.CRITICAL)
    atoms = molecule.Molecule()
    atoms.elem, atoms.xyzs = list(symbols), [xyz]
    try:
        with TemporaryDirectory(prefix="qcassay-") as folder:
            coordinates = internal.DelocalizedInternalCoordinates(atoms, build=True, connect=False, addcart=False)
            start, settings = xyz.ravel() / ANGSTROM_PER_BOHR, params.OptParams(maxiter=MOST_STEPS)
            path = optimize.Optimize(start, atoms, coordinates, Engine(atoms), folder, settings, print_info=False)
    except errors.GeomOptNotConvergedError:
        raise CalculationError(f"it found no minimum in {MOST_STEPS} steps") from None
    except (errors.Error, RuntimeError, np.linalg.LinAlgError) as error:
        raise CalculationError(f"the optimiser failed: {error}") from None
    return path.xyzs[-1], float(path.qm_energies[-1])
