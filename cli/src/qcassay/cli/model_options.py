"""A command's options, made from the fields of an options model.

    @click.command(cls=ModelCommand)
    @options_from("qcassay.analysis.pip.options:FitOptions")
    def fit(options: "FitOptions") -> None: ...

The model is named and not imported, since `qcassay --help` loads every command and pydantic would double its time.
"""

import pkgutil
import re
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Annotated, Any, Literal, Union, get_args, get_origin

import click
from click.core import ParameterSource

from qcassay.cli.options import Decorator

if TYPE_CHECKING:
    from pydantic import BaseModel
    from pydantic.fields import FieldInfo


def options_from(model: str, argument: str = "options") -> Decorator:
    """Adds an option for each field of `model`, written "module:Class", and passes the validated model as `argument`.

    Only the options that the user gave are set in it, so `model_dump(exclude_unset=True)` gives just those.
    """
    return click.option(f"--{argument}", argument, cls=_ModelPlaceholder, model=model)


class _ModelPlaceholder(click.Option):
    """Keeps a model's place among a command's parameters until they are needed."""

    def __init__(self, *declarations: Any, model: str, **attributes: Any) -> None:
        super().__init__(*declarations, **attributes)
        self.model_name = model

    @property
    def model(self) -> "type[BaseModel]":
        return pkgutil.resolve_name(self.model_name)

    def add_to_parser(self, parser: Any, ctx: click.Context) -> None:
        raise TypeError(f"the command {ctx.info_name} takes options from a model, so it must be a ModelCommand")


class ModelCommand(click.Command):
    """A command that can take `options_from` a model."""

    def __init__(self, *arguments: Any, **attributes: Any) -> None:
        super().__init__(*arguments, **attributes)
        self._placeholders = [param for param in self.params if isinstance(param, _ModelPlaceholder)]

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        self.params = [expanded for param in self.params for expanded in _expanded(param)]
        return super().get_params(ctx)

    def invoke(self, ctx: click.Context) -> Any:
        from qcassay.core.validation import validated

        for placeholder in self._placeholders:
            values = {name: ctx.params.pop(name) for name in placeholder.model.model_fields}
            given = {name: values[name] for name in values if ctx.get_parameter_source(name) != ParameterSource.DEFAULT}
            ctx.params[str(placeholder.name)] = validated(placeholder.model, given)
        return super().invoke(ctx)


class ModelGroup(click.Group):
    """A group whose commands can take `options_from` a model."""

    command_class = ModelCommand


def _expanded(param: click.Parameter) -> list[click.Parameter]:
    if not isinstance(param, _ModelPlaceholder):
        return [param]
    return [_option(name, field) for name, field in param.model.model_fields.items()]


def _option(name: str, field: "FieldInfo") -> click.Option:
    """Click only reads the words. Ranges and all other rules are the model's, so every interface gives one message."""
    from qcassay.core.options import CommandLine

    written = next((mark for mark in field.metadata if isinstance(mark, CommandLine)), CommandLine())
    flag = "--" + name.replace("_", "-")
    kind = _bare(field.annotation)
    attributes: dict[str, Any] = {"help": field.description, "metavar": written.metavar}
    if field.is_required():
        attributes["required"] = True
    else:
        attributes["default"] = field.get_default(call_default_factory=True)

    if kind is bool:
        attributes["is_flag"] = True
        if field.default is not False:
            flag = f"{flag}/--no-{flag.removeprefix('--')}"
    elif get_origin(kind) is Literal:
        attributes["type"] = click.Choice(get_args(kind), case_sensitive=False)
    elif get_origin(kind) is list:
        # Commas are left to the model, because a method's name may hold one.
        attributes["multiple"] = True
    elif get_origin(kind) is tuple:
        attributes |= {"type": _numbers, "metavar": written.metavar or "1,2,…"}
    else:
        attributes["type"] = kind if kind in (int, float) else str
    return click.Option([*(written.flags or [flag]), name], **attributes)


def _bare(annotation: Any) -> Any:
    """The type without its constraints and without `| None`."""
    if get_origin(annotation) is Annotated:
        return _bare(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        kinds = [kind for kind in get_args(annotation) if kind is not NoneType]
        return _bare(kinds[0]) if len(kinds) == 1 else str
    return annotation


def _numbers(text: str) -> list[str]:
    """A tuple is one word of whole numbers, such as 1,2,3 or 1-2-3."""
    return re.split("[-–, ]+", text.strip())
