"""Trajectories as extended XYZ, and the restart file from which an interrupted run goes on."""

import hashlib
import io
import os
from contextlib import suppress
from dataclasses import asdict, fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from ase import units

from qcassay.analysis.pes.md.report import MdReport
from qcassay.analysis.pes.md.run import Run, State, Stretch
from qcassay.analysis.pes.molecule import Molecule
from qcassay.analysis.pes.options import MdOptions
from qcassay.analysis.pip.fitting.progress import Progress
from qcassay.core.errors import InputError
from qcassay.core.readers.npz import read_arrays
from qcassay.core.units import DEBYE_PER_E_ANGSTROM, EV_PER_HARTREE, FEMTOSECONDS_PER_ATOMIC_TIME


def molecular_dynamics(
    molecule: Molecule,
    options: MdOptions | None = None,
    output: str | PathLike[str] | None = None,
    progress: Progress | None = None,
) -> MdReport:
    """Writes the frames to `trajectory_files(output)`. After an interruption, the same call goes on from there."""
    options = options or MdOptions()
    files = _Files(Path(output), molecule, options) if output else None
    run = Run(molecule, options, (files and files.resume()) or State.at_start(molecule, options))
    for stretch in run.stretches():
        if files:
            files.append(stretch, run.state)
        if progress:
            progress("Dynamics", run.state.steps, options.steps)
    if files:
        files.restart.unlink()
    return run.report()


def trajectory_files(output: Path, count: int) -> list[Path]:
    """A viewer takes a file for one trajectory, so several get one each: run.xyz gives run-01.xyz, run-02.xyz, …"""
    if count == 1:
        return [output]
    return [output.with_stem(f"{output.stem}-{number:0{len(str(count))}}") for number in range(1, count + 1)]


class _Files:
    def __init__(self, output: Path, molecule: Molecule, options: MdOptions) -> None:
        self.restart = output.with_name(f"{output.name}.restart")
        self._paths = trajectory_files(output, options.trajectories)
        self._molecule = molecule
        # The gradient off the start tells one surface from another.
        probe = molecule.energy_and_gradient(1.01 * molecule.xyz)[1].round(4) + 0.0
        identity = options.model_dump_json(), molecule.xyz.round(5) + 0.0, molecule.masses_amu, probe
        self._identity = np.frombuffer(
            hashlib.sha256(repr([np.ravel(each).tolist() for each in identity]).encode()).digest(), np.uint8
        )

    def resume(self) -> State | None:
        """Frames that were written after the restart file are cut off, and will be written again."""
        if not self.restart.exists():
            return None
        arrays = {}
        with suppress(InputError):
            arrays = read_arrays(self.restart)
        if not np.array_equal(arrays.get("identity", ()), self._identity):
            raise InputError(
                f"{self.restart} belongs to an unfinished run with another surface, start or options; repeat that "
                "run to finish it, or delete the file"
            )
        sizes = dict(zip(self._paths, arrays["sizes"].tolist(), strict=True))
        if not arrays["steps"] or not all(
            path.exists() and path.stat().st_size >= size for path, size in sizes.items()
        ):
            return None
        for path, size in sizes.items():
            os.truncate(path, size)
        state: dict[str, Any] = {each.name: arrays[each.name] for each in fields(State)}
        return State(**{name: array if array.ndim else array.item() for name, array in state.items()})

    def append(self, stretch: Stretch, state: State) -> None:
        for path, text in zip(self._paths, _as_xyz(self._molecule, stretch), strict=True):
            with path.open("a" if state.steps else "w", encoding="ascii") as file:
                file.write(text)
        packed, draft = io.BytesIO(), self.restart.with_suffix(".draft")
        np.savez(packed, identity=self._identity, sizes=[path.stat().st_size for path in self._paths], **asdict(state))
        draft.write_bytes(packed.getvalue())
        draft.replace(self.restart)


def _as_xyz(molecule: Molecule, stretch: Stretch) -> list[str]:
    """For each trajectory, in ASE's units. The frames share one template, as formatting costs as much as the steps."""
    frames, count, atoms, _ = stretch.xyz.shape
    masses, potential = molecule.masses_amu, molecule.potential
    momenta = masses[:, None] * stretch.velocities / (FEMTOSECONDS_PER_ATOMIC_TIME * units.fs)
    comment = "Properties=species:S:1:pos:R:3:momenta:R:3:masses:R:1 time_ps=%.6f energy=%.8f outside_angstrom=%.3f"
    heads = [
        stretch.picoseconds[:, None].repeat(count, 1),
        stretch.potential_hartree * EV_PER_HARTREE,
        stretch.outside_angstrom,
    ]
    if molecule.has_dipole:
        comment += ' dipole="%.6f %.6f %.6f"'
        heads += list(
            molecule.dipole(stretch.xyz.reshape(-1, atoms, 3)).T.reshape(3, frames, count) / DEBYE_PER_E_ANGSTROM
        )
    comment += f" charge={potential.charge}" + (
        f" multiplicity={potential.multiplicity}" if potential.multiplicity else ""
    )
    rows = "".join(
        f"{symbol:2}{' %11.6f' * 6} {mass:.6f}\n" for symbol, mass in zip(molecule.symbols, masses, strict=True)
    )
    template = f'{atoms}\n{comment} pbc="F F F"\n{rows}' * frames
    numbers = np.dstack([*heads, np.concatenate([stretch.xyz, momenta], axis=3).reshape(frames, count, -1)])
    return [template % tuple(numbers[:, trajectory].ravel().tolist()) for trajectory in range(count)]
