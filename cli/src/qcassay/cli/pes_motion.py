"""The `qcassay pes` commands that move the nuclei: `md`, `spectrum` and `dmc`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from qcassay.analysis import pes as use
from qcassay.cli import pes_output as show
from qcassay.cli.model_options import ModelCommand, options_from
from qcassay.cli.options import INPUT_FILE, OUTPUT_FILE, json_option, output_file
from qcassay.cli.output import note, print_json, print_table, stage_progress
from qcassay.cli.pes_options import OPTIONS, figure_option, output_option, with_molecule

if TYPE_CHECKING:
    from qcassay.analysis.pes.dmc.ground_state import GroundState, Tunnelling
    from qcassay.analysis.pes.md.report import MdReport
    from qcassay.analysis.pes.spectra.result import Spectrum

_MUCH_OUTSIDE = 0.05


@click.command(cls=ModelCommand)
@with_molecule
@options_from(f"{OPTIONS}:MdOptions")
@output_option("the trajectory")
@json_option
def md(molecule: "use.Molecule", options: "use.MdOptions", output: Path | None, as_json: bool) -> None:
    """Molecular dynamics, at constant energy or with --thermostat.

    Several trajectories get numbered files. After an interruption, the same command goes on where it stopped.
    """
    from qcassay.analysis.pes.md.files import trajectory_files

    files = trajectory_files(output, options.trajectories) if output else []
    for path in set(files) - {output}:
        output_file(path)
    with stage_progress() as progress:
        report = use.molecular_dynamics(molecule, options, output, progress)
    _warn_about_dynamics(report)
    if as_json:
        return print_json(vars(report) | {"files": files})
    _print_dynamics(report)
    if files:
        click.echo(f"{report.frames:,} frames in {files[0]}" + (f" to {files[-1]}" if files[1:] else ""))
    return None


@click.command(cls=ModelCommand)
@with_molecule
@options_from(f"{OPTIONS}:SpectrumOptions")
@click.option("--measured", type=INPUT_FILE, help="A spectrum to draw beside it: JCAMP-DX, or two columns of text.")
@click.option("--csv", "table", type=OUTPUT_FILE, help="Write the table of modes to this CSV file.")
@click.option("--curves", type=OUTPUT_FILE, help="Write the curves of the figure to this CSV file.")
@figure_option
@json_option
def spectrum(
    molecule: "use.Molecule",
    options: "use.SpectrumOptions",
    measured: Path | None,
    table: Path | None,
    curves: Path | None,
    figure: Path | None,
    as_json: bool,
) -> None:
    """Harmonic and anharmonic fundamentals of the minimum below FILE, and their infrared intensities."""
    from qcassay.core.readers.spectrum import read_spectrum

    if measured and not figure:
        raise click.UsageError("--measured is drawn in the figure, so it needs --figure")
    overlay = read_spectrum(measured) if measured else None
    with stage_progress(shown=options.dynamics) as progress:
        result = use.spectrum(molecule, options, progress)
    if table:
        table.write_bytes(result.modes_csv())
    if curves:
        curves.write_bytes(result.curves_csv())
    if figure:
        use.spectrum_figure(result, overlay).save(figure)
    show.warn_outside(result.outside_angstrom)
    if result.dynamics:
        _warn_about_dynamics(result.dynamics)
    return print_json(result) if as_json else _print_spectrum(result)


@click.command(cls=ModelCommand)
@with_molecule
@options_from(f"{OPTIONS}:DmcOptions")
@output_option("a sample of the walkers")
@json_option
def dmc(molecule: "use.Molecule", options: "use.DmcOptions", output: Path | None, as_json: bool) -> None:
    """The zero-point energy and the tunnelling splitting, by diffusion Monte Carlo."""
    with stage_progress() as progress:
        state = use.diffusion_monte_carlo(molecule, options, progress)
    show.save(molecule, state.walkers_angstrom, output)
    if state.outside_share > _MUCH_OUTSIDE:
        note(f"Warning: {state.outside_share:.0%} of the walkers lie outside the training range.")
    return print_json(state) if as_json else _print_ground_state(state, sought_splitting=options.saddle != 0)


def _warn_about_dynamics(report: "MdReport") -> None:
    for caution in report.cautions():
        note(f"Warning: {caution}")


def _print_dynamics(report: "MdReport") -> None:
    many = f"{report.trajectories} trajectories" if report.trajectories > 1 else "One trajectory"
    click.echo(f"{many} of {report.picoseconds:g} ps: {report.steps:,} steps of {report.step_fs:g} fs")
    click.echo(f"Temperature: {report.kelvin:,.0f} K, with a standard deviation of {report.kelvin_spread:,.0f} K")
    click.echo(f"Energy drift: {report.energy_drift_cm1:,.3f} cm⁻¹")
    click.echo(f"Time outside the training range: {report.outside_share:.1%}")


def _print_spectrum(result: "Spectrum") -> None:
    columns: dict[str, Iterable[object]] = {"mode": result.columns()["mode"], "harmonic, cm⁻¹": result.harmonic_cm1}
    if result.method != "VPT2":
        columns["VPT2, cm⁻¹"] = result.vpt2_cm1
    columns[f"{result.method}, cm⁻¹"] = map(show.known, result.fundamentals_cm1)
    if result.intensities_km_mol is not None:
        columns["km/mol"] = result.intensities_km_mol
    if any(result.remarks):
        columns[""] = result.remarks
    print_table([*columns], zip(*columns.values(), strict=True), ".1f")
    if result.intensities_km_mol is None:
        click.echo("\nThere are no intensities, since the surface was fitted to no dipoles.")
    if strong := result.strong_combinations():
        click.echo("\nThe strongest overtones and combinations")
        rows = [(band.name, band.wavenumber_cm1, band.intensity_km_mol) for band in strong]
        print_table(["band", "cm⁻¹", "km/mol"], rows, ".1f")
    if result.dynamics:
        click.echo()
        _print_dynamics(result.dynamics)
        click.echo(f"Peaks, cm⁻¹: {' '.join(f'{peak:.0f}' for peak in result.dynamics_peaks_cm1 or ())}")


def _print_ground_state(state: "GroundState", sought_splitting: bool) -> None:
    click.echo(
        f"Zero-point energy: {state.zero_point_energy_cm1:,.1f} ± {state.error_cm1:,.1f} cm⁻¹ "
        f"(harmonic: {state.harmonic_zero_point_energy_cm1:,.1f})"
    )
    if state.tunnelling:
        _print_tunnelling(state.tunnelling)
    elif sought_splitting:
        click.echo("There is no splitting: no pass was found that an exchange of like atoms or a mirror turns around.")
    click.echo(f"Walkers outside the training range: {state.outside_share:.1%}")


def _print_tunnelling(found: "Tunnelling") -> None:
    click.echo(f"Pass {found.saddle}, {found.barrier_cm1:,.0f} cm⁻¹ high: {found.change}")
    if found.splitting_cm1 is None:
        click.echo(f"Tunnelling splitting: under {found.upper_bound_cm1:.2g} cm⁻¹; too few walkers crossed to say more")
    else:
        click.echo(
            f"Tunnelling splitting: {found.splitting_cm1:.3g} ± {found.error_cm1:.2g} cm⁻¹ "
            f"(with the node fixed: {found.fixed_node_cm1:.3g} ± {found.fixed_node_error_cm1:.2g})"
        )
