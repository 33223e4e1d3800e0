"""A method: its name taken apart, and the settings that decide its values."""

import hashlib
from dataclasses import dataclass
from typing import Literal

from qcassay.core.structure import Structure

Engine = Literal["pyscf", "mopac", "tblite", "pip"]

_WAVEFUNCTION_CHAIN = ("hf", "mp2", "ccsd", "ccsd(t)")


@dataclass(frozen=True)
class Method:
    name: str
    engine: Engine
    level: str
    basis: str | None = None

    @property
    def family(self) -> str:
        """Methods of one family share work, so one engine call computes them together."""
        return f"wavefunction/{self.basis}" if self.level in _WAVEFUNCTION_CHAIN else self.name

    @property
    def files(self) -> tuple[str, ...]:
        """Ids of the stored files (a surface, a pair potential) that a worker needs for this method."""
        return (self.level,) if self.engine == "pip" else ()

    def key(self, gradient: bool) -> str:
        """With a structure's identity, the identity of a calculation."""
        return hashlib.blake2b(f"{self.name}|{gradient}".encode(), digest_size=6).hexdigest()

    def check(self, structure: Structure, gradient: bool) -> None:
        """Raise an `InputError` if this method is known not to cover the structure."""

    def rough_seconds(self, structure: Structure) -> float:
        """An order of magnitude, to size bundles before anything has run."""
        return len(structure.symbols) ** 2 * (0.2 if self.engine == "pyscf" else 1e-4)

    def rough_memory_mb(self, structure: Structure) -> float:
        """An order of magnitude, so that a node claims only what it has room for."""
        return 500


def parse_method(name: str) -> Method:
    name = name.strip().lower()
    if name.startswith("pip:"):
        return Method(name, "pip", name[4:])
    level, _, basis = name.partition("/")
    engine: Engine = "pyscf" if basis else "tblite" if level.startswith("gfn") else "mopac"
    return Method(name, engine, level, basis or None)
