from pathlib import Path

import click

from qcassay.cli.options import INPUT_FILE, json_option
from qcassay.cli.output import note, print_json, print_table

_ROWS_SHOWN = 50


@click.command()
@click.argument("file", type=INPUT_FILE)
@json_option
def inspect(file: Path, as_json: bool) -> None:
    """Show how a structure file is read.

    FILE is XYZ, extended XYZ, SDF or MOL, PDB, Turbomole coord, QCSchema JSON or a Gaussian input.
    """
    from qcassay.core.readers.structures import read_structures

    frames = read_structures(file)
    for frame in frames:
        for text in frame.notes:
            note(f"Note: {text}")
    if as_json:
        print_json(
            [
                {
                    "formula": frame.structure.formula,
                    "symbols": frame.structure.symbols,
                    "coordinates_angstrom": frame.structure.coordinates_angstrom,
                    "charge": frame.charge,
                    "multiplicity": frame.structure.multiplicity,
                    "energy_hartree": frame.energy_hartree,
                    "notes": frame.notes,
                }
                for frame in frames
            ]
        )
        return
    rows = (
        (
            number,
            frame.structure.formula,
            frame.charge,
            frame.structure.multiplicity,
            frame.structure.shortest_distance_angstrom if len(frame.structure.symbols) > 1 else None,
            frame.energy_hartree,
        )
        for number, frame in enumerate(frames[:_ROWS_SHOWN], 1)
    )
    header = ("frame", "formula", "charge", "multiplicity", "shortest distance (Å)", "energy (hartree)")
    print_table(header, rows, ("", "", "", "", ".4f", ".8f"))
    if len(frames) > _ROWS_SHOWN:
        click.echo(f"… {len(frames):,} frames in all; --json lists every one.")
