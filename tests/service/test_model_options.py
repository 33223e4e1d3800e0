import subprocess
import sys
from typing import Annotated, Literal

import click
import pytest
from click.testing import CliRunner
from pydantic import Field

from qcassay.cli.model_options import ModelCommand, options_from
from qcassay.core.errors import InputError
from qcassay.core.options import CommandLine, Options

Positive = Annotated[float, Field(gt=0)]


class Everything(Options):
    method: Annotated[str, CommandLine(flags=("-m", "--method"), metavar="NAME")] = Field(description="What to run.")
    budget_seconds: Annotated[Positive | None, CommandLine(flags=("--budget",))] = None
    max_degree: int = Field(7, le=10)
    shape: Literal[Literal["gaussian", "laplace"], "auto"] = "gaussian"  # noqa: RUF041
    relative: bool = False
    cached: bool = True
    pooled: Annotated[bool | None, CommandLine(flags=("--pooled/--per-group",))] = None
    negate: list[str] = Field(["auto"])
    atoms: tuple[int, ...] | None = None


def run(*words, command_class=ModelCommand):
    @click.command(cls=command_class, context_settings={"show_default": True})
    @options_from(f"{__name__}:Everything")
    def command(options):
        return options

    return CliRunner().invoke(command, words, standalone_mode=False, catch_exceptions=False)


def test_only_what_is_given_is_set():
    options = run("-m", "gfn2").return_value
    assert options == Everything(method="gfn2")
    assert options.model_fields_set == {"method"}


def test_every_kind_of_field_is_read():
    words = "-m hf --budget 2.5 --max-degree 3 --shape AUTO --relative --no-cached --per-group --atoms 1-2,3"
    options = run(*words.split(), "--negate", "a,b", "--negate", "c").return_value
    assert options == Everything(
        method="hf",
        budget_seconds=2.5,
        max_degree=3,
        shape="auto",
        relative=True,
        cached=False,
        pooled=False,
        negate=["a,b", "c"],
        atoms=(1, 2, 3),
    )


def test_help_comes_from_the_fields():
    text = " ".join(run("--help").output.split())
    assert "-m, --method NAME What to run. [required]" in text
    assert "--max-degree INTEGER [default: 7]" in text
    assert "--shape [gaussian|laplace|auto] [default: gaussian]" in text


def test_the_rules_are_those_of_the_model():
    with pytest.raises(InputError, match="max_degree: must be at most 10"):
        run("-m", "hf", "--max-degree", "11")
    with pytest.raises(click.MissingParameter):
        run()


def test_a_plain_command_cannot_take_a_model():
    with pytest.raises(TypeError, match="ModelCommand"):
        run("-m", "hf", command_class=click.Command)


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [([], "pydantic"), (["pes"], "pydantic"), (["pip", "fit"], "numpy"), (["pes", "scan"], "numpy")],
)
def test_help_imports_nothing_heavy(words, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "qcassay.cli", *words, "--help"]
    assert f" {unwanted}\n" not in subprocess.run(command, capture_output=True, text=True, check=True).stderr
