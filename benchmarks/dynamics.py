"""Dynamics, spectra, tunnelling, passes and the exported C: their speed, and their results against exact ones.

The default surfaces are fitted first, unless `--surfaces` names a folder that holds them.
"""

import ctypes
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from ase import Atoms, units
from ase.calculators.calculator import Calculator
from ase.md import VelocityVerlet

from benchmarks.learning import learnt
from benchmarks.pes import BareCalculator
from benchmarks.pip_fits import rmd17
from benchmarks.processes import timed
from benchmarks.report import Row, argument_parser, print_rows
from benchmarks.triatomic import exact_levels_cm1
from qcassay.analysis import pes
from qcassay.analysis.pes.holes import distorted
from qcassay.analysis.pes.spectra.force_field import ForceField
from qcassay.analysis.pip import Surface, fit, load
from qcassay.api import calculate
from qcassay.core.readers.training import DataConventions, read_training_data
from qcassay.core.structure import Structure
from qcassay.core.units import KM_MOL_PER_CM1_DEBYE2

# From NIST's CCCBDB, in the order of the harmonic modes.
FORMALDEHYDE_CM1 = np.array([1167, 1249, 1500, 1746, 2782, 2843])
HYBRIDS = "b3lyp/def2-tzvp", "pbe0/def2-tzvp"


def microseconds(work: Callable[[], object], repeats: int, each: int = 1) -> float:
    work()
    return 1e6 * timed(lambda: [work() for _ in range(repeats)])[0] / repeats / each


def ase_step(molecule: pes.Molecule, calculator: Calculator) -> float:
    atoms = Atoms(molecule.symbols, molecule.xyz, calculator=calculator)
    atoms.rattle(0.02)
    return microseconds(lambda: VelocityVerlet(atoms, 0.25 * units.fs).run(1000), 5, 1000)


def trajectory_row(molecule: pes.Molecule, count: int, kernel: float, through_ase: float) -> Row:
    """The whole call is timed: the start, the checks on each frame, and the file."""
    pes.molecular_dynamics(molecule, pes.MdOptions(picoseconds=0.01, trajectories=count))
    options = pes.MdOptions(picoseconds=50, trajectories=count)
    with tempfile.TemporaryDirectory() as folder:
        seconds, report = timed(lambda: pes.molecular_dynamics(molecule, options, Path(folder, "run.xyz")))
    step = 1e6 * seconds / count / report.steps
    ours = f"{step:.1f} µs, {kernel / step:.0%} of the kernel's rate; drift {report.energy_drift_cm1:.2f} cm⁻¹"
    return Row(f"ethanol: a step of {count} × 50 ps", ours, f"ASE {through_ase:.0f} µs", f"{through_ase / step:.0f}×")


def trajectory_rows(surface: Surface) -> Iterator[Row]:
    molecule, frames = pes.place(surface), surface.domain.frames_angstrom
    bare, own = ase_step(molecule, BareCalculator(surface)), ase_step(molecule, pes.SurfaceCalculator(surface))
    yield trajectory_row(molecule, 1, microseconds(lambda: surface.energy_and_gradient(frames[0]), 50_000), bare)
    yield trajectory_row(
        molecule, 16, microseconds(lambda: surface.energy_and_gradient(frames), 200, len(frames)), bare
    )
    yield Row(
        "ethanol: a step of ASE with our calculator", f"{own:.0f} µs", f"a bare one {bare:.0f} µs", f"{bare / own:.1f}×"
    )
    report = pes.molecular_dynamics(molecule, pes.MdOptions(picoseconds=100, trajectories=16, thermostat=True))
    canonical = f"canonical 300 ± {300 * np.sqrt(2 / (molecule.xyz.size - 3)):.1f}"
    yield Row(
        "ethanol: 16 × 100 ps with the thermostat", f"{report.kelvin:.1f} ± {report.kelvin_spread:.1f} K", canonical
    )


def export_rows(name: str, surface: Surface) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        size = Path(folder, "pes.c").write_text(pes.c_source(surface))
        subprocess.run(["gcc", "-O2", "-shared", "-fPIC", "pes.c", "-o", "pes.so", "-lm"], cwd=folder, check=True)
        evaluate = ctypes.CDLL(f"{folder}/pes.so").surface_evaluate
    geometries = distorted(pes.place(surface).xyz, 2000, (0.01, 0.1), np.random.default_rng(0))
    energies, gradients = np.empty((2000, 1)), np.empty(geometries.shape)
    calls = [
        [array.ctypes.data_as(ctypes.c_void_p) for array in row]
        for row in zip(geometries, energies, gradients, strict=True)
    ]
    compiled = microseconds(lambda: [evaluate(*arguments) for arguments in calls], 5, 2000)
    python = microseconds(lambda: list(map(surface.energy_and_gradient, geometries)), 5, 2000)
    error = np.abs(energies[:, 0] - surface.energy(geometries)).max()
    ours = f"{compiled:.1f} µs, {size / 1e6:.1f} MB, within {error:.0e} hartree"
    yield Row(f"{name}: exported C, with gcc -O2", ours, f"Python {python:.1f} µs", f"{python / compiled:.2f}×")


