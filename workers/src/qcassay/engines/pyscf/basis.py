"""Basis sets and their core potentials, taken from PySCF's own library and from nowhere else."""

import re
import warnings
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ase.data import atomic_numbers

from qcassay.core.errors import InputError
from qcassay.core.structure import Structure
from qcassay.core.validation import suggestion
from qcassay.methods import Model

_POLARISATION = r"(?:[23]?[pd]){1,2}f?"
_POPLE = re.compile(rf"(?P<stem>(?:6311?|321|431)\+{{0,2}}g\*{{0,2}})(?:\({_POLARISATION}(?:,{_POLARISATION})?\))?")
# Fitting sets, bare potentials, and sets whose potentials are kept apart from them under other names.
_NOT_ORBITAL_SETS = re.compile(r"fit|ri$|^(?:weigend|demon|ahlrichs|sap|ecp|ccecp|bfd|qavg|minao)")


@dataclass(frozen=True)
class AtomicBasis:
    """One element's shells and core potential, in PySCF's formats."""

    shells: list[Any]
    ecp: list[Any]

    @property
    def core_electrons(self) -> int:
        return self.ecp[0] if self.ecp else 0

    @property
    def functions(self) -> int:
        return sum((2 * shell[0] + 1) * (len(shell[-1]) - 1) for shell in self.shells)


def parse_basis(name: str) -> str:
    """The usual spelling of a lower-case name: `def2svp` gives `def2-svp`."""
    from pyscf.gto.basis import ALIAS

    squeezed = _squeezed(name)
    pople = _POPLE.fullmatch(squeezed)
    if pople and pople["stem"] in ALIAS:
        return f"{squeezed[0]}-{squeezed[1:]}"
    spellings = {key: _spelling(key, source) for key, source in ALIAS.items()}
    if squeezed not in spellings:
        raise InputError(f"unknown basis {name!r}{suggestion(name, spellings.values())}")
    if _NOT_ORBITAL_SETS.search(squeezed):
        raise InputError(f"{name!r} is a fitting set or needs a separate pseudopotential; choose an orbital basis")
    return spellings[squeezed]


@lru_cache(maxsize=4096)
def atomic_basis(name: str, symbol: str) -> AtomicBasis | None:
    """None where the basis does not cover the element. `name` comes from `parse_basis`."""
    from pyscf.gto import basis
    from pyscf.lib.exceptions import BasisNotFoundError

    with warnings.catch_warnings(action="ignore"):
        try:
            shells = basis.load(_never_a_file(name), symbol)
        except (BasisNotFoundError, FileNotFoundError):
            return None
    owner = _ecp_owner(_squeezed(name))
    ecp = basis.load_ecp(_never_a_file(owner), symbol) if str(basis.ALIAS.get(owner)).endswith(".dat") else []
    # Even STO-3G reaches an exponent of 2 Z². Far below that a set has no core functions, and is useless with no ECP.
    tightest = max((row[0] for shell in shells for row in shell if isinstance(row, list)), default=0)
    return AtomicBasis(shells, ecp) if shells and (ecp or tightest > atomic_numbers[symbol] ** 2 / 2) else None


def require_basis(model: Model, structure: Structure) -> None:
    basis = model.parts_of_name.basis
    for symbol in dict.fromkeys(structure.symbols):
        if basis and not atomic_basis(basis, symbol):
            raise InputError(f"the basis {basis} does not cover {symbol}")


def frozen_orbitals(structure: Structure, basis: str) -> int:
    """The core orbitals that correlation leaves alone: PySCF's chemical core, or none in a core-valence basis."""
    from pyscf.data.elements import chemcore_atm

    if "cv" in basis:
        return 0
    replaced = [atom.core_electrons if (atom := atomic_basis(basis, symbol)) else 0 for symbol in structure.symbols]
    core = sum(max(chemcore_atm[number] - ecp // 2, 0) for number, ecp in zip(structure.numbers, replaced, strict=True))
    unpaired = (structure.multiplicity or 1) - 1
    return min(core, (structure.electrons - sum(replaced) - unpaired) // 2)


def _squeezed(name: str) -> str:
    return re.sub(r"[-_ ]", "", name)


def _spelling(key: str, source: str | tuple[str, ...]) -> str:
    file = source if isinstance(source, str) else source[-1]
    stem = file.lower().rpartition("/")[2].removesuffix(".dat").removeprefix("dyall-basis.").replace("_", "-")
    return stem if _squeezed(stem) == key else key


def _ecp_owner(squeezed: str) -> str:
    """The library file that holds the potentials for a basis: a family keeps them with some of its members only."""
    if "def2" in squeezed:
        return "def2svp"
    return re.sub(r"^(?:aug)?ccp(?:wc)?v(.)zpp$", r"ccpv\1zpp", squeezed)


def _never_a_file(name: str) -> str:
    """PySCF prefers a file of this name to its library. It ignores underscores, and no file name is this long."""
    return name + "_" * 300
