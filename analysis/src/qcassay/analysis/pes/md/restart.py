"""The file beside a trajectory, from which an interrupted run goes on."""

import hashlib
import io
import os
from contextlib import suppress
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from qcassay.analysis.pes.md.run import State
from qcassay.analysis.pes.molecule import Molecule
from qcassay.analysis.pes.options import MdOptions
from qcassay.core.errors import InputError
from qcassay.core.readers.npz import read_arrays


class Restart:
    """Holds a run's state, and how long each of its `trajectories` files was then."""

    def __init__(self, output: Path, trajectories: list[Path], molecule: Molecule, options: MdOptions) -> None:
        self._path, self._trajectories = output.with_name(f"{output.name}.restart"), trajectories
        self._fingerprint = _fingerprint(molecule, options)

    def resume(self) -> State | None:
        """None if the run must begin anew. Frames that were written after the state are cut off."""
        if not self._path.exists():
            return None
        arrays: dict[str, Any] = {}
        with suppress(InputError):
            arrays = {name: array if array.ndim else array.item() for name, array in read_arrays(self._path).items()}
        if arrays.get("fingerprint") != self._fingerprint:
            raise InputError(
                f"{self._path} belongs to an unfinished run with another surface, start or options; repeat that "
                "run to finish it, or delete the file"
            )
        sizes = list(zip(self._trajectories, arrays["sizes"].tolist(), strict=True))
        if not arrays["steps"] or any(not path.exists() or path.stat().st_size < size for path, size in sizes):
            return None
        for path, size in sizes:
            os.truncate(path, size)
        return State(**{each.name: arrays[each.name] for each in fields(State)})

    def save(self, state: State) -> None:
        packed, sizes = io.BytesIO(), [path.stat().st_size for path in self._trajectories]
        np.savez(packed, fingerprint=self._fingerprint, sizes=sizes, **asdict(state))
        draft = self._path.with_suffix(".draft")
        draft.write_bytes(packed.getvalue())
        draft.replace(self._path)

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)


def _fingerprint(molecule: Molecule, options: MdOptions) -> str:
    """A gradient off the start tells one surface from another. Rounding lets the run go on on another machine."""
    _, gradient = molecule.energy_and_gradient(1.01 * molecule.xyz)
    rounded = np.rint(1e4 * np.concatenate([molecule.xyz.ravel(), molecule.masses_amu, gradient.ravel()]))
    return hashlib.sha256(f"{options.model_dump_json()}{rounded.astype(int).tolist()}".encode()).hexdigest()
