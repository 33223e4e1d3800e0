"""The entry point: gathers the commands, and turns our errors into one message and an exit status."""

import gc
import importlib
import pkgutil
from typing import Any

import click

from qcassay.cli import commands
from qcassay.cli.output import log_to_stderr
from qcassay.core.errors import InputError, QcassayError


class _Commands(click.Group):
    """The command `x` is the attribute `x` of the module `commands.x`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in self.list_commands(ctx):
            return None
        return getattr(importlib.import_module(f"{commands.__name__}.{name}"), name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            # As after `| head`. Click then ends quietly.
            raise
        except (QcassayError, OSError) as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2 if isinstance(error, InputError | OSError) else 1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="qcassay")
def main() -> None:
    """Which quantum chemistry method should I use for my problem, on my budget?"""
    # Studies and tables are many small objects with no cycles. At the default, collecting took a third of the time.
    gc.set_threshold(100_000)
    log_to_stderr()
