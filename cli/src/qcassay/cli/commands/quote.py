from pathlib import Path
from typing import TYPE_CHECKING

import click

from qcassay.cli.options import INPUT_FILE, json_option, read_study_file, with_creating_client, workers_option
from qcassay.cli.output import print_json, print_table

if TYPE_CHECKING:
    from qcassay.client import Client


@click.command()
@click.argument("study_file", type=INPUT_FILE)
@workers_option
@json_option
@with_creating_client
def quote(client: "Client", study_file: Path, as_json: bool) -> None:
    """Estimate a study's CPU time from a small pilot, whose calculations the study will reuse."""
    from qcassay.cli.service import follow_study, relax_study

    started = client.quotes.start(relax_study(client, read_study_file(study_file)))
    follow_study(client, started.result["pilot_study"])
    estimate = client.quotes.estimate(started.id)
    if as_json:
        return print_json(estimate)
    click.echo(f"From a pilot of {estimate['pilot_structures']} of {estimate['structures']:,} structures:\n")
    print_table(["method", "CPU seconds"], estimate["methods"].items(), ",.2f")
    return click.echo(f"\n{estimate['recommendation']}")
