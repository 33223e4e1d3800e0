"""`qcassay pip`: generate bases, fit surfaces, and test them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from qcassay.cli.model_options import ModelGroup, options_from
from qcassay.cli.options import INPUT_FILE, INPUT_FILE_OR_FOLDER, OUTPUT_FILE, json_option
from qcassay.cli.output import note, print_json, print_table, progress_bars

if TYPE_CHECKING:
    from qcassay.analysis.pip import Errors, FitOptions, Surface
    from qcassay.analysis.pip.report import RangeErrors
    from qcassay.core.conventions import DataConventions

_ERROR_ROWS = {
    "frames": "frames",
    "gradient_frames": "frames with gradients",
    "energy_mae_mev": "energy MAE, meV",
    "energy_rmse_mev": "energy RMSE, meV",
    "force_mae_mev_per_angstrom": "force MAE, meV/Å",
    "force_rmse_mev_per_angstrom": "force RMSE, meV/Å",
    "energy_mae_cm1": "energy MAE, cm⁻¹",
    "energy_rmse_cm1": "energy RMSE, cm⁻¹",
    "energy_weighted_rmse_cm1": "energy weighted RMSE, cm⁻¹",
    "force_mae_cm1_per_bohr": "force MAE, cm⁻¹/bohr",
    "force_rmse_cm1_per_bohr": "force RMSE, cm⁻¹/bohr",
    "force_weighted_rmse_cm1_per_bohr": "force weighted RMSE, cm⁻¹/bohr",
    "energy_r2": "energy R²",
    "force_r2": "force R²",
}


_conventions = options_from("qcassay.core.conventions:DataConventions", "conventions")


@click.group(cls=ModelGroup)
def pip() -> None:
    """Fit and test potential energy surfaces of permutationally invariant polynomials."""


@pip.command()
@click.option("--symmetry", required=True, help='Sizes of groups of like atoms, such as "3 2 1 1 1 1".')
@click.option("--order", type=int, required=True, help="The highest total degree.")
@json_option
def basis(symmetry: str, order: int, as_json: bool) -> None:
    """Generate a full basis and count its terms, the constant included."""
    import numpy as np

    from qcassay.analysis.pip.basis.terms import full_basis
    from qcassay.analysis.potential.symmetry import from_string

    terms = full_basis(from_string(symmetry), order)
    by_degree = np.bincount(terms.degrees).tolist()
    if as_json:
        print_json({"terms": len(terms), "monomials": len(terms.monomials), "terms_by_degree": by_degree})
    else:
        click.echo(f"{len(terms):,} terms, made of {len(terms.monomials):,} monomials")
        print_table(["degree", "terms"], enumerate(by_degree))


@pip.command()
@click.argument("data", type=INPUT_FILE_OR_FOLDER)
@click.option("-o", "--output", type=OUTPUT_FILE, required=True, help="The surface file to write.")
@options_from("qcassay.analysis.pip.options:FitOptions")
@_conventions
@json_option
def fit(data: Path, output: Path, options: "FitOptions", conventions: "DataConventions", as_json: bool) -> None:
    """Fit a surface to DATA: Bowman points (also zipped), extended XYZ, rMD17 npz, or a folder of outputs."""
    from qcassay.analysis.pip.fitting.setup import set_up
    from qcassay.analysis.pip.fitting.steps import run_fit
    from qcassay.analysis.pip.fitting.verdict import refuse_useless
    from qcassay.core.readers.training import read_training_data

    setup = set_up(read_training_data(data, conventions), options)
    for doubt in setup.doubts:
        note(doubt)
    note(f"This fit needs about {setup.memory_gb:.1f} GB and {setup.cpu_seconds:,.0f} CPU-seconds.")
    with progress_bars() as bars:
        bar = bars.add_task("Fitting")
        surface = run_fit(
            setup, lambda stage, done, total: bars.update(bar, description=stage, completed=done, total=total)
        )
    refuse_useless(surface, options).save(output)
    for doubt in surface.report.doubts[len(setup.doubts) :]:
        note(doubt)
    _describe(surface, as_json)


@pip.command()
@click.argument("surface", type=INPUT_FILE)
@click.argument("data", type=INPUT_FILE_OR_FOLDER)
@_conventions
@json_option
def test(surface: Path, data: Path, conventions: "DataConventions", as_json: bool) -> None:
    """The errors of SURFACE on DATA."""
    from qcassay.analysis.pip import load
    from qcassay.core.readers.training import read_training_data

    frames = read_training_data(data, conventions)
    for text in frames.notes:
        note(text)
    loaded = load(surface)
    found, weights = loaded.compared(frames), loaded.weights(frames)
    errors = found.errors(weights)
    if as_json:
        print_json(errors)
    else:
        _print_errors({data.name: errors})
        _print_ranges("Errors", found.by_energy(weights, loaded.domain.lowest_hartree))


@pip.command()
@click.argument("surface", type=INPUT_FILE)
@json_option
def show(surface: Path, as_json: bool) -> None:
    """What SURFACE is for, how it was fitted, and its errors."""
    from qcassay.analysis.pip import load

    _describe(load(surface), as_json)


def _describe(surface: "Surface", as_json: bool) -> None:
    summary = surface.summary
    if as_json:
        print_json(summary)
        return
    click.echo(f"{summary.formula}, charge {summary.charge}: {summary.terms:,} terms")
    click.echo("\n".join(summary.choices) + "\n")
    _print_errors({"training": summary.training, "validation": summary.validation})
    _print_ranges("Validation errors" if summary.validation else "Training errors", summary.by_energy)


def _print_ranges(title: str, ranges: "Sequence[RangeErrors]") -> None:
    if len(ranges) < 2:
        return
    click.echo(f"\n{title} by energy above the lowest training frame")
    header = ["from, cm⁻¹", "to, cm⁻¹", "frames", "energy RMSE, cm⁻¹", "force RMSE, meV/Å"]
    rows = [
        (
            each.from_cm1,
            each.to_cm1,
            each.errors.frames,
            each.errors.energy_rmse_cm1,
            each.errors.force_rmse_mev_per_angstrom,
        )
        for each in ranges
    ]
    print_table(header, rows, [",.0f", ",.0f", "", ".4g", ".4g"])


def _print_errors(columns: "dict[str, Errors | None]") -> None:
    def shown(key: str, value: float | None) -> str:
        return "-" if value is None else format(value, "," if "frames" in key else ".8f" if "r2" in key else ".4g")

    present = {name: errors for name, errors in columns.items() if errors}
    rows = [[label, *(shown(key, getattr(e, key)) for e in present.values())] for key, label in _ERROR_ROWS.items()]
    print_table(["", *present], [row for row in rows if set(row[1:]) != {"-"}])
