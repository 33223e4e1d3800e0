"""Every route checks the token's role, and the body's size, before it reads any of the body."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response, params
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool
from starlette.types import Message

from qcassay.core.limits import MAX_BODY_BYTES, MAX_SMALL_BODY_BYTES
from qcassay.core.status import TokenInfo
from qcassay.store import Store

SIGN_IN = "sign-in"

_GRANTED_BY = {
    "read": {"read", "submit", "admin"},
    "submit": {"submit", "admin"},
    "work": {"work", "admin"},
    "admin": {"admin"},
    SIGN_IN: {SIGN_IN},
}


def needs(role: str, max_body_bytes: int | None = None) -> dict[str, Any]:
    """A route's `openapi_extra`. Without it, GET needs `read`, DELETE `admin`, and the others `submit`."""
    return {"x-role": role} | ({"x-max-body-bytes": max_body_bytes} if max_body_bytes else {})


def api_router(tag: str, prefix: str = "/v1") -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=_CheckedRoute)


class _CheckedRoute(APIRoute):
    """A dependency would be too late: FastAPI parses the body before it runs them."""

    def __init__(self, *arguments: Any, openapi_extra: dict[str, Any] | None = None, **keywords: Any) -> None:
        methods = set(keywords["methods"])
        role = "read" if methods == {"GET"} else "admin" if "DELETE" in methods else "submit"
        extra = {"x-role": role, "security": [{"token": []}], **(openapi_extra or {})}
        super().__init__(*arguments, openapi_extra=extra, **keywords)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler, extra = super().get_route_handler(), self.openapi_extra or {}
        takes_files = self.body_field is not None and isinstance(self.body_field.field_info, params.Form)
        limit = extra.get("x-max-body-bytes", MAX_BODY_BYTES if takes_files else MAX_SMALL_BODY_BYTES)

        async def checked(request: Request) -> Response:
            request.state.token = await run_in_threadpool(_authorise, request, extra["x-role"])
            return await handler(_limited(request, limit))

        return checked


def _authorise(request: Request, role: str) -> TokenInfo:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    token = request.app.state.store.tokens.verify(secret.strip()) if scheme.lower() == "bearer" else None
    if token is None:
        cause = "the token is unknown, revoked or expired" if secret else "send `Authorization: Bearer <token>`"
        raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})
    if _GRANTED_BY[role].isdisjoint(token.roles):
        raise HTTPException(403, f"this needs a token with the role {role!r}")
    return token


def _limited(request: Request, limit: int) -> Request:
    """The request, refused as soon as its announced or its received size passes the limit."""
    too_large = HTTPException(413, f"the body is larger than this route's limit of {limit:,} bytes")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    received = 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        if received > limit:
            raise too_large
        return message

    return Request(request.scope, receive)


async def _request_store(request: Request) -> Store:
    return request.app.state.store


async def _request_token(request: Request) -> TokenInfo:
    return request.state.token


TheStore = Annotated[Store, Depends(_request_store)]
TheToken = Annotated[TokenInfo, Depends(_request_token)]
