from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qcassay.cli.options import json_option, with_client
from qcassay.cli.output import print_json, print_table
from qcassay.cli.ranking import ranking_output, show_ranking

if TYPE_CHECKING:
    from qcassay.client import Client


@click.group()
def races() -> None:
    """Follow and stop the races that `run --race` started."""


@races.command("list")
@json_option
@with_client
def latest(client: "Client", as_json: bool) -> None:
    """The latest races."""
    found = client.races.latest()
    if as_json:
        return print_json(found)
    rows = (
        (each.id, each.name, each.state, race["winner"], max(race["tasks_run"].values()), race["tasks"])
        for each in found
        for race in [each.result["race"]]
    )
    return print_table(["id", "name", "state", "leader", "tasks drawn", "of"], rows)


@races.command()
@click.argument("race_id")
@ranking_output
@with_client
def ranking(client: "Client", race_id: str, report: Path | None, **output: Any) -> None:
    """A race's ranking, as of its last whole round."""
    show_ranking(client.races.ranking(race_id), **output)
    if report:
        report.write_bytes(client.races.report(race_id))


@races.command()
@click.argument("race_id")
@with_client
def delete(client: "Client", race_id: str) -> None:
    """Stop a race and forget it. What it has computed stays."""
    client.races.delete(race_id)
