import click

from qcassay.cli.options import json_option, server_option
from qcassay.cli.output import print_json, print_table


@click.command()
@server_option
@json_option
def methods(server: str | None, as_json: bool) -> None:
    """List the engines, with examples of their methods and how to get those that are missing."""
    if server:
        from qcassay.client import Client

        with Client(server) as client:
            engines = client.methods.engines()
    else:
        from qcassay.methods.registry import installed

        engines = installed().statuses()
    if as_json:
        return print_json(engines)
    rows = ((each.engine, each.version or "missing", " ".join(each.examples)) for each in engines)
    print_table(("engine", "version", "examples"), rows)
    if missing := [(each.engine, each.install) for each in engines if not each.found]:
        click.echo()
        print_table(("to get", "run"), missing)
    return None
