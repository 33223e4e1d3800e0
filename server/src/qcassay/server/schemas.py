"""Describes to OpenAPI the bodies that routes read or write themselves. The dashboard builds its forms from it."""

from typing import Any

from fastapi import Response
from pydantic import BaseModel, ConfigDict, TypeAdapter, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import IsInstanceSchema

_REFERENCE = "#/components/schemas/{model}"
_referred_to: set[type] = set()


class Refusal(BaseModel):
    detail: str


class _WithArrays(GenerateJsonSchema):
    def is_instance_schema(self, schema: IsInstanceSchema) -> JsonSchemaValue:
        return {"type": "array", "items": {}, "description": "Lists of values, nested as deep as it has dimensions."}


def json_of(*parts: type) -> dict[str, Any]:
    """The `content` of a body that has the fields of all these models or dataclasses, which may hold arrays."""
    _referred_to.update(parts)
    first, *others = references = [{"$ref": _REFERENCE.format(model=part.__name__)} for part in parts]
    return {"application/json": {"schema": {"allOf": references} if others else first}}


def gives(*parts: type) -> dict[int | str, dict[str, Any]]:
    """The `responses` of a route that answers with `json_response`, where arrays rule out a `response_model`."""
    return {200: {"content": json_of(*parts)}}


def file_of(media_type: str) -> type[Response]:
    """The `response_class` of a route that answers with a file."""
    return type("File", (Response,), {"media_type": media_type})


def definitions() -> dict[str, Any]:
    """The schemas that `json_of` has referred to."""
    fields: dict[str, Any] = {part.__name__: part for part in _referred_to}
    holder = create_model("Holder", __config__=ConfigDict(arbitrary_types_allowed=True), **fields)
    return TypeAdapter(holder).json_schema(ref_template=_REFERENCE, schema_generator=_WithArrays)["$defs"]
