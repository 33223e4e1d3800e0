"""What holds for every route unless it says otherwise: a token with a role, a limit on the body, the rules of
ownership, and a process apart for its work."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response, params
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool
from starlette.types import Message

from qcassay.core.limits import MAX_BODY_BYTES, MAX_SMALL_BODY_BYTES
from qcassay.core.status import TokenInfo
from qcassay.store import Store, owners

SIGN_IN = "sign-in"
PRIVATE_HEADER = "Qcassay-Private"

# The `openapi_extra` of a route that only looks a few things up, and so may run in the server's own process.
QUICK: dict[str, Any] = {"x-quick": True}
# So that neither one user nor the fleet of workers can take all of the server's 40 threads.
_THREADS_FOR_A_USER = 3
_THREADS_FOR_WORKERS = 8

_GRANTED_BY = {
    "read": {"read", "submit", "admin"},
    "submit": {"submit", "admin"},
    "work": {"work", "admin"},
    "admin": {"admin"},
    SIGN_IN: {SIGN_IN},
}


def needs(role: str, max_body_bytes: int | None = None) -> dict[str, Any]:
    """A route's `openapi_extra`. Without it, GET needs `read`, and the others `submit`."""
    return {"x-role": role} | ({"x-max-body-bytes": max_body_bytes} if max_body_bytes else {})


def api_router(tag: str, prefix: str = "/v1") -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=_CheckedRoute)


class Threads:
    """Turns at the server's threads. Requests wait for one without holding any."""

    def __init__(self) -> None:
        self._workers = asyncio.Semaphore(_THREADS_FOR_WORKERS)
        self._users: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(_THREADS_FOR_A_USER))

    def turn(self, user: str, role: str) -> asyncio.Semaphore:
        return self._workers if role == "work" else self._users[user]


class _CheckedRoute(APIRoute):
    """A dependency would be too late: FastAPI parses the body before it runs them."""

    def __init__(self, *arguments: Any, openapi_extra: dict[str, Any] | None = None, **keywords: Any) -> None:
        role = "read" if set(keywords["methods"]) == {"GET"} else "submit"
        extra = {"x-role": role, "security": [{"token": []}], **(openapi_extra or {})}
        super().__init__(*arguments, openapi_extra=extra, **keywords)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler, extra = super().get_route_handler(), self.openapi_extra or {}
        takes_files = self.body_field is not None and isinstance(self.body_field.field_info, params.Form)
        limit = extra.get("x-max-body-bytes", MAX_BODY_BYTES if takes_files else MAX_SMALL_BODY_BYTES)

        async def checked(request: Request) -> Response:
            role, shared = extra["x-role"], request.app.state
            request.state.token = token = await run_in_threadpool(_authorise, request, role)
            request.state.actor = _actor(request, token)
            owners.act_as(request.state.actor)
            request = _limited(request, limit)
            if "x-quick" in extra:
                async with shared.threads.turn(token.user, role):
                    return await handler(request)
            if shared.heavy_requests:
                return await shared.heavy_requests.answer(request, token.user, only_reads=role == "read")
            return await handler(request)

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


def _actor(request: Request, token: TokenInfo) -> owners.Actor:
    private = request.headers.get(PRIVATE_HEADER, "false").lower()
    if private not in ("true", "false"):
        raise HTTPException(422, f"the header {PRIVATE_HEADER} is `true` or `false`")
    return owners.Actor(
        token.user,
        is_admin="admin" in token.roles,
        token_id=token.id,
        keeps_private=private == "true",
        idempotency_key=request.headers.get("Idempotency-Key"),
    )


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
