"""Random hydrogen clusters and their three tasks, as in Section III of the model-selection paper."""

import math
import random
from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from qcassay.core.structure import Structure, Vectors
from qcassay.core.task import Bound, Task

Distribution = Literal["dense", "sparse"]

CLOSEST_ANGSTROM = 0.3
REACH_ANGSTROM = {"dense": 1.0, "sparse": 4.0}

_CHARGES = {"": 0, "+": 1, "-": -1}
_ATOM: Vectors = ((0.0, 0.0, 0.0),)


class Clusters(BaseModel):
    """Nested sequences H2, H3, … of random hydrogen clusters, each as a neutral, a cation and an anion.

    More `sequences` or a larger `max_atoms` keeps every cluster of the smaller study, whose calculations are reused.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    distributions: tuple[Distribution, ...] = Field(("dense", "sparse"), min_length=1)
    sequences: int = Field(10, strict=True, ge=1, description="The number of sequences from each distribution.")
    max_atoms: int = Field(4, strict=True, ge=2, le=20, description="The size of each sequence's last cluster.")
    seed: int = Field(1, strict=True, ge=0, le=2**53)

    @field_validator("distributions")
    @classmethod
    def _each_once(cls, distributions: tuple[Distribution, ...]) -> tuple[Distribution, ...]:
        return tuple(dict.fromkeys(distributions))

    @property
    def task_count(self) -> int:
        return 3 * len(self.distributions) * self.sequences * (self.max_atoms - 1)

    @property
    def structure_count(self) -> int:
        return self.task_count + len(_CHARGES)

    def expand(self) -> tuple[dict[str, Structure], list[Task]]:
        """Structures are named like `dense-7-H4+`: distribution, sequence, formula and charge."""
        structures = dict(_charge_states("H", _ATOM))
        tasks: list[Task] = []
        for distribution in self.distributions:
            for sequence in range(1, self.sequences + 1):
                generator = random.Random(f"{self.seed}/{distribution}/{sequence}")
                smaller, atoms = "H", _ATOM
                for size in range(2, self.max_atoms + 1):
                    name = f"{distribution}-{sequence}-H{size}"
                    atoms += (_next_atom(atoms, REACH_ANGSTROM[distribution], generator),)
                    structures.update(_charge_states(name, atoms))
                    tasks += _tasks(name, smaller, distribution)
                    smaller = name
        return structures, tasks


def _next_atom(atoms: Vectors, reach: float, generator: random.Random) -> tuple[float, float, float]:
    """A point drawn uniformly from those whose nearest atom is between 0.3 Å and `reach` away.

    Python keeps the stream of `random` the same between releases, and rounding hides any last-bit differences.
    """
    box = [(min(axis) - reach, max(axis) + reach) for axis in zip(*atoms, strict=True)]
    while True:
        x, y, z = (round(generator.uniform(*side), 6) + 0.0 for side in box)
        if CLOSEST_ANGSTROM <= min(math.dist((x, y, z), atom) for atom in atoms) <= reach:
            return x, y, z


def _charge_states(name: str, atoms: Vectors) -> Iterator[tuple[str, Structure]]:
    symbols = ("H",) * len(atoms)
    return ((name + sign, Structure(symbols, atoms, charge)) for sign, charge in _CHARGES.items())


def _tasks(name: str, smaller: str, distribution: str) -> Iterator[Task]:
    fragments = {"H": 2.0} if smaller == "H" else {smaller: 1.0, "H": 1.0}
    kinds: tuple[tuple[str, dict[str, float], Bound], ...] = (
        ("atom_removal", fragments, "none"),
        ("electron_removal", {f"{name}+": 1.0}, "nonnegative"),
        ("electron_addition", {f"{name}-": 1.0}, "nonpositive"),
    )
    for kind, products, bound in kinds:
        yield Task(f"{name}_{kind}", products | {name: -1.0}, group=f"{distribution}_{kind}", bound=bound)
