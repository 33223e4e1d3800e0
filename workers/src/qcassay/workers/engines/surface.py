"""A fitted surface as the method `pip:<id>`."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path

from qcassay.analysis.pes.matching import multiplicity
from qcassay.analysis.pes.molecule import place
from qcassay.analysis.pes.trust import hole_error
from qcassay.analysis.pip import Surface, load
from qcassay.core.structure import Structure
from qcassay.methods import Method
from qcassay.workers.engines.solution import Solution

_VERSION = f"qcassay {version('qcassay')}"


def solve(structure: Structure, method: Method, _: bool, files: Mapping[str, Path]) -> Iterator[tuple[str, Solution]]:
    molecule = place(_surface(files[method.level]), structure)
    energy, gradient = molecule.energy_and_gradient(molecule.xyz)
    if molecule.in_hole(molecule.xyz, energy):
        raise hole_error(molecule.potential, "this geometry lies in", energy)
    measured = {"extrapolation": molecule.outside(molecule.xyz)}
    provenance = {"engine": _VERSION, "atom_order": (molecule.order + 1).tolist()}
    spin = multiplicity(molecule.potential, structure)
    yield method.level, Solution(energy, spin, lambda: gradient, measured, provenance)


@lru_cache(maxsize=8)
def _surface(path: Path) -> Surface:
    return load(path)
