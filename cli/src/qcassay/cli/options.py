"""Options and parameter types that several commands share."""

from pathlib import Path

import click

INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value in place of the text.")