def own_intensities(minimum: pes.Molecule, method: str) -> np.ndarray:
    """From the method's dipoles along the surface's modes."""
    field, step = ForceField.at(minimum), 0.05
    steps = step * np.eye(len(field.modes))
    structures = [Structure.checked(minimum.symbols, xyz) for xyz in field.geometries(np.vstack([steps, -steps]))]
    ahead, behind = np.reshape([each.dipole_debye for each in calculate(structures, method, dipole=True)], (2, -1, 3))
    return KM_MOL_PER_CM1_DEBYE2 * field.frequencies * np.square((ahead - behind) / (2 * step)).sum(axis=1) / 2


def spectrum_rows() -> Iterator[Row]:
    for method in "gfn2", "b3lyp/def2-svp":
        found = pes.spectrum(water := pes.place(learnt("H2O", method)[0]))
        exact = exact_levels_cm1(water, count=4, reach_angstrom=0.55, radii=26, angles=50)[[0, 2, 3]]
        errors = (np.abs(each - exact).max() for each in (found.fundamentals_cm1, found.vpt2_cm1))
        yield Row(f"water, {method}: largest error of a fundamental", "{:.2f} cm⁻¹; VPT2 alone {:.1f}".format(*errors))
    for method in HYBRIDS:
        found = pes.spectrum(formaldehyde := pes.place(learnt("H2CO", method)[0]))
        error = np.abs(found.fundamentals_cm1 / FORMALDEHYDE_CM1 - 1).mean()
        off = np.abs(found.intensities_km_mol / own_intensities(formaldehyde, method) - 1).max()
        listed = " ".join(f"{each:.0f}" for each in found.fundamentals_cm1)
        yield Row(f"formaldehyde, {method}", f"{listed}: {error:.2%} from experiment; intensities within {off:.1%}")


def pass_rows(name: str, surface: Surface) -> Iterator[Row]:
    seconds, found = timed(lambda: pes.find_saddles(pes.place(surface)))
    yield Row(f"{name}: the first pass", f"{found[0].change}, {found[0].barrier_cm1:,.0f} cm⁻¹, in {seconds:.1f} CPU s")


def tunnelling_rows(name: str, surface: Surface, measured_cm1: float) -> Iterator[Row]:
    seconds, state = timed(lambda: pes.diffusion_monte_carlo(pes.place(surface)))
    found = state.tunnelling
    assert found
    released = f"{found.splitting_cm1:.1f} ± {found.error_cm1:.1f}"
    fixed = f"{found.fixed_node_cm1:.1f} ± {found.fixed_node_error_cm1:.1f}"
    yield Row(
        f"{name}: splitting, cm⁻¹", f"{released}; fixed node {fixed}; {seconds:.0f} CPU s", f"measured {measured_cm1}"
    )


def measure(data: Path | None, surfaces: Path | None = None) -> Iterator[Row]:
    yield from spectrum_rows()
    if not data:
        return

    def default_fit(name: str, charge: int = 0) -> Surface:
        if surfaces:
            return load(surfaces / f"{name}.pip")
        if name.islower():
            return fit(rmd17(data, name, "train"))
        return fit(read_training_data(data / "pes" / f"{name}.zip", DataConventions(charge=charge)))

    yield from trajectory_rows(default_fit("ethanol"))
    yield from export_rows("aspirin", default_fit("aspirin"))
    dimer, malonaldehyde = default_fit("Formic_acid_dimer"), default_fit("Malonaldehyde")
    yield from export_rows("formic acid dimer", dimer)
    yield from pass_rows("formic acid dimer", dimer)
    yield from pass_rows("malonaldehyde", malonaldehyde)
    yield from tunnelling_rows("malonaldehyde", malonaldehyde, 21.6)
    yield from tunnelling_rows("hydronium", default_fit("Hydronium", charge=1), 55.3)


if __name__ == "__main__":
    parser = argument_parser()
    parser.add_argument("--surfaces", type=Path, help="a folder with the default fits, named as their data are")
    print_rows(measure(**vars(parser.parse_args())))
