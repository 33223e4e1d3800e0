"""How the `qcassay pes` commands print their results. Warnings go to standard error, with or without `--json`."""

import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from qcassay.cli.output import note, print_json, print_table
from qcassay.core.units import CM1_PER_HARTREE, KCAL_MOL_PER_HARTREE

if TYPE_CHECKING:
    from rich.progress import Progress

    from qcassay.analysis.pes import Molecule
    from qcassay.analysis.pes.dvr import Levels
    from qcassay.analysis.pes.holes import HoleReport
    from qcassay.analysis.pes.paths import ReactionPath
    from qcassay.analysis.pes.saddles import Saddle
    from qcassay.analysis.pes.scans import Scan
    from qcassay.analysis.pes.stationary import Frequencies, Stationary
    from qcassay.analysis.potential.distances import Floats
    from qcassay.core.campaign import CampaignStatus


_KCAL_MOL_PER_CM1 = KCAL_MOL_PER_HARTREE / CM1_PER_HARTREE


def save(molecule: "Molecule", geometries: Iterable["Floats"], output: Path | None) -> None:
    if output:
        output.write_text(molecule.as_xyz(geometries), encoding="utf-8")


def stationary(point: "Stationary", as_json: bool) -> None:
    warn_outside(point.outside_angstrom)
    if as_json:
        return print_json(point)
    barriers = getattr(point, "barriers_cm1", None)
    click.echo(f"{'Minimum' if barriers is None else 'Saddle point'} at {point.energy_hartree:.8f} hartree")
    if barriers is not None:
        click.echo(f"Barrier: {_barriers(barriers)}")
    click.echo(f"Harmonic zero-point energy: {point.zero_point_energy_cm1:,.1f} cm⁻¹\n")
    rows = zip(point.symbols, point.coordinates_angstrom.round(6) + 0.0, strict=True)
    print_table(["atom", "", "x, Å", "y, Å", "z, Å"], [(n, s, *xyz) for n, (s, xyz) in enumerate(rows, 1)], ".6f")
    return _print_frequencies(point.frequencies_cm1)


def saddles(found: "list[Saddle]", as_json: bool) -> None:
    from qcassay.analysis.pes.saddles import Saddles

    if as_json:
        warn_outside(found[0].outside_angstrom)
        return print_json(Saddles.of(found))
    stationary(found[0], as_json)
    rows = [
        (
            number,
            *(known(saddle.barrier_cm1 * unit) for unit in (1, _KCAL_MOL_PER_CM1)),
            -saddle.frequencies_cm1[0],
            saddle.change,
        )
        for number, saddle in enumerate(found, 1)
    ]
    click.echo()
    return print_table(
        ["pass", "barrier, cm⁻¹", "kcal/mol", "imaginary, cm⁻¹", "what changes"], rows, ["g", ",.1f", ".2f", ".0f"]
    )


def frequencies(result: "Frequencies", as_json: bool) -> None:
    from qcassay.analysis.pes.stationary import STATIONARY_GRADIENT

    warn_outside(result.outside_angstrom)
    if (largest := abs(result.gradient_hartree_per_angstrom).max()) > STATIONARY_GRADIENT:
        note(f"Warning: the gradient reaches {largest:.2g} hartree/Å, so this is no minimum or saddle point.")
    if as_json:
        return print_json(result)
    click.echo(f"Energy: {result.energy_hartree:.8f} hartree")
    return _print_frequencies(result.frequencies_cm1)


def reaction_path(path: "ReactionPath", as_json: bool) -> None:
    warn_outside(path.outside_angstrom.max())
    if as_json:
        return print_json(path)
    click.echo(f"Saddle point at {path.saddle.energy_hartree:.8f} hartree, {-path.saddle.frequencies_cm1[0]:.1f}i cm⁻¹")
    for side, end in zip(("Start", "End"), path.ends, strict=True):
        click.echo(f"{side}: " + (f"a minimum at {end.energy_hartree:.8f} hartree" if end else "no minimum"))
    click.echo()
    rows = zip(path.path_sqrt_amu_angstrom, path.energies_cm1, path.outside_angstrom, strict=True)
    return print_table(["path, √amu Å", "energy, cm⁻¹", "outside, Å"], rows, [".3f", ".1f", ".2f"])


def scan(result: "Scan", as_json: bool) -> None:
    if outside := int((result.outside_angstrom > 0).sum()):
        note(f"Warning: {outside} of the {len(result.values)} points lie outside the training range.")
    if holes := int(result.in_hole.sum()):
        note(f"Warning: {holes} points lie in a hole of the surface.")
    if as_json:
        return print_json(result)
    columns = {f"{result.name}, {result.unit}": result.values, "energy, cm⁻¹": result.energies_cm1}
    if result.reference:
        columns[f"{result.reference.method}, cm⁻¹"] = result.reference.energies_cm1
    remarks = [
        "hole" if hole else f"{far:.2f} Å outside" if far else ""
        for hole, far in zip(result.in_hole, result.outside_angstrom, strict=True)
    ]
    rows = [[*map(known, row), remark] for *row, remark in zip(*columns.values(), remarks, strict=True)]
    return print_table([*columns, ""], rows, [".3f", ".1f", ".1f"])


