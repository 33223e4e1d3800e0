"""The paper's bases, and the default fit's errors on frames that it has not seen.

With `--paper-fit`, also the 49,978-term fit, which takes 11 GB and about a quarter of an hour.
"""

import resource
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.processes import in_new_process
from benchmarks.report import Row, argument_parser, print_rows
from qcassay.analysis.pip import Errors, FitOptions, fit
from qcassay.analysis.pip.fitting.setup import set_up
from qcassay.core.readers.training import DataConventions, read_training_data
from qcassay.core.training import TrainingData

# Table 1 and Section 2.2 of the paper. No matrix is made until a fit starts, so the setup may claim any memory.
ASPIRIN_PAPER = FitOptions(
    symmetry="322221111111111",
    atom_order=(19, 20, 21, 8, 10, 3, 4, 1, 2, 15, 16, 17, 18, 5, 6, 7, 11, 12, 9, 13, 14),
    order=3,
    terms=49_978,
    delta_hartree=0.02,
    gradient_weight=1 / 3,
    validation_fraction=0,
    memory_gb=12.5,
)
# MAE in meV and meV/Å, from Table 1 of Batatia et al., "MACE" (NeurIPS 2022).
LINEAR_ACE = {"aspirin": (6.1, 17.9), "ethanol": (1.2, 7.3), "malonaldehyde": (1.7, 11.1)}
QM22_CHARGES = {"Methane": 0, "Ethanol": 0, "Hydronium": 1, "OCHCO_cation": 1, "H2CO_and_HCOH": 0}


def rmd17(data: Path, molecule: str, part: str) -> TrainingData:
    return read_training_data(data / "rmd17" / f"{molecule}_{part}.npz")


def _fit_and_test(train: TrainingData, test: TrainingData, options: FitOptions) -> tuple[Errors, str]:
    start = time.process_time()
    surface = fit(train, options)
    seconds, peak_gb = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return surface.errors(test), f"{surface.report.terms:,} terms, {seconds:.0f} CPU-s, {peak_gb:.1f} GB"


def basis_rows(data: Path) -> Iterator[Row]:
    aspirin = rmd17(data, "aspirin", "train")
    for what, changes, minutes in (
        ("generate aspirin's 297,952 terms and prune them to 49,978", {}, 170),
        ("augment aspirin's 6,766 terms to 25,001", {"order": 2, "terms": 25_001}, 53),
    ):
        start = time.process_time()
        set_up(aspirin, ASPIRIN_PAPER.model_copy(update=changes))
        seconds = time.process_time() - start
        yield Row(what, f"{seconds:.1f} CPU-s", f"the paper: {minutes} min", f"{60 * minutes / seconds:.0f}×")


def rmd17_row(data: Path, molecule: str, what: str, options: FitOptions) -> Row:
    errors, cost = in_new_process(_fit_and_test, rmd17(data, molecule, "train"), rmd17(data, molecule, "test"), options)
    ours, ace = (errors.energy_mae_mev, errors.force_mae_mev_per_angstrom), LINEAR_ACE[molecule]
    return Row(
        f"rMD17 {molecule}, {what}, test MAE",
        f"{ours[0]:.2f} meV, {ours[1]:.2f} meV/Å ({cost})",
        f"linear ACE: {ace[0]} meV, {ace[1]} meV/Å",
        ", ".join(f"{theirs / own:.2f}×" for theirs, own in zip(ace, ours, strict=True)),
    )


def qm22_rows(data: Path, name: str) -> Iterator[Row]:
    """A random tenth of the frames is kept from the fit and from its validation."""
    frames = read_training_data(data / "pes" / f"{name}.zip", DataConventions(charge=QM22_CHARGES[name]))
    unseen = np.random.default_rng(1).random(len(frames)) < 0.1
    train = frames.take(~unseen)
    cases = {"with gradients": train} if train.has_gradient.any() else {}
    for what, given in (cases | {"energies alone": replace(train, gradients_hartree_per_angstrom=None)}).items():
        errors, cost = in_new_process(_fit_and_test, given, frames.take(unseen), FitOptions())
        forces = f", {errors.force_rmse_cm1_per_bohr:.3g} cm⁻¹/bohr" if errors.gradient_frames else ""
        yield Row(
            f"QM-22 {name}, {what}, test error",
            f"MAE {errors.energy_mae_cm1:.3g} cm⁻¹; RMSE {errors.energy_rmse_cm1:.3g} cm⁻¹{forces} ({cost})",
        )


def measure(data: Path | None, paper_fit: bool = False) -> Iterator[Row]:
    if data is None:
        return
    yield from basis_rows(data)
    for molecule in LINEAR_ACE:
        yield rmd17_row(data, molecule, "default fit", FitOptions())
    for name in QM22_CHARGES:
        yield from qm22_rows(data, name)
    if paper_fit:
        yield rmd17_row(data, "aspirin", "the paper's recipe", ASPIRIN_PAPER)


if __name__ == "__main__":
    parser = argument_parser()
    parser.add_argument("--paper-fit", action="store_true")
    arguments = parser.parse_args()
    print_rows(measure(arguments.data, arguments.paper_fit))
