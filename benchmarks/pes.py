"""Surfaces at work: frequencies against DFT and exact values, and holes.

The default aspirin and ethanol surfaces are fitted first, unless `--surfaces` names a folder that holds them.
"""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from ase import Atoms
from ase.calculators.calculator import Calculator
from ase.optimize import BFGS
from ase.vibrations import Vibrations

from benchmarks.pip_fits import rmd17
from benchmarks.processes import timed
from benchmarks.report import Row, argument_parser, print_rows
from qcassay.analysis import pes
from qcassay.analysis.pes import monte_carlo
from qcassay.analysis.pes.dvr import solve
from qcassay.analysis.pes.guide import Guide
from qcassay.analysis.pes.masses import INERTIA_PER_AMU
from qcassay.analysis.pip import Surface, fit, load
from qcassay.core.readers.structures import read_structures
from qcassay.core.units import CM1_PER_HARTREE, EV_PER_HARTREE

GOLDEN = Path(__file__).parent.parent / "tests" / "golden"
# A Morse bond between two atoms of 2 amu: hartree, 1/Å and Å.
DEPTH, STEEPNESS, REST = 0.2, 2.2, 0.75


def morse_hartree(r: np.ndarray) -> np.ndarray:
    return DEPTH * (1 - np.exp(-STEEPNESS * (r - REST))) ** 2


def morse_levels_cm1(count: int) -> np.ndarray:
    quanta = STEEPNESS * np.sqrt(2 * DEPTH / INERTIA_PER_AMU) * (np.arange(count) + 0.5)
    return (quanta - quanta**2 / (4 * DEPTH)) * CM1_PER_HARTREE


