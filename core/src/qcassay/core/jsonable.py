"""JSON for our results, the same on the command line and over REST."""

from typing import Any

import pydantic_core


def to_json(value: object) -> bytes:
    """Dataclasses, pydantic models and NumPy values are taken as they are; NaN becomes null."""
    return pydantic_core.to_json(value, inf_nan_mode="null", fallback=lambda array: array.tolist())


def to_plain(value: object) -> Any:
    """The same value as dicts, lists, strings and numbers."""
    return pydantic_core.from_json(to_json(value))
