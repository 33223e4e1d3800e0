"""A structure: atoms, coordinates, charge and perhaps a multiplicity."""

import hashlib
import math
import struct
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, starmap
from typing import Self

import numpy as np
from ase.data import atomic_numbers, chemical_symbols
from numpy.typing import NDArray

from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_ATOMS

Vectors = tuple[tuple[float, float, float], ...]

COINCIDING_ANGSTROM = 0.1
FARTHEST_ANGSTROM = 1e6

_D_AND_F_METALS = {*range(21, 30), *range(39, 48), *range(57, 80), *range(89, 112)}


# Before an element's symbol, it makes a ghost atom: basis functions with no nucleus and no electrons.
GHOST = "@"


@dataclass(frozen=True, slots=True)
class Fragment:
    """One molecule of a complex. `atoms` count from 0."""

    atoms: tuple[int, ...]
    charge: int = 0
    multiplicity: int | None = None


@dataclass(frozen=True, slots=True)
class Structure:
    """With no multiplicity, the ground state is searched for. Build one from outside data with `checked`.

    `fragments` are stated only where the bonds do not tell them.
    """

    symbols: tuple[str, ...]
    coordinates_angstrom: Vectors
    charge: int = 0
    multiplicity: int | None = None
    fragments: tuple[Fragment, ...] = ()

    @classmethod
    def checked(
        cls,
        symbols: Sequence[str],
        coordinates_angstrom: Iterable[Iterable[float]],
        charge: int = 0,
        multiplicity: int | None = None,
        fragments: Sequence[Fragment] = (),
    ) -> Self:
        """A structure that an engine can be given, or an `InputError` with the cause."""
        return cls.from_vectors(symbols, as_vectors(coordinates_angstrom), charge, multiplicity, fragments)

    @classmethod
    def from_vectors(
        cls,
        symbols: Sequence[str],
        vectors: Vectors,
        charge: int,
        multiplicity: int | None,
        fragments: Sequence[Fragment] = (),
    ) -> Self:
        """As `checked`, for coordinates that are tuples of floats already. They are shared, not copied."""
        if not 1 <= len(symbols) <= MAX_ATOMS:
            raise InputError(f"{len(symbols)} atoms; a structure has 1 to {MAX_ATOMS}")
        structure = cls(tuple(map(_element, symbols)), vectors, charge, multiplicity, tuple(fragments))
        structure._check_geometry()
        structure._check_electrons()
        if fragments:
            structure._check_fragments()
        return structure

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        """Several times faster than a slotted dataclass's own, and every calculation crosses a pipe."""
        return type(self), (self.symbols, self.coordinates_angstrom, self.charge, self.multiplicity, self.fragments)

    @property
    def xyz(self) -> NDArray[np.float64]:
        """The coordinates in ångström, as a new array of shape (atoms, 3)."""
        return np.array(self.coordinates_angstrom)

    @property
    def numbers(self) -> list[int]:
        """Nuclear charges, so 0 for a ghost atom."""
        return [atomic_numbers.get(symbol, 0) for symbol in self.symbols]

    @property
    def is_hydrogen_cluster(self) -> bool:
        return set(self.symbols) == {"H"}

    @property
    def has_open_d_or_f_shell(self) -> bool:
        return not _D_AND_F_METALS.isdisjoint(self.numbers)

    @property
    def real_atoms(self) -> list[int]:
        return [atom for atom, symbol in enumerate(self.symbols) if not is_ghost(symbol)]

    def without_ghosts(self) -> Self:
        has_ghosts = GHOST in "".join(self.symbols)
        return self.part(self.real_atoms, self.charge, self.multiplicity) if has_ghosts else self

    def part(self, atoms: Sequence[int], charge: int, multiplicity: int | None = None) -> Self:
        """These atoms alone."""
        symbols, vectors = zip(*((self.symbols[atom], self.coordinates_angstrom[atom]) for atom in atoms), strict=True)
        return self.from_vectors(symbols, vectors, charge, multiplicity)

    @property
    def electrons(self) -> int:
        return sum(self.numbers) - self.charge

    @property
    def formula(self) -> str:
        return hill_formula(self.symbols)

    @property
    def shortest_distance_angstrom(self) -> float:
        """Infinite for a lone atom."""
        return min(starmap(math.dist, combinations(self.coordinates_angstrom, 2)), default=math.inf)

    @property
    def identity(self) -> bytes:
        """A hash of the fields. Stored calculations are found by it, so it never changes between releases."""
        header = f"{' '.join(self.symbols)}|{self.charge}|{self.multiplicity}|".encode()
        for each in self.fragments:
            header += f"{' '.join(map(str, each.atoms))}|{each.charge}|{each.multiplicity}|".encode()
        # −0.0 equals 0.0, so the two must hash alike.
        values = [value or 0.0 for vector in self.coordinates_angstrom for value in vector]
        numbers = struct.pack(f"<{len(values)}d", *values)
        return hashlib.blake2b(header + numbers, digest_size=16).digest()

    def _check_geometry(self) -> None:
        positions = self.coordinates_angstrom
        if len(positions) != len(self.symbols):
            raise InputError(f"{len(self.symbols)} symbols but {len(positions)} rows of coordinates")
        for atom, (x, y, z) in enumerate(positions, 1):
            if not math.hypot(x, y, z) < FARTHEST_ANGSTROM:
                raise InputError(
                    f"atom {atom} is at ({x}, {y}, {z}); coordinates must be finite, within {FARTHEST_ANGSTROM:g} Å"
                )
        if (shortest := self.shortest_distance_angstrom) < COINCIDING_ANGSTROM:
            pairs = combinations(range(len(positions)), 2)
            i, j = next((i, j) for i, j in pairs if math.dist(positions[i], positions[j]) == shortest)
            raise InputError(f"atoms {i + 1} and {j + 1} coincide: they are {shortest:.3g} Å apart")

    def _check_fragments(self) -> None:
        if sorted(atom for each in self.fragments for atom in each.atoms) != self.real_atoms:
            raise InputError("each atom, but for ghosts, must be in exactly one fragment")
        if (total := sum(each.charge for each in self.fragments)) != self.charge:
            raise InputError(f"the fragments' charges sum to {total:+d}, but the structure's is {self.charge:+d}")
        for number, each in enumerate(self.fragments, 1):
            try:
                self.part(each.atoms, each.charge, each.multiplicity)
            except ValueError as error:
                raise InputError(f"fragment {number}: {error if each.atoms else 'it has no atoms'}") from None

    def _check_electrons(self) -> None:
        electrons = self.electrons
        if electrons + self.charge == 0:
            raise InputError("every atom is a ghost")
        if electrons < 0:
            raise InputError(f"charge {self.charge:+d} is more than the nuclear charge of {self.formula}")
        if -self.charge > 4 * len(self.symbols):
            raise InputError(f"charge {self.charge:+d} is more than four extra electrons for each atom")
        if self.multiplicity is not None and self.multiplicity not in range(electrons % 2 + 1, electrons + 2, 2):
            raise InputError(
                f"multiplicity {self.multiplicity} does not fit charge {self.charge}: "
                f"{self.formula} then has {electrons} electrons"
            )


