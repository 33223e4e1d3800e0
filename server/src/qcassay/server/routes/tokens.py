"""Tokens, and the dashboard's one-time sign-in."""

from datetime import timedelta
from typing import Annotated

from fastapi import Body, HTTPException

from qcassay.core.errors import NotFoundError
from qcassay.core.status import NewToken, Role, TokenInfo
from qcassay.core.task import Name
from qcassay.server.access import QUICK, SIGN_IN, TheStore, TheToken, api_router, needs

router = api_router("tokens")

_ADMIN = needs("admin") | QUICK
_SESSION_LIFETIME = timedelta(hours=12)


@router.post("/tokens", status_code=201, openapi_extra=_ADMIN)
def create_token(
    store: TheStore,
    name: Annotated[Name, Body()],
    roles: Annotated[list[Role], Body(min_length=1, max_length=4)],
    days: Annotated[float | None, Body(ge=0.001, le=36500)] = None,
    user: Annotated[Name | None, Body(description="Who owns what it makes; by default its name.")] = None,
) -> NewToken:
    return store.tokens.create(name, roles, timedelta(days=days) if days else None, user)


@router.get("/tokens", openapi_extra=_ADMIN)
def list_tokens(store: TheStore) -> list[TokenInfo]:
    return store.tokens.all()


@router.get("/tokens/current", openapi_extra=QUICK)
def current_token(token: TheToken) -> TokenInfo:
    return token


@router.delete("/tokens/{token_id}", status_code=204, openapi_extra=_ADMIN)
def revoke_token(store: TheStore, token_id: str) -> None:
    store.tokens.revoke(token_id)


@router.post("/sessions", status_code=201, openapi_extra=needs(SIGN_IN) | QUICK)
def sign_in(store: TheStore, code: TheToken) -> NewToken:
    """Trade the code of a sign-in link, sent as the bearer token, for a token that reads and submits. It works once."""
    try:
        store.tokens.revoke(code.id)
    except NotFoundError:
        raise HTTPException(401, "this sign-in link has been used") from None
    return store.tokens.create("dashboard", ["submit"], _SESSION_LIFETIME, code.user, session=True)


@router.delete("/sessions/current", status_code=204, openapi_extra=needs("read") | QUICK)
def sign_out(store: TheStore, token: TheToken) -> None:
    """Revoke the bearer token if a sign-in link made it. Any other may be in use elsewhere, and stays."""
    if token.session:
        store.tokens.revoke(token.id)
