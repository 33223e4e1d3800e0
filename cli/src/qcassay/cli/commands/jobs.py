from typing import TYPE_CHECKING

import click

from qcassay.cli.options import json_option, with_client
from qcassay.cli.output import note, print_json, print_table

if TYPE_CHECKING:
    from qcassay.client import Client


@click.group()
def jobs() -> None:
    """List and cancel fits and searches that have not ended."""


@jobs.command("list")
@json_option
@with_client
def list_jobs(client: "Client", as_json: bool) -> None:
    """The jobs that wait or run."""
    latest = client.jobs.latest()
    if as_json:
        return print_json(latest)
    rows = ((job.id, job.kind, job.name, job.owner, job.state, job.message) for job in latest)
    return print_table(["id", "kind", "name", "owner", "state", "progress"], rows)


@jobs.command()
@click.argument("job_id")
@with_client
def cancel(client: "Client", job_id: str) -> None:
    """Stop one of your jobs."""
    job = client.jobs.cancel(job_id)
    note(f"Job {job_id} has ended: {job.failure or 'it had finished'}.")
