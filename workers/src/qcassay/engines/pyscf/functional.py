"""Density functionals by name. PySCF would also evaluate expressions, so only entries of its tables pass."""

import re
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import NamedTuple

from qcassay.core.errors import InputError
from qcassay.core.validation import suggestion

_NAME = re.compile(r"((?:(?!-d[34])[a-z0-9-])+)(?:-(d3(?:bj|zero|\(bj\)|\(0\))?|d4))?")
# A bare D3 is the original, zero-damped form.
_DISPERSION_SPELLINGS = {"d3": "d3zero", "d3(0)": "d3zero", "d3(bj)": "d3bj"}
_FAMILIES = ("", "LDA_XC_", "GGA_XC_", "MGGA_XC_", "HYB_LDA_XC_", "HYB_GGA_XC_", "HYB_MGGA_XC_")
_COMMON = ("hf", "mp2", "ccsd", "ccsd(t)", "pbe", "pbe0", "b3lyp", "wb97m-v", "wb97x-v", "r2scan", "m06-2x", "tpss")
# Parts of libxc that PySCF would run, but not as they were published.
_NOT_RUNNABLE = {
    r"CAMY|LCY|YUKAWA|BN05": "its range separation is by the Yukawa kernel, which PySCF lacks",
    r"_[12]D(_|$)": "it is for electrons in one or two dimensions",
    r"_TIH$": "it is only a potential, with no energy",
    r"WHPBE0|CAM_O3LYP": "as libxc and PySCF run it, it misses neon's exchange energy by half",
    r"_K_": "it is a functional for the kinetic energy",
    r"RVV10": "PySCF lacks its rVV10 term",
    r"_D3?$|_3C$": "PySCF lacks a part of it, its own dispersion or basis correction",
}


class Scales(NamedTuple):
    """The shares of MP2's two parts in an energy."""

    opposite_spin: float
    same_spin: float


@dataclass(frozen=True)
class Functional:
    """`xc`, `dispersion` and `gcp` are PySCF's settings. A double hybrid has `mp2`, and a 3c method its own `basis`."""

    name: str
    xc: str
    vv10: bool = False
    dispersion: str | None = None
    gcp: str | None = None
    mp2: Scales | None = None
    basis: str | None = None

    @property
    def libxc(self) -> list[list[float]]:
        """The number and the weight of each part."""
        from pyscf.dft import libxc

        return [[int(number), float(weight)] for number, weight in libxc.parse_xc(self.xc)[1]]

    @property
    def kind(self) -> str:
        """LDA, GGA or MGGA."""
        from pyscf.dft import libxc

        return libxc.xc_type(self.xc)


def _double_hybrid(name: str, exact: float, exchange: str, correlation: str, share: float, mp2: Scales) -> Functional:
    return Functional(name, f"{exact}*HF + {1 - exact:.9g}*{exchange}, {share:.9g}*{correlation}", mp2=mp2)


COMPOSITES = {
    "r2scan-3c": Functional(
        "r2scan-3c", "R2SCAN", dispersion="d4:r2scan-3c", gcp="r2scan3c:def2mtzvpp", basis="def2-mtzvpp"
    ),
    "b97-3c": Functional(
        "b97-3c", "GGA_XC_B97_3C", dispersion="d3bjatm:b97-3c", gcp="b973c:def2mtzvp", basis="def2-mtzvp"
    ),
    "wb97x-3c": Functional("wb97x-3c", "WB97X_V", dispersion="d4:wb97x-3c", basis="grimme-vdzp"),
}
# Those whose name does not say which entries of libxc and of the dispersion tables are meant.
_SPELT_OUT = {
    each.name: each
    for each in (
        Functional("lda", "SLATER,VWN5"),
        Functional("b97-d3bj", "GGA_XC_B97_D", dispersion="d3bj:b97d"),
        Functional("b97-d3zero", "GGA_XC_B97_D", dispersion="d3zero:b97d"),
        Functional("wb97x-d3zero", "HYB_GGA_XC_WB97X_D3", dispersion="d3zero:wb97x"),
        Functional("wb97x-d4", "WB97X_V", dispersion="d4:wb97x"),
        _double_hybrid("b2plyp", exact=0.53, exchange="B88", correlation="LYP", share=0.73, mp2=Scales(0.27, 0.27)),
        _double_hybrid("b2gpplyp", exact=0.65, exchange="B88", correlation="LYP", share=0.64, mp2=Scales(0.36, 0.36)),
        _double_hybrid("pbe0-dh", exact=0.5, exchange="PBE", correlation="PBE", share=0.875, mp2=Scales(0.125, 0.125)),
        _double_hybrid("pbe0-2", exact=0.793701, exchange="PBE", correlation="PBE", share=0.5, mp2=Scales(0.5, 0.5)),
    )
}
_OTHER_SPELLINGS = {"b2gp-plyp": "b2gpplyp", "b2-plyp": "b2plyp", "pbe0dh": "pbe0-dh", "b97d3": "b97-d3bj"}


