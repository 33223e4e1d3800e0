from pathlib import Path
from typing import TYPE_CHECKING

import click

from qcassay.cli.model_options import ModelGroup, options_from
from qcassay.cli.options import (
    INPUT_FILE,
    OUTPUT_FILE,
    json_option,
    output_file,
    with_client,
    with_creating_client,
    workers_option,
)
from qcassay.cli.output import note, print_json, print_table, progress_bars
from qcassay.cli.ranking import wrapped

if TYPE_CHECKING:
    from qcassay.analysis.pairs.options import PairOptions
    from qcassay.analysis.pairs.report import PairFit, Sweep
    from qcassay.client import Client
    from qcassay.core.status import Artifact


@click.group(cls=ModelGroup)
def pairs() -> None:
    """Fit pair-potential corrections, and manage the stored ones."""


@pairs.command()
@click.argument("study_id")
@options_from("qcassay.analysis.pairs.options:PairOptions")
@click.option("-o", "--output", type=OUTPUT_FILE, help="Also write the potential to this JSON file.")
@click.option("--figure", type=OUTPUT_FILE, help="Draw the sweeps and curves: for pp.svg, as pp-1.svg, pp-2.svg, …")
@workers_option
@json_option
@with_client
def fit(
    client: "Client", study_id: str, output: Path | None, figure: Path | None, as_json: bool, options: "PairOptions"
) -> None:
    """Fit a correction to one method of a study. The corrected method then joins the study's ranking."""
    from qcassay.analysis.figures.figure import figure_path
    from qcassay.analysis.pairs.report import as_pair_fit
    from qcassay.methods.names import as_it_runs, with_pair_potential

    if figure:
        figure_path(figure)
    job = client.pair_potentials.fit(study_id, **options.model_dump(exclude_unset=True))
    with progress_bars() as bars:
        bar = bars.add_task("waiting for a worker", total=None)
        job = client.pair_potentials.wait(job.id, lambda job: bars.update(bar, description=job.message or job.state))
        bars.remove_task(bar)
    result, method = as_pair_fit(job.result), with_pair_potential(options.method, job.id)
    if figure:
        _draw(result, figure)
    if output:
        output.write_bytes(client.pair_potentials.download(job.id))
    for line in result.notes:
        note(line)
    if as_json:
        return print_json({"id": job.id, "method": method, **job.result})
    click.echo(wrapped(result.recommendation))
    if result.held_out and result.held_out.helps:
        click.echo(f"Use it as the method {as_it_runs(method)}")
    click.echo()
    header = ["pair", "degree", "by AIC", "swept to", "cutoff (Å)", "change in D + TIC"]
    return print_table(header, map(_sweep_row, result.sweeps), ["", "", "", "", ".3f", ".1f"])


@pairs.command("list")
@json_option
@with_client
def list_pairs(client: "Client", as_json: bool) -> None:
    """The latest pair potentials."""
    jobs = client.pair_potentials.latest()
    if as_json:
        return print_json(jobs)
    return print_table(["id", "method", "from", "state", "curves", "held out"], map(_list_row, jobs))


@pairs.command()
@click.argument("file", type=INPUT_FILE)
@with_creating_client
def upload(client: "Client", file: Path) -> None:
    """Store a pair potential's file, and print the method that it makes."""
    from qcassay.methods.names import with_pair_potential

    kept = client.pair_potentials.upload(file)
    click.echo(with_pair_potential(kept.options["method"], kept.id))


@pairs.command()
@click.argument("potential_id")
@click.option("-o", "--output", type=OUTPUT_FILE, required=True)
@with_client
def download(client: "Client", potential_id: str, output: Path) -> None:
    """Write a stored pair potential to a JSON file."""
    output.write_bytes(client.pair_potentials.download(potential_id))


@pairs.command()
@click.argument("potential_id")
@click.confirmation_option(prompt="Delete the pair potential? Studies that use it go on, but no new one can.")
@with_client
def delete(client: "Client", potential_id: str) -> None:
    """Delete a stored pair potential."""
    client.pair_potentials.delete(potential_id)


def _draw(result: "PairFit", path: Path) -> None:
    from qcassay.analysis.figures.pair_potential import pair_figures

    figures = pair_figures(result)
    paths = [output_file(path.with_stem(f"{path.stem}-{number}")) for number in range(1, len(figures) + 1)]
    for figure, numbered in zip(figures, paths, strict=True):
        figure.save(numbered)


def _list_row(job: "Artifact") -> list[object]:
    from qcassay.analysis.pairs.report import as_pair_fit

    fit = as_pair_fit(job.result) if job.result else None
    return [job.id, job.options["method"], job.name, job.state, fit and fit.description, fit and fit.verdict]


def _sweep_row(sweep: "Sweep") -> list[object]:
    degree = sweep.degree
    chosen = [sweep.cutoffs_angstrom[degree - 1], sweep.tic_change[degree - 1]] if degree else [None, None]
    return ["-".join(sweep.elements), degree, sweep.aic_degree, len(sweep.tic_change), *chosen]
