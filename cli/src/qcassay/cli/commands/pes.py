"""`qcassay pes`: put a surface to work."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from qcassay.analysis import pes as use
from qcassay.cli import pes_motion
from qcassay.cli import pes_output as show
from qcassay.cli.model_options import ModelGroup, options_from
from qcassay.cli.options import (
    INPUT_FILE,
    OUTPUT_FILE,
    data_option,
    json_option,
    server_option,
    with_creating_client,
    workers_option,
)
from qcassay.cli.output import note, print_json, progress_bars, stage_progress
from qcassay.cli.pes_options import (
    OPTIONS,
    figure_option,
    frame_option,
    one_structure,
    output_option,
    product_option,
    read_product,
    with_molecule,
    with_molecule_or_method,
)

if TYPE_CHECKING:
    from qcassay.client import Client
    from qcassay.core.campaign import CampaignStatus


@click.group(cls=ModelGroup)
def pes() -> None:
    """Put a surface to work: minima, barriers, dynamics, spectra, tunnelling; or grow one from a single structure.

    FILE is a structure, with its atoms in any order. Without it, a command starts in the surface's minimum.
    For minimize, saddle and frequencies, SURFACE may also be a method, such as gfn2.
    """


for command in pes_motion.md, pes_motion.spectrum, pes_motion.dmc:
    pes.add_command(command)


@pes.command()
@with_molecule_or_method
@output_option("the minimum")
@json_option
def minimize(molecule: "use.Molecule", output: Path | None, as_json: bool) -> None:
    """The minimum below FILE, and its harmonic frequencies."""
    from qcassay.analysis.relaxation import on_method

    point = on_method.minimize(molecule)
    show.save(molecule, [point.coordinates_angstrom], output)
    show.stationary(point, as_json)


@pes.command()
@with_molecule_or_method
@options_from(f"{OPTIONS}:SaddleOptions")
@product_option
@output_option("the first saddle point")
@click.option("--all", "every", type=OUTPUT_FILE, help="Write every saddle point to this file as extended XYZ.")
@json_option
def saddle(
    molecule: "use.Molecule",
    options: "use.SaddleOptions",
    product: Path | None,
    output: Path | None,
    every: Path | None,
    as_json: bool,
) -> None:
    """The saddle point near FILE, and its barrier. From a minimum, or with no FILE, its passes, the lowest first."""
    from qcassay.analysis.relaxation import on_method

    found = on_method.find_saddles(molecule, options.mode, read_product(product, molecule))
    show.save(molecule, [found[0].coordinates_angstrom], output)
    show.save(molecule, [point.coordinates_angstrom for point in found], every)
    show.saddles(found, as_json)


@pes.command()
@with_molecule_or_method
@json_option
def frequencies(molecule: "use.Molecule", as_json: bool) -> None:
    """The harmonic frequencies of FILE as it stands; with --json, its Hessian and normal modes too."""
    show.frequencies(use.frequencies(molecule), as_json)


@pes.command()
@with_molecule
@options_from(f"{OPTIONS}:SaddleOptions")
@product_option
@output_option("the path")
@figure_option
@json_option
def irc(
    molecule: "use.Molecule",
    options: "use.SaddleOptions",
    product: Path | None,
    output: Path | None,
    figure: Path | None,
    as_json: bool,
) -> None:
    """The reaction path down both sides of the saddle point that `saddle` finds."""
    path = use.reaction_path(molecule, options.mode, read_product(product, molecule))
    show.save(molecule, path.coordinates_angstrom, output)
    if figure:
        use.path_figure(path).save(figure)
    show.reaction_path(path, as_json)


@pes.command()
@with_molecule
@options_from(f"{OPTIONS}:ScanOptions")
@click.option("--reference", metavar="METHOD", help="Have the workers compute the same geometries with this method.")
@data_option
@server_option
@workers_option
@output_option("the geometries")
@figure_option
@json_option
def scan(
    molecule: "use.Molecule",
    options: "use.ScanOptions",
    reference: str | None,
    data: Path,
    server: str | None,
    workers: int | None,
    output: Path | None,
    figure: Path | None,
    as_json: bool,
) -> None:
    """The energy along a bond, an angle or a dihedral."""
    result = use.scan(molecule, options)
    if reference:
        from qcassay.api.service import connected
        from qcassay.cli.service import follow_study, submit_study

        submission = use.reference_study(molecule.potential, result, reference)
        with connected(data, server, workers) as client:
            study = follow_study(client, submit_study(client, submission).id)
            energies = [calculation.energy_hartree for calculation in client.studies.calculations(study.id)]
        result = use.with_reference(result, study.methods[0], study.id, energies)
    show.save(molecule, result.coordinates_angstrom, output)
    if figure:
        use.scan_figure(result).save(figure)
    show.scan(result, as_json)


@pes.command()
@with_molecule
@options_from(f"{OPTIONS}:LevelOptions")
@figure_option
@json_option
def levels(molecule: "use.Molecule", options: "use.LevelOptions", figure: Path | None, as_json: bool) -> None:
    """The vibrational levels along a scan. A dihedral's full turn is periodic, and any other range is bounded."""
    result = use.find_levels(molecule, options)
    if figure:
        use.levels_figure(result).save(figure)
    show.levels(result, as_json)


