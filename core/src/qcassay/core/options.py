"""An option is declared once, as a field of a model, and serves the command line, REST and Python alike.

A command's `--help` imports its models, so a module of models imports nothing heavier than pydantic.
"""

from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


@dataclass(frozen=True, kw_only=True)
class CommandLine:
    """How a field is written in a command, as in `Annotated[str, CommandLine(flags=("-m", "--method"))]`.

    Without `flags`, the field `max_degree` is `--max-degree`. A switch names both ways as "--pooled/--per-group".
    """

    flags: tuple[str, ...] = ()
    metavar: str | None = None
