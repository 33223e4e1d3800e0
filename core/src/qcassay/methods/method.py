"""A method: its name taken apart, and the settings that decide its values."""

import hashlib
import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Literal

from ase.data import chemical_symbols

from qcassay.core import protocol
from qcassay.core.basis import atomic_basis, parse_basis
from qcassay.core.errors import InputError
from qcassay.core.functional import parse_functional
from qcassay.core.limits import MAX_NAME_LENGTH
from qcassay.core.structure import Structure
from qcassay.core.validation import suggestion

Engine = Literal["pyscf", "mopac", "tblite", "pip"]

WAVEFUNCTION_CHAIN = ("hf", "mp2", "ccsd", "ccsd(t)")

_SEMIEMPIRICAL: dict[str, Engine] = {
    "am1": "mopac",
    "pm7": "mopac",
    "gfn1": "tblite",
    "gfn2": "tblite",
    "gfn1-0k": "tblite",
    "gfn2-0k": "tblite",
}
_ATOMIC_NUMBERS = {
    "am1": [*range(1, 21), *range(30, 39), 42, *range(49, 57), *range(80, 84)],
    "pm7": [*range(1, 58), *range(71, 84)],
    "gfn": [*range(1, 87)],
}
_ELEMENTS = {model: {chemical_symbols[number] for number in numbers} for model, numbers in _ATOMIC_NUMBERS.items()}


@dataclass(frozen=True)
class Method:
    """Build one with `parse_method`. `level` is the model, the functional or the id of the surface."""

    name: str
    engine: Engine
    level: str
    basis: str | None = None
    pair_potential: str | None = None

    @property
    def is_dft(self) -> bool:
        return self.engine == "pyscf" and self.level not in WAVEFUNCTION_CHAIN

    @property
    def step(self) -> int:
        """Its place in the chain from HF to CCSD(T); 0 for any other method."""
        return WAVEFUNCTION_CHAIN.index(self.level) if self.level in WAVEFUNCTION_CHAIN else 0

    @property
    def family(self) -> str:
        """Methods of one family share work, so one engine call computes them together."""
        return f"wavefunction/{self.basis}" if self.level in WAVEFUNCTION_CHAIN else self.name.partition("+pp:")[0]

    @property
    def files(self) -> tuple[str, ...]:
        """Ids of the stored files (a surface, a pair potential) that a worker needs for this method."""
        return tuple(filter(None, (self.level if self.engine == "pip" else None, self.pair_potential)))

    @cached_property
    def settings(self) -> dict[str, Any]:
        """What decides the value, beside the name."""
        settings: dict[str, Any] = {"protocol": protocol.REVISION}
        if self.engine == "tblite":
            settings["kelvin"] = [kelvin for kelvin, _ in self.temperatures]
        if self.is_dft:
            functional = parse_functional(self.level)
            settings |= {"libxc": [list(part) for part in functional.libxc], "grid": list(protocol.GRID)}
            if functional.vv10:
                settings["nonlocal_grid"] = list(protocol.NONLOCAL_GRID)
            if functional.dispersion:
                settings["dispersion"] = functional.dispersion
        return settings

    @property
    def temperatures(self) -> tuple[tuple[int, int], ...]:
        """For a GFN method, each electronic temperature in kelvin and its weight in the energy."""
        return protocol.EXTRAPOLATED_TEMPERATURES if self.level.endswith("-0k") else protocol.STANDARD_TEMPERATURE

    def key(self, gradient: bool) -> str:
        """With a structure's identity, the identity of a calculation."""
        return hashlib.blake2b(f"{self.name}|{gradient}|{self.settings}".encode(), digest_size=6).hexdigest()

    def check(self, structure: Structure) -> None:
        """Raise an `InputError` if this method is known not to cover the structure."""
        for symbol in dict.fromkeys(structure.symbols):
            if self.basis and not atomic_basis(self.basis, symbol):
                raise InputError(f"the basis {self.basis} does not cover {symbol}")
            if self.level in _SEMIEMPIRICAL and symbol not in _ELEMENTS[self.level[:3]]:
                raise InputError(f"{self.level} has no parameters for {symbol}")

    def rough_seconds(self, structure: Structure) -> float:
        """An order of magnitude, to size bundles before anything has run."""
        atoms = len(structure.symbols)
        if self.engine != "pyscf":
            scale = {"pip": 1e-6, "tblite": 3e-5, "mopac": 3e-4}[self.engine]
            return 2e-4 + scale * atoms**2 * (1 + atoms / 100)
        functions, pairs = self._functions(structure), (structure.electrons / 2) ** 2
        seconds = 0.05 + 1e-8 * functions**4
        if self.is_dft:
            return seconds + 0.1 * atoms * (1 + (functions / 60) ** 2)
        if self.level.startswith("ccsd"):
            seconds += 0.2 + 1e-8 * (1 + pairs) * functions**4
        return seconds

    def rough_memory_mb(self, structure: Structure) -> float:
        """An order of magnitude, for the least memory with which it runs."""
        if self.engine != "pyscf":
            return 200 + 4e-3 * len(structure.symbols) ** 2
        functions = self._functions(structure)
        # The integrals are kept only where they fit; the amplitudes, and several arrays of their size, must.
        amplitudes = 0 if self.is_dft or self.level == "hf" else 5e-5 * (structure.electrons / 2 * functions) ** 2
        return 400 + 1e-3 * functions**2 + amplitudes

    def _functions(self, structure: Structure) -> int:
        return sum(atom.functions for symbol in structure.symbols if (atom := atomic_basis(self.basis, symbol)))


@lru_cache(maxsize=1024)
def parse_method(name: str) -> Method:
    """Any letter case and the common spellings of a name give one canonical, lower-case method."""
    if len(name) > MAX_NAME_LENGTH:
        raise InputError(f"a method's name has at most {MAX_NAME_LENGTH} characters, not {len(name)}")
    plain, corrected, file = "".join(name.lower().split()).partition("+pp:")
    method = _parse_uncorrected(plain)
    return replace(method, name=f"{method.name}+pp:{file}", pair_potential=_file_id(file)) if corrected else method


def _parse_uncorrected(name: str) -> Method:
    if name.startswith("pip:"):
        return Method(name, "pip", _file_id(name.removeprefix("pip:")))
    level, slash, basis = name.partition("/")
    model = level.replace("-xtb", "")
    if model in _SEMIEMPIRICAL:
        if slash:
            raise InputError(f"{model} has its own basis; write {model!r}, not {name!r}")
        return Method(model, _SEMIEMPIRICAL[model], model)
    if not slash and (hint := suggestion(name, _SEMIEMPIRICAL)):
        raise InputError(f"unknown method {name!r}{hint}")
    if level not in WAVEFUNCTION_CHAIN:
        level = parse_functional(level).name
    if not basis:
        raise InputError(f"the method {level!r} needs a basis, as in {level}/def2-svp")
    basis = parse_basis(basis)
    return Method(f"{level}/{basis}", "pyscf", level, basis)


def _file_id(text: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{1,64}", text):
        raise InputError(f"{text!r} is not the id of a stored surface or pair potential, which is hexadecimal")
    return text
