"""`qcassay pip`: generate bases, fit surfaces, and test them."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qcassay.cli.options import INPUT_FILE, OUTPUT_FILE, json_option, stacked
from qcassay.cli.output import note, print_json, print_table, progress_bars

if TYPE_CHECKING:
    from qcassay.analysis.pip import Errors, Surface
    from qcassay.core.training import TrainingData

_LENGTH = click.Choice(["angstrom", "bohr"], case_sensitive=False)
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


_convention_options = stacked(
    click.option("--energy-unit", help="hartree, ev, mev, kcal/mol, kj/mol or cm-1; also of the derivatives."),
    click.option("--length-unit", type=_LENGTH, help="The unit of the coordinates."),
    click.option(
        "--derivatives",
        type=click.Choice(["forces", "gradients", "none"], case_sensitive=False),
        help="What the file's derivatives are; none leaves them out.",
    ),
    click.option("--derivative-length-unit", type=_LENGTH, help="The length that the derivatives are per."),
    click.option("--charge", type=int, help="The molecule's charge, if the file does not give it."),
    click.option("--multiplicity", type=int, help="The spin multiplicity, if the file does not give it."),
)


@click.group()
def pip() -> None:
    """Fit and test potential energy surfaces of permutationally invariant polynomials."""


@pip.command()
@click.option("--symmetry", required=True, help='Sizes of groups of like atoms, such as "3 2 1 1 1 1".')
@click.option("--order", type=int, required=True, help="The highest total degree.")
@json_option
def basis(symmetry: str, order: int, as_json: bool) -> None:
    """Generate a full basis and count its terms, the constant included."""
    import numpy as np

    from qcassay.analysis.pip.basis import full_basis
    from qcassay.analysis.pip.symmetry import from_string

    terms = full_basis(from_string(symmetry), order)
    by_degree = np.bincount(terms.degrees).tolist()
    if as_json:
        print_json({"terms": len(terms), "monomials": len(terms.monomials), "terms_by_degree": by_degree})
    else:
        click.echo(f"{len(terms):,} terms, made of {len(terms.monomials):,} monomials")
        print_table(["degree", "terms"], enumerate(by_degree))


@pip.command()
@click.argument("data", type=INPUT_FILE)
@click.option("-o", "--output", type=OUTPUT_FILE, required=True, help="The surface file to write.")
@click.option("--symmetry", help='Sizes of groups of like atoms, such as "4 1"; by default found from the data.')
@click.option("--atom-order", help="The data's atoms, counted from 1, in the order that the symmetry takes them.")
@click.option("--order", type=int, help="Fit the paper's full basis up to this degree.")
@click.option("--terms", type=int, help="The size of the basis. A full basis is pruned or augmented to it.")
@click.option("--variables", type=click.Choice(["morse", "reciprocal"]), help="exp(−r/a), the default, or 1/r.")
@click.option("--range-bohr", type=float, help="The a of Morse variables; 2 with an order.")
@click.option("--delta-hartree", type=float, help="Weight each frame by Δ/(Δ + E − lowest E).")
@click.option("--gradient-weight", type=float, help="The weight of gradients in hartree/bohr; 1 with an order.")
@click.option("--gradient-frames", type=int, help="Use the gradients of only this many lowest frames.")
@click.option("--ridge", type=float, help="The strength of the regularisation.")
@click.option("--validation-fraction", type=float, help="The share of frames held out for choices; 0.1 by default.")
@click.option("--seed", type=int, help="Decides which frames are held out.")
@click.option("--memory-gb", type=float, help="The most memory to use; by default, what is free.")
@_convention_options
@json_option
def fit(data: Path, output: Path, as_json: bool, **given: Any) -> None:
    """Fit a surface to DATA: Bowman points (also zipped), extended XYZ, or rMD17 npz."""
    from qcassay.analysis.pip import FitOptions
    from qcassay.analysis.pip.fitting import carry_out
    from qcassay.analysis.pip.plan import make_plan
    from qcassay.core.validation import validated

    if given["atom_order"]:
        given["atom_order"] = given["atom_order"].replace(",", " ").split()
    options = validated(FitOptions, {key: given[key] for key in FitOptions.model_fields if given[key] is not None})
    plan = make_plan(_read(data, given), options)
    for doubt in plan.doubts:
        note(doubt)
    note(f"This fit needs about {plan.memory_gb:.1f} GB and {plan.cpu_seconds:,.0f} CPU-seconds.")
    with progress_bars() as bars:
        bar = bars.add_task("Fitting")
        surface = carry_out(
            plan, lambda stage, done, total: bars.update(bar, description=stage, completed=done, total=total)
        )
    surface.save(output)
    _describe(surface, as_json)


@pip.command()
@click.argument("surface", type=INPUT_FILE)
@click.argument("data", type=INPUT_FILE)
@_convention_options
@json_option
def test(surface: Path, data: Path, as_json: bool, **given: Any) -> None:
    """The errors of SURFACE on DATA."""
    from qcassay.analysis.pip import load

    errors = load(surface).errors(_read(data, given))
    if as_json:
        print_json(errors)
    else:
        _print_errors({data.name: errors})


@pip.command()
@click.argument("surface", type=INPUT_FILE)
@json_option
def show(surface: Path, as_json: bool) -> None:
    """What SURFACE is for, how it was fitted, and its errors."""
    from qcassay.analysis.pip import load

    _describe(load(surface), as_json)


def _read(path: Path, given: dict[str, Any]) -> "TrainingData":
    from qcassay.core.readers.training import DataConventions, read_training_data
    from qcassay.core.validation import validated

    return read_training_data(
        path, validated(DataConventions, {key: given[key] for key in DataConventions.model_fields})
    )


def _describe(surface: "Surface", as_json: bool) -> None:
    summary = surface.summary
    if as_json:
        print_json(summary)
        return
    click.echo(f"{summary.formula}, charge {summary.charge}: {summary.terms:,} terms")
    click.echo("\n".join(summary.choices) + "\n")
    _print_errors({"training": summary.training, "validation": summary.validation})


def _print_errors(columns: "dict[str, Errors | None]") -> None:
    def shown(key: str, value: float | None) -> str:
        return "-" if value is None else format(value, "," if "frames" in key else ".8f" if "r2" in key else ".4g")

    present = {name: errors for name, errors in columns.items() if errors}
    rows = [[label, *(shown(key, getattr(e, key)) for e in present.values())] for key, label in _ERROR_ROWS.items()]
    print_table(["", *present], [row for row in rows if set(row[1:]) != {"-"}])
