"""The default fit beyond its data: hotter frames, a torsion, barriers and parted fragments. About half an hour."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.pip_fits import rmd17
from benchmarks.report import Row, main
from qcassay.analysis import pes
from qcassay.analysis.pip import FitOptions, Surface, fit
from qcassay.analysis.potential.bonds import covalent_lengths, fragments
from qcassay.analysis.potential.distances import distances
from qcassay.core.bonds import BONDED
from qcassay.core.readers.training import DataConventions, read_training_data
from qcassay.core.structure import Structure
from qcassay.core.training import TrainingData
from qcassay.core.units import CM1_PER_HARTREE, KCAL_MOL_PER_HARTREE

# The formic acid dimer, roughly, with both protons midway.
DIMER_SADDLE = Structure.checked(
    "HHHHOOOOCC",
    [
        *([0, y, 0] for y in (1.12, -1.12)),
        *([x, 0, 0] for x in (2.87, -2.87)),
        *([x, y, 0] for x in (1.2, -1.2) for y in (1.12, -1.12)),
        *([x, 0, 0] for x in (1.77, -1.77)),
    ],
)


def timed_fit(data: TrainingData, **options: str) -> tuple[Surface, str]:
    start = time.process_time()
    surface = fit(data, FitOptions(**options))
    return surface, f"{surface.report.terms:,} terms, {time.process_time() - start:.0f} CPU-s"


def errors(surface: Surface, data: TrainingData) -> str:
    found = surface.errors(data)
    misses = np.abs(surface.energy(data.coordinates_angstrom) - data.energies_hartree)
    text = f"energy MAE {found.energy_mae_mev:.3g} and RMSE {found.energy_rmse_mev:.3g} meV"
    if found.gradient_frames:
        text += f"; force {found.force_mae_mev_per_angstrom:.3g} and {found.force_rmse_mev_per_angstrom:.3g} meV/Å"
    return f"{text}; {np.mean(misses <= surface.error_bound(data.coordinates_angstrom)):.0%} within the bound"


def parting_kcal_mol(surface: Surface) -> np.ndarray:
    """From the minimum, with the first fragment moved rigidly away by up to 15 Å."""
    xyz = pes.place(surface).xyz
    leaving = fragments(distances(xyz) < BONDED * covalent_lengths(surface.symbols), len(xyz)) == 0
    away = xyz[leaving].mean(axis=0) - xyz[~leaving].mean(axis=0)
    energies = surface.energy(
        xyz + np.linspace(0, 15, 61)[:, None, None] * np.outer(leaving, away / np.linalg.norm(away))
    )
    return (energies - energies[0]) * KCAL_MOL_PER_HARTREE


def measure(data: Path | None) -> Iterator[Row]:
    if data is None:
        return
    surface, cost = timed_fit(read_training_data(data / "acac" / "train_300K.xyz"))
    for name in "MD_300K", "MD_600K", "dihedral", "H_transfer":
        yield Row(
            f"acetylacetone, {name} ({cost})", errors(surface, read_training_data(data / "acac" / f"test_{name}.xyz"))
        )

    surface, cost = timed_fit(rmd17(data, "aspirin", "train"), base="gfn2")
    yield Row(f"aspirin on gfn2 ({cost})", errors(surface, rmd17(data, "aspirin", "test")), "MACE: MAEs of 2.2 and 6.6")

    units = DataConventions(energy_unit="cm-1", derivative_energy_unit="hartree")
    decane = read_training_data(data / "pes" / "c10.zip", units)
    order = np.random.default_rng(1).permutation(len(decane))
    surface, cost = timed_fit(decane.take(order[:200]))
    yield Row(f"decane from 200 frames ({cost})", errors(surface, decane.take(order[200:])))

    surface, cost = timed_fit(read_training_data(data / "pes" / "Malonaldehyde.zip"))
    barrier = pes.find_saddle(pes.place(surface)).barriers_cm1[0] / CM1_PER_HARTREE * KCAL_MOL_PER_HARTREE
    yield Row(f"malonaldehyde's barrier ({cost})", f"{barrier:.2f} kcal/mol", "published: 4.1")

    surface, cost = timed_fit(read_training_data(data / "pes" / "Formic_acid_dimer.zip"))
    barrier, heights = pes.find_saddle(pes.place(surface, DIMER_SADDLE)).barriers_cm1[0], parting_kcal_mol(surface)
    yield Row(f"the formic acid dimer's barrier ({cost})", f"{barrier:,.0f} cm⁻¹", "published: 2,850")
    dip = (np.maximum.accumulate(heights) - heights).max()
    yield Row("the dimer, parted rigidly", f"{heights[-1]:.1f} kcal/mol, with a dip of {dip:.2f}")


if __name__ == "__main__":
    main(measure)
