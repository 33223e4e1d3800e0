from pathlib import Path
from typing import Any

import click

from qcassay.cli.options import INPUT_FILE, json_option
from qcassay.cli.output import note, print_json, print_table

_ROWS_SHOWN = 50
_COLUMNS = {
    "formula": ("formula", ""),
    "charge": ("charge", ""),
    "multiplicity": ("multiplicity", ""),
    "shortest_distance_angstrom": ("shortest distance (Å)", ".4f"),
    "energy_hartree": ("energy (hartree)", ".8f"),
    "method": ("method", ""),
    "cpu_seconds": ("CPU seconds", ".3g"),
}


@click.command()
@click.argument("file", type=INPUT_FILE)
@json_option
def inspect(file: Path, as_json: bool) -> None:
    """Show how a structure file is read.

    FILE is XYZ, extended XYZ, SDF or MOL, PDB, Turbomole coord, QCSchema JSON, a Gaussian input, SMILES (.smi), or an
    output of ORCA, Gaussian, Psi4, Q-Chem or xtb.
    """
    frames = _described(file)
    for text in (text for frame in frames for text in frame["notes"]):
        note(f"Note: {text}")
    if as_json:
        print_json(frames)
        return
    shown = [key for key in _COLUMNS if key in frames[0]]
    titles, styles = zip(*map(_COLUMNS.__getitem__, shown), strict=True)
    rows = ([number, *map(frame.get, shown)] for number, frame in enumerate(frames[:_ROWS_SHOWN], 1))
    print_table(("frame", *titles), rows, ("", *styles))
    if len(frames) > _ROWS_SHOWN:
        click.echo(f"… {len(frames):,} frames in all; --json lists every one.")


def _described(file: Path) -> list[dict[str, Any]]:
    from qcassay.core.readers.outputs.output import NO_COORDINATES, parse_output
    from qcassay.core.readers.outputs.programs import program_of
    from qcassay.core.readers.structures import read_structures, read_text
    from qcassay.core.structure import hill_formula

    job: dict[str, Any] = {}
    if program_of(text := read_text(file)):
        output = parse_output(text, file)
        job = {"method": output.method, "cpu_seconds": output.cpu_seconds}
        if output.coordinates_angstrom is None and not output.failure:
            known = {key: getattr(output, key) for key in ("symbols", "coordinates_angstrom", "charge", "multiplicity")}
            found = {"energy_hartree": output.energy_hartree, "notes": [f"{file}: {NO_COORDINATES}"]}
            return [{"formula": hill_formula(output.symbols), **known, **found, **job}]
    return [
        {
            "formula": frame.structure.formula,
            "symbols": frame.structure.symbols,
            "coordinates_angstrom": frame.structure.coordinates_angstrom,
            "charge": frame.charge,
            "multiplicity": frame.structure.multiplicity,
            "shortest_distance_angstrom": frame.structure.shortest_distance_angstrom
            if frame.structure.symbols[1:]
            else None,
            "energy_hartree": frame.energy_hartree,
            "notes": frame.notes,
            **job,
        }
        for frame in read_structures(file)
    ]
