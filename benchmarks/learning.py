"""The learning loop from one structure, labelled by GFN1-xTB, and checked on that method's own trajectories."""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from ase import Atoms, units
from ase.build import molecule as ase_molecule
from ase.md import VelocityVerlet
from ase.md.velocitydistribution import Stationary, ZeroRotation
from tblite.ase import TBLite

from benchmarks.pes import ase_frequencies
from benchmarks.processes import QCASSAY
from benchmarks.report import Row, main
from qcassay.analysis import pes
from qcassay.analysis.pip import Surface, load

_TRAJECTORIES, _FRAMES, _STEPS_PER_FRAME = 8, 25, 50


def learnt(name: str, method: str) -> tuple[Surface, dict[str, Any]]:
    """Through the command, from a molecule of ASE's collection. With the surface comes the loop's result."""
    with tempfile.TemporaryDirectory() as folder:
        ase_molecule(name).write(f"{folder}/start.xyz")
        command = [*QCASSAY, "pes", "learn", "start.xyz", "-m", method, "-o", "out.pip"]
        command += ["--data", "data", "--workers", "1", "--json"]
        done = subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return load(Path(folder, "out.pip")), json.loads(done.stdout)


def trajectory_rmse_cm1(surface: Surface, minimum: Atoms, heat_cm1: float) -> float:
    random, misses = np.random.default_rng(0), []
    for _ in range(_TRAJECTORIES):
        atoms = Atoms(minimum.symbols, minimum.positions, calculator=minimum.calc)
        atoms.set_momenta(random.normal(size=(len(atoms), 3)) * np.sqrt(atoms.get_masses())[:, None])
        Stationary(atoms, preserve_temperature=False)
        ZeroRotation(atoms, preserve_temperature=False)
        atoms.set_momenta(atoms.get_momenta() * np.sqrt(heat_cm1 * units.invcm / atoms.get_kinetic_energy()))
        dynamics = VelocityVerlet(atoms, 0.4 * units.fs)
        for _ in range(_FRAMES):
            dynamics.run(_STEPS_PER_FRAME)
            misses.append(surface.energy(atoms.positions) * units.Hartree - atoms.get_potential_energy())
    return float(np.sqrt(np.mean(np.square(misses))) / units.invcm)


def checks(name: str, surface: Surface) -> str:
    atoms, molecule = ase_molecule(name), pes.place(surface)
    atoms.calc = TBLite(method="GFN1-xTB", accuracy=1e-2, verbosity=0)
    minimum = pes.minimize(molecule)
    worst = np.abs(minimum.frequencies_cm1 - ase_frequencies(atoms, 1e-3)).max()
    warm, hot = (trajectory_rmse_cm1(surface, atoms, each * minimum.zero_point_energy_cm1) for each in (1, 2))
    holes = len(pes.find_holes(molecule, pes.HoleOptions(seed=1)).holes)
    return (
        f"RMSE {warm:.1f} cm⁻¹ with the zero-point energy, and {hot:.1f} with twice that; "
        f"frequencies within {worst:.1f}; {holes} holes"
    )


def measure(_: Path | None) -> Iterator[Row]:
    for name in "CH3OH", "CH3CH2OH":
        surface, loop = learnt(name, "gfn1")
        last = loop["rounds"][-1]
        stated = f"its own test: {last['error_cm1']:.1f} for a target of {last['target_cm1']:.0f}"
        yield Row(f"{name}, {loop['labelled']} labels", checks(name, surface), stated)


if __name__ == "__main__":
    main(measure)
