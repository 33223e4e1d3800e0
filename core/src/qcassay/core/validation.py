"""One message for a user's mistake, naming the item and the cause."""

import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from qcassay.core.errors import InputError
from qcassay.core.faults import MOST_LISTED, FaultsError

Model = TypeVar("Model")

_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)

_UNKNOWN_KEY = ("extra_forbidden", "unexpected_keyword_argument")
_CAUSES = {
    "dataclass_type": "input should be an object with named fields",
    "model_type": "input should be an object with named fields",
    "tuple_type": "input should be a list",
    "string_pattern_mismatch": "a name cannot hold line breaks, tabs or other control characters",
}


def validated(model: type[Model], data: object) -> Model:
    """Plain data as a pydantic model or a dataclass, or an `InputError` about its first fault."""
    try:
        return _adapter(model).validate_python(data)
    except ValidationError as error:
        raise InputError(next(_described(error, model, data))) from None


def validated_whole(model: type[Model], data: object) -> Model:
    """As `validated`, but the error lists every fault."""
    try:
        return _adapter(model).validate_python(data)
    except ValidationError as error:
        listed = list(islice(_described(error, model, data), MOST_LISTED))
        raise FaultsError(listed, error.error_count() - MOST_LISTED if len(listed) == MOST_LISTED else 0) from None


def validated_among(models: Sequence[type[BaseModel]], options: Mapping[str, object]) -> list[Any]:
    """Keyword arguments shared out among the models that have such a field."""
    known = [name for model in models for name in model.model_fields]
    if unknown := next((name for name in options if name not in known), None):
        raise InputError(f"unknown option {unknown!r}{suggestion(unknown, known) or '; there are ' + ', '.join(known)}")
    return [
        validated(model, {name: options[name] for name in options if name in model.model_fields}) for model in models
    ]


def suggestion(word: str, known: Iterable[str], closeness: float = 0.6) -> str:
    """A clause to end a message with, if a known word is close to this one."""
    close = get_close_matches(word, known, n=1, cutoff=closeness)
    return f"; did you mean {close[0]!r}?" if close else ""


def _described(error: ValidationError, model: type, data: object) -> Iterator[str]:
    """A misspelt key also leaves the right one missing, and the misspelling is the better thing to report."""
    suggested = set()
    for fault in sorted(error.errors(include_url=False), key=lambda fault: fault["type"] not in _UNKNOWN_KEY):
        *inside, key = fault["loc"] or ("",)
        if fault["type"] in _UNKNOWN_KEY:
            suggested |= {(*inside, close) for close in get_close_matches(str(key), _keys(model, tuple(inside)), n=1)}
        if not (fault["type"] == "missing" and fault["loc"] in suggested):
            yield _describe(fault, model, data)


def _describe(fault: ErrorDetails, model: type, data: object) -> str:
    path, kind = fault["loc"], fault["type"]
    if kind in _UNKNOWN_KEY:
        key, known = str(path[-1]), _keys(model, path[:-1])
        path = path[:-1]
        cause = f"unknown key {reprlib.repr(key)}{suggestion(key, known) or '; the keys are ' + ', '.join(known)}"
    elif kind == "missing":
        path, cause = path[:-1], f"{path[-1]!r} is missing" if isinstance(path[-1], str) else "too few values"
    else:
        cause = _CAUSES.get(kind, fault["msg"][0].lower() + fault["msg"][1:]).replace(" after validation", "")
        if kind in ("too_long", "too_short"):
            cause = "input " + cause.partition(" ")[2]
        else:
            cause += f", not {reprlib.repr(fault['input'])}"
    return f"{_place(path, data)}: {cause}" if path else cause


def _place(path: tuple[int | str, ...], data: Any) -> str:
    """Such as `structures[2] ('water').charge`."""
    place = ""
    for step in path:
        place += f"[{step}]" if isinstance(step, int) else f".{step}"
        data = data.get(step) if isinstance(data, dict) else data[int(step)] if isinstance(data, list) else None
        if isinstance(data, dict) and isinstance(data.get("name"), str):
            place += f" ({reprlib.repr(data['name'])})"
    return place.removeprefix(".")


def _keys(model: type, path: tuple[int | str, ...]) -> list[str]:
    """The keys allowed in the object at this path."""
    node = schema = _adapter(model).json_schema()
    for step in path:
        node = node["items"] if isinstance(step, int) else node["properties"][step]
        node = node.get("anyOf", [node])[0]
        if "$ref" in node:
            node = schema["$defs"][node["$ref"].rpartition("/")[2]]
    return list(node["properties"])
