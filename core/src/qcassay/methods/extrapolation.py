"""The basis-set limit as a sum of ordinary calculations: `mp2/aug-cc-pv[tq]z` and `ccsd(t)/cbs`."""

import math
import re
from collections.abc import Callable

from qcassay.core.errors import InputError
from qcassay.methods.engine import Model
from qcassay.methods.method import Term
from qcassay.methods.names import WAVEFUNCTION_LEVELS, MethodName

ModelOf = Callable[[MethodName], Model]

_CARDINAL_NUMBERS = {"d": 2, "t": 3, "q": 4, "5": 5, "6": 6}
_TWO_BASES = re.compile(r"(.*)\[(.),?(.)\](.*)")
# Of the Hartree-Fock error, exp(−αX): Halkier et al., Chem. Phys. Lett. 302, 437 (1999).
_HARTREE_FOCK_EXPONENT = 1.63
_CBS_MP2_BASES = "aug-cc-pv[tq]z"
# Double zeta is many times as fast, but leaves a hydrogen bond 0.07 kcal/mol weaker.
_CBS_CORRECTION_BASES = {"cbs": "aug-cc-pvtz", "cbs-dz": "aug-cc-pvdz"}


def extrapolated(name: MethodName, model_of: ModelOf) -> tuple[MethodName, list[Term]] | None:
    """The canonical name and the terms, or None if the name is no extrapolation."""
    if name.basis in _CBS_CORRECTION_BASES:
        terms = _focal_point(name, _CBS_CORRECTION_BASES[name.basis], model_of)
        return terms[-1].model.parts_of_name.at(basis=name.basis), terms
    if not _TWO_BASES.fullmatch(name.basis or ""):
        return None
    terms = _two_point(name, model_of)
    small, large = (str(term.model.parts_of_name.basis) for term in terms[-2:])
    basis = "".join(a if a == b else f"[{a}{b}]" for a, b in zip(small, large, strict=False))
    if len(small) != len(large) or basis.count("[") != 1:
        raise InputError(f"{small} and {large} are not of one series")
    return terms[-1].model.parts_of_name.at(basis=basis), terms


def _two_point(name: MethodName, model_of: ModelOf) -> list[Term]:
    """The last two terms are the method in the small and in the large basis.

    The correlation energy converges as X⁻³ (Helgaker et al., J. Chem. Phys. 106, 9639 (1997)), and is added to HF in
    the large basis, which is nearly converged.
    """
    found = _TWO_BASES.fullmatch(name.basis or "")
    assert found
    before, *letters, after = found.groups()
    x, y = (_CARDINAL_NUMBERS.get(letter, 0) for letter in letters)
    if not x or y != x + 1:
        raise InputError(f"an extrapolation takes two bases in a row, as in cc-pv[tq]z, not {name.basis!r}")
    small, large = (model_of(name.at(basis=f"{before}{letter}{after}")) for letter in letters)
    hartree_fock = _hartree_fock_under(large.parts_of_name)
    if hartree_fock == large.parts_of_name.level:
        beyond = 1 / math.expm1(_HARTREE_FOCK_EXPONENT)
        return [Term(-beyond, small), Term(1 + beyond, large)]
    beyond = x**3 / (y**3 - x**3)
    small_hf, large_hf = (model_of(model.parts_of_name.at(level=hartree_fock)) for model in (small, large))
    return [Term(beyond, small_hf), Term(-beyond, large_hf), Term(-beyond, small), Term(1 + beyond, large)]


def _focal_point(name: MethodName, correction_basis: str, model_of: ModelOf) -> list[Term]:
    """MP2 at the limit, and what coupled cluster adds to MP2 in a small basis. The last term has the name's level."""
    small = model_of(name.at(basis=correction_basis))
    hartree_fock = _hartree_fock_under(small.parts_of_name)
    if "ccsd" not in small.parts_of_name.level:
        return _two_point(name.at(basis=_CBS_MP2_BASES), model_of)
    mp2 = small.parts_of_name.at(level=hartree_fock.replace("hf", "mp2"))
    return [*_two_point(mp2.at(basis=_CBS_MP2_BASES), model_of), Term(-1, model_of(mp2)), Term(1, small)]


def _hartree_fock_under(name: MethodName) -> str:
    """With the same prefix for its reference."""
    if name.wavefunction_level is None:
        raise InputError(f"only {', '.join(WAVEFUNCTION_LEVELS)} are extrapolated; give {name.level} one large basis")
    return name.level.replace(name.wavefunction_level, "hf")
