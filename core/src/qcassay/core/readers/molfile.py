"""MOL and SDF files, V2000 and V3000, through RDKit."""

import math
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from qcassay.core.readers.geometry import Geometry, LineError, element
from qcassay.core.readers.xyz_comment import stated_state

if TYPE_CHECKING:
    from rdkit.Chem import Mol
    from rdkit.rdBase import CaptureErrorLog

_COUNTS = re.compile(r"[ \d]{6}.*V[23]000\s*|(?:[ \d]{2}\d){2}(?:[ \d]{3})*\s*")
_COUNTS_LINE = 3
_BOND_ANGSTROM = 2.5
_V3000_ATOMS = re.compile(r"V30\s+COUNTS\s+(\d+)", re.IGNORECASE)
_V3000_ATOM_LIST = re.compile(r"BEGIN ATOM(?:(?!V30 (?:END|BEGIN) ATOM)[^\[])*+\[", re.IGNORECASE)
# RDKit would also fill a bare sodium or magnesium up with hydrogen.
_NONMETALS = {"B", "C", "N", "O", "F", "Si", "P", "S", "Cl", "Ge", "As", "Se", "Br", "Te", "I"}
# RDKit has one log for all of a server's threads.
_LOG_LOCK = threading.Lock()


def molfile_geometries(text: str) -> Iterator[Geometry]:
    start = 1
    for record in re.split(r"^\$\$\$\$.*\n?", text, flags=re.MULTILINE):
        if record.strip():
            try:
                yield _geometry(_with_whole_header(record.split("\n")), start)
            except ValueError as error:
                raise LineError(start, str(error)) from None
        start += record.count("\n") + 1


@contextmanager
def rdkit_errors() -> Iterator["CaptureErrorLog"]:
    """Keeps RDKit quiet, and gathers its errors."""
    from rdkit import rdBase

    with _LOG_LOCK, rdBase.BlockLogs(), rdBase.CaptureErrorLog() as log:
        yield log


def _with_whole_header(lines: list[str]) -> list[str]:
    """Three lines come before the counts, but a blank title is easily lost or doubled."""
    counts = next((at for at in (_COUNTS_LINE, *range(8)) if at < len(lines) and _COUNTS.fullmatch(lines[at])), None)
    if counts is None:
        raise ValueError("the MOL record has no counts line")
    return ([""] * _COUNTS_LINE + lines)[counts:]


def _geometry(lines: list[str], start: int) -> Geometry:
    molecule = _molecule(lines)
    atoms = list(molecule.GetAtoms())
    symbols = [element(atom.GetSymbol()) for atom in atoms]
    positions = molecule.GetConformer().GetPositions()
    header = " ".join(lines[1:_COUNTS_LINE])
    if len(atoms) > (1 if "2D" in header else 3) and "3D" not in header and not positions[:, 2].any():
        raise ValueError("this is a flat 2-D drawing, not a geometry; generate 3-D coordinates first")

    protons = sum(atom.GetAtomicNum() for atom in atoms)
    formal = sum(atom.GetFormalCharge() for atom in atoms)
    fields = {name.lower(): molecule.GetProp(name) for name in molecule.GetPropNames()}
    stated, multiplicity = stated_state(fields, protons, assumed=formal)
    if stated is not None and formal not in (0, stated):
        raise ValueError(f"the atoms' charges sum to {formal:+d}, but a data field gives the charge as {stated:+d}")
    charge = formal if stated is None else stated

    # A record converted from XYZ may list no bonds, and then says nothing of valences or charges.
    bonds_omitted = not molecule.GetNumBonds() and any(
        math.dist(positions[0], at) < _BOND_ANGSTROM for at in positions[1:]
    )
    implied = 0 if bonds_omitted else sum(atom.GetNumImplicitHs() for atom in atoms if atom.GetSymbol() in _NONMETALS)
    # A charge or a spin that only a data field states leaves valences open too.
    if implied > abs(charge - formal) + (multiplicity or 1) - 1:
        raise ValueError(
            f"hydrogen atoms are only implied ({implied}); add them with their coordinates, "
            "or mark the charges and radicals that take their place"
        )
    radicals = [atom.GetNumRadicalElectrons() for atom in atoms if atom.GetNumRadicalElectrons()]
    if multiplicity is None and len(radicals) == 1 and charge == formal:
        multiplicity = _marked_multiplicity(lines) or radicals[0] + 1
    # With no charge anywhere, an odd electron is as likely a forgotten ion as a radical.
    unsure = stated is None and not formal and multiplicity is None and (protons % 2 or bonds_omitted)
    return Geometry(start, symbols, positions.tolist(), None if unsure else charge, multiplicity)


def _molecule(lines: list[str]) -> "Mol":
    """As it is written: chemistry that RDKit's valence rules forbid can still be computed."""
    from rdkit import Chem

    record = "\n".join(lines)
    # RDKit sets aside memory for as many atoms as are announced.
    if any(int(count) > len(lines) for count in _V3000_ATOMS.findall(record)):
        raise ValueError("the MOL record announces more atoms than it has lines")
    # An empty list of elements ends RDKit's process, and no list is an atom.
    if _V3000_ATOM_LIST.search(record):
        raise ValueError("this is a query with a list of elements, not a molecule")
    supplier = Chem.SDMolSupplier()
    with rdkit_errors() as log:
        supplier.SetData(f"{record.rstrip()}\n\n$$$$\n", sanitize=False, removeHs=False, strictParsing=False)
        molecule = next(supplier, None)
    if molecule is None or not molecule.GetNumAtoms():
        cause = re.search(r"ERROR: (.{1,200})", log.messages)
        raise ValueError(f"the MOL record that starts here cannot be read: {cause[1] if cause else 'it has no atoms'}")
    molecule.UpdatePropertyCache(strict=False)
    return molecule


def _marked_multiplicity(lines: list[str]) -> int | None:
    """The format's mark of a radical is its multiplicity. RDKit keeps two electrons for singlet and triplet alike."""
    mark = re.search(r"^M  RAD +1 +\d+ +([123])|\bRAD=([123])", "\n".join(lines), re.MULTILINE)
    return int(mark[1] or mark[2]) if mark else None
