"""Options and parameter types that several commands share."""

import functools
import os
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qcassay.cli.output import note
from qcassay.core.errors import InputError

if TYPE_CHECKING:
    from qcassay.core.submission import Submission

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class _File(click.Path):
    """An output that could not be written, or would destroy another file of the command, is refused before any work."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(os.fsdecode(super().convert(value, param, ctx)))
        if not path.parent.is_dir():
            raise InputError(f"the folder of {path} does not exist")
        if not (path.exists() or os.access(path.parent, os.W_OK)):
            raise InputError(f"the folder of {path} cannot be written")
        if ctx and not ctx.resilient_parsing:
            _claim(path, self.writable)
        return path


def _claim(path: Path, written: bool = False) -> None:
    """Several options may read one file, but one that is written has no other use."""
    if path.exists() and not path.is_file():
        return
    identity = (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()
    claims: dict[object, bool] = click.get_current_context().meta.setdefault(__name__, {})
    if identity in claims and (written or claims[identity]):
        other = "another output" if written and claims[identity] else "an input"
        raise InputError(f"{path} is also {other}, and will not be overwritten; give the output another name")
    claims[identity] = written


def output_file(path: Path) -> Path:
    """For a name that a command derives from one of its options."""
    return OUTPUT_FILE.convert(path, None, click.get_current_context())


def read_study_file(path: Path | None, need_values: bool = True, **given: object) -> "Submission":
    """The files that the study names are inputs too. Keys that are `given`, and not empty, override the file's."""
    from qcassay.core.readers.study_file import read_study

    return read_study(path, note, need_values, _claim, {key: value for key, value in given.items() if value})


def stacked(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


INPUT_FILE = _File(exists=True, dir_okay=False, path_type=Path)
INPUT_FILE_OR_FOLDER = _File(exists=True, path_type=Path)
OUTPUT_FILE = _File(dir_okay=False, writable=True, path_type=Path)
POSITIVE = click.FloatRange(0, min_open=True)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value in place of the text.")

data_option = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    default=lambda: pkgutil.resolve_name("qcassay.core.data_folder:default_data_folder")(),
    show_default="QCASSAY_DATA, or qcassay in your user data folder",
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


def with_client(command: Callable[..., None], create: bool = False) -> Callable[..., None]:
    """Adds `--data` and `--server`, and calls the command with a `Client` as its first argument.

    A service started for the command has no workers, unless the command also has the `workers_option`.
    The data folder must hold a database already, unless the command may `create` one.
    """

    @data_option
    @server_option
    @functools.wraps(command)
    def connect(data: Path, server: str | None, workers: int | None = 0, **arguments: Any) -> None:
        from qcassay.api.service import connected
        from qcassay.core.data_folder import DataFolder

        if not (server or create):
            DataFolder(data).require_store()
        with connected(data, server, workers) as client:
            command(client, **arguments)

    return connect


with_creating_client = functools.partial(with_client, create=True)
