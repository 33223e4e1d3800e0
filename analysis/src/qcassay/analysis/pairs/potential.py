"""A fitted pair potential: its file, and its energy and gradient on a structure."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, model_validator
from pydantic_core import from_json

from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_PAIR_DEGREE
from qcassay.core.options import Options
from qcassay.core.validation import validated

Floats = NDArray[np.float64]
_Distance = Annotated[float, Field(ge=1e-12, le=1e15)]
_Symbol = Annotated[str, Field(pattern=r"^[A-Z][a-z]?$")]


class PairCurve(Options):
    """V(r) = (1 − x)/2 · Σ cₖ Tₖ(x), where x runs from −1 at the shortest distance to 1 at the cutoff.

    V is zero beyond the cutoff. Below the shortest distance, where a polynomial would run wild, it goes on straight.
    """

    elements: tuple[_Symbol, _Symbol]
    shortest_angstrom: _Distance
    cutoff_angstrom: _Distance
    coefficients_hartree: list[Annotated[float, Field(ge=-1e12, le=1e12)]] = Field(
        min_length=1, max_length=MAX_PAIR_DEGREE
    )

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.cutoff_angstrom <= self.shortest_angstrom:
            raise ValueError("the cutoff must lie beyond the shortest distance")
        return self

    def pairs(self, symbols: Sequence[str]) -> tuple[NDArray[np.intp], ...]:
        """The first and the second atom of each pair of its elements."""
        matches = np.outer(*(np.asarray(symbols) == element for element in self.elements))
        return np.nonzero(np.triu(matches | matches.T, 1))

    def value_and_slope(self, distances_angstrom: ArrayLike) -> tuple[Floats, Floats]:
        """In hartree and hartree/ångström."""
        half_range = (self.cutoff_angstrom - self.shortest_angstrom) / 2
        x = (np.asarray(distances_angstrom, float) - self.shortest_angstrom) / half_range - 1
        inside = np.clip(x, -1, 1)
        series = chebyshev.chebmul([0.5, -0.5], self.coefficients_hartree)
        slope = chebyshev.chebval(inside, chebyshev.chebder(series)) * (x < 1)
        return chebyshev.chebval(inside, series) * (x < 1) + slope * (x - inside), slope / half_range


class PairPotential(Options):
    """A correction to add to the energy of `method`. Pairs of elements without a curve add nothing."""

    format: Literal["qcassay pair potential"] = "qcassay pair potential"
    version: Literal[1] = 1
    method: str
    curves: list[PairCurve]

    def to_bytes(self) -> bytes:
        return self.model_dump_json(indent=1).encode()

    def energy_and_gradient(self, symbols: Sequence[str], coordinates_angstrom: ArrayLike) -> tuple[float, Floats]:
        """In hartree, and hartree/ångström with shape (atoms, 3)."""
        xyz = np.asarray(coordinates_angstrom, float)
        energy, gradient = 0.0, np.zeros_like(xyz)
        for curve in self.curves:
            first, second = curve.pairs(symbols)
            vectors = xyz[first] - xyz[second]
            distances = np.linalg.norm(vectors, axis=1)
            values, slopes = curve.value_and_slope(distances)
            energy += float(values.sum())
            pulls = vectors * (slopes / distances)[:, None]
            np.add.at(gradient, first, pulls)
            np.subtract.at(gradient, second, pulls)
        return energy, gradient

    def outside_angstrom(self, symbols: Sequence[str], coordinates_angstrom: ArrayLike) -> float:
        """The most by which a pair is closer than any that its curve was fitted to."""
        xyz = np.asarray(coordinates_angstrom, float)
        distances = np.linalg.norm(xyz[:, None] - xyz, axis=2)
        shortfalls = (curve.shortest_angstrom - distances[curve.pairs(symbols)] for curve in self.curves)
        return max((float(each.max(initial=0)) for each in shortfalls), default=0.0)


def parse_pair_potential(content: bytes, source: str) -> PairPotential:
    try:
        return validated(PairPotential, from_json(content.removeprefix(b"\xef\xbb\xbf")))
    except ValueError as error:
        raise InputError(f"{source} is not a pair potential that this release can read: {error}") from None


def load_pair_potential(path: str | Path) -> PairPotential:
    return parse_pair_potential(Path(path).read_bytes(), Path(path).name)
