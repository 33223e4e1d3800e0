"""Any method as a potential, computed in this process."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qcassay.analysis.potential import Domain
from qcassay.analysis.potential.bonds import lasting_bonds
from qcassay.analysis.potential.distances import Floats, distances, pair_atoms
from qcassay.analysis.potential.symmetry import of_like_atoms
from qcassay.core.calculation import Calculation
from qcassay.core.errors import CalculationError
from qcassay.core.structure import Structure, as_vectors
from qcassay.core.training import TrainingData
from qcassay.methods import Method, calculate, parse_method


@dataclass(frozen=True, eq=False)
class MethodPotential:
    """`method` for the atoms and the state of `structure`. With no multiplicity given, that is the lowest."""

    method: str
    structure: Structure

    # What a converged SCF leaves, in hartree/ångström.
    gradient_noise = 1e-5

    @classmethod
    def for_data(cls, method: str, data: TrainingData) -> "MethodPotential":
        lowest = data.coordinates_angstrom[data.energies_hartree.argmin()]
        return cls(method, Structure(data.symbols, as_vectors(lowest), data.charge, data.multiplicity))

    @property
    def symbols(self) -> tuple[str, ...]:
        return self.structure.symbols

    @property
    def charge(self) -> int:
        return self.structure.charge

    @property
    def multiplicity(self) -> int:
        return self.structure.multiplicity or self.structure.electrons % 2 + 1

    @cached_property
    def domain(self) -> Domain:
        """A method holds everywhere."""
        xyz = self.structure.xyz
        r = distances(xyz[None])
        return Domain(
            symmetry=of_like_atoms(self.symbols),
            bonds=pair_atoms(len(xyz))[lasting_bonds(self.symbols, r)],
            shortest_angstrom=np.zeros(r.size),
            longest_angstrom=np.full(r.size, np.inf),
            lowest_hartree=-np.inf,
            highest_hartree=np.inf,
            lowest_frame_angstrom=xyz,
            frames_angstrom=xyz[None],
        )

    def energy(self, xyz: ArrayLike) -> Any:
        done = self._all(xyz, with_gradient=False)
        return np.reshape([each.energy_hartree for each in done], np.shape(xyz)[:-2])[()]

    def energy_and_gradient(self, xyz: ArrayLike) -> tuple[Any, Floats]:
        done = self._all(xyz, with_gradient=True)
        energies = np.reshape([each.energy_hartree for each in done], np.shape(xyz)[:-2])[()]
        return energies, np.reshape([each.gradient_hartree_per_angstrom for each in done], np.shape(xyz))

    def outside(self, xyz: ArrayLike) -> Any:
        return np.zeros(np.shape(xyz)[:-2])[()]

    def calculate(self, xyz: Floats, with_gradient: bool) -> Calculation:
        """A failure is a result here, where the other methods raise it."""
        structure = Structure(self.symbols, as_vectors(xyz), self.charge, self.multiplicity)
        return calculate(structure, [self._parsed], {"gradient"} if with_gradient else set())[0]

    @cached_property
    def _parsed(self) -> Method:
        return parse_method(self.method)

    def _all(self, xyz: ArrayLike, with_gradient: bool) -> list[Calculation]:
        done = []
        for geometry in np.reshape(xyz, (-1, len(self.symbols), 3)):
            done.append(self.calculate(geometry, with_gradient))
            if done[-1].failure:
                raise CalculationError(f"{self.method} gave no energy: {done[-1].failure}")
        return done
