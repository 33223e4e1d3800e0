"""The surface file: a NumPy archive of plain arrays, one of which is a JSON header. Nothing in it is trusted."""

import io
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from ase.data import chemical_symbols
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import from_json

from qcassay.analysis.pip.basis.terms import Basis
from qcassay.analysis.pip.dipole.surface import DipoleSurface
from qcassay.analysis.pip.estimate import ErrorEstimate
from qcassay.analysis.pip.kernel.definition import MAX_MONOMIALS, NO_FACTOR, Definition, Floor, Guard, Variables
from qcassay.analysis.pip.report import SAMPLE_POINTS, FitReport
from qcassay.analysis.pip.surface import File, Surface
from qcassay.analysis.potential import Domain
from qcassay.analysis.potential.distances import Integers, pair_atoms
from qcassay.analysis.potential.symmetry import Symmetry
from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_NAME_LENGTH, MAX_SURFACE_ATOMS, MAX_SURFACE_DEGREE
from qcassay.core.readers.npz import read_arrays

FORMAT, VERSION = "qcassay surface", 2

_MAX_HEADER_BYTES = 2**20
_CURVES = [field.name for field in fields(Guard) if field.name not in ("bridges", "sides", "floor")]
_FLOOR_CURVES = "low", "high", "under", "over"
_MOST_DEVIATIONS, _MOST_ESTIMATE_TERMS = 1000, 50_000


def _element(symbol: str) -> str:
    if symbol not in chemical_symbols[1:]:
        raise ValueError("not an element")
    return symbol


class _Floor(BaseModel):
    level: float = Field(ge=-1e101, le=1e100)
    cushion: float = Field(gt=1e-100, le=1e100)


class _Estimate(BaseModel):
    least_hartree: float = Field(ge=0, le=1e100)
    tolerance_hartree: float = Field(gt=0, le=1e100)