def morse_bonds(count: int) -> pes.Molecule:
    """Bonds that do not feel each other, so that their zero-point energy is known at any size."""

    def energy_and_gradient(xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        arms = xyz[..., count:, :] - xyz[..., :count, :]
        r = np.linalg.norm(arms, axis=-1, keepdims=True)
        pulls = morse_hartree(r + 1e-20j).imag * 1e20 * arms / r
        return morse_hartree(r).sum(axis=(-2, -1)), np.concatenate([-pulls, pulls], axis=-2)

    def energy(xyz: np.ndarray) -> np.ndarray:
        return morse_hartree(np.linalg.norm(xyz[..., count:, :] - xyz[..., :count, :], axis=-1)).sum(axis=-1)

    surface: Any = SimpleNamespace(
        symbols=("H",) * 2 * count, energy=energy, energy_and_gradient=energy_and_gradient, gradient_noise=0.0
    )
    firsts = np.arange(count)[:, None] * [10.0, 0, 0]
    xyz = np.concatenate([firsts, firsts + np.array([0, 0, REST])])
    return pes.Molecule(surface, np.arange(2 * count), np.full(2 * count, 2.0), xyz)


def exact_rows() -> Iterator[Row]:
    kinetic = CM1_PER_HARTREE / (2 * INERTIA_PER_AMU)
    s, r, angles = np.linspace(-1.5, 1.5, 73), np.linspace(0.25, 2.2, 145), np.linspace(0, 2 * np.pi, 73)
    for name, path, potential, exact in (
        ("harmonic", s, 1000**2 * s**2 / (4 * kinetic), 1000 * (np.arange(10) + 0.5)),
        ("Morse", r, morse_hartree(r) * CM1_PER_HARTREE, morse_levels_cm1(10)),
    ):
        error = np.abs(solve(path, potential, periodic=False).energies_cm1[:10] - exact).max()
        yield Row(f"DVR, {name} oscillator: largest error of 10 levels", f"{error:.1g} cm⁻¹")
    rotor = solve(angles * np.sqrt(kinetic / 5.2), 295 / 2 * (1 - np.cos(3 * angles)), periodic=True).energies_cm1
    yield Row("DVR, rotor with V3 = 295 and B = 5.2 cm⁻¹: first transition", f"{rotor[3] - rotor[0]:.2f} cm⁻¹", "103.8")
    for count in 1, 10:
        molecule = morse_bonds(count)
        walk = monte_carlo.diffuse(molecule, 1024, 2000, np.random.default_rng(0), Guide.around(molecule))
        energy, error = monte_carlo.zero_point_energy(molecule, np.array([now.growth_hartree for now in walk]))
        exact_text = f"exact {count * morse_levels_cm1(1)[0]:,.1f}"
        yield Row(
            f"Monte Carlo zero-point energy, Morse bonds × {count}", f"{energy:,.1f} ± {error:.1f} cm⁻¹", exact_text
        )


def golden(surface: Surface, name: str) -> pes.Molecule:
    return pes.place(surface, read_structures(GOLDEN / f"aspirin_{name}.xyz")[0].structure)


def aspirin_rows(surface: Surface) -> Iterator[Row]:
    dft, start = json.loads((GOLDEN / "aspirin.json").read_text()), golden(surface, "minimum")
    minimum, saddle = pes.minimize(start), pes.find_saddle(golden(surface, "methyl_saddle"))
    error = np.abs(minimum.frequencies_cm1 - dft["frequencies_cm1"]).mean()
    yield Row(
        "aspirin: MAE of the 57 frequencies against DFT", f"{error:.2f} cm⁻¹", "paper 5.55", f"{5.55 / error:.1f}×"
    )
    barrier = f"{saddle.barriers_cm1[0]:.1f} cm⁻¹, {(saddle.frequencies_cm1 < 0).sum()} imaginary mode"
    yield Row("aspirin: methyl barrier", barrier, f"DFT {dft['barrier_cm1']}, paper 295")
    for what, atoms, relaxed, paper in (
        ("methyl torsion, relaxed", (13, 12, 5, 19), True, "– / 103"),
        ("OH stretch", (10, 14), False, f"1,830 / 3,742; DFT harmonic {dft['frequencies_cm1'][-1]:,.0f}"),
        ("acid group's torsion", (7, 6, 11, 8), False, "36.5 / 72.9"),
    ):
        found = pes.levels(
            pes.scan(start.at(minimum.coordinates_angstrom), pes.ScanOptions(atoms=atoms, relaxed=relaxed))
        )
        ours = f"{found.zero_point_energy_cm1:,.1f} / {found.fundamental_cm1:,.1f} cm⁻¹"
        yield Row(f"aspirin: {what}, zero-point energy / fundamental", ours, f"paper {paper}")


class BareCalculator(Calculator):
    """With none of our checks, so that ASE is timed at its best."""

    implemented_properties = ("energy", "forces")

    def __init__(self, surface: Surface) -> None:
        super().__init__()
        self.surface = surface

    def calculate(self, atoms: Atoms, *_: object) -> None:
        super().calculate(atoms)
        energy, gradient = self.surface.energy_and_gradient(atoms.positions)
        self.results = {"energy": energy * EV_PER_HARTREE, "forces": gradient * -EV_PER_HARTREE}


def ase_frequencies(atoms: Atoms, delta: float) -> np.ndarray:
    """The real ones, after minimising."""
    atoms.set_masses("most_common")
    BFGS(atoms, logfile=None).run(fmax=1e-5)
    with tempfile.TemporaryDirectory() as folder:
        vibrations = Vibrations(atoms, name=Path(folder, "vib"), delta=delta)
        vibrations.run()
        return vibrations.get_frequencies()[6:].real


def speed_rows(surface: Surface) -> Iterator[Row]:
    start = golden(surface, "minimum")
    works = (
        lambda: pes.minimize(start),
        lambda: ase_frequencies(Atoms(start.symbols, start.xyz, calculator=BareCalculator(surface)), 1e-3),
    )
    own, peer = (1000 * min(timed(work)[0] for _ in range(3)) for work in works)
    yield Row(
        "aspirin: minimum and frequencies",
        f"{own:.0f} ms",
        f"ASE on the same surface {peer:.0f} ms",
        f"{peer / own:.0f}×",
    )


def hole_rows(name: str, surface: Surface) -> Iterator[Row]:
    report = pes.find_holes(pes.place(surface), pes.HoleOptions(trajectories=10, picoseconds=100))
    hot, bent, walk = report.trajectories, report.distortions, report.monte_carlo
    assert hot and bent and walk
    kept = f"{hot.intact} intact, mean {hot.kelvin:.0f} K, drift at most {hot.energy_drift_cm1:.1f} cm⁻¹"
    yield Row(f"{name}: 10 trajectories of 100 ps at 500 K", kept)
    yield Row(f"{name}: of {bent.geometries:,} distorted geometries, those below the minimum", f"{bent.below_minimum}")
    energy = "meets a hole" if walk.in_holes else f"{walk.zero_point_energy_cm1:,.0f} ± {walk.error_cm1:.0f} cm⁻¹"
    harmonic = pes.minimize(pes.place(surface)).zero_point_energy_cm1
    yield Row(f"{name}: Monte Carlo zero-point energy", energy, f"harmonic {harmonic:,.0f}")


def measure(data: Path | None, surfaces: Path | None = None) -> Iterator[Row]:
    yield from exact_rows()
    for name in "aspirin", "ethanol":
        if surfaces:
            surface = load(surfaces / f"{name}.pip")
        elif data:
            surface = fit(rmd17(data, name, "train"))
        else:
            return
        if name == "aspirin":
            yield from aspirin_rows(surface)
            yield from speed_rows(surface)
        yield from hole_rows(name, surface)


if __name__ == "__main__":
    parser = argument_parser()
    parser.add_argument("--surfaces", type=Path, help="a folder with the default fits aspirin.pip and ethanol.pip")
    print_rows(measure(**vars(parser.parse_args())))
