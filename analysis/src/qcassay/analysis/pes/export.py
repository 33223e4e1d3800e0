"""A surface as one C file: the template `surface.c`, filled with the tables of the kernel for one geometry."""

import re
from importlib.resources import files
from string import Template

import numpy as np
from numpy.typing import ArrayLike

from qcassay.analysis.pip import Surface
from qcassay.analysis.pip.basis.terms import Basis
from qcassay.analysis.pip.dipole.surface import SOFTNESS_ANGSTROM, DipoleSurface
from qcassay.analysis.pip.estimate import GROWTH_ANGSTROM, ErrorEstimate
from qcassay.analysis.pip.kernel.definition import COLLISION, TETHER_ANGSTROM
from qcassay.analysis.pip.kernel.lanes import LANES
from qcassay.analysis.pip.kernel.tables import Tables, factorise, lay_out
from qcassay.analysis.potential.distances import pair_atoms
from qcassay.core.errors import InputError
from qcassay.core.structure import hill_formula
from qcassay.core.units import DEBYE_PER_E_ANGSTROM

_NO_ESTIMATE = ErrorEstimate(Basis.empty(), np.empty((0, 0)), least_hartree=0.0, tolerance_hartree=1.0)
_LINE_CHARACTERS = 116


def c_source(surface: Surface, name: str = "surface") -> str:
    """C11 whose functions begin with `name`, so that one program can hold several surfaces."""
    if not re.fullmatch("[a-z][a-z0-9_]{0,39}", name):
        raise InputError("a name has at most 40 lower-case letters, digits and underscores, and starts with a letter")
    if surface.base:
        raise InputError(f"this surface is a correction to {surface.base}, which C cannot call; fit it without a base")
    guard, variables, kernel = surface.definition.guard, surface.definition.variables, surface.kernel
    estimate, pairs, dipole = surface.estimate or _NO_ESTIMATE, pair_atoms(len(surface.symbols)), surface.dipole_surface
    arrays = {
        **dict(zip(("first", "second"), pairs.T, strict=True)),
        **{
            name: getattr(guard, name)
            for name in ("inner", "outer", "softness", "depth", "steepness", "rest", "tether")
        },
        **{name: getattr(guard.floor, name) for name in ("low", "high", "under", "over")},
        "estimate_end": estimate.basis.sizes.cumsum(),
        "estimate_factor": estimate.basis.monomials,
        "deviation": estimate.deviations.T,
        "shortest": surface.domain.shortest_angstrom,
        "longest": surface.domain.longest_angstrom,
        "centre": variables.centre,
        "scale": variables.scale,
        "bridge": guard.bridges,
        "is_bridge": np.isin(np.arange(len(pairs)), guard.bridges),
        "side": guard.sides,
    }
    tables = _arrays(arrays) + _polynomial("energy", kernel.one_tables, len(pairs))
    return Template(files(__package__).joinpath("surface.c").read_text("ascii")).substitute(
        name=name,
        formula=hill_formula(surface.symbols),
        charge=surface.charge,
        symbols=" ".join(surface.symbols),
        atoms=len(surface.symbols),
        pairs=len(pairs),
        lanes=LANES,
        has_dipole=int(dipole is not None),
        bridge_count=len(guard.bridges),
        range=float(variables.range_angstrom or 0),
        constant=kernel.offset,
        floor_level=float(guard.floor.level - kernel.offset),
        cushion=float(guard.floor.cushion),
        estimate_terms=len(estimate.basis),
        estimate_degree=estimate.basis.monomials.shape[1],
        deviations=len(estimate.deviations),
        least_error=estimate.least_hartree,
        tolerated_error=estimate.tolerance_hartree,
        growth_length=GROWTH_ANGSTROM,
        collision=COLLISION,
        tether_length=TETHER_ANGSTROM,
        tables=tables + (_dipole(dipole) if dipole else ""),
    )


def _dipole(dipole: DipoleSurface) -> str:
    numbers = {
        "DIPOLE_RANGE": dipole.variables.range_angstrom,
        "DIPOLE_SOFTNESS": SOFTNESS_ANGSTROM,
        "DEBYE": DEBYE_PER_E_ANGSTROM,
    }
    arrays = {
        "inner": dipole.inner,
        "outer": dipole.outer,
        "centre": dipole.variables.centre,
        "scale": dipole.variables.scale,
    }
    tables = lay_out(*factorise(dipole.monomials, dipole.coefficients, dipole.variable_count), LANES)
    return (
        "".join(f"static const double {name} = {value!r};\n" for name, value in numbers.items())
        + _arrays({f"dipole_{name}": values for name, values in arrays.items()})
        + _polynomial("charges", tables, dipole.variable_count)
    )


def _polynomial(name: str, tables: Tables, variables: int) -> str:
    """All monomials of a term share its coefficient. A short macro for each keeps the file several times smaller."""
    distinct, places, counts = np.unique(tables.values, return_inverse=True, return_counts=True)
    words, macros = np.array([repr(value) if value else "0" for value in distinct.tolist()], object), []
    shared = [k for k in np.argsort(-counts, kind="stable") if counts[k] > 1 and distinct[k]]
    for number, k in enumerate(shared):
        macros.append(f"#define {name[0]}{number} {words[k]}\n")
        words[k] = f"{name[0]}{number}"
    indices = {
        "run_factor": tables.runs[0],
        "run_end": tables.runs[1],
        "child": tables.steps[0],
        "parent": tables.steps[1],
        "band_end": tables.band_ends,
        "column": tables.columns,
    }
    counted = f"{variables}, {tables.runs.shape[1]}, {len(tables.band_ends)}"
    return (
        "".join(macros)
        + _declared(f"_Alignas(64) static const double {name}_value", words[places].tolist())
        + _arrays({f"{name}_{part}": values for part, values in indices.items()})
        + f"enum {{ {name.upper()}_PREFIXES = {LANES * len(tables.band_ends)} }};\n"
        + f"static const struct polynomial {name}_polynomial = {{\n    {counted},\n    "
        + ", ".join(f"{name}_{part}" for part in (*indices, "value"))
        + "\n};\n"
    )


def _arrays(arrays: dict[str, ArrayLike]) -> str:
    """Floats are written with every digit."""
    declarations = []
    for name, values in arrays.items():
        flat = np.ravel(values)
        kind, numbers = ("double", flat) if flat.dtype.kind == "f" else ("int", flat.astype(int))
        declarations.append(_declared(f"static const {kind} {name}", list(map(repr, numbers.tolist()))))
    return "".join(declarations)


def _declared(declaration: str, words: list[str]) -> str:
    """C has no empty array, so that gets a zero."""
    lines = re.findall(f".{{1,{_LINE_CHARACTERS}}},", ",".join(words or ["0"]) + ",")
    return f"{declaration}[] = {{\n    " + "\n    ".join(lines) + "\n};\n"
