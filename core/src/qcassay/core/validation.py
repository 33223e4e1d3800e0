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
# What a value must be, for each of pydantic's kinds of fault. The names in braces come from the fault's context.
_DEMANDS = {
    "greater_than": "be more than {gt}",
    "greater_than_equal": "be at least {ge}",
    "less_than": "be less than {lt}",
    "less_than_equal": "be at most {le}",
    "literal_error": "be {expected}",
    "finite_number": "be a finite number",
    "int_parsing_size": "be a smaller number",
    "string_too_short": "have some text",
    "string_too_long": "have at most {max_length} characters",
    "string_pattern_mismatch": "be a name with no line break, tab or other special character",
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "be a whole number"),
    **dict.fromkeys(("float_type", "float_parsing"), "be a number"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "be true or false"),
    **dict.fromkeys(("string_type", "string_unicode"), "be text"),
    **dict.fromkeys(("list_type", "tuple_type"), "be a list"),
    **dict.fromkeys(("dict_type", "dataclass_type", "model_type", "model_attributes_type"), "have named fields"),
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
        known = _keys(model, tuple(inside)) if fault["type"] in _UNKNOWN_KEY else []
        suggested |= {(*inside, close) for close in get_close_matches(str(key), known, n=1)}
        if not (fault["type"] == "missing" and fault["loc"] in suggested):
            yield describe_fault(fault, data, known)


def describe_fault(fault: ErrorDetails, data: object = None, known: Sequence[str] = ()) -> str:
    """One of pydantic's faults in plain words. `data` gives the items' names, and `known` the keys that are allowed."""
    path, kind = fault["loc"], fault["type"]
    if kind in _UNKNOWN_KEY:
        path, key = path[:-1], str(path[-1])
        hint = suggestion(key, known) or (f"; the keys are {', '.join(known)}" if known else "")
        cause = f"unknown key {reprlib.repr(key)}{hint}"
    elif kind == "missing":
        path, cause = path[:-1], f"{path[-1]!r} is missing" if isinstance(path[-1], str) else "too few values"
    else:
        cause = _cause(fault)
    return f"{place}: {cause}" if (place := _place(path, data)) else cause


def _cause(fault: ErrorDetails) -> str:
    kind, context = fault["type"], fault.get("ctx", {})
    if kind == "value_error":
        return fault["msg"].removeprefix("Value error, ")
    if kind in ("too_short", "too_long"):
        side, limit = ("least", context["min_length"]) if kind == "too_short" else ("most", context["max_length"])
        given = "" if context["actual_length"] is None else f", not {context['actual_length']:,}"
        return f"must have at {side} {limit:,} {'value' if limit == 1 else 'values'}{given}"
    if kind not in _DEMANDS:
        return fault["msg"][0].lower() + fault["msg"][1:]
    demand = _DEMANDS[kind].format_map({name: _plain(value) for name, value in context.items()})
    return f"must {demand}, not {reprlib.repr(fault['input'])}"


def _plain(limit: object) -> str:
    return f"{limit:,}".removesuffix(".0") if isinstance(limit, int | float) else str(limit)


def _place(path: tuple[int | str, ...], data: Any) -> str:
    """Such as `structures[2] ('water').charge`."""
    place = ""
    for step in path:
        place += f"[{step}]" if isinstance(step, int) else f".{step}"
        if isinstance(data, list) and isinstance(step, int):
            data = data[step]
        else:
            data = data.get(step) if isinstance(data, dict) else None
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
