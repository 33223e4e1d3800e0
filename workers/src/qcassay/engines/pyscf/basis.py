"""Basis sets with their core potentials and fitting sets: from PySCF's library, or else from Basis Set Exchange's."""

import re
import warnings
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, Literal

from ase.data import atomic_numbers, chemical_symbols

from qcassay.core.errors import InputError
from qcassay.core.structure import Structure, element_of
from qcassay.core.validation import suggestion
from qcassay.methods import MethodName

# What a fitting set is used for.
FitPurpose = Literal["scf", "mp2", "ccsd"]

ELEMENT_WORDS = frozenset(symbol.lower() for symbol in chemical_symbols[1:])

_POLARISATION = r"(?:[23]?[pd]){1,2}f?"
_POPLE = re.compile(rf"(?P<stem>(?:6311?|321|431)\+{{0,2}}g\*{{0,2}})(?:\({_POLARISATION}(?:,{_POLARISATION})?\))?")
# Fitting sets, bare potentials, and sets whose potentials are kept apart from them under other names.
_NOT_ORBITAL_SETS = re.compile(r"fit|ri$|^(?:weigend|demon|ahlrichs|sap(?!poro)|ecp|ccecp|bfd|qavg|minao)")
# Without the Hamiltonian that they were contracted for, these miss the core of any atom beyond neon by hartrees.
_RELATIVISTIC = re.compile(r"dk|x2c|zora|rcc|^ano$|^sarc|relativistic")
# Of the exact 1s level of the bare nucleus. STO-2G reaches 0.9, and a set that was made for a core potential far less.
_WHOLE_CORE = 0.88
# Smaller sets misfit a free H or H2 by 0.01 to 1 kcal/mol. That would not cancel, as alone they have exact integrals.
_LEAST_FOR_HYDROGEN: dict[FitPurpose, str] = {"scf": "cc-pvdz-jkfit", "mp2": "cc-pvdz-jkfit", "ccsd": "cc-pvqz-ri"}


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
        return _function_count(self.shells)


