"""Structures as scripts have them: files, ASE's `Atoms`, our own type, or a list or dict of these."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, Union

from qcassay.core.errors import InputError
from qcassay.core.readers.structures import read_structures
from qcassay.core.structure import Structure

if TYPE_CHECKING:
    from ase import Atoms

FilePath: TypeAlias = str | os.PathLike[str]
OneStructure: TypeAlias = Union[FilePath, "Atoms", Structure]
Structures: TypeAlias = OneStructure | Iterable[OneStructure] | Mapping[str, OneStructure]
Note = Callable[[str], None]


def warn(message: str) -> None:
    import warnings

    warnings.warn(message, stacklevel=3)


def named_structures(
    given: Structures, charge: int | None, multiplicity: int | None, note: Note
) -> dict[str, Structure]:
    """A dict's keys are the names. Other structures are numbered from 1, as a file's frames are."""
    if isinstance(given, Mapping):
        found: dict[str, Structure] = {}
        for name, each in given.items():
            frames = _frames(each, charge, multiplicity, note)
            found |= {str(name) if len(frames) == 1 else f"{name}:{n}": frame for n, frame in enumerate(frames, 1)}
    else:
        several = isinstance(given, Iterable) and not isinstance(given, str) and not is_atoms(given)
        items = given if several else [given]
        frames = [frame for each in items for frame in _frames(each, charge, multiplicity, note)]  # type: ignore[union-attr]
        found = {str(number): frame for number, frame in enumerate(frames, 1)}
    if not found:
        raise InputError("no structure was given")
    return found


def is_atoms(value: object) -> bool:
    return hasattr(value, "get_chemical_symbols")


@contextmanager
def as_extended_xyz(frames: "Iterable[Atoms]") -> Iterator[Path]:
    """So that ASE's objects are read by the very rules of ASE's files."""
    from ase.io import write

    with tempfile.TemporaryDirectory(prefix="qcassay-") as folder:
        write(path := Path(folder, "Atoms.extxyz"), list(frames))
        yield path


def _frames(given: object, charge: int | None, multiplicity: int | None, note: Note) -> list[Structure]:
    if isinstance(given, str | os.PathLike):
        frames = read_structures(Path(given), charge, multiplicity)
        for text in dict.fromkeys(text for frame in frames for text in frame.notes):
            note(text)
        return [frame.structure for frame in frames]
    if isinstance(given, Structure):
        charge = given.charge if charge is None else charge
        return [
            Structure.checked(
                given.symbols, given.coordinates_angstrom, charge, multiplicity or given.multiplicity, given.fragments
            )
        ]
    if is_atoms(given):
        with as_extended_xyz([given]) as path:  # type: ignore[list-item]
            (read,) = _frames(path, charge, multiplicity, note)
        # The file rounds them to eight decimals.
        return [Structure.checked(read.symbols, given.positions, read.charge, read.multiplicity, read.fragments)]  # type: ignore[attr-defined]
    raise InputError(f"a structure is a file's path, an ASE Atoms or a Structure, not a {type(given).__name__}")
