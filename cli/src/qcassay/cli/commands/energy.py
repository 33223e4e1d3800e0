import hashlib
import math
import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from qcassay.cli.options import INPUT_FILE, POSITIVE, json_option
from qcassay.cli.output import note, print_json, print_table, progress_bars
from qcassay.core.errors import InputError

if TYPE_CHECKING:
    from qcassay.core.calculation import Calculation
    from qcassay.core.structure import Structure
    from qcassay.methods import Method
    from qcassay.workers.sandbox import Sandbox

_FILE_IN_NAME = re.compile(r"(^pip:|\+pp:)(.+?)(?=\+pp:|$)", re.IGNORECASE)
_COMMA_BETWEEN_NAMES = re.compile(r",(?![^(]*\))")


@click.command()
@click.argument("file", type=INPUT_FILE)
@click.argument("more_names", nargs=-1, metavar="")
@click.option("-m", "--method", "names", multiple=True, required=True, metavar="METHOD…", help="One method or several.")
@click.option("--charge", type=int, help="In place of the file's.")
@click.option("--multiplicity", type=int, help="In place of the file's. With none, the ground state is searched for.")
@click.option("--gradient", is_flag=True, help="Also work out the gradients.")
@click.option("--time-limit", type=POSITIVE, metavar="SECONDS", help="For each calculation.")
@click.option("--memory-limit", type=POSITIVE, metavar="MB", default=4000, help="For each calculation.")
@json_option
def energy(
    file: Path,
    more_names: tuple[str, ...],
    names: tuple[str, ...],
    charge: int | None,
    multiplicity: int | None,
    gradient: bool,
    time_limit: float | None,
    memory_limit: float,
    as_json: bool,
) -> None:
    """Compute the energy of each frame of a structure file, with no server.

    A METHOD is a name such as gfn2, pm7, b3lyp-d3bj/def2-svp or 'ccsd(t)/def2-qzvpp'. pip:FILE is a fitted surface, and
    METHOD+pp:FILE adds a fitted pair potential.
    """
    from qcassay.core.jsonable import to_plain
    from qcassay.core.readers.structures import read_structures
    from qcassay.workers.comparison import with_comparison_flags
    from qcassay.workers.sandbox import Sandbox

    files: dict[str, Path] = {}
    spelled = (name for text in names + more_names for name in _COMMA_BETWEEN_NAMES.split(text))
    methods = dict(_parse(name, files) for name in spelled)
    frames = read_structures(file, charge, multiplicity)
    for number, frame in enumerate(frames, 1):
        for text in frame.notes:
            note(f"Note: {text}")
        for method in methods:
            try:
                method.check(frame.structure)
            except InputError as error:
                raise InputError(f"{file}, frame {number}: {error}") from None
    structures = [frame.structure for frame in frames]
    with Sandbox(time_limit or math.inf, memory_limit) as sandbox:
        table = _calculate(sandbox, structures, list(methods), gradient, files)
    rows = [
        (number, label, calculation)
        for number, row in enumerate(with_comparison_flags(structures, table), 1)
        for label, calculation in zip(methods.values(), row, strict=True)
    ]
    if as_json:
        print_json([{"frame": number, **to_plain(each), "method": label} for number, label, each in rows])
    else:
        _print(rows)


def _parse(name: str, files: dict[str, Path]) -> tuple["Method", str]:
    """The method and the name to show for it. Each file that the name mentions gets an id in `files`."""
    from qcassay.methods import parse_method

    typed: dict[str, str] = {}

    def with_id(match: re.Match[str]) -> str:
        if not (path := Path(match[2]).expanduser()).is_file():
            raise InputError(f"the method {name!r} names the file {match[2]}, which does not exist")
        _check_file(path, is_surface=match[1].lower() == "pip:")
        file_id = hashlib.sha256(bytes(path.resolve())).hexdigest()
        files[file_id], typed[file_id] = path.resolve(), match[2]
        return match[1] + file_id

    method = parse_method(_FILE_IN_NAME.sub(with_id, name))
    return method, _FILE_IN_NAME.sub(lambda match: match[1] + typed[match[2]], method.name)


def _check_file(path: Path, is_surface: bool) -> None:
    """The wrong kind of file is the user's mistake, not a failed calculation."""
    if is_surface:
        from qcassay.analysis.pip import load

        load(path)
    else:
        from qcassay.analysis.pairs.potential import load_pair_potential

        load_pair_potential(path)


def _calculate(
    sandbox: "Sandbox", structures: list["Structure"], methods: list["Method"], gradient: bool, files: dict[str, Path]
) -> list[list["Calculation"]]:
    families: dict[str, list[Method]] = {}
    for method in methods:
        families.setdefault(method.family, []).append(method)
    table = []
    with progress_bars() as bars:
        bar = bars.add_task("calculations", total=len(structures) * len(methods), visible=bars.console.is_terminal)
        for structure in structures:
            done: dict[Method, Calculation] = {}
            for family in families.values():
                done.update(zip(family, sandbox.calculate(structure, family, gradient, files), strict=True))
                bars.advance(bar, len(family))
            table.append([done[method] for method in methods])
    return table


def _print(rows: list[tuple[int, str, "Calculation"]]) -> None:
    header = ("frame", "method", "charge", "multiplicity", "energy (hartree)", "CPU (s)", "flags")
    lines = (
        (number, label, each.charge, each.multiplicity, each.energy_hartree, each.cpu_seconds, _flag_values(each))
        for number, label, each in rows
    )
    print_table(header, lines, ("", "", "", "", ".8f", ".3g", ""))
    for number, label, each in rows:
        if each.failure:
            click.echo(f"\nFrame {number}, {label} failed: {each.failure}")
        if each.gradient_hartree_per_angstrom:
            click.echo(f"\nFrame {number}, {label}: gradient (hartree/Å)")
            atoms = enumerate(each.gradient_hartree_per_angstrom, 1)
            print_table(("atom", "x", "y", "z"), ((atom, *vector) for atom, vector in atoms), ".8f")
    for name, flag in {flag.name: flag for *_, each in rows for flag in each.flags}.items():
        click.echo(f"\n{name} (threshold {flag.threshold:g}): {flag.advice}")


def _flag_values(calculation: "Calculation") -> str:
    return ", ".join(f"{flag.name} {flag.value:.3g}" for flag in calculation.flags)
