import math
from pathlib import Path
from typing import TYPE_CHECKING

import click

from qcassay.cli.model_options import ModelCommand, options_from
from qcassay.cli.options import INPUT_FILE, json_option
from qcassay.cli.output import note, print_json, print_table, progress_bars

if TYPE_CHECKING:
    from qcassay.api import Calculations
    from qcassay.api.options import CalculationOptions
    from qcassay.core.status import StudyCalculation


@click.command(cls=ModelCommand)
@click.argument("file", type=INPUT_FILE)
@click.argument("more_names", nargs=-1, metavar="")
@click.option("-m", "--method", "names", multiple=True, required=True, metavar="METHOD…", help="One method or several.")
@options_from("qcassay.api.options:CalculationOptions")
@json_option
def energy(
    file: Path, more_names: tuple[str, ...], names: tuple[str, ...], options: "CalculationOptions", as_json: bool
) -> None:
    """Compute the energy of each frame of a structure file, with no server.

    `qcassay methods` shows what a METHOD can be. Where it is a fitted surface or has a fitted pair potential, give the
    file in place of the ID.
    """
    from qcassay.api.calculating import calculate_all

    with progress_bars() as bars:
        bar = bars.add_task("frames", total=None, visible=bars.console.is_terminal)
        calculations = calculate_all(
            file,
            names + more_names,
            options,
            note=lambda text: note(f"Note: {text}"),
            progress=lambda done, total: bars.update(bar, completed=done, total=total),
        )
    if as_json:
        print_json([{"frame": int(each.structure), **each.model_dump(exclude={"structure"})} for each in calculations])
    else:
        _print(calculations, options.dipole)


def _print(calculations: "Calculations", with_dipoles: bool) -> None:
    columns: dict[tuple[str, str], list[object]] = {
        ("frame", ""): [int(each.structure) for each in calculations],
        ("method", ""): [each.method for each in calculations],
        ("charge", ""): [each.charge for each in calculations],
        ("multiplicity", ""): [each.multiplicity for each in calculations],
        ("energy (hartree)", ".8f"): [each.energy_hartree for each in calculations],
    }
    if with_dipoles:
        columns["dipole (D)", ".4f"] = [each.dipole_debye and math.hypot(*each.dipole_debye) for each in calculations]
    columns["CPU (s)", ".3g"] = [each.cpu_seconds for each in calculations]
    columns["flags", ""] = [_flag_values(each) for each in calculations]
    header, formats = zip(*columns, strict=True)
    print_table(header, zip(*columns.values(), strict=True), formats)
    for each in calculations:
        if each.failure:
            click.echo(f"\nFrame {each.structure}, {each.method} failed: {each.failure}")
        if each.gradient_hartree_per_angstrom:
            click.echo(f"\nFrame {each.structure}, {each.method}: gradient (hartree/Å)")
            atoms = enumerate(each.gradient_hartree_per_angstrom, 1)
            print_table(("atom", "x", "y", "z"), ((atom, *vector) for atom, vector in atoms), ".8f")
    for name, flag in {flag.name: flag for each in calculations for flag in each.flags}.items():
        click.echo(f"\n{name} (threshold {flag.threshold:g}): {flag.advice}")


def _flag_values(calculation: "StudyCalculation") -> str:
    return ", ".join(f"{flag.name} {flag.value:.3g}" for flag in calculation.flags)
