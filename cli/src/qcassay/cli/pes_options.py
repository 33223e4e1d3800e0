"""The arguments that the `qcassay pes` commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qcassay.cli.options import INPUT_FILE, OUTPUT_FILE
from qcassay.cli.output import note
from qcassay.core.errors import InputError

if TYPE_CHECKING:
    from qcassay.analysis.pes import Molecule
    from qcassay.core.structure import Structure

Command = Callable[..., None]

OPTIONS = "qcassay.analysis.pes.options"

product_option = click.option("--product", type=INPUT_FILE, help="Search on the way to the structure in this file.")
frame_option = click.option("--frame", type=click.IntRange(1), help="Which of FILE's structures, counted from 1.")


def output_option(what: str, required: bool = False) -> Callable[[Command], Command]:
    text = f"Write {what} to this file{'' if required else ' as extended XYZ'}."
    return click.option("-o", "--output", type=OUTPUT_FILE, required=required, help=text)


def figure_option(command: Command) -> Command:
    def checked(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
        from qcassay.analysis.figures.figure import figure_path

        return figure_path(path) if path else None

    text = "Draw it in this SVG, PNG or PDF file."
    return click.option("--figure", type=OUTPUT_FILE, callback=checked, help=text)(command)


def with_molecule(command: Command) -> Command:
    """Adds SURFACE, FILE, `--frame` and `--isotope`, and calls the command with a `Molecule` as its first argument."""

    @click.argument("surface", type=INPUT_FILE)
    @click.argument("file", type=INPUT_FILE, required=False)
    @frame_option
    @click.option("--isotope", multiple=True, metavar="WHO=WHAT", help="Of an element or an atom: H=D, 3=18.")
    @functools.wraps(command)
    def placed(surface: Path, file: Path | None, frame: int | None, isotope: tuple[str, ...], **given: Any) -> None:
        from qcassay.analysis.pes import place
        from qcassay.analysis.pip import load

        loaded = load(surface)
        if frame and not file:
            raise InputError("--frame needs a structure file")
        structure = one_structure(file, frame, usual_charge=loaded.charge) if file else None
        command(place(loaded, structure, dict(each.partition("=")[::2] for each in isotope)), **given)

    return placed


def with_molecule_or_method(command: Command) -> Command:
    """As `with_molecule`, but SURFACE may also be a method's name."""
    on_surface: Any = with_molecule(command)

    @functools.wraps(on_surface)
    def placed(surface: str, file: Path | None, frame: int | None, isotope: tuple[str, ...], **given: Any) -> None:
        if Path(surface).exists() or surface.endswith(".pip"):
            path = INPUT_FILE.convert(surface, None, click.get_current_context())
            return on_surface(path, file, frame, isotope, **given)
        from qcassay.analysis.relaxation.on_method import place_on
        from qcassay.methods import parse_method
        from qcassay.methods.registry import installed

        try:
            method = parse_method(surface)
        except InputError as error:
            raise InputError(f"there is no file {surface}, and as a method: {error}") from None
        if not file or method.files:
            raise InputError("a method needs a structure file to start from, and cannot name a stored fit here")
        installed().require(method.engine)
        isotopes = dict(each.partition("=")[::2] for each in isotope)
        return command(place_on(method, one_structure(file, frame), isotopes), **given)

    next(each for each in on_surface.__click_params__ if each.name == "surface").type = click.STRING
    return placed


def read_product(file: Path | None, molecule: "Molecule") -> "Structure | None":
    """Of a file with several structures, such as a path or a trajectory, the last."""
    from qcassay.core.readers.structures import read_structures

    return one_structure(file, len(read_structures(file)), usual_charge=molecule.potential.charge) if file else None


def one_structure(
    file: Path,
    frame: int | None,
    charge: int | None = None,
    multiplicity: int | None = None,
    usual_charge: int | None = None,
) -> "Structure":
    """`usual_charge` counts where the file states none."""
    from qcassay.core.readers.structures import read_structures

    frames = read_structures(file, charge, multiplicity)
    if (frame is None and len(frames) > 1) or (frame or 1) > len(frames):
        raise InputError(f"{file} holds {len(frames):,} structures; choose one with --frame")
    chosen = frames[(frame or 1) - 1]
    if chosen.charge is None and usual_charge is not None:
        return one_structure(file, frame, usual_charge)
    for remark in chosen.notes:
        note(remark)
    return chosen.structure
