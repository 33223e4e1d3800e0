"""Density functionals by name. PySCF would also evaluate expressions, so only entries of its tables pass."""

import re
from dataclasses import dataclass
from functools import lru_cache

from qcassay.core.errors import InputError
from qcassay.core.validation import suggestion

_NAME = re.compile(r"((?:(?!-d[34])[a-z0-9-])+)(?:-(d3(?:bj|zero|\(bj\)|\(0\))?|d4))?")
# A bare D3 is the original, zero-damped form.
_DISPERSION_SPELLINGS = {"d3": "d3zero", "d3(0)": "d3zero", "d3(bj)": "d3bj"}
# libxc has these under their full names, but without the dispersion or basis corrections that belong to them.
_INCOMPLETE = re.compile(r"(?:wb97x-?d3?|b97-?d|otpss-?d|3c|rvv10)$|wb97x-d3[(z]")
_FAMILIES = ("", "LDA_XC_", "GGA_XC_", "MGGA_XC_", "HYB_LDA_XC_", "HYB_GGA_XC_", "HYB_MGGA_XC_")
_COMMON = ("hf", "mp2", "ccsd", "ccsd(t)", "pbe", "pbe0", "b3lyp", "wb97m-v", "wb97x-v", "r2scan", "m06-2x", "tpss")


@dataclass(frozen=True)
class Functional:
    """`xc` and `dispersion` are PySCF's settings. `libxc` lists the number and weight of each part."""

    name: str
    xc: str
    vv10: bool
    dispersion: str | None
    libxc: tuple[tuple[int, float], ...]


@lru_cache(maxsize=256)
def parse_functional(name: str) -> Functional:
    """A lower-case name such as `pbe`, `wb97m-v` or `b3lyp-d3bj`."""
    from pyscf.dft import libxc
    from pyscf.scf.dispersion import parse_dft

    spelled = name.replace("ω", "w").replace("_", "-")
    if _INCOMPLETE.search(spelled):
        raise InputError(f"PySCF lacks a part of {name!r}; wb97x-v, wb97x-d3bj and wb97m-v are complete")
    parts = _NAME.fullmatch(spelled)
    plain, dispersion = parts.groups() if parts else ("", "")
    dispersion = _DISPERSION_SPELLINGS.get(dispersion, dispersion)
    spelled = f"{plain}-{dispersion}" if dispersion else plain
    xc, nlc, correction = ("wb97x-v", False, "d4:wb97x") if spelled == "wb97x-d4" else parse_dft(spelled)
    xc = xc.upper().replace("-", "_")
    if xc not in libxc.XC_ALIAS and not any(family + xc in libxc.XC_CODES for family in _FAMILIES):
        raise InputError(f"unknown method or functional {name!r}{suggestion(name, _COMMON)}")
    vv10 = nlc is not False and bool(libxc.is_nlc(xc))
    if libxc.needs_laplacian(xc):
        raise InputError(f"{name!r} depends on the Laplacian of the density, which PySCF cannot handle")
    if dispersion and vv10:
        raise InputError(f"{plain!r} has its own dispersion term (VV10), so {dispersion} would count it twice")
    if correction:
        correction = correction if ":" in correction else f"{correction}:{plain}"
        _check_parameters(correction)
    weights = tuple((int(number), float(weight)) for number, weight in libxc.parse_xc(xc)[1])
    return Functional(spelled, xc, vv10, correction, weights)


def _check_parameters(correction: str) -> None:
    from pyscf import gto

    try:
        gto.M(atom="He", verbose=0).RHF().get_dispersion(correction)
    except RuntimeError:
        version, _, functional = correction.partition(":")
        raise InputError(f"no {version} parameters are published for {functional!r}") from None