@lru_cache(maxsize=256)
def parse_functional(name: str) -> Functional:
    """A lower-case name such as `pbe`, `wb97m-v`, `b3lyp-d3bj` or `b2plyp`."""
    spelled = name.replace("ω", "w").replace("_", "-")
    parts = _NAME.fullmatch(_OTHER_SPELLINGS.get(spelled, spelled))
    plain, dispersion = parts.groups() if parts else ("", "")
    plain, dispersion = _OTHER_SPELLINGS.get(plain, plain), _DISPERSION_SPELLINGS.get(dispersion, dispersion)
    spelled = f"{plain}-{dispersion}" if dispersion else plain
    if spelled in _SPELT_OUT:
        return _SPELT_OUT[spelled]
    if plain in _SPELT_OUT:
        functional = replace(_SPELT_OUT[plain], name=spelled, dispersion=dispersion)
    else:
        functional = _from_tables(name, plain, dispersion)
    return _with_parameters(functional, plain) if functional.dispersion else functional


def _from_tables(typed: str, plain: str, dispersion: str | None) -> Functional:
    from pyscf.dft import libxc
    from pyscf.scf.dispersion import parse_dft

    name = f"{plain}-{dispersion}" if dispersion else plain
    try:
        xc, nlc, correction = parse_dft(name)
    except NotImplementedError:
        raise InputError(f"PySCF lacks a part of {typed!r}, its own dispersion or basis correction") from None
    xc = xc.upper().replace("-", "_")
    if xc not in libxc.XC_ALIAS and not any(family + xc in libxc.XC_CODES for family in _FAMILIES):
        hint = suggestion(typed, [*_COMMON, *_SPELT_OUT], closeness=0.85)
        raise InputError(f"unknown method or functional {typed!r}{hint}")
    functional = Functional(name, xc, vv10=nlc is not False and bool(libxc.is_nlc(xc)), dispersion=correction)
    if cause := _flaw(functional):
        raise InputError(f"{typed!r} cannot be run: {cause}")
    if dispersion and functional.vv10:
        raise InputError(f"{plain!r} has its own dispersion term (VV10), so {dispersion} would count it twice")
    return functional


def _flaw(functional: Functional) -> str | None:
    """Why it is not a whole functional, as it would be run."""
    from pyscf.dft import libxc

    parts = [_libxc_names()[int(number)] for number, _ in functional.libxc]
    for pattern, cause in _NOT_RUNNABLE.items():
        if any(re.search(pattern, part) for part in parts):
            return cause
    if libxc.needs_laplacian(functional.xc):
        return "it depends on the Laplacian of the density, which PySCF cannot handle"
    # libxc's names run as in HYB_GGA_XC_B3LYP.
    kinds = {part.removeprefix("HYB_").split("_")[1] for part in parts}
    has_exchange, has_correlation = kinds & {"X", "XC"} or libxc.hybrid_coeff(functional.xc) == 1, kinds & {"C", "XC"}
    if not (has_exchange and has_correlation):
        return f"it is only the {'exchange' if has_exchange else 'correlation'} half of a functional"
    return None


def _with_parameters(functional: Functional, plain: str) -> Functional:
    """The dispersion tables know each functional under one name, so its other names in PySCF are tried too."""
    from pyscf import gto

    version, _, given = str(functional.dispersion).partition(":")
    for name in [given] if given else [plain, *_other_names(functional)]:
        try:
            gto.M(atom="He", verbose=0).RHF().get_dispersion(f"{version}:{name}")
        except RuntimeError:
            continue
        return replace(functional, dispersion=f"{version}:{name}")
    raise InputError(f"no {version} parameters are published for {given or plain!r}")


def _other_names(functional: Functional) -> list[str]:
    from pyscf.dft import libxc

    same = libxc.parse_xc(functional.xc)
    common = ("pbe0", "pbe", "b3lyp", "bp86", "blyp", "tpss", "tpssh", "b3pw91", "bhandhlyp", "revpbe", "m062x")
    return [{"bhandhlyp": "bhlyp"}.get(name, name) for name in common if libxc.parse_xc(name) == same]


@cache
def _libxc_names() -> dict[int, str]:
    from pyscf.dft import libxc

    return {int(number): name for name, number in libxc.available_libxc_functionals().items()}
