"""The engine protocol. docs/engines.md tells how to write one."""

import importlib.metadata
import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from qcassay.core.calculation import Properties
from qcassay.core.errors import InputError
from qcassay.core.structure import Structure
from qcassay.methods.names import MethodName
from qcassay.methods.solution import Solution

Content = TypeVar("Content")
# The id of a stored surface or pair potential, and where its file is on this machine.
Files = Mapping[str, Path]

# With no symmetry, so that no component of a gradient or a dipole vanishes.
_WATER = Structure(("O", "H", "H"), ((0.02, 0.0, 0.03), (0.1, 0.79, 0.587), (0.0, -0.72, 0.55)), 0, 1)


@dataclass(frozen=True)
class Model:
    """A model chemistry: what one engine computes, such as `mp2/def2-svp+exact`. A method is one, or a sum of them.

    `stem` and `modifiers` are in their one canonical spelling. `settings` are the JSON values that decide the energy
    beside the name; they are hashed into its key. `properties` are those that it can give beside the energy.

    Models with the same `group` and modifiers are solved in one call, so that they can share work. `builds_on` has
    the stems of those whose whole work this one includes. The registry fills in `engine`.
    """

    stem: str
    modifiers: dict[str, str] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    properties: Properties = frozenset({"gradient"})
    group: str = ""
    builds_on: tuple[str, ...] = ()
    engine: str = ""

    @cached_property
    def parts_of_name(self) -> MethodName:
        return MethodName(self.stem, dict(sorted(self.modifiers.items())))

    @cached_property
    def name(self) -> str:
        return str(self.parts_of_name)

    @cached_property
    def family(self) -> str:
        return f"{self.engine}|{MethodName(self.group or self.stem, self.parts_of_name.modifiers)}"

    def includes(self, other: "Model") -> bool:
        return other.family == self.family and other.stem in self.builds_on


class Cost(NamedTuple):
    """Orders of magnitude, to size bundles and place them before anything has run."""

    cpu_seconds: float
    memory_mb: float


class Engine(Protocol):
    """One program or library, behind an entry point of the group `qcassay.engines`.

    Its module must import without the library, since a server parses methods that only its nodes can run.
    """

    examples: tuple[str, ...]
    """Names that it runs. The first is its self-test."""
    install: str
    """The command that brings its library."""
    revision: int = 1
    """Raise it with any change to a value, so that stored results are not reused."""
    keeps_previous_revision: bool = False
    """Whether `solve` heeds a model's `settings["protocol"]`, so that a study that was under way can go on."""
    package: str = ""
    """The distribution that holds its library, for the default `found`."""
    modifiers: frozenset[str] = frozenset()
    """The words that may follow a plus in its names."""
    has_basis: bool = False
    """Whether ghost atoms mean anything to it. If not, it is never shown them."""
    probe: Structure | None = _WATER
    """What its self-test computes; None where there is nothing to test without a user's file."""

    @abstractmethod
    def parse(self, name: MethodName) -> Model | None:
        """The model of a lower-case name, or None for another engine's. An `InputError` explains a near miss."""

    def check(self, model: Model, structure: Structure) -> None:
        """Raise an `InputError` if the model does not cover these elements, this charge or this multiplicity."""
        return

    def cost(self, model: Model, structure: Structure) -> Cost:
        return quadratic_cost(structure)

    def found(self) -> str | None:
        """The library's version, or None if it is not installed. It should not import the library."""
        return _version(self.package)

    def energy_zero(self, model: Model, symbol: str) -> str | None:
        """What an element's energy is counted from, in words: empty for a total energy, and None if unknown."""
        return ""

    def is_unchanged(self, model: Model, structure: Structure) -> bool:
        """Whether the revision before this one gave the same value, so that its stored result still serves."""
        return False

    def self_test(self) -> None:
        """For an engine with no `probe`: raise anything if its libraries do not work on this machine."""
        return

    def prepare(self, model: Model) -> None:
        """Called before each calculation, off the clock: the place for imports and for reading weights."""
        return

    @cached_property
    def credit(self) -> str:
        """For the `engine` of a solution's provenance."""
        return f"{self.package} {self.found()}"

    @abstractmethod
    def solve(
        self, structure: Structure, models: Sequence[Model], properties: Properties, files: Files
    ) -> Iterator[Solution]:
        """A solution for each of the models, in order. They are of one family, so with no `group` there is one."""


class FittedEngine(Engine, Generic[Content]):
    """An engine whose models are users' files, named `<prefix>:<id>`. `kind` is the file's kind in the store."""

    prefix: str
    kind: str
    package = "qcassay"
    install = "pip install qcassay"
    probe = None

    def __init__(self) -> None:
        self._load = lru_cache(maxsize=16)(lambda file_id, path: self.load(path))

    def parse(self, name: MethodName) -> Model | None:
        if name.program != self.prefix:
            return None
        if not re.fullmatch(r"[0-9a-f]{1,64}", file_id := name.stem.removeprefix(f"{self.prefix}:")):
            raise InputError(
                f"{file_id!r} is not the id of a stored {self.kind.replace('_', ' ')}, which is hexadecimal"
            )
        return Model(name.stem, name.modifiers)

    def energy_zero(self, model: Model, symbol: str) -> None:
        return None

    def file_id(self, model: Model) -> str:
        return model.stem.removeprefix(f"{self.prefix}:")

    def content(self, model: Model, files: Files) -> Content:
        return self._load(file_id := self.file_id(model), files[file_id])

    @abstractmethod
    def load(self, path: Path) -> Content:
        """The file's content, or an `InputError` if it is of another kind."""


def _version(package: str) -> str | None:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None


def quadratic_cost(structure: Structure, seconds_per_pair: float = 1e-4) -> Cost:
    """For methods whose work grows with the pairs of atoms, until diagonalisation takes over near 100 atoms."""
    atoms = len(structure.symbols)
    return Cost(
        cpu_seconds=2e-4 + seconds_per_pair * atoms**2 * (1 + atoms / 100),
        memory_mb=200 + 4e-3 * atoms**2,
    )


def require_elements(model: Model, structure: Structure, covered: frozenset[int]) -> None:
    """`covered` holds atomic numbers."""
    for symbol, number in zip(structure.symbols, structure.numbers, strict=True):
        if number not in covered:
            raise InputError(f"{model.stem} has no parameters for {symbol}")
