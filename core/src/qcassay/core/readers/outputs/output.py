"""One output: its method, its last geometry with the energy that was asked for, and the steps that led there."""

import io
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np
from ase.data import chemical_symbols
from numpy.typing import NDArray

from qcassay.core.errors import InputError
from qcassay.core.readers.geometry import Geometry
from qcassay.core.readers.outputs.programs import Program, Xtb, last, program_of, required_program
from qcassay.core.readers.turbomole import turbomole_geometries
from qcassay.core.readers.xyz import xyz_geometries
from qcassay.core.units import ANGSTROM_PER_BOHR

OUTPUT_SUFFIXES = (".out", ".log", ".dat", ".qcout")

_BANNER_BYTES = 30_000


class Point(NamedTuple):
    coordinates_angstrom: NDArray[np.float64]
    energy_hartree: float
    gradient_hartree_per_angstrom: NDArray[np.float64] | None


@dataclass(frozen=True)
class Output:
    """`method` is like `orca:bp86-d3zero/sto-3g`. A job with a `failure` has no energy, and perhaps nothing else.

    `coordinates_angstrom` is None where xtb printed none, and its coordinate file is not beside the output.
    `points` are the geometries for which the job gave a gradient, or else the last one.
    """

    method: str | None
    failure: str | None = None
    energy_hartree: float | None = None
    cpu_seconds: float | None = None
    symbols: tuple[str, ...] = ()
    coordinates_angstrom: NDArray[np.float64] | None = None
    charge: int | None = None
    multiplicity: int | None = None
    points: list[Point] = field(default_factory=list)

    def whole(self) -> "Output":
        """Itself, or an `InputError` unless it has both an energy and a geometry."""
        if self.failure:
            raise InputError(f"{self.failure}, so it gives no energy")
        if self.coordinates_angstrom is None:
            raise InputError(NO_COORDINATES)
        return self

    def geometry(self) -> Geometry:
        xyz = np.asarray(self.whole().coordinates_angstrom).tolist()
        return Geometry(1, self.symbols, xyz, self.charge, self.multiplicity, self.energy_hartree)


NO_COORDINATES = "xtb prints no coordinates for a single point, and the file that it read is not beside the output"


def is_output_file(path: Path) -> bool:
    """By its banner, since a batch system's logs have the same suffixes."""
    if path.suffix.lower() not in OUTPUT_SUFFIXES or not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        return program_of(file.read(_BANNER_BYTES)) is not None


def parse_output(text: str, path: Path | None = None) -> Output:
    """A job that failed is a result, and not an error. With its `path`, xtb's coordinate file is looked for."""
    program = required_program(text)
    own = program.undisplaced()
    data = _parsed(program, own)
    metadata = getattr(data, "metadata", {})
    output = Output(_method(program, metadata), program.failure(), cpu_seconds=program.cpu_seconds(metadata))
    if output.failure:
        return output
    if not (energies := program.energies_hartree(own)):
        return replace(output, failure=f"no total energy of {output.method or 'a known method'} was found in it")
    output = replace(output, energy_hartree=[*energies.values()][-1])
    if isinstance(program, Xtb):
        return _with_xtb_atoms(output, text, data, path)
    if not hasattr(data, "atomcoords") or not hasattr(data, "atomnos"):
        return Output(output.method, "cclib cannot read its atoms", cpu_seconds=output.cpu_seconds)
    if not all(number > 0 for number in data.atomnos) or re.search(r"(?m)^ +[A-Z][a-z]?: +-?\d+\.\d{6} ", text):
        return Output(output.method, "it has ghost atoms, which are not read from outputs")
    final = Point(data.atomcoords[-1], [*energies.values()][-1], None)
    return replace(
        output,
        symbols=tuple(chemical_symbols[number] for number in data.atomnos),
        coordinates_angstrom=final.coordinates_angstrom,
        charge=getattr(data, "charge", None),
        multiplicity=getattr(data, "mult", None),
        points=list(_steps(program, own, energies, data)) or [final],
    )


def _parsed(program: Program, text: str) -> Any:
    """cclib's data, or None. It meets a damaged file with any kind of exception."""
    import cclib.parser

    try:
        stream = io.StringIO(program.for_cclib(text))
        return getattr(cclib.parser, program.parser)(stream, loglevel=logging.CRITICAL).parse()
    except Exception:
        return None


def _method(program: Program, metadata: dict[str, Any]) -> str | None:
    if not (level := program.level()):
        return None
    basis, solvent = program.basis(metadata), program.solvent(metadata)
    return f"{program.name}:{level}{f'/{basis}' if basis else ''}{f'+solvent:{solvent}' if solvent else ''}".lower()


def _steps(program: Program, text: str, energies: dict[int, float], data: Any) -> Iterator[Point]:
    """Each gradient with the last energy before it. None is given unless they match cclib's one for one."""
    places = [found.start() for found in re.finditer(program.gradient, text, re.MULTILINE)]
    gradients = np.asarray(getattr(data, "grads", []))
    if len(places) != len(gradients) or gradients.shape[1:] != data.atomcoords.shape[1:]:
        return
    scale = (-1 if program.prints_forces else 1) / ANGSTROM_PER_BOHR
    # A frequency job after an optimisation repeats the last gradient.
    for place, xyz, gradient in zip(places, data.atomcoords, gradients, strict=False):
        if before := [energy for at, energy in energies.items() if at < place]:
            yield Point(xyz, before[-1], scale * gradient)


def _with_xtb_atoms(output: Output, text: str, data: Any, path: Path | None) -> Output:
    charge, unpaired = last(r":: total charge +(\S+)", text), last(r": +unpaired electrons +(\d+)", text)
    output = replace(
        output,
        symbols=tuple(chemical_symbols[number] for number in getattr(data, "atomnos", ())),
        charge=round(float(charge)) if charge else None,
        multiplicity=int(unpaired) + 1 if unpaired and int(unpaired) else None,
    )
    block = last(r"^ final structure:\n=+\n((?:.+\n)+)", text) or _xtb_input(text, path)
    try:
        geometry = next((turbomole_geometries if "$coord" in block else xyz_geometries)(block), None)
    except InputError:
        return output
    if not geometry or output.symbols not in ((), tuple(geometry.symbols)) or output.energy_hartree is None:
        return output
    final = Point(np.array(geometry.coordinates_angstrom), output.energy_hartree, None)
    return replace(output, symbols=tuple(geometry.symbols), coordinates_angstrom=final[0], points=[final])


def _xtb_input(text: str, path: Path | None) -> str:
    """The file is looked up among the output's neighbours, so the output's text never becomes a path."""
    name = PureWindowsPath(last(r"coordinate file +: (.+?) *$", text) or "").name
    if not path or "final structure:" in text:
        return ""
    found = next((other for other in path.parent.iterdir() if other.name == name and other.is_file()), None)
    return found.read_text(encoding="utf-8-sig", errors="replace") if found else ""
