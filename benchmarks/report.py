"""The rows that benchmarks yield, and their table."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple


class Row(NamedTuple):
    what: str
    ours: str
    peer: str = ""
    ratio: str = ""


def print_rows(rows: Iterable[Row]) -> None:
    print("| what | qcassay | peer or baseline | ratio |\n| --- | --- | --- | --- |")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser()
    parser.add_argument("--data", type=Path, help="the folder of public data sets; without it, their rows are left out")
    return parser


def main(measure: Callable[[Path | None], Iterable[Row]]) -> None:
    print_rows(measure(argument_parser().parse_args().data))
