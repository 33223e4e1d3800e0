"""Request bodies and responses that FastAPI's own handling would make too slow or too large."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Annotated, Any, Self, TypeVar

from fastapi import Depends, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field, model_validator
from starlette.concurrency import run_in_threadpool

from qcassay.core.errors import InputError
from qcassay.core.jsonable import to_json
from qcassay.core.limits import MAX_BODY_BYTES, MAX_JSON_VALUES, MAX_NAME_LENGTH
from qcassay.core.submission import Submission, parse_submission
from qcassay.core.task import Name
from qcassay.server.access import needs
from qcassay.server.schemas import json_of

Model = TypeVar("Model", bound=BaseModel)

Offset = Annotated[int, Query(ge=0, le=2**31)]
Limit = Annotated[int, Query(ge=1, le=1000)]
Search = Annotated[str, Query(max_length=MAX_NAME_LENGTH, description="Only those with these words in their name.")]

# The `openapi_extra` of a route that takes a `SubmissionBody`.
TAKES_SUBMISSION: dict[str, Any] = needs("submit", MAX_BODY_BYTES) | {
    "requestBody": {"required": True, "content": json_of(Submission)}
}


class Change(BaseModel):
    """What is left out stays as it is."""

    name: Name | None = None
    private: bool | None = Field(None, strict=True, description="Hide it from other users.")

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.model_dump(exclude_none=True):
            raise ValueError(f"give at least one of {', '.join(type(self).model_fields)}")
        return self


async def _submission(request: Request) -> Submission:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
    return await run_in_threadpool(_parse, body)


def _parse(body: bytearray) -> Submission:
    # Parsed, a value takes up to a hundred times its bytes, so the size alone does not bound the memory.
    if sum(map(body.count, b",[{")) > MAX_JSON_VALUES:
        raise InputError(f"the body holds more than the limit of {MAX_JSON_VALUES:,} JSON values; split the study")
    return parse_submission(body)


SubmissionBody = Annotated[Submission, Depends(_submission)]


def part_of(request: BaseModel, model: type[Model]) -> Model:
    """The fields of one model, from a request that joins several."""
    return model(**request.model_dump(include=set(model.model_fields)))


def json_response(value: object) -> Response:
    """For results that hold arrays: the same JSON as the command line's."""
    return Response(to_json(value), media_type="application/json")


def json_lines(values: Iterable[object]) -> StreamingResponse:
    def batches(values: Iterator[object]) -> Iterator[bytes]:
        # Each piece costs a trip to another thread, which one line is not worth.
        while batch := b"".join([to_json(value) + b"\n" for value in islice(values, 1000)]):
            yield batch

    return StreamingResponse(batches(iter(values)), media_type="application/jsonl")


def download(content: bytes | str | Iterator[bytes], file_name: str, media_type: str) -> Response:
    """`file_name` goes into a header as it is: build it from ids, never from users' text."""
    headers = {"Content-Disposition": f'attachment; filename="{file_name}"'}
    if isinstance(content, bytes | str):
        return Response(content, headers=headers, media_type=media_type)
    return StreamingResponse(content, headers=headers, media_type=media_type)
