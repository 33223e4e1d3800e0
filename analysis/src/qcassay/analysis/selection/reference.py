"""Reasons to doubt a reference, as far as the names of the methods show them."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from enum import IntEnum

from qcassay.analysis.selection.comparison import listed
from qcassay.analysis.selection.options import RankingOptions
from qcassay.core.errors import InputError
from qcassay.methods.names import MethodName


class Level(IntEnum):
    """Of theory, in the order of usual accuracy."""

    FITTED = 0
    HARTREE_FOCK = 1
    DFT_OR_MP2 = 2
    DOUBLE_HYBRID = 3
    CCSD = 4
    CCSD_T = 5


_LEVELS = {
    r"ccsd\(t\)": Level.CCSD_T,
    r"ccsd$": Level.CCSD,
    r"b2(gp)?-?plyp|dsd|pwpb95|xyg|dh\b": Level.DOUBLE_HYBRID,
    r"mp2$": Level.DFT_OR_MP2,
    r"^(r|u|ro)?hf(-3c)?$": Level.HARTREE_FOCK,
    r"-3c$": Level.DFT_OR_MP2,
}
# The functions for each valence orbital. The first pattern that matches decides.
_ZETAS = {
    r"cbs|\[|v\(?[56]|pc(seg)?-4": 5,
    r"qz|v\(q|pc(seg)?-3": 4,
    r"tz|v\(t|6-?311|pc(seg)?-2": 3,
    r"dz|v\(d|sv|[346]-?[23]1|pc(seg)?-[01]": 2,
    r"sto-?\dg|mini": 1,
}
_ZETA_NAMES = {1: "minimal", 2: "double-zeta", 3: "triple-zeta", 4: "quadruple-zeta"}
# Round figures for how far such a basis leaves a reaction energy from its limit, in kcal/mol.
_MEAN_FIELD_BASIS_ERRORS = {1: 20.0, 2: 3.0, 3: 1.0, 4: 0.1}
_CORRELATED_BASIS_ERRORS = {1: 20.0, 2: 5.0, 3: 2.0, 4: 0.5}


def reference_doubts(reference: str, methods: Iterable[str], options: RankingOptions, ours: bool) -> tuple[str, ...]:
    """If the names are `ours`, any other level with a basis is a functional, and any without one is a fitted model.

    A table's headers may be any text, so there only the levels and bases that are recognised count.
    """
    standard, doubts = _name(reference), []
    if peers := sorted(name for name in methods if _is_as_good(_name(name), standard, ours)):
        doubts.append(
            f"The reference, {reference}, is no higher a level of theory than {listed(peers)}. "
            "The chances measure agreement with it, and not accuracy."
        )
    zeta, tolerance = _zeta(standard), options.tolerance_kcal_mol if options.criterion == "error" else None
    is_correlated = re.search("ccsd|mp2", standard.level) or _level(standard, ours) == Level.DOUBLE_HYBRID
    error = (_CORRELATED_BASIS_ERRORS if is_correlated else _MEAN_FIELD_BASIS_ERRORS).get(zeta or 0, 0.0)
    # Explicit correlation converges with a far smaller basis.
    if zeta and tolerance and error > tolerance * (1 + 1e-9) and "f12" not in standard.stem:
        doubts.append(
            f"The reference's basis, {standard.basis}, is too small for this tolerance: a {_ZETA_NAMES[zeta]} basis "
            f"often leaves a reaction energy {error:g} kcal/mol from its limit. A method that matches the reference "
            "may share that error."
        )
    return tuple(doubts)


def _name(text: str) -> MethodName:
    with suppress(InputError):
        return MethodName.split(text.lower().replace(" ", ""))
    return MethodName("")


def _is_as_good(method: MethodName, reference: MethodName, ours: bool) -> bool:
    """Two names that differ only in a modifier are there to be compared, as a method is with its counterpoise."""
    level, standard = _level(method, ours), _level(reference, ours)
    if level is None or standard is None or method.stem == reference.stem:
        return False
    if standard == Level.FITTED or method.basis == reference.basis:
        return level >= standard
    return level >= standard and (_zeta(method) or 0) >= (_zeta(reference) or math.inf)


def _level(name: MethodName, ours: bool) -> Level | None:
    known = next((level for pattern, level in _LEVELS.items() if re.search(pattern, name.level)), None)
    if known is not None or not ours:
        return known
    if name.basis:
        return Level.DFT_OR_MP2
    # A user's own surface is as good as its data, which its name does not tell.
    return None if name.program else Level.FITTED


def _zeta(name: MethodName) -> int | None:
    return next((zeta for pattern, zeta in _ZETAS.items() if re.search(pattern, name.basis or "")), None)