def levels(result: "Levels", as_json: bool) -> None:
    if (most := result.outside_probability.max()) > 0.05:
        note(f"Warning: up to {most:.0%} of a level lies outside the training range.")
    if as_json:
        return print_json(result)
    kinds = "periodic" if result.scan.periodic else "bounded", "relaxed" if result.scan.relaxed else "rigid"
    click.echo(f"{result.scan.name}, {', '.join(kinds)}")
    click.echo(f"Zero-point energy: {result.zero_point_energy_cm1:,.1f} cm⁻¹")
    fundamental = known(result.fundamental_cm1)
    click.echo(f"Fundamental: {f'{fundamental:,.1f} cm⁻¹' if fundamental else 'beyond this range'}\n")
    energies = result.energies_cm1
    rows = zip(range(len(energies)), energies, energies - energies[0], result.outside_probability, strict=True)
    header = ["level", "energy, cm⁻¹", "above the lowest", "outside training"]
    return print_table(header, rows, ["g", ".2f", ".2f", ".1%"])


def holes(report: "HoleReport", as_json: bool) -> None:
    if as_json:
        return print_json(report)
    if report.holes:
        depth = (report.minimum_hartree - min(hole.energy_hartree for hole in report.holes)) * CM1_PER_HARTREE
        click.echo(
            "The surface has holes" + (f", at least {depth:,.0f} cm⁻¹ deep." if depth > 0 else " above its minimum.")
        )
    else:
        click.echo("No hole was found.")
    if bent := report.distortions:
        click.echo(
            f"Distortions: of {bent.geometries:,}, "
            f"{bent.below_minimum:,} below the minimum and {bent.in_holes:,} in holes."
        )
    if hot := report.trajectories:
        click.echo(
            f"Trajectories: of {hot.trajectories} for {hot.picoseconds:g} ps, "
            f"{hot.intact} intact and {hot.in_holes} in holes."
        )
        if hot.in_holes < hot.trajectories:
            click.echo(
                f"  Mean temperature {hot.kelvin:,.0f} K, energy drift at most {hot.energy_drift_cm1:.2g} cm⁻¹, "
                f"{hot.outside_share:.0%} of the time outside the training range."
            )
    if walk := report.monte_carlo:
        click.echo(f"Monte Carlo: of {walk.walkers:,} walkers, {walk.in_holes:,} in holes.")
        if not walk.in_holes:
            click.echo(
                f"  Zero-point energy {walk.zero_point_energy_cm1:,.1f} ± {walk.error_cm1:,.1f} cm⁻¹, "
                f"{walk.outside_share:.0%} of the walkers outside the training range."
            )
    return None


def loop_progress(bars: "Progress") -> Callable[["CampaignStatus"], None]:
    bar, told = bars.add_task("Starting", total=None), 0

    def show(loop: "CampaignStatus") -> None:
        nonlocal told
        rounds = loop.result["rounds"]
        for number, each in enumerate(rounds[told:], told + 1):
            error = "" if each["error_cm1"] is None else f", RMSE {each['error_cm1']:.3g} cm⁻¹ on the new ones"
            bars.console.out(
                f"Round {number}: {each['labelled']:,} labels{error}, {each['holes']} holes", highlight=False
            )
        told = len(rounds)
        bars.update(bar, description=loop.message or loop.state, completed=loop.result["labelled"])

    return show


def loop(status: "CampaignStatus", output: Path, as_json: bool) -> None:
    last, surface_id = status.result["rounds"][-1], status.result["surface"]
    if last["ended"] == "budget":
        note("Warning: the budget ran out before the surface was sound. With a larger --budget it goes on.")
    if as_json:
        return print_json(
            {"id": status.id, **last, **{key: status.result[key] for key in ("surface", "studies", "rounds")}}
        )
    error = "not measured" if last["error_cm1"] is None else f"{last['error_cm1']:.3g} cm⁻¹"
    click.echo(f"{output}: {last['terms']:,} terms from {last['labelled']:,} labels; as a method, pip:{surface_id}")
    click.echo(f"RMSE on new geometries up to {last['ceiling_cm1']:,.0f} cm⁻¹: {error} (target {last['target_cm1']:g})")
    click.echo(f"Holes: {last['holes'] or 'none found'}")
    return _print_frequencies(last["frequencies_cm1"]) if last["frequencies_cm1"] else click.echo("It has no minimum.")


def _print_frequencies(values: Iterable[float]) -> None:
    words = [f"{abs(value):8.1f}{'i' if value < 0 else ' '}" for value in values]
    click.echo("\nHarmonic frequencies, cm⁻¹")
    for start in range(0, len(words), 8):
        click.echo("".join(words[start : start + 8]).rstrip())


def _barriers(barriers_cm1: "Floats") -> str:
    one, other = (
        f"{barrier:,.1f} cm⁻¹ ({barrier * _KCAL_MOL_PER_CM1:.3f} kcal/mol)" if known(barrier) is not None else "unknown"
        for barrier in barriers_cm1
    )
    return f"{one} from both sides" if one == other else f"{one} from one side, {other} from the other"


def warn_outside(angstrom: float) -> None:
    if angstrom > 0:
        note(f"Warning: it lies {angstrom:.2g} Å outside the training range.")


def known(value: float) -> float | None:
    return None if math.isnan(value) else value
