from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qcassay.cli.model_options import ModelGroup, options_from
from qcassay.cli.options import INPUT_FILE, OUTPUT_FILE, json_option, with_client, with_creating_client, workers_option
from qcassay.cli.output import note, print_json, print_table, progress_bars

if TYPE_CHECKING:
    from qcassay.analysis.pairs.options import PairOptions
    from qcassay.client import Client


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

    if figure:
        figure_path(figure)
    job = client.pair_potentials.fit(study_id, **options.model_dump(exclude_unset=True))
    with progress_bars() as bars:
        bar = bars.add_task("waiting for a worker", total=None)
        job = client.pair_potentials.wait(job.id, lambda job: bars.update(bar, description=job.message or job.state))
        bars.remove_task(bar)
    result, method = job.result, f"{job.options['method']}+pp:{job.id}"
    if output:
        output.write_bytes(client.pair_potentials.download(job.id))
    if figure:
        _draw(result, figure)
    for line in result["notes"]:
        note(line)
    if as_json:
        return print_json({"id": job.id, "method": method, **result})
    header = ["pair", "degree", "by AIC", "swept to", "cutoff (Å)", "change in D + TIC"]
    print_table(header, map(_sweep_row, result["sweeps"]), ["", "", "", "", ".3f", ".1f"])
    click.echo(f"\n{result['recommendation']}")
    return click.echo(f"Use it as the method {method}") if result["potential"]["curves"] else None


@pairs.command("list")
@json_option
@with_client
def list_pairs(client: "Client", as_json: bool) -> None:
    """The latest pair potentials."""
    jobs = client.pair_potentials.latest()
    if as_json:
        return print_json(jobs)
    return print_table(["id", "method", "from", "state"], ((j.id, j.options["method"], j.name, j.state) for j in jobs))


@pairs.command()
@click.argument("file", type=INPUT_FILE)
@with_creating_client
def upload(client: "Client", file: Path) -> None:
    """Store a pair potential's file, and print the method that it makes."""
    job = client.pair_potentials.upload(file)
    click.echo(f"{job.options['method']}+pp:{job.id}")


@pairs.command()
@click.argument("potential_id")
@click.option("-o", "--output", type=OUTPUT_FILE, required=True)
@with_client
def download(client: "Client", potential_id: str, output: Path) -> None:
    """Write a stored pair potential to a JSON file."""
    output.write_bytes(client.pair_potentials.download(potential_id))


@pairs.command()
@click.argument("potential_id")
@click.confirmation_option(prompt="Delete the pair potential? Studies that use it can then compute no more with it.")
@with_client
def delete(client: "Client", potential_id: str) -> None:
    """Delete a stored pair potential."""
    client.pair_potentials.delete(potential_id)


def _draw(result: dict[str, Any], path: Path) -> None:
    from qcassay.analysis.figures.pair_potential import pair_figures
    from qcassay.analysis.pairs.report import as_pair_fit

    for number, figure in enumerate(pair_figures(as_pair_fit(result)), 1):
        figure.save(path.with_stem(f"{path.stem}-{number}"))


def _sweep_row(sweep: dict[str, Any]) -> list[object]:
    degree, cutoffs, changes = sweep["degree"], sweep["cutoffs_angstrom"], sweep["tic_change"]
    chosen = [cutoffs[degree - 1], changes[degree - 1]] if degree else [None, None]
    return ["-".join(sweep["elements"]), degree, sweep["aic_degree"], len(changes), *chosen]
