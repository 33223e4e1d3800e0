"""Options and parameter types that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import platformdirs

INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value in place of the text.")

data_option = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="QCASSAY_DATA",
    default=lambda: platformdirs.user_data_path("qcassay"),
    show_default="qcassay in your user data folder",
    help="The data folder, which holds the database.",
)
server_option = click.option(
    "--server", metavar="URL", envvar="QCASSAY_SERVER", help="Use this server, with the token in QCASSAY_TOKEN."
)
workers_option = click.option(
    "--workers",
    type=click.IntRange(0, 1024),
    show_default="one for each core and 2 GB",
    help="Workers on this machine.",
)


def with_client(command: Callable[..., None]) -> Callable[..., None]:
    """Adds `--data` and `--server`, and calls the command with a `Client` as its first argument.

    A service started for the command has no workers, unless the command also has the `workers_option`.
    """

    @data_option
    @server_option
    @functools.wraps(command)
    def connect(data: Path, server: str | None, workers: int | None = 0, **arguments: Any) -> None:
        from qcassay.cli.service import connected

        with connected(data, server, workers) as client:
            command(client, **arguments)

    return connect