@pes.command()
@with_molecule
@options_from(f"{OPTIONS}:HoleOptions")
@output_option("the holes")
@json_option
def holes(molecule: "use.Molecule", options: "use.HoleOptions", output: Path | None, as_json: bool) -> None:
    """Search for holes, and find the anharmonic zero-point energy. A count of 0 leaves a search out."""
    with stage_progress() as progress:
        report = use.find_holes(molecule, options, progress)
    show.save(molecule, [hole.coordinates_angstrom for hole in report.holes], output)
    show.holes(report, as_json)


@pes.command()
@click.argument("file", type=INPUT_FILE)
@click.option("-m", "--method", required=True, help="The method that labels the geometries.")
@output_option("the surface", required=True)
@click.option("--charge", type=int, help="The charge, if FILE does not give it.")
@click.option("--multiplicity", type=int, help="By default FILE's, or else that of its ground state.")
@frame_option
@options_from(f"{OPTIONS}:LearningOptions")
@json_option
@workers_option
@with_creating_client
def learn(
    client: "Client",
    file: Path,
    method: str,
    output: Path,
    charge: int | None,
    multiplicity: int | None,
    frame: int | None,
    options: "use.LearningOptions",
    as_json: bool,
) -> None:
    """Grow a surface from the structure in FILE: sample, label, fit and look for holes, round after round.

    Each round writes its surface. The same command goes on where it stopped, with the same budget or another.
    """
    structure = one_structure(file, frame, charge, multiplicity)
    loop = client.loops.start(structure, method, **options.model_dump())
    note(f"Loop {loop.id}")
    with progress_bars() as bars:
        show_progress, written = show.loop_progress(bars), None

        def keep_up(loop: "CampaignStatus") -> None:
            nonlocal written
            if loop.result["surface"] != written and (content := client.loops.download_latest(loop)):
                output.write_bytes(content)
                written = loop.result["surface"]
            show_progress(loop)

        loop = client.loops.wait(loop.id, keep_up)
    output.write_bytes(client.loops.download(loop.id))
    show.loop(loop, output, as_json)


@pes.command()
@click.argument("surface", type=INPUT_FILE)
@output_option("the C source", required=True)
@click.option("--name", default="surface", help="The functions are NAME_evaluate and NAME_outside.")
@json_option
def export(surface: Path, output: Path, name: str, as_json: bool) -> None:
    """Write SURFACE as one self-contained C file, which Fortran can call too."""
    from qcassay.analysis.pip import load

    loaded = load(surface)
    output.write_text(use.c_source(loaded, name), encoding="ascii")
    if as_json:
        print_json({"file": output, "function": f"{name}_evaluate", "symbols": loaded.symbols})
    else:
        click.echo(f"{output} defines {name}_evaluate(xyz, energy, gradient) for the atoms {' '.join(loaded.symbols)}")
