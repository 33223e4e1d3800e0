"""Who owns each study, artifact and campaign, and who may see or change it.

The server names the actor once for each request, and the store's own reads and writes ask here. So the rules hold for
any route and any kind of campaign, with nothing for either to remember.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from qcassay.core.errors import AccessError
from qcassay.store.documents import Document


@dataclass
class Actor:
    """On whose behalf the store is used. `keeps_private` applies to all that they make from now on.

    Under one `idempotency_key`, an artifact that they ask for twice is made once.
    """

    user: str | None
    is_admin: bool = False
    token_id: str | None = None
    keeps_private: bool = False
    is_writing: bool = False
    idempotency_key: str | None = None


_ACTOR: ContextVar[Actor | None] = ContextVar("actor", default=None)


def actor() -> Actor:
    """Code that holds the database itself, such as the reaper, may do anything."""
    return _ACTOR.get() or Actor(user=None, is_admin=True)


def act_as(who: Actor) -> None:
    """For the rest of this task, which includes a response that is streamed."""
    _ACTOR.set(who)


@contextmanager
def acting_as(who: Actor) -> Iterator[None]:
    before = _ACTOR.set(who)
    try:
        yield
    finally:
        _ACTOR.reset(before)


def visible() -> Document:
    """A filter. To all but its owner and the administrators, a private thing does not exist."""
    who = actor()
    return {} if who.is_admin else {"$or": [{"private": {"$ne": True}}, {"owner": who.user}]}


def resumable() -> Document:
    """A filter for what a repeated request may take up: the actor's own, or what was stored before there were users."""
    return {"owner": {"$in": [actor().user, None]}} | visible()


def used(document: Document) -> Document:
    """Whatever is made from a private thing is private too."""
    actor().keeps_private |= document.get("private", False)
    return document


def stamp() -> Document:
    """The fields of a new thing."""
    who = actor()
    who.is_writing = True
    return {"owner": who.user, "private": who.keeps_private}


def may_change(document: Document) -> bool:
    return actor().is_admin or document.get("owner") == actor().user


def require_owner(document: Document, kind: str, or_unowned: bool = False) -> Document:
    """With `or_unowned`, anyone may change what was stored before there were users."""
    owner = document.get("owner")
    if not (may_change(document) or (or_unowned and owner is None)):
        allowed = f"its owner, {owner}, or an administrator" if owner else "an administrator"
        raise AccessError(f"only {allowed} may do this to {kind.replace('_', ' ')} {document['_id']}")
    actor().is_writing = True
    return document