PROTON = Structure(("H",), ((0.0, 0.0, 0.0),), charge=1, multiplicity=1)


def is_ghost(symbol: str) -> bool:
    return symbol.startswith(GHOST)


def element_of(symbol: str) -> str:
    return symbol.removeprefix(GHOST)


def as_vectors(rows: Iterable[Iterable[float]]) -> Vectors:
    """Rows of three numbers as plain floats."""
    try:
        return tuple((float(x), float(y), float(z)) for x, y, z in rows)
    except (TypeError, ValueError):
        raise InputError("each atom needs three numbers as its coordinates") from None


def hill_formula(symbols: Iterable[str]) -> str:
    counts = Counter(symbol for symbol in symbols if not is_ghost(symbol))
    first = ("C", "H") if "C" in counts else ()
    ordered = sorted(counts, key=lambda symbol: (symbol not in first, symbol))
    return "".join(f"{symbol}{counts[symbol] if counts[symbol] > 1 else ''}" for symbol in ordered)


def _element(symbol: str) -> str:
    """The table's own string, so that a million atoms share it."""
    if not (number := atomic_numbers.get(element_of(symbol).capitalize())):
        raise InputError(f"unknown element {symbol!r}")
    return GHOST + chemical_symbols[number] if symbol[0] == GHOST else chemical_symbols[number]
