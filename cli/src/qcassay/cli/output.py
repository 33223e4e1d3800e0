"""Printing: results go to standard output, and progress to standard error."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from rich.progress import Progress


def print_json(value: object) -> None:
    """Dataclasses, pydantic models and arrays are taken as they are; NaN becomes null."""
    from qcassay.core.jsonable import to_json

    click.echo(to_json(value))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], formats: str | Sequence[str] = "g") -> None:
    """`formats` is the format of every float, or one for each column. None prints as a dash."""
    from tabulate import tabulate

    rows = list(rows)
    # Otherwise a name such as 1.10 or 12e4 would be printed as a number.
    texts = [place for place, cells in enumerate(zip(*rows, strict=True)) if any(isinstance(c, str) for c in cells)]
    click.echo(tabulate(rows, header, floatfmt=formats, missingval="-", disable_numparse=texts))


def note(message: str) -> None:
    click.echo(message, err=True)


def log_to_stderr() -> None:
    """Our own messages from `info` up, and the libraries' warnings."""
    import logging

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("qcassay").setLevel(logging.INFO)


@contextmanager
def stage_progress(shown: bool = True) -> Iterator[Callable[[str, int, int], None] | None]:
    """A bar for work that tells its stage, the work done and the whole work."""
    if not shown:
        yield None
        return
    with progress_bars() as bars:
        bar = bars.add_task("Starting", total=None)
        yield lambda stage, done, total: bars.update(bar, description=stage, completed=done, total=total)


def progress_bars() -> "Progress":
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        redirect_stdout=False,
    )
