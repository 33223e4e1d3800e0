"""The surface file: a NumPy archive of plain arrays, one of which is a JSON header. Nothing in it is trusted."""

import io
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from ase.data import chemical_symbols
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import from_json

from qcassay.analysis.pip.kernel.definition import MAX_MONOMIALS, NO_FACTOR, Definition, Guard, Variables
from qcassay.analysis.pip.report import SAMPLE_POINTS, FitReport
from qcassay.analysis.pip.surface import File, Surface
from qcassay.analysis.potential import Domain
from qcassay.analysis.potential.distances import pair_atoms
from qcassay.analysis.potential.symmetry import Symmetry
from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_SURFACE_ATOMS, MAX_SURFACE_DEGREE
from qcassay.core.readers.npz import read_arrays

FORMAT, VERSION = "qcassay surface", 1

_MAX_HEADER_BYTES = 2**20
_CURVES = [field.name for field in fields(Guard) if field.name not in ("bridges", "sides")]


def _element(symbol: str) -> str:
    if symbol not in chemical_symbols[1:]:
        raise ValueError("not an element")
    return symbol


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


def save(surface: Surface, file: File) -> None:
    definition, seen = surface.definition, surface.domain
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
    )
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
        **vars(definition.guard),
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
    if plain.get("version") != VERSION:
        raise ValueError(f"it has format version {plain.get('version')!r:.20}, and this release reads {VERSION}")
    try:
        return _Header.model_validate(plain)
    except ValidationError as error:
        fault = error.errors()[0]
        raise ValueError(f"its header's {'.'.join(map(str, fault['loc']))} is wrong: {fault['msg']}") from None


def _surface(header: _Header, arrays: dict[str, np.ndarray]) -> Surface:
    atoms = len(header.symbols)
    pairs = len(pair_atoms(atoms))

    def array(name: str, kind: type, shape: tuple[int | range, ...], low: float = -1e100, high: float = 1e100) -> Any:
        found = arrays.get(name)
        if found is None or not np.can_cast(found.dtype, kind):
            raise ValueError(f"its array {name} is missing or of the wrong type")
        allowed = [size if isinstance(size, range) else [size] for size in shape]
        if found.ndim != len(shape) or not all(size in sizes for size, sizes in zip(found.shape, allowed, strict=True)):
            raise ValueError(f"its array {name} has the wrong shape, {found.shape}")
        if found.size and not low <= float(found.min()) <= float(found.max()) <= high:
            raise ValueError(f"its array {name} holds a value out of range")
        return np.ascontiguousarray(found, kind)

    generators = array("generators", np.int64, (range(pairs + 1), atoms))
    symbols = np.array(header.symbols)
    if (np.sort(generators, axis=1) != np.arange(atoms)).any() or (symbols[generators] != symbols).any():
        raise ValueError("its symmetry is not made of permutations of like atoms")
    monomials = array(
        "monomials", np.int64, (range(1, MAX_MONOMIALS + 1), range(MAX_SURFACE_DEGREE + 1)), NO_FACTOR, pairs - 1
    )
    if (np.diff((monomials == NO_FACTOR).view(np.int8), axis=1) < 0).any():
        raise ValueError("a monomial has a gap between its factors")
    bridges = array("bridges", np.int64, (range(atoms),), 0, pairs - 1)
    curves = {name: array(name, np.float64, (pairs,), 0) for name in _CURVES}
    guard = Guard(**curves, bridges=bridges, sides=array("sides", np.bool_, (len(bridges), atoms)))
    if not ((guard.softness > 0) & (guard.inner < guard.outer)).all():
        raise ValueError("its guard has an empty range")
    centre, scale, shortest, longest = (
        array(name, np.float64, (pairs,)) for name in ("centre", "scale", "shortest", "longest")
    )
    lowest_frame = array("lowest_frame", np.float64, (atoms, 3))
    frames = array("frames", np.float64, (range(1, SAMPLE_POINTS + 1), atoms, 3))
    coefficients = array("coefficients", np.float64, (len(monomials),))
    return Surface(
        header.symbols,
        header.charge,
        header.multiplicity,
        Definition(Variables(header.range_angstrom, centre, scale), guard, monomials, coefficients),
        Domain(
            Symmetry(generators, header.symmetry_order, header.symmetry),
            guard.bonds,
            shortest,
            longest,
            header.lowest_hartree,
            header.highest_hartree,
            lowest_frame,
            frames,
        ),
        header.delta_hartree,
        header.report,
    )
