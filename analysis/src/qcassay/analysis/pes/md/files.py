"""Molecular dynamics that writes its trajectories as extended XYZ."""

from os import PathLike
from pathlib import Path

import numpy as np
from ase import units

from qcassay.analysis.pes.md.report import MdReport
from qcassay.analysis.pes.md.restart import Restart
from qcassay.analysis.pes.md.run import Run, State, Stretch
from qcassay.analysis.pes.molecule import Molecule
from qcassay.analysis.pes.options import MdOptions
from qcassay.analysis.pes.trust import HoleError
from qcassay.analysis.pip.fitting.progress import Progress
from qcassay.core.errors import InputError
from qcassay.core.units import DEBYE_PER_E_ANGSTROM, EV_PER_HARTREE, FEMTOSECONDS_PER_ATOMIC_TIME

# Readers would take a file with one of these suffixes for another format.
_OTHER_FORMATS = ".traj", ".dcd", ".xtc", ".trr", ".nc", ".pdb", ".h5"


def molecular_dynamics(
    molecule: Molecule,
    options: MdOptions | None = None,
    output: str | PathLike[str] | None = None,
    progress: Progress | None = None,
) -> MdReport:
    """Writes the frames to `trajectory_files(output)`. After an interruption, the same call goes on from there."""
    options = options or MdOptions()
    paths = trajectory_files(Path(output), options.trajectories) if output else []
    restart = Restart(Path(output), paths, molecule, options) if output and not _is_device(Path(output)) else None
    run = Run(molecule, options, (restart and restart.resume()) or State.at_start(molecule, options))
    try:
        for stretch in run.stretches():
            for path, text in zip(paths, _as_xyz(molecule, stretch) if paths else (), strict=True):
                with path.open("a" if run.state.steps else "w", encoding="ascii") as file:
                    file.write(text)
            if restart:
                restart.save(run.state)
            if progress:
                progress("Dynamics", run.state.steps, options.steps)
    except HoleError:
        if restart:  # The same run would only meet the same hole.
            restart.remove()
        raise
    if restart:
        restart.remove()
    return run.report()


def trajectory_files(output: Path, count: int) -> list[Path]:
    """A viewer takes a file for one trajectory, so several get one each: run.xyz gives run-01.xyz, run-02.xyz, …"""
    if output.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"a trajectory is written as extended XYZ, so name it {output.with_suffix('.xyz').name}")
    if count == 1 or _is_device(output):
        return [output] * count
    return [output.with_stem(f"{output.stem}-{number:0{len(str(count))}}") for number in range(1, count + 1)]


def _is_device(path: Path) -> bool:
    return path.exists() and not path.is_file()


def _as_xyz(molecule: Molecule, stretch: Stretch) -> list[str]:
    """For each trajectory, in ASE's units. The frames share one template, as formatting costs as much as the steps."""
    frames, count, atoms, _ = stretch.xyz.shape
    times = np.broadcast_to(stretch.picoseconds[:, None], (frames, count))
    columns = [times, stretch.potential_hartree * EV_PER_HARTREE, stretch.outside_angstrom]
    if molecule.has_dipole:
        dipoles = molecule.dipole(stretch.xyz.reshape(-1, atoms, 3)) / DEBYE_PER_E_ANGSTROM
        columns.append(dipoles.reshape(frames, count, 3))
    momenta = molecule.masses_amu[:, None] * stretch.velocities / (FEMTOSECONDS_PER_ATOMIC_TIME * units.fs)
    columns.append(np.concatenate([stretch.xyz, momenta], axis=3).reshape(frames, count, -1))
    template, numbers = _frame_template(molecule) * frames, np.dstack(columns)
    return [template % tuple(numbers[:, trajectory].ravel().tolist()) for trajectory in range(count)]


def _frame_template(molecule: Molecule) -> str:
    comment = "Properties=species:S:1:pos:R:3:momenta:R:3:masses:R:1 time_ps=%.6f energy=%.8f outside_angstrom=%.3f"
    if molecule.has_dipole:
        comment += ' dipole="%.6f %.6f %.6f"'
    comment += f" charge={molecule.potential.charge}"
    if multiplicity := molecule.potential.multiplicity:
        comment += f" multiplicity={multiplicity}"
    atoms = zip(molecule.symbols, molecule.masses_amu, strict=True)
    rows = [f"{symbol:2}{' %11.6f' * 6} {mass:.6f}\n" for symbol, mass in atoms]
    return f'{len(rows)}\n{comment} pbc="F F F"\n{"".join(rows)}'