@dataclass(frozen=True)
class BasisSet:
    """`by_element` holds the elements that have another basis than `name`. A ghost atom has its element's."""

    name: str
    by_element: tuple[tuple[str, str], ...] = ()

    def name_for(self, symbol: str) -> str:
        return dict(self.by_element).get(element_of(symbol), self.name)

    def __getitem__(self, symbol: str) -> AtomicBasis:
        name, element = self.name_for(symbol), element_of(symbol)
        if atomic_numbers[element] > 10 and _RELATIVISTIC.search(name):
            raise InputError(f"the basis {name} needs a relativistic Hamiltonian for {element}; use a def2 or -pp set")
        if not (found := atomic_basis(name, element)):
            raise InputError(f"the basis {name} does not cover {element}")
        return found

    def require(self, structure: Structure) -> None:
        for symbol in dict.fromkeys(structure.symbols):
            self[symbol]

    def energy_zero(self, symbol: str) -> str:
        return f"the core of {self[symbol].core_electrons} electrons in {symbol}" if self[symbol].ecp else ""

    def functions(self, structure: Structure) -> int:
        return sum(self[symbol].functions for symbol in structure.symbols)

    def frozen_orbitals(self, structure: Structure) -> int:
        """Those that correlation leaves alone: PySCF's chemical core, but none of an atom in a core-valence basis."""
        from pyscf.data.elements import chemcore_atm

        real = structure.without_ghosts()
        replaced = [self[symbol].core_electrons for symbol in real.symbols]
        core = sum(
            max(chemcore_atm[atomic_numbers[symbol]] - electrons // 2, 0)
            for symbol, electrons in zip(real.symbols, replaced, strict=True)
            if "cv" not in self.name_for(symbol)
        )
        unpaired = (structure.multiplicity or 1) - 1
        return min(core, (structure.electrons - sum(replaced) - unpaired) // 2)


def parse_basis_set(name: MethodName, default: str) -> BasisSet:
    """With the modifiers that give an element its own, such as `+fe:def2-tzvp`."""
    own = {word.capitalize(): parse_basis(value) for word, value in name.modifiers.items() if word in ELEMENT_WORDS}
    return BasisSet(parse_basis(default), tuple(sorted(own.items())))


@lru_cache(maxsize=256)
def parse_basis(name: str) -> str:
    """The usual spelling of a lower-case name: `def2svp` gives `def2-svp`."""
    from pyscf.gto.basis import ALIAS

    squeezed = _squeezed(name)
    pople = _POPLE.fullmatch(squeezed)
    if pople and pople["stem"] in ALIAS:
        return f"{squeezed[0]}-{squeezed[1:]}"
    spellings = {key: _spelling(key, source) for key, source in ALIAS.items()}
    if squeezed not in spellings:
        spellings = {key: spelled.lower().replace(" ", "-") for key, spelled in _exchange_names().items()} | spellings
    if squeezed not in spellings:
        raise InputError(f"unknown basis {name!r}{suggestion(name, spellings.values(), closeness=0.8)}")
    if _NOT_ORBITAL_SETS.search(squeezed):
        raise InputError(f"{name!r} is a fitting set or needs a separate pseudopotential; choose an orbital basis")
    return spellings[squeezed]


@lru_cache(maxsize=4096)
def atomic_basis(name: str, symbol: str) -> AtomicBasis | None:
    """None where the basis does not cover the element, or has no functions for a core that no potential replaces."""
    for source in (_from_pyscf, _from_exchange):
        if (found := source(name, symbol)) and (found.ecp or lowest_level(found.shells, symbol) > _WHOLE_CORE):
            return found
    return None


def lowest_level(shells: list[Any], symbol: str) -> float:
    """The lowest s level of the bare nucleus, as a share of the exact −Z²/2."""
    from pyscf import gto
    from scipy.linalg import eigh

    if not (round_shells := [shell for shell in shells if shell[0] == 0]):
        return 0.0
    atom = gto.M(atom=symbol, basis={symbol: round_shells}, spin=None, verbose=0)
    overlaps, vectors = eigh(atom.intor("int1e_ovlp"))
    frame = vectors[:, overlaps > 1e-9] / overlaps[overlaps > 1e-9] ** 0.5
    level = eigh(frame.T @ (atom.intor("int1e_kin") + atom.intor("int1e_nuc")) @ frame, eigvals_only=True)[0]
    return float(level / (-(atomic_numbers[symbol] ** 2) / 2))


@lru_cache(maxsize=1024)
def fitting_shells(name: str, symbol: str, purpose: FitPurpose) -> list[Any]:
    usual = _usual_fitting_shells(name, symbol, for_correlation=purpose != "scf")
    least = _library_shells(_LEAST_FOR_HYDROGEN[purpose], symbol) if symbol == "H" else []
    return max(usual, least, key=_function_count)


def _usual_fitting_shells(name: str, symbol: str, for_correlation: bool) -> list[Any]:
    """The set that was made for this basis, as Psi4 chooses it; where there is none, one generated by AutoAux."""
    from pyscf import df, gto

    squeezed = _squeezed(name)
    family = squeezed.partition("g")[0] + "g" if _POPLE.fullmatch(squeezed) else squeezed
    made_for = df.addons.DEFAULT_AUXBASIS.get(family, (None, None))[for_correlation]
    if "def2" in family and not for_correlation:
        made_for = "def2-universal-jkfit"
    orbital = BasisSet(name)[symbol]
    # Beyond krypton the def2 fitting sets have no functions for a core.
    if made_for and (orbital.ecp or atomic_numbers[symbol] <= 36) and (shells := _library_shells(made_for, symbol)):
        return shells
    return df.autoaux(gto.M(atom=symbol, basis={symbol: orbital.shells}, spin=None, verbose=0))[symbol]


def _function_count(shells: list[Any]) -> int:
    return sum((2 * shell[0] + 1) * (len(shell[-1]) - 1) for shell in shells)


def _from_pyscf(name: str, symbol: str) -> AtomicBasis | None:
    from pyscf.gto import basis

    if not (shells := _library_shells(name, symbol)):
        return None
    owner = _ecp_owner(_squeezed(name))
    ecp = basis.load_ecp(_never_a_file(owner), symbol) if str(basis.ALIAS.get(owner)).endswith(".dat") else []
    if not ecp and owner == "def2svp" and atomic_numbers[symbol] > 36:
        # PySCF's file lacks the lanthanides.
        ecp = complete.ecp if (complete := _from_exchange("def2-svp", symbol)) else []
    return AtomicBasis(shells, ecp)


def _library_shells(name: str, symbol: str) -> list[Any]:
    from pyscf.gto import basis
    from pyscf.lib.exceptions import BasisNotFoundError

    with warnings.catch_warnings(action="ignore"):
        try:
            return basis.load(_never_a_file(name), symbol)
        except (BasisNotFoundError, FileNotFoundError):
            return []


def _from_exchange(name: str, symbol: str) -> AtomicBasis | None:
    import basis_set_exchange
    from pyscf.gto import basis

    try:
        text = basis_set_exchange.get_basis(_exchange_names()[_squeezed(name)], [symbol], fmt="nwchem", header=False)
    except KeyError:
        return None
    shells, _, potential = text.partition("\nECP\n")
    if "BASIS" not in shells:
        return None
    return AtomicBasis(basis.parse(shells, symbol), basis.parse_ecp(f"ECP\n{potential}", symbol) if potential else [])


@cache
def _exchange_names() -> dict[str, str]:
    import basis_set_exchange

    sets = basis_set_exchange.get_metadata().values()
    return {_squeezed(each["display_name"].lower()): each["display_name"] for each in sets if each["role"] == "orbital"}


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
