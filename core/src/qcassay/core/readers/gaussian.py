"""Gaussian input files, Cartesian or Z-matrix, through ASE."""

import io
import re
from collections.abc import Iterator

from qcassay.core.readers.cells import PERIODIC
from qcassay.core.readers.geometry import Geometry, LineError
from qcassay.core.units import ANGSTROM_PER_BOHR

_STATE = re.compile(r"\n[ \t]*\n[ \t]*([-+]?\d{1,3})[ \t,]+(\d{1,3})(?:[ \t,]+[-+]?\d+)*[ \t]*\n")
_VARIABLES = re.compile(r"\n[ \t]*\n(?=[ \t]*[A-Za-z]\w*[ \t=]+[-+]?\d*\.\d*[ \t]*\n)")
_BOHR = re.compile(r"\bunits?[ =(]+(?:\w+,)?(?:au|bohr)", re.IGNORECASE)


def gaussian_geometries(text: str) -> Iterator[Geometry]:
    from ase.io.gaussian import read_gaussian_in

    if not (state := _STATE.search(text)):
        raise LineError(1, "this Gaussian input has no line with the charge and the multiplicity")
    line = text.count("\n", 0, state.end())
    # ASE is given the molecule alone: it refuses many routes that have no bearing on the geometry.
    molecule = _VARIABLES.sub("\nVariables:\n", text[state.end() :], count=1)
    try:
        atoms = read_gaussian_in(io.StringIO(f"# hf\n\ntitle\n\n0 1\n{molecule}\n\n"))
    except Exception as error:  # ASE's parser raises errors of many kinds.
        raise LineError(line, f"the atoms below cannot be read: {error!s:.200}") from None
    if atoms.pbc.any():
        raise LineError(line, PERIODIC)
    positions = atoms.positions * (ANGSTROM_PER_BOHR if _BOHR.search(text, 0, state.start()) else 1.0)
    yield Geometry(line, atoms.get_chemical_symbols(), positions.tolist(), int(state[1]), int(state[2]))