class _Header(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    format: str = FORMAT
    version: int = VERSION
    symbols: tuple[Annotated[str, AfterValidator(_element)], ...] = Field(min_length=2, max_length=MAX_SURFACE_ATOMS)
    charge: int = Field(ge=-1000, le=1000)
    multiplicity: int | None = Field(ge=1, le=1000)
    symmetry: str = Field(max_length=200)
    symmetry_order: int = Field(ge=1, le=10**100)
    range_angstrom: float | None = Field(gt=0)
    lowest_hartree: float
    highest_hartree: float
    delta_hartree: float | None = Field(gt=0)
    report: FitReport
    # From version 2 on.
    base: str | None = Field(None, max_length=MAX_NAME_LENGTH)
    floor: _Floor | None = None
    estimate: _Estimate | None = None
    dipole_range_angstrom: float | None = Field(None, gt=0)


def save(surface: Surface, file: File) -> None:
    definition, seen = surface.definition, surface.domain
    guard, estimate, dipole = definition.guard, surface.estimate, surface.dipole_surface
    header = _Header(
        symbols=surface.symbols,
        charge=surface.charge,
        multiplicity=surface.multiplicity,
        symmetry=seen.symmetry.description,
        symmetry_order=seen.symmetry.order,
        range_angstrom=definition.variables.range_angstrom,
        lowest_hartree=seen.lowest_hartree,
        highest_hartree=seen.highest_hartree,
        delta_hartree=surface.delta_hartree,
        report=surface.report,
        base=surface.base,
        floor=_Floor(level=guard.floor.level, cushion=guard.floor.cushion),
        estimate=_Estimate(least_hartree=estimate.least_hartree, tolerance_hartree=estimate.tolerance_hartree)
        if estimate
        else None,
        dipole_range_angstrom=dipole.variables.range_angstrom if dipole else None,
    )
    more: dict[str, Any] = {name: getattr(guard, name) for name in (*_CURVES, "bridges", "sides")}
    more |= {f"floor_{name}": getattr(guard.floor, name) for name in _FLOOR_CURVES}
    if estimate:
        more["estimate_monomials"] = estimate.basis.monomials.astype(np.int16)
        more["estimate_sizes"], more["estimate_deviations"] = estimate.basis.sizes, estimate.deviations
    if dipole:
        more["dipole_monomials"], more["dipole_coefficients"] = dipole.monomials.astype(np.int16), dipole.coefficients
        more["dipole_centre"], more["dipole_scale"] = dipole.variables.centre, dipole.variables.scale
        more["dipole_inner"], more["dipole_outer"] = dipole.inner, dipole.outer
    packed = io.BytesIO()
    np.savez_compressed(
        packed,
        header=np.frombuffer(header.model_dump_json().encode(), np.uint8),
        generators=seen.symmetry.generators,
        monomials=definition.monomials.astype(np.int16),
        coefficients=definition.coefficients,
        centre=definition.variables.centre,
        scale=definition.variables.scale,
        shortest=seen.shortest_angstrom,
        longest=seen.longest_angstrom,
        lowest_frame=seen.lowest_frame_angstrom,
        frames=seen.frames_angstrom.astype(np.float32),
        bonds=seen.bonds,
        **more,
    )
    if isinstance(file, str | PathLike):
        Path(file).write_bytes(packed.getvalue())
    else:
        file.write(packed.getvalue())


def load(file: File) -> Surface:
    """The surface in a file, given by its path or opened in binary."""
    name = Path(file).name if isinstance(file, str | PathLike) else "the file"
    try:
        arrays = read_arrays(file)
        return _surface(_header(arrays), arrays)
    except ValueError as error:
        raise InputError(f"{name} cannot be read as a surface: {error}") from None


def _header(arrays: dict[str, np.ndarray]) -> _Header:
    if "header" not in arrays or arrays["header"].nbytes > _MAX_HEADER_BYTES:
        raise ValueError("it has no surface header")
    plain = from_json(arrays["header"].tobytes(), allow_inf_nan=False)
    if not isinstance(plain, dict) or plain.get("format") != FORMAT:
        raise ValueError("it has no surface header")
    if plain.get("version") not in range(1, VERSION + 1):
        raise ValueError(f"it has format version {plain.get('version')!r:.20}, and this release reads 1 to {VERSION}")
    try:
        return _Header.model_validate(plain)
    except ValidationError as error:
        fault = error.errors()[0]
        raise ValueError(f"its header's {'.'.join(map(str, fault['loc']))} is wrong: {fault['msg']}") from None


@dataclass(frozen=True)
class _Arrays:
    """A file's arrays, each checked as it is taken."""

    found: dict[str, np.ndarray]
    atoms: int

    @property
    def pairs(self) -> int:
        return len(pair_atoms(self.atoms))

    def take(
        self, name: str, kind: type, shape: tuple[int | range, ...], low: float = -1e100, high: float = 1e100
    ) -> Any:
        found = self.found.get(name)
        if found is None or not np.can_cast(found.dtype, kind):
            raise ValueError(f"its array {name} is missing or of the wrong type")
        allowed = [size if isinstance(size, range) else [size] for size in shape]
        if found.ndim != len(shape) or not all(size in sizes for size, sizes in zip(found.shape, allowed, strict=True)):
            raise ValueError(f"its array {name} has the wrong shape, {found.shape}")
        if found.size and not low <= float(found.min()) <= float(found.max()) <= high:
            raise ValueError(f"its array {name} holds a value out of range")
        return np.ascontiguousarray(found, kind)

    def of_pairs(self, name: str, low: float = -1e100) -> Any:
        return self.take(name, np.float64, (self.pairs,), low)

    def monomials(self, name: str, more_variables: int = 0) -> Integers:
        shape = range(1, MAX_MONOMIALS + 1), range(MAX_SURFACE_DEGREE + 1)
        monomials = self.take(name, np.int64, shape, low=NO_FACTOR, high=self.pairs + more_variables - 1)
        if (np.diff((monomials == NO_FACTOR).view(np.int8), axis=1) < 0).any():
            raise ValueError("a monomial has a gap between its factors")
        return monomials


def _surface(header: _Header, found: dict[str, np.ndarray]) -> Surface:
    arrays = _Arrays(found, len(header.symbols))
    guard, monomials = _guard(header, arrays), arrays.monomials("monomials")
    variables = Variables(header.range_angstrom, arrays.of_pairs("centre"), arrays.of_pairs("scale"))
    return Surface(
        symbols=header.symbols,
        charge=header.charge,
        multiplicity=header.multiplicity,
        definition=Definition(variables, guard, monomials, arrays.take("coefficients", np.float64, (len(monomials),))),
        domain=_domain(header, arrays, guard),
        delta_hartree=header.delta_hartree,
        report=header.report,
        estimate=_estimate(header.estimate, arrays) if header.estimate else None,
        base=header.base,
        dipole_surface=_dipole(header, arrays) if header.dipole_range_angstrom else None,
    )


def _dipole(header: _Header, arrays: _Arrays) -> DipoleSurface:
    monomials = arrays.monomials("dipole_monomials", more_variables=arrays.atoms)
    centre, scale, inner, outer = (arrays.of_pairs(f"dipole_{name}") for name in ("centre", "scale", "inner", "outer"))
    return DipoleSurface(
        atoms=arrays.atoms,
        charge=header.charge,
        variables=Variables(header.dipole_range_angstrom, centre, scale),
        inner=inner,
        outer=outer,
        monomials=monomials,
        coefficients=arrays.take("dipole_coefficients", np.float64, (len(monomials),)),
    )


def _guard(header: _Header, arrays: _Arrays) -> Guard:
    floor = Floor.none(arrays.pairs)
    if header.floor:
        floor = Floor(**header.floor.model_dump(), **{name: arrays.of_pairs(f"floor_{name}") for name in _FLOOR_CURVES})
    bridges = arrays.take("bridges", np.int64, (range(arrays.atoms),), low=0, high=arrays.pairs - 1)
    sides = arrays.take("sides", np.bool_, (len(bridges), arrays.atoms))
    guard = Guard(**{name: arrays.of_pairs(name, low=0) for name in _CURVES}, bridges=bridges, sides=sides, floor=floor)
    if not ((guard.softness > 0) & (guard.inner < guard.outer)).all():
        raise ValueError("its guard has an empty range")
    return guard


def _domain(header: _Header, arrays: _Arrays, guard: Guard) -> Domain:
    atoms, symbols = arrays.atoms, np.array(header.symbols)
    generators = arrays.take("generators", np.int64, (range(arrays.pairs + 1), atoms))
    if (np.sort(generators, axis=1) != np.arange(atoms)).any() or (symbols[generators] != symbols).any():
        raise ValueError("its symmetry is not made of permutations of like atoms")
    if header.version == 1:
        bonds = pair_atoms(atoms)[guard.depth > 0]
    else:
        bonds = arrays.take("bonds", np.int64, (range(arrays.pairs + 1), 2), low=0, high=atoms - 1)
    return Domain(
        symmetry=Symmetry(generators, header.symmetry_order, header.symmetry),
        bonds=bonds,
        shortest_angstrom=arrays.of_pairs("shortest"),
        longest_angstrom=arrays.of_pairs("longest"),
        lowest_hartree=header.lowest_hartree,
        highest_hartree=header.highest_hartree,
        lowest_frame_angstrom=arrays.take("lowest_frame", np.float64, (atoms, 3)),
        frames_angstrom=arrays.take("frames", np.float64, (range(1, SAMPLE_POINTS + 1), atoms, 3)),
    )


def _estimate(header: _Estimate, arrays: _Arrays) -> ErrorEstimate:
    monomials = arrays.monomials("estimate_monomials")
    sizes = arrays.take("estimate_sizes", np.int64, (range(1, _MOST_ESTIMATE_TERMS),), low=1, high=len(monomials))
    if sizes.sum() != len(monomials):
        raise ValueError("the terms of its error estimate do not hold its monomials")
    deviations = arrays.take("estimate_deviations", np.float64, (range(1, _MOST_DEVIATIONS), len(sizes)))
    return ErrorEstimate(Basis(monomials, np.repeat(np.arange(len(sizes)), sizes)), deviations, **header.model_dump())
