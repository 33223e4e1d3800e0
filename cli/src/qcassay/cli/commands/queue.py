from typing import TYPE_CHECKING

import click

from qcassay.cli.options import json_option, with_client
from qcassay.cli.output import print_json, print_table

if TYPE_CHECKING:
    from qcassay.client import Client


@click.command()
@json_option
@with_client
def queue(client: "Client", as_json: bool) -> None:
    """Show the workers, and how much work waits for them."""
    status = client.queue.status()
    if as_json:
        return print_json(status)
    rows = ((w.name, w.state, w.study, w.memory_mb, f"{w.seen.astimezone():%F %T}", w.message) for w in status.workers)
    print_table(["worker", "state", "study", "memory (MB)", "last heard", "last message"], rows, ".0f")
    return click.echo("\nWaiting Fireworks: " + ", ".join(f"{name} {count}" for name, count in status.waiting.items()))
